"""How the feed and the process are doing."""

from functools import cache
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from newsvec.query.catalog.timeline import SlotCount
from newsvec.query.news import News
from newsvec.query.status import Backlog, Status
from newsvec.web.dependencies import CurrentNews, CurrentSite
from newsvec.web.openapi import json_route

router = APIRouter(tags=["Health"])


class FeedStatus(Status, kw_only=True):
    """What `newsvec status` shows, and how far this server has followed.

    Attributes:
        generated: The news is fictional.
        fictional_countries: The names of its countries, by code, if it is.
        version: Changes whenever the answers of this server may have changed.
        behind: How many published records this server has still to read.
        problem: Why this server cannot read the topics just now, if it cannot.
    """

    generated: bool
    fictional_countries: dict[str, str]
    version: str
    behind: int
    problem: str | None


class SlotList(msgspec.Struct):
    """Recent slots, oldest first."""

    slots: list[SlotCount]


@cache
def _fictional_countries() -> dict[str, str]:
    from newsvec.streams.inputs.generated.vocabulary import country_of, town

    return {place.country: country_of(place).name for place in map(town, range(1000))}


def feed_status(news: News) -> FeedStatus:
    """Read the status from the store.

    Raises:
        StorageError: The store cannot be read.
    """
    status, catalog = news.status(), news.catalog
    catalog.keep_current()
    # Slots fall overdue, news goes stale and sources fail with no record being published.
    failing = sum(feed.state == "failing" for feed in status.rss)
    states = "-".join(each.state for each in status.feeds)
    lateness = f"{status.missing_slots}.{status.stale:d}.{failing}.{states}"
    return FeedStatus(
        **msgspec.structs.asdict(status),
        generated=news.generated,
        fictional_countries=_fictional_countries() if news.generated else {},
        version=f"{catalog.build}.{catalog.version}.{lateness}",
        behind=catalog.behind,
        problem=catalog.problem,
    )


@json_route(router, "/api/status")
def get_status(news: CurrentNews) -> FeedStatus:
    """The last slot, each feed's state, and the model's version."""
    return feed_status(news)


@json_route(router, "/api/backlog")
def get_backlog(news: CurrentNews) -> Backlog:
    """A cluster's roles, the work that waits for each, and which holds the rest up."""
    return news.backlog()


@json_route(router, "/api/slots")
def list_slots(news: CurrentNews, limit: Annotated[int, Query(ge=1, le=672)] = 96) -> SlotList:
    """Articles in each recent quarter of an hour, with the gaps."""
    return SlotList(news.slots(limit))


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_class=PlainTextResponse)
async def check_health(site: CurrentSite) -> PlainTextResponse:
    """200 while the process's work is turning, and 503 when it is stuck. It needs no token."""
    return PlainTextResponse("ok\n") if site.healthy() else PlainTextResponse("stuck\n", 503)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics() -> Response:
    """Metrics for Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
