"""`POST /api/articles`, the one route that writes: who may call it, how often, and its answer."""

import math
import time
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request

from newsvec.errors import StorageError
from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.posted import read_posted, rows_of
from newsvec.streams.limits import MIB
from newsvec.streams.slot import POSTED, Reject, slots_of
from newsvec.streams.storage.state import read_forgotten
from newsvec.web.dependencies import CurrentSite
from newsvec.web.openapi import json_route

router = APIRouter(prefix="/api", tags=["Articles"])

MAX_POST_BYTES = 16 * MIB
MAX_POST_ARTICLES = 10_000
ARTICLES_A_SECOND = 2_000
BURST_ARTICLES = 30_000
SLOT_COST = 10
"""Each quarter of an hour in a request counts as at least so many articles, as it is a batch."""

# A form cannot send these, and a script must first ask the server, which grants nothing.
_MEDIA_TYPES = ("application/json", "application/x-ndjson", "application/jsonl")

_ARTICLE = {"type": "object", "description": "An article, as one line of a replayed file."}
_EXAMPLE = [{"url": "https://gazette.example/ferry", "title": "Ferry strike ends"}]
_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"anyOf": [{"type": "array"}, _ARTICLE]},
            "example": _EXAMPLE,
        },
        "application/x-ndjson": {"schema": {"type": "string"}},
    },
}


class PostReject(msgspec.Struct):
    """Why a row was not taken. `line` counts from 1: the line, or the place in the array."""

    line: int
    reason: str


class Posted(msgspec.Struct):
    """What came of a post.

    Attributes:
        accepted: How many articles are stored. Those that are not new are not published again.
        ids: For each row in order, its article's id, or null if it was rejected.
    """

    accepted: int
    ids: list[str | None]
    rejects: list[PostReject]


class RateLimit:
    """A token bucket that may go into debt, so that a request is refused before it is read."""

    def __init__(self) -> None:
        self._paid_at = -math.inf

    def seconds_to_wait(self) -> float:
        return self._paid_at - time.monotonic() - BURST_ARTICLES / ARTICLES_A_SECOND

    def charge(self, articles: int) -> None:
        self._paid_at = max(self._paid_at, time.monotonic()) + articles / ARTICLES_A_SECOND


async def _permitted_body(request: Request) -> bytes:
    """Return the body of a request that may write. The guard has checked any token."""
    state, headers = request.app.state, request.headers
    if state.public and not state.token:
        raise HTTPException(403, "This server is public, so it takes posts only with a token.")
    if _is_cross_origin(request):
        raise HTTPException(403, "Another site's page may not post articles.")
    if headers.get("content-type", "").partition(";")[0].strip().lower() not in _MEDIA_TYPES:
        raise HTTPException(415, f"Send a Content-Type of {' or '.join(_MEDIA_TYPES[:2])}.")
    if (seconds := state.post_rate.seconds_to_wait()) > 0:
        detail = f"Post at most {ARTICLES_A_SECOND:,} articles a second. Try again later."
        raise HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})
    return await request.body()


def _is_cross_origin(request: Request) -> bool:
    """Browsers send `Sec-Fetch-Site` to secure origins and localhost, and `Origin` to all."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


@json_route(
    router, "/articles", "POST", max_body_size=MAX_POST_BYTES, openapi_extra={"requestBody": _BODY}
)
def post_articles(
    site: CurrentSite, request: Request, body: Annotated[bytes, Depends(_permitted_body)]
) -> Posted:
    """Take articles into the stream, and answer once they are durable.

    Each needs a `url`. One with no `time` takes the present. Posting twice publishes once.
    """
    if site.submit is None:
        raise StorageError("This server only reads.")
    rows = rows_of(body)
    if len(rows) > MAX_POST_ARTICLES:
        raise HTTPException(413, f"Post at most {MAX_POST_ARTICLES:,} articles at a time.")
    forgotten = read_forgotten(site.news.connection.store)
    read = [
        Reject(file="", line=line, reason="the URL was forgotten", text="")
        if isinstance(each, Article) and forgotten.has(each.url)
        else each
        for (line, _), each in zip(rows, read_posted(rows, "", datetime.now(UTC)), strict=True)
    ]
    articles = [each for each in read if isinstance(each, Article)]
    slots = slots_of(POSTED, articles, live=True)
    request.app.state.post_rate.charge(max(len(rows), SLOT_COST * max(len(slots), 1)))
    if slots:
        site.submit(slots)
    return Posted(
        accepted=len(articles),
        ids=[each.id if isinstance(each, Article) else None for each in read],
        rejects=[PostReject(each.line, each.reason) for each in read if isinstance(each, Reject)],
    )
