"""Aggregates a story's articles: who reported it first, its commonest values, and its events."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import asdict

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of, same_publishers
from newsvec.models.insights.names import Label, place_label, theme_label, theme_name
from newsvec.query.catalog.database import Database, select
from newsvec.query.catalog.stories import StoryCard, card
from newsvec.query.codes import describe_event
from newsvec.streams.slot import SLOT_LENGTH, Event

_FIRST_REPORTED = "reported, reprint, members.id != story, n"
"""The order of a story's `members`, joined to `articles`, that says who had it first."""

_OLDEST_PAGE = timedelta(days=3)  # an older date is a template's, or that of a page kept up to date
ARTICLES_COMPARED = 20

_MOST_ARTICLES = 5000
_MOST_VALUES = 40
_MOST_EVENTS = 40
# Countries' domains that are mostly sold to sites elsewhere.
_BORROWED_DOMAINS = {"ai", "cc", "co", "fm", "io", "ly", "me", "nu", "to", "tv", "ws"}


class FirstReport(msgspec.Struct):
    """When a publisher first had the story, and in which article.

    Attributes:
        by_page: The time is the one that the page gives, and not when it entered the stream.
    """

    source: str
    time: datetime
    url: str
    by_page: bool


def reported_at(article: Article) -> datetime:
    """Return the time that the page gives, if that is credible, or else the article's own."""
    claimed = article.page_time
    return (
        claimed
        if claimed and timedelta() < article.time - claimed <= _OLDEST_PAGE
        else article.time
    )


def _publishers(articles: Sequence[Article]) -> list[str]:
    """Return the source that each of a story's articles counts under."""
    own = [publisher_of(article) for article in articles]
    return list(map(same_publishers(own).__getitem__, own))


def _first_reports(articles: Sequence[Article]) -> list[FirstReport]:
    """Return each publisher's first of some articles, which come in the order `_FIRST_REPORTED`."""
    first: dict[str, FirstReport] = {}
    for article, publisher in zip(articles, _publishers(articles), strict=True):
        time = reported_at(article)
        first.setdefault(publisher, FirstReport(publisher, time, article.url, time != article.time))
    return list(first.values())


def first_to_report(db: Database, stories: Sequence[str]) -> dict[str, list[FirstReport]]:
    """Return, by story, the site that had it first, or some of the sites that are tied for that."""
    rows = select(
        db,
        tuple[str, Article],
        f"""SELECT printf('[%s,%s]', json_quote(story), record) item FROM (
                SELECT story, id, row_number() OVER (
                    PARTITION BY story ORDER BY {_FIRST_REPORTED}) place
                FROM members JOIN articles USING (id)
                WHERE story IN :ids)
            JOIN articles USING (id) WHERE place <= :most ORDER BY place LIMIT -1""",
        ids=stories,
        most=ARTICLES_COMPARED,
    )
    earliest = defaultdict(list)
    for story, article in rows:
        earliest[story].append(article)
    return {
        story: _tied_for_first(_first_reports(articles)) for story, articles in earliest.items()
    }


def _tied_for_first(sites: list[FirstReport]) -> list[FirstReport]:
    """A page's time beats a slot's stamp only if it is from before that slot began."""
    first = sites[0]
    return [
        site
        for site in sites
        if site.time == first.time
        or (first.by_page and not site.by_page and site.time - first.time < SLOT_LENGTH)
    ]


class Count(msgspec.Struct):
    """A value, and how many of the story's articles have it."""

    value: str
    articles: int


class Profile(msgspec.Struct):
    """A story's commonest values, counted over its first 5,000 articles.

    Attributes:
        first: The first publishers to have it, in order.
        tied: All those that are tied for first, if several are.
        countries: The FIPS 10-4 codes of the countries that its articles name.
        published_in: The ISO 3166-1 codes of its sites' countries, where their domains tell.
        theme_labels: Those of `themes` that are informative, one for each name.
    """

    first: list[FirstReport]
    tied: list[FirstReport]
    sources: list[Count]
    languages: list[Count]
    countries: list[Count]
    published_in: list[Count]
    themes: list[Count]
    theme_labels: list[Label]


class CodedEvent(Event, kw_only=True):
    """A GDELT event, which is coded by machine, and how many of the story's articles mention it."""

    description: str
    place_label: str
    mentions: int


class StoryDetail(StoryCard, kw_only=True):
    """A story, with aggregates of its articles."""

    profile: Profile
    events: list[CodedEvent]


def story_detail(db: Database, id: str) -> StoryDetail:
    """Return a story after merges, with its profile and events, or raise `NotFoundError`."""
    story = card(db, id)
    articles = select(
        db,
        Article,
        f"""SELECT articles.record item FROM members JOIN articles USING (id) WHERE story = :story
           ORDER BY {_FIRST_REPORTED} LIMIT :limit""",
        story=story.id,
        limit=_MOST_ARTICLES,
    )
    sources = _publishers(articles)
    themes = _commonest(theme for a in articles for theme in a.themes)
    codes = {theme_label(each.value): each.value for each in themes if theme_name(each.value)}
    first = _first_reports(articles)
    tied = _tied_for_first(first) if first else []
    profile = Profile(
        first=first[:_MOST_VALUES],
        tied=tied if len(tied) > 1 else [],
        sources=_commonest(sources),
        languages=_commonest(a.language for a in articles),
        countries=_commonest(country for a in articles for country in a.countries),
        published_in=_commonest(map(_country_of, sources)),
        themes=themes,
        theme_labels=[Label(code, text) for text, code in codes.items()],
    )
    return StoryDetail(**asdict(story), profile=profile, events=_events(db, articles))


def _commonest(values: Iterable[str]) -> list[Count]:
    return [Count(*pair) for pair in Counter(filter(None, values)).most_common(_MOST_VALUES)]


def _country_of(site: str) -> str:
    name, _, domain = site.lower().rpartition(".")
    borrowed = domain in _BORROWED_DOMAINS and not name.endswith(".com")
    if not name or borrowed or len(domain) != 2 or not (domain.isascii() and domain.isalpha()):
        return ""
    return "GB" if domain == "uk" else domain.upper()


def _events(db: Database, articles: list[Article]) -> list[CodedEvent]:
    late = select(
        db,
        tuple[str, int],
        """SELECT json_array(article, event) item FROM mentions
           WHERE article IN :ids""",
        ids=[article.id for article in articles],
    )
    mentions = {*late, *((a.id, event) for a in articles for event in a.events)}
    counts = Counter(event for _, event in mentions)
    events = select(db, Event, "SELECT record item FROM events WHERE id IN :ids", ids=list(counts))
    events.sort(key=lambda event: (not any(event.actors), -counts[event.id], event.id))
    return [
        CodedEvent(
            **asdict(event),
            description=describe_event(event),
            place_label=place_label(event.place),
            mentions=counts[event.id],
        )
        for event in events[:_MOST_EVENTS]
    ]
