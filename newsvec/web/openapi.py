"""Lets routes return msgspec structs, and describes those, the refusals and logins in OpenAPI."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Response

from newsvec.web.dependencies import PROBES
from newsvec.web.guard import OPEN_PATH

F = TypeVar("F", bound=Callable[..., msgspec.Struct])

_REFERENCE = "#/components/schemas/{name}"
_described: list[type] = []

_REFUSAL = {
    "title": "Refusal",
    "type": "object",
    "properties": {"detail": {"type": "string", "description": "What is wrong, in one line."}},
    "required": ["detail"],
}
_JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
_TEXT = {"text/plain": {"schema": {"type": "string"}}}

_RESPONSES: dict[int, dict[str, Any]] = {
    304: {"description": "Nothing has changed since the ETag in `If-None-Match`."},
    400: {"description": "The body cannot be decoded, or embedded.", "content": _JSON},
    401: {"description": "The server has a token, and it was not given.", "content": _JSON},
    403: {"description": "This host name, or this post, is not allowed.", "content": _JSON},
    404: {"description": "The story, article or topic is unknown, or too old.", "content": _JSON},
    410: {"description": "Retention has overtaken the cursor.", "content": _JSON},
    413: {"description": "The body is too large.", "content": _JSON | _TEXT},
    415: {"description": "The body is not declared to be JSON.", "content": _JSON},
    422: {"description": "A parameter or the body is wrong, or unknown.", "content": _JSON},
    429: {
        "description": "Too many streams are open, or articles were posted too fast.",
        "headers": {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}},
        "content": _JSON,
    },
    503: {
        "description": "The store cannot be read, or the server is full or stuck.",
        "content": _JSON | _TEXT,
    },
}
_PARTICULAR = {
    "get /api/records/{topic}": [404, 410, 429],
    "get /api/alerts": [404],
    "get /api/search": [404],
    "get /api/stream": [429],
    "get /feed.atom": [304],
    "post /api/articles": [413, 415, 429],
    "post /api/embed": [400, 413],
    "post /v1/embeddings": [400, 413],
}

_EVENT = {
    "type": "object",
    "properties": {
        "event": {"enum": ["story", "status", "note", "problem"]},
        "id": {"type": "string"},
        "data": {"type": "string", "description": "A StoryCard, a FeedStatus, or a `detail`."},
    },
    "required": ["event", "id", "data"],
}

_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer", "description": "The server's token."},
    "basic": {"type": "http", "scheme": "basic", "description": "Any name, and the token."},
}


def json_route(router: APIRouter, path: str, method: str = "GET", **more: Any) -> Callable[[F], F]:
    """Like `router.get`, for a function that is not async and returns a struct."""

    def register(function: F) -> F:
        @functools.wraps(function)
        def endpoint(**arguments: Any) -> Response:
            body = msgspec.json.encode(function(**arguments))
            return Response(body, media_type="application/json")

        kind = get_type_hints(function)["return"]
        _described.append(kind)
        schema = {"$ref": _REFERENCE.format(name=kind.__name__)}
        responses: Any = {200: {"content": {"application/json": {"schema": schema}}}}
        router.add_api_route(
            path, endpoint, methods=[method], response_model=None, responses=responses, **more
        )
        return function

    return register


def complete(document: dict[str, Any], *, has_token: bool) -> None:
    """Describe what the server really sends, in place of FastAPI's defaults."""
    components = document["components"]
    for unsent in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][unsent]
    _, schemas = msgspec.json.schema_components(_described, ref_template=_REFERENCE)
    components["schemas"] |= schemas | {"Refusal": _REFUSAL}
    components["securitySchemes"] = _SCHEMES
    stream = document["paths"]["/api/stream"]["get"]["responses"]["200"]
    stream["content"] = {"text/event-stream": {"schema": _EVENT}}
    logins: list[dict[str, list[str]]] = [{name: []} for name in _SCHEMES]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            statuses = _statuses(method, path)
            operation["responses"] |= {str(code): _RESPONSES[code] for code in statuses}
            if path != OPEN_PATH:
                operation["security"] = logins if has_token else [{}, *logins]


def _statuses(method: str, path: str) -> list[int]:
    guarded = [] if path == OPEN_PATH else [401, 403]
    checked = [] if path in PROBES else [422]
    looked_up = [404] if "{id}" in path else []
    particular = _PARTICULAR.get(f"{method} {path}", ())
    return sorted([*guarded, *checked, *looked_up, *particular, 503])
