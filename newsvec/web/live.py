"""Server-sent events. Each reader pulls from the catalog at its own pace, so nothing queues up."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from newsvec.errors import StorageError
from newsvec.query.catalog.filters import Filters
from newsvec.query.news import News
from newsvec.web.dependencies import CurrentSite, Site, StoryFilters
from newsvec.web.health import feed_status

router = APIRouter(tags=["Feeds"])

MAX_STREAMS = 64
_STORIES_A_READ = 500
_POLL_SECONDS = 0.25
_STATUS_SECONDS = 10
_FOLLOW = "If false, end after the events that are due now. The page /docs always asks for that."

LastEventId = Annotated[str | None, Header(pattern=r"^([0-9a-f]{8}-[0-9]{1,15}-[0-9]{1,15})?$")]


class _EventStream(StreamingResponse):
    """FastAPI's `EventSourceResponse` raises an error when a reader who is behind hangs up."""

    media_type = "text/event-stream"


@dataclass
class _Reader:
    """A reader's place. An event's id is `BUILD-CHANGE-REVISION`.

    Change numbers are exact, but mean nothing to another build of the catalog, as on another
    replica. There the reader goes on from the revision, and may hear of some stories twice.
    """

    news: News
    filters: Filters
    change: int = 0
    revision: int = 0
    from_revision: int = 0

    @property
    def id(self) -> str:
        return f"{self.news.catalog.build}-{self.change}-{self.revision}"

    def seek(self, event_id: str | None) -> None:
        if not event_id:
            self.change, self.revision = self.news.last_change()
            return
        build, change, revision = event_id.split("-")
        self.revision = int(revision)
        self.change = int(change) if build == self.news.catalog.build else 0
        if not self.change:
            self.from_revision = self.revision

    def read(self) -> list[bytes]:
        changes = self.news.changes(self.filters, self.change, _STORIES_A_READ, self.from_revision)
        events = []
        for self.change, story in changes:
            self.revision = story.revision
            events.append(self.event("story", story))
        return events

    def event(self, name: str, data: object) -> bytes:
        return format_sse_event(event=name, id=self.id, data_str=msgspec.json.encode(data).decode())


async def count_stream(site: CurrentSite) -> AsyncIterator[None]:
    """Count a request that may stay open, and refuse it if there are too many."""
    if site.open_streams >= MAX_STREAMS:
        detail = f"{MAX_STREAMS} streams are open already. Close one, or try again later."
        raise HTTPException(429, detail, {"Retry-After": "30"})
    site.open_streams += 1
    try:
        yield
    finally:
        site.open_streams -= 1


@router.get("/api/stream", response_class=_EventStream, dependencies=[Depends(count_stream)])
def stream(
    site: CurrentSite,
    filters: StoryFilters,
    last_event_id: LastEventId = None,
    status_only: Annotated[bool, Query(description="Send no `story` events.")] = False,
    follow: Annotated[bool, Query(description=_FOLLOW)] = True,
) -> Response:
    """A `story` event for each change to a story that passes the filters, and `status` events.

    It starts from now or, given `Last-Event-ID`, with every story that has changed since.
    """
    reader = _Reader(site.news, filters)
    reader.seek(last_event_id)
    at_once = {"X-Accel-Buffering": "no"}  # or nginx holds events back until its buffer is full
    return _EventStream(_events(site, reader, status_only, follow), headers=at_once)


async def _events(
    site: Site, reader: _Reader, status_only: bool, follow: bool
) -> AsyncIterator[bytes]:
    for note in reader.filters.notes:
        yield reader.event("note", {"detail": note})
    catalog, told, status_due = site.news.catalog, None, 0.0
    while not site.closing.is_set():
        catalog.keep_current()
        latest = (catalog.version, catalog.behind, catalog.problem)
        if latest != told or time.monotonic() > status_due:
            try:
                yield reader.event("status", await run_in_threadpool(feed_status, site.news))
            except StorageError as error:
                yield reader.event("problem", {"detail": str(error)})
            status_due = time.monotonic() + _STATUS_SECONDS
        while latest != told and not status_only:
            events = await run_in_threadpool(reader.read)
            yield b"".join(events)
            if len(events) < _STORIES_A_READ:
                break
        if not follow:
            return
        told = latest
        await asyncio.sleep(_POLL_SECONDS)
