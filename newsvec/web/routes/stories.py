"""Stories: the list, and one story's profile and articles."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query

from newsvec.query.catalog import articles, stories
from newsvec.query.catalog.articles import Report
from newsvec.query.catalog.database import Database
from newsvec.query.catalog.profile import Profile, profile
from newsvec.query.catalog.ranking import Sort
from newsvec.query.catalog.stories import StoryCard
from newsvec.streams.slot import Event
from newsvec.web import cameo
from newsvec.web.filters import Notes, StoryFilters
from newsvec.web.parameters import Id, Limit, Offset
from newsvec.web.site import CurrentSite
from newsvec.web.structs import json_route

router = APIRouter(prefix="/api/stories", tags=["Stories"])

After = Annotated[
    str | None,
    Query(pattern=r"^-?[0-9]{1,15}\.[0-9]{1,30}_[0-9]{1,15}$", description="The last `next`."),
]
PerSaga = Annotated[
    int | None, Query(ge=1, le=100, description="List only the first so many of each saga.")
]


class StoryPage(msgspec.Struct, omit_defaults=True):
    """Some stories. Pass `next` as `after` for more; it is null on the last page.

    Attributes:
        notes: How filters were read, where they could have meant two things.
    """

    stories: list[StoryCard]
    next: str | None
    notes: list[str] = []


class CodedEvent(Event, kw_only=True):
    """A GDELT event, which is coded by machine, and how many of the story's articles mention it."""

    description: str
    mentions: int


class StoryDetail(StoryCard, kw_only=True):
    """A story, with what its articles say taken together."""

    profile: Profile
    events: list[CodedEvent]


class ReportPage(msgspec.Struct):
    """Some of a story's articles. Pass `next` as `offset` for more."""

    articles: list[Report]
    total: int
    next: int | None


@json_route(router, "")
def list_stories(
    site: CurrentSite,
    filters: StoryFilters,
    notes: Notes,
    sort: Sort = "rising",
    limit: Limit = 30,
    after: After = None,
    per_saga: PerSaga = None,
) -> StoryPage:
    """The stories that pass the filters. Repeat a filter to accept any of several values."""
    key, _, row = (after or "").partition("_")
    cursor = (float(key), int(row)) if after else None
    with site.catalog.reading() as db:
        page, cursor = stories.list_stories(db, filters, sort, limit, cursor, per_saga)
    return StoryPage(page, f"{cursor[0]:.20f}_{cursor[1]}" if cursor else None, notes)


@json_route(router, "/{id}")
def get_story(site: CurrentSite, id: Id) -> StoryDetail:
    """One story. The id of a story that was merged gives the story that it became."""
    with site.catalog.reading() as db:
        card = current_story(db, id)
        summary, events = profile(db, card.id)
    coded = [
        CodedEvent(**msgspec.structs.asdict(e), description=cameo.in_words(e), mentions=mentions)
        for e, mentions in events
    ]
    return StoryDetail(**msgspec.structs.asdict(card), profile=summary, events=coded)


@json_route(router, "/{id}/articles")
def list_story_articles(
    site: CurrentSite, id: Id, limit: Limit = 30, offset: Offset = 0
) -> ReportPage:
    """A story's articles, earliest first, each with its reprints and why it matched."""
    with site.catalog.reading() as db:
        page, total = articles.reports(db, current_story(db, id).id, limit, offset)
    return ReportPage(page, total, offset + limit if offset + limit < total else None)


def current_story(db: Database, id: str) -> StoryCard:
    """Return a story after any merges, or answer 404."""
    for card in stories.cards(db, [stories.current_id(db, id) or id]).values():
        return card
    raise HTTPException(404, "There is no such story, or it is too old to be kept.")
