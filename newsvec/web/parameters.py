"""The parameters that several routes take, and the check that a request has no others."""

from difflib import get_close_matches
from typing import Annotated

from fastapi import Path, Query, Request

from newsvec.errors import InputError
from newsvec.models.features.urls import is_tracking_tag

MAX_PAGE = 100
ID_PATTERN = "^[0-9a-f]{16}$"

Id = Annotated[str, Path(pattern=ID_PATTERN, description="Sixteen hex digits.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000, description="The `next` of the page before.")]

PROBES = ("/healthz", "/metrics")  # monitors add parameters of their own
_OTHER_NAMES = {"query": "q", "search": "q", "text": "q", "lang": "language", "site": "source"}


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
    [operation] = request.app.openapi()["paths"][path].values()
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
