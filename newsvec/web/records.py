"""`GET /api/records/TOPIC`: any topic as JSON Lines, by cursor, with long polling."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from newsvec.errors import FellBehindError, NotFoundError
from newsvec.query.paging import RecordPage, read_page
from newsvec.streams.records import TOPICS
from newsvec.streams.remote import CURSOR_HEADER, REWOUND_HEADER
from newsvec.web.dependencies import CurrentSite
from newsvec.web.live import count_stream

router = APIRouter(prefix="/api", tags=["Feeds"])

MAX_RECORDS = 10_000
MAX_WAIT_SECONDS = 55  # under the minute after which proxies give up
_POLL_SECONDS = 0.2

_CURSOR = "The last answer's `Newsvec-Cursor`, or `end`. By default, the oldest record kept."
_WAIT = "How many seconds to wait for a record, if there is none yet."
_HEADERS = {
    CURSOR_HEADER: {"description": "The place after these records.", "schema": {"type": "string"}},
    REWOUND_HEADER: {
        "description": "Present if what the cursor had read was lost, so that this starts again.",
        "schema": {"type": "string"},
    },
}


class _JsonLines(Response):
    media_type = "application/x-ndjson"


@router.get(
    "/records/{topic}",
    response_class=_JsonLines,
    responses={200: {"headers": _HEADERS}},
    dependencies=[Depends(count_stream)],
)
async def list_records(
    site: CurrentSite,
    request: Request,
    topic: Annotated[str, Path(json_schema_extra={"enum": list(TOPICS)})],
    cursor: Annotated[str, Query(max_length=4_000, description=_CURSOR)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_RECORDS, description="The most records.")] = 1_000,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description=_WAIT)] = 0,
) -> Response:
    """A topic's next records, one a line, exactly as they were published."""
    if topic not in TOPICS:
        raise NotFoundError(f"There is no such topic. Choose from {', '.join(TOPICS)}.")
    topics, deadline = site.news.connection.topics, time.monotonic() + wait

    async def read(after: str) -> RecordPage:
        try:
            return await run_in_threadpool(read_page, topics, topic, after, limit)
        except FellBehindError as error:
            raise HTTPException(410, str(error)) from None

    page = await read(cursor)
    while not (page.values or page.rewound) and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        if site.closing.is_set() or await request.is_disconnected():
            break
        if await run_in_threadpool(topics.end, topic) != page.position:
            page = await read(page.cursor)
    headers = {CURSOR_HEADER: page.cursor} | ({REWOUND_HEADER: "true"} if page.rewound else {})
    return _JsonLines(b"\n".join([*page.values, b""]), headers=headers)
