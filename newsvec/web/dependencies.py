"""What routes are given: the site, the shared parameters and filters, and the check on others."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from pydantic import StringConstraints

from newsvec.errors import InputError
from newsvec.models.features.urls import is_tracking_tag
from newsvec.query.catalog.filters import Filters
from newsvec.query.news import ID_PATTERN, News
from newsvec.streams.slot import Slot

MAX_PAGE = 100
MAX_VALUES = 50

Id = Annotated[str, Path(pattern=ID_PATTERN, description="Sixteen hex digits.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000, description="The `next` of the page before.")]
MinSources = Annotated[
    int, Query(ge=1, le=1_000_000, description="Keep only stories with so many sources.")
]
_Words = Annotated[str, StringConstraints(max_length=300)]

Submit = Callable[[Sequence[Slot]], object]

PROBES = ("/healthz", "/metrics")  # monitors add parameters of their own
_TIME = "Write `2024-03-05`, `2024-03-05T14:30:00Z`, or an age such as `7d`."
_OTHER_NAMES = {"query": "q", "search": "q", "text": "q", "lang": "language", "site": "source"}


@dataclass
class Site:
    """One deployment, as it is served.

    Attributes:
        healthy: Whether the process's own work is making progress.
        submit: Returns once posted slots are durable. With None, the server only reads.
        locks: One for each slow route, and one for the window.
        closing: Set when the server stops, which ends the event streams.
    """

    news: News
    healthy: Callable[[], bool]
    submit: Submit | None = None
    locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    closing: threading.Event = field(default_factory=threading.Event)
    open_streams: int = 0


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _news(request: Request) -> News:
    return (await _site(request)).news


CurrentSite = Annotated[Site, Depends(_site)]
CurrentNews = Annotated[News, Depends(_news)]


async def _lock_route(site: CurrentSite, request: Request) -> AsyncIterator[None]:
    """Answer a slow route one request at a time. Those that wait hold none of the threads."""
    async with site.locks[request.scope["route"].path]:
        yield


async def _lock_window(site: CurrentSite) -> AsyncIterator[None]:
    """Do the same for all the routes that ask the window, which answers one query at a time.

    Otherwise those that wait for it, or for it to load, take every thread from the other routes.
    """
    async with site.locks["window"]:
        yield


ONE_AT_A_TIME = [Depends(_lock_route, scope="function")]
IN_TURN_AT_THE_WINDOW = [Depends(_lock_window, scope="function")]


def _values(description: str) -> Any:
    return Query(default_factory=list, max_length=MAX_VALUES, description=description)


def _facets(
    news: CurrentNews,
    entity: Annotated[list[str], _values("A person, organisation or place, by its whole name.")],
    theme: Annotated[list[str], _values("A GDELT theme, as `TAX_FNCACT_POLICE` or `Police`.")],
    source: Annotated[list[str], _values("A site, such as `example.com`.")],
    country: Annotated[list[str], _values("A country, as `Germany`, `GM` (FIPS), `DE` or `DEU`.")],
    language: Annotated[list[str], _values("A language, as `fra`, `fr` or `French`.")],
    not_entity: Annotated[list[str], _values("Leave out stories with this entity.")],
    not_theme: Annotated[list[str], _values("Leave out stories with this theme.")],
    not_source: Annotated[list[str], _values("Leave out stories that this site ran.")],
    not_country: Annotated[list[str], _values("Leave out stories that name this country.")],
    not_language: Annotated[list[str], _values("Leave out stories told in this language.")],
    not_q: Annotated[list[_Words], _values("Leave out stories that have these words.")],
    since: Annotated[str | None, Query(description=f"The start of a span. {_TIME}")] = None,
    until: Annotated[str | None, Query(description=f"Its end, or its last day. {_TIME}")] = None,
    min_sources: MinSources = 1,
) -> Filters:
    return news.filters(**{name: value for name, value in locals().items() if name != "news"})


Facets = Annotated[Filters, Depends(_facets)]


async def _filters(
    news: CurrentNews,
    facets: Facets,
    q: Annotated[list[_Words], _values('Words in headlines or names, with "a phrase", OR, -not.')],
) -> Filters:
    return replace(facets, texts=news.filters(q=q).texts)


StoryFilters = Annotated[Filters, Depends(_filters)]


def meant_parameters(request: Request) -> list[tuple[str, str]]:
    """Return a request's query parameters, without the tracking tags of a shared link."""
    return [pair for pair in request.query_params.multi_items() if not is_tracking_tag(pair[0])]


async def refuse_ignored_parameters(request: Request) -> None:
    """Refuse a parameter that the route does not take, and a second value where it takes one.

    Either would be ignored, and the answer would look as if it had worked.
    """
    given, path = meant_parameters(request), request.scope["route"].path
    if not given or path in PROBES:
        return
    operations = request.app.openapi()["paths"][path]
    operation = operations.get(request.method.lower()) or operations["get"]  # for HEAD
    known = {p["name"]: p["schema"] for p in operation.get("parameters", ()) if p["in"] == "query"}
    first: dict[str, str] = {}
    for name, value in given:
        if name not in known:
            raise InputError(f"There is no parameter {name[:40]!r}. {_advice(name, list(known))}")
        if first.setdefault(name, value) != value and known[name].get("type") != "array":
            raise InputError(f"Give {name!r} only once.")


def _advice(name: str, known: list[str]) -> str:
    name = name.lower()[:40]
    if close := get_close_matches(_OTHER_NAMES.get(name, name), known, 1, 0.75):
        return f"Did you mean {close[0]!r}?"
    return f"This request takes {', '.join(known) or 'none'}."
