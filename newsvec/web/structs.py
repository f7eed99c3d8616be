"""Lets routes return msgspec structs, as the topics hold, and describes those in OpenAPI."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Response

F = TypeVar("F", bound=Callable[..., msgspec.Struct])

_REFERENCE = "#/components/schemas/{name}"
_described: list[type] = []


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


def schemas() -> dict[str, Any]:
    """Return the JSON Schema of every struct that a route returns, by name."""
    return msgspec.json.schema_components(_described, ref_template=_REFERENCE)[1]
