"""Articles and their matches."""

from datetime import datetime
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query

from newsvec.models.article import Article
from newsvec.models.match import Match
from newsvec.query.catalog import articles
from newsvec.query.catalog.articles import Headline
from newsvec.query.catalog.database import Database
from newsvec.web.parameters import Id, Limit
from newsvec.web.site import CurrentSite
from newsvec.web.structs import json_route

router = APIRouter(prefix="/api/articles", tags=["Articles"])


class ArticlePage(msgspec.Struct):
    """Some articles. Pass `next` as `after` for more; it is null on the last page."""

    articles: list[Headline]
    next: int | None


class ArticleDetail(Article, kw_only=True):
    """An article with its names and themes. `story` is its story after any merges."""

    story: str
    reprint: bool
    publisher: str
    updated: datetime | None


class TitledMatch(Match):
    """A match. `article` is null if this server has yet to read the other article."""

    article: Headline | None


class Matches(msgspec.Struct):
    """An article's matches as they were published, best first, but for any too old to be kept."""

    matches: list[TitledMatch]


@json_route(router, "")
def list_articles(
    site: CurrentSite,
    limit: Limit = 30,
    after: Annotated[int | None, Query(ge=0, lt=1 << 62, description="The last `next`.")] = None,
) -> ArticlePage:
    """All articles, the last to be published first."""
    with site.catalog.reading() as db:
        return ArticlePage(*articles.list_articles(db, limit, after))


@json_route(router, "/{id}")
def get_article(site: CurrentSite, id: Id) -> ArticleDetail:
    """One article."""
    with site.catalog.reading() as db:
        brief, whole = known_article(db, id), articles.article(db, id)
    return ArticleDetail(**msgspec.structs.asdict(brief) | msgspec.structs.asdict(whole or brief))


@json_route(router, "/{id}/matches")
def list_matches(site: CurrentSite, id: Id) -> Matches:
    """The articles, of its own slot or earlier, that report the same event as this one."""
    with site.catalog.reading() as db:
        return Matches(titled(db, articles.matches(db, [known_article(db, id).id])[id]))


def known_article(db: Database, id: str) -> Headline:
    """Return an article in brief, or answer 404."""
    for headline in articles.headlines(db, [id]).values():
        return headline
    raise HTTPException(404, "That article is not among those of the last few days.")


def titled(db: Database, matches: list[Match]) -> list[TitledMatch]:
    """Add the other article's headline to each match."""
    headlines = articles.headlines(db, [match.id for match in matches])
    return [
        TitledMatch(m.id, m.url, m.score, m.kind, m.evidence, headlines.get(m.id)) for m in matches
    ]
