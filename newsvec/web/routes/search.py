"""What needs the model: closeness to words or to an article, and embedding a caller's article."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Query

from newsvec.errors import InputError
from newsvec.query.catalog import Filters, articles, stories
from newsvec.query.catalog.articles import Headline
from newsvec.query.catalog.stories import StoryCard
from newsvec.query.search import MAX_QUERY_CHARS, MOST_HITS, Group, by_story, is_url
from newsvec.streams.inputs.parsing.articles import own_article
from newsvec.web.filters import Facets, Notes
from newsvec.web.parameters import ID_PATTERN, Id, Limit, Offset
from newsvec.web.routes.articles import TitledMatch, known_article, titled
from newsvec.web.routes.stories import current_story
from newsvec.web.site import CurrentSite, Site
from newsvec.web.structs import json_route

if TYPE_CHECKING:
    from newsvec.query.replica import Hit

router = APIRouter(prefix="/api", tags=["Search"])

_EXAMPLE = {"title": "Floods close the port of Examplia", "locations": ["Examplia"]}


class Result(Group, kw_only=True):
    """A story, and those of its articles that were found."""

    story: StoryCard


class ResultPage(msgspec.Struct, omit_defaults=True):
    """Stories, closest first. Pass `next` as `offset` for more.

    Attributes:
        article: The article that they are close to, if the search was for one.
        notes: How filters were read, where they could have meant two things.
    """

    stories: list[Result]
    next: int | None
    article: Headline | None
    notes: list[str] = []


class Embedded(msgspec.Struct):
    """An article's vector, of unit length, and the matches that it would get now.

    Attributes:
        model: `SPACE-VERSION`. Vectors can be compared when their space is the same.
    """

    model: str
    vector: list[float]
    matches: list[TitledMatch]


@json_route(router, "/search")
def search(
    site: CurrentSite,
    facets: Facets,
    notes: Notes,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARS, description="Words, or a URL.")] = "",
    like: Annotated[str | None, Query(pattern=ID_PATTERN, description="An article's id.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> ResultPage:
    """The articles closest to some words or to a known article, grouped by story."""
    if bool(q.strip()) == bool(like):
        raise InputError("Give either q, with words or an article's URL, or like, with its id.")
    article = None
    if like or is_url(q):
        with site.catalog.reading() as db:
            like = like or articles.id_at(db, q.strip())
            article = known_article(db, like)
    replica = site.replica()
    hits = replica.similar(like, MOST_HITS) if like else replica.search(q, MOST_HITS)
    found = _results(site, [hit for hit in hits if hit.id != like], facets)
    end = offset + limit
    return ResultPage(found[offset:end], end if end < len(found) else None, article, notes)


@json_route(router, "/stories/{id}/related")
def list_related_stories(site: CurrentSite, id: Id, limit: Limit = 5) -> ResultPage:
    """Other stories that are close to this one's first and latest articles."""
    with site.catalog.reading() as db:
        story = current_story(db, id).id
        ends = articles.first_and_last(db, story)
    hits = [hit for end in ends for hit in site.replica().similar(end, MOST_HITS)]
    best = {hit.id: hit for hit in sorted(hits, key=lambda hit: hit.score) if hit.story != story}
    ranked = sorted(best.values(), key=lambda hit: -hit.score)
    return ResultPage(_results(site, ranked, Filters())[:limit], None, None)


@json_route(router, "/embed", "POST")
def embed(
    site: CurrentSite, fields: Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]
) -> Embedded:
    """Embed an article of your own, given as one line of a replayed file. Nothing is stored.

    `url` and `time` may be left out.
    """
    article = own_article(fields)
    replica = site.replica()
    model, [vector], matches = replica.model.name, replica.embed([article]), replica.match(article)
    with site.catalog.reading() as db:
        return Embedded(model, vector.tolist(), titled(db, matches))


def _results(site: Site, hits: list["Hit"], filters: Filters) -> list[Result]:
    with site.catalog.reading() as db:
        groups = by_story(hits, articles.headlines(db, [hit.id for hit in hits]))
        cards = stories.cards(db, [group.id for group in groups], filters)
    return [
        Result(**msgspec.structs.asdict(group), story=cards[group.id])
        for group in groups
        if group.id in cards
    ]
