"""The route that lists watches and their alerts."""

from typing import Annotated

from fastapi import APIRouter, Query

from newsvec.query.alerts import Alerts, read_alerts
from newsvec.streams.limits import MAX_NAME_CHARS
from newsvec.web.dependencies import CurrentNews, Limit, Offset
from newsvec.web.openapi import json_route

router = APIRouter(prefix="/api", tags=["Alerts"])

Watch = Annotated[
    str | None, Query(max_length=MAX_NAME_CHARS, description="List only this watch's alerts.")
]


@json_route(router, "/alerts")
def list_alerts(
    news: CurrentNews, watch: Watch = None, limit: Limit = 30, offset: Offset = 0
) -> Alerts:
    """The watches of `--watchlists`, without their addresses, and their alerts."""
    return read_alerts(news.connection, watch, limit, offset)
