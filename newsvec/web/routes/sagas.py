"""Sagas, each as a timeline of its stories."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query

from newsvec.query.catalog import sagas
from newsvec.query.catalog.stories import StoryCard
from newsvec.web.parameters import Id, Limit, Offset
from newsvec.web.site import CurrentSite
from newsvec.web.structs import json_route

router = APIRouter(prefix="/api/sagas", tags=["Stories"])

MinSources = Annotated[
    int, Query(ge=1, le=1_000_000, description="List only stories with so many sources.")
]


class SagaPage(sagas.Saga, kw_only=True):
    """A saga, and some of its stories, earliest first. Pass `next` as `offset` for more."""

    stories: list[StoryCard]
    next: int | None


@json_route(router, "/{id}")
def get_saga(
    site: CurrentSite, id: Id, min_sources: MinSources = 1, limit: Limit = 30, offset: Offset = 0
) -> SagaPage:
    """The stories of one running affair. The id of any of them gives it too."""
    with site.catalog.reading() as db:
        if (saga := sagas.saga(db, id)) is None:
            raise HTTPException(404, "There is no such saga, or it is too old to be kept.")
        page = sagas.timeline(db, saga.id, min_sources, limit + 1, offset)
    following = offset + limit if len(page) > limit else None
    return SagaPage(**msgspec.structs.asdict(saga), stories=page[:limit], next=following)
