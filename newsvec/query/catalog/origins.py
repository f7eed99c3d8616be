"""Which sites had a story first."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of, same_publishers
from newsvec.query.catalog.database import Database, as_json, select
from newsvec.streams.slot import SLOT_LENGTH

FIRST_REPORTED = "reported, reprint, members.id != story, n"
"""The order of a story's `members`, joined to `articles`, that says who had it first."""

_OLDEST_PAGE = timedelta(days=3)  # an older date is a template's, or that of a page kept up to date
_ARTICLES_COMPARED = 20


class Arrival(msgspec.Struct):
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


def publishers(articles: Sequence[Article]) -> list[str]:
    """Return the source that each of a story's articles counts under."""
    own = [publisher_of(article) for article in articles]
    return list(map(same_publishers(own).__getitem__, own))


def arrivals(articles: Sequence[Article]) -> list[Arrival]:
    """Return each publisher's first of some articles, which come in the order `FIRST_REPORTED`."""
    first: dict[str, Arrival] = {}
    for article, publisher in zip(articles, publishers(articles), strict=True):
        time = reported_at(article)
        first.setdefault(publisher, Arrival(publisher, time, article.url, time != article.time))
    return list(first.values())


def first_to_report(db: Database, stories: Sequence[str]) -> dict[str, list[Arrival]]:
    """Return, by story, the site that had it first, or some of the sites that are tied for that."""
    rows = select(
        db,
        tuple[str, Article],
        f"""SELECT printf('[%s,%s]', json_quote(story), record) item FROM (
                SELECT story, id, row_number() OVER (
                    PARTITION BY story ORDER BY {FIRST_REPORTED}) place
                FROM members JOIN articles USING (id)
                WHERE story IN (SELECT value FROM json_each(:ids)))
            JOIN articles USING (id) WHERE place <= :most ORDER BY place LIMIT -1""",
        {"ids": as_json(stories), "most": _ARTICLES_COMPARED},
    )
    earliest = defaultdict(list)
    for story, article in rows:
        earliest[story].append(article)
    return {story: _leaders(arrivals(articles)) for story, articles in earliest.items()}


def _leaders(sites: list[Arrival]) -> list[Arrival]:
    """A page's time beats a slot's stamp only if it is from before that slot began."""
    first = sites[0]
    return [
        site
        for site in sites
        if site.time == first.time
        or (first.by_page and not site.by_page and site.time - first.time < SLOT_LENGTH)
    ]
