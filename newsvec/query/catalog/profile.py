"""What a story's articles say, taken together."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from newsvec.models.article import Article
from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.origins import FIRST_REPORTED, Arrival, arrivals, publishers
from newsvec.streams.slot import Event

_MOST_ARTICLES = 5000
_MOST_VALUES = 40
_MOST_EVENTS = 40
# Countries' domains that are mostly sold to sites elsewhere.
_BORROWED_DOMAINS = {"ai", "cc", "co", "fm", "io", "ly", "me", "nu", "to", "tv", "ws"}


class Count(msgspec.Struct):
    """A value, and how many of the story's articles have it."""

    value: str
    articles: int


class Profile(msgspec.Struct):
    """A story's commonest values, counted over its first 5,000 articles.

    Attributes:
        first: The first publishers to have it, in order.
        countries: The FIPS 10-4 codes of the countries that its articles name.
        published_in: The ISO 3166-1 codes of its sites' countries, where their domains tell.
    """

    first: list[Arrival]
    sources: list[Count]
    languages: list[Count]
    countries: list[Count]
    published_in: list[Count]
    themes: list[Count]


def profile(db: Database, story: str) -> tuple[Profile, list[tuple[Event, int]]]:
    """Return a story's profile, and its GDELT events with how many articles mention each."""
    articles = select(
        db,
        Article,
        f"""SELECT articles.record item FROM members JOIN articles USING (id) WHERE story = :story
           ORDER BY {FIRST_REPORTED} LIMIT :limit""",
        {"story": story, "limit": _MOST_ARTICLES},
    )
    sources = publishers(articles)
    return Profile(
        first=arrivals(articles)[:_MOST_VALUES],
        sources=_commonest(sources),
        languages=_commonest(a.language for a in articles),
        countries=_commonest(country for a in articles for country in a.countries),
        published_in=_commonest(map(_country_of, sources)),
        themes=_commonest(theme for a in articles for theme in a.themes),
    ), _events(db, articles)


def _commonest(values: Iterable[str]) -> list[Count]:
    return [Count(*pair) for pair in Counter(filter(None, values)).most_common(_MOST_VALUES)]


def _country_of(site: str) -> str:
    name, _, domain = site.lower().rpartition(".")
    borrowed = domain in _BORROWED_DOMAINS and not name.endswith(".com")
    if not name or borrowed or len(domain) != 2 or not (domain.isascii() and domain.isalpha()):
        return ""
    return "GB" if domain == "uk" else domain.upper()


def _events(db: Database, articles: list[Article]) -> list[tuple[Event, int]]:
    late = select(
        db,
        tuple[str, int],
        """SELECT json_array(article, event) item FROM mentions
           WHERE article IN (SELECT value FROM json_each(:ids))""",
        {"ids": as_json([article.id for article in articles])},
    )
    mentions = {*late, *((a.id, event) for a in articles for event in a.events)}
    counts = Counter(event for _, event in mentions)
    events = select(
        db,
        Event,
        "SELECT record item FROM events WHERE id IN (SELECT value FROM json_each(:ids))",
        {"ids": as_json(list(counts))},
    )
    events.sort(key=lambda event: (not any(event.actors), -counts[event.id], event.id))
    return [(event, counts[event.id]) for event in events[:_MOST_EVENTS]]
