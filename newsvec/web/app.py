"""Puts the application together."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from newsvec.errors import InputError, NewsvecError, NotFoundError
from newsvec.query.news import ID_ADVICE, ID_PATTERN
from newsvec.settings import ServerSettings
from newsvec.web import api, atom, embeddings, health, live, openapi, pages, posting, records
from newsvec.web.dependencies import Site, refuse_ignored_parameters
from newsvec.web.guard import Guard, token_of

ROUTERS = [
    *api.ROUTERS,
    posting.router,
    embeddings.router,
    records.router,
    live.router,
    atom.router,
    health.router,
]

MAX_BODY_BYTES = 256 * 1024

_ABOUT = (
    "Stories, articles and matches. Data from [the GDELT Project](https://www.gdeltproject.org/)."
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        if "securitySchemes" not in document["components"]:  # FastAPI keeps the document
            openapi.complete(document, has_token=bool(self.state.token))
        return document


def create_app(site: Site, settings: ServerSettings) -> FastAPI:
    """Return the API and the dashboard of `site`."""
    app = _App(
        title="newsvec",
        version=version("newsvec"),
        description=_ABOUT,
        docs_url=None,  # FastAPI's own pages load their scripts from another host.
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        exception_handlers={
            NewsvecError: _explain,
            RequestValidationError: _explain_parameters,
            405: _explain_method,
        },
    )
    app.state.site, app.state.token = site, token_of(settings)
    app.state.public, app.state.post_rate = settings.public, posting.RateLimit()
    app.add_middleware(Guard, settings=settings, token=app.state.token)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    for router in ROUTERS:
        app.include_router(router, dependencies=[Depends(refuse_ignored_parameters)])
    app.include_router(pages.router)  # last, since it matches any path
    return app


async def _explain(request: Request, error: NewsvecError) -> JSONResponse:
    statuses = {NotFoundError: 404, InputError: 422, NewsvecError: 503}
    status = next(code for kind, code in statuses.items() if isinstance(error, kind))
    return _refusal(request, str(error), status)


async def _explain_parameters(request: Request, error: RequestValidationError) -> JSONResponse:
    problems = (f"{_name(problem['loc'])}: {_in_words(problem)}." for problem in error.errors())
    return _refusal(request, " ".join(problems), 422)


async def _explain_method(request: Request, error: HTTPException) -> JSONResponse:
    """Starlette names the methods of only one of a path's routes."""
    methods = request.app.openapi()["paths"].get(request.scope["path"], ())
    headers = {"Allow": ", ".join(methods).upper()} if len(methods) > 1 else error.headers
    return JSONResponse({"detail": error.detail}, 405, headers)


def _refusal(request: Request, detail: str, status: int) -> JSONResponse:
    """OpenAI's clients show only `error.message`, and know a wrong request as a 400."""
    if not request.scope["path"].startswith(embeddings.router.prefix + "/"):
        return JSONResponse({"detail": detail}, status)
    body = {"detail": detail, "error": {"message": detail}}
    return JSONResponse(body, 400 if status == 422 else status)


def _in_words(problem: dict[str, Any]) -> str:
    """Return pydantic's message, unless that would show a regular expression."""
    if problem["type"] != "string_pattern_mismatch":
        return str(problem["msg"])
    is_id = problem["ctx"]["pattern"] == ID_PATTERN
    return ID_ADVICE if is_id else "Give it just as an earlier answer did"


def _name(location: tuple[str | int, ...]) -> str:
    """Return "q" for ("query", "q", 0)."""
    return [part for part in location if isinstance(part, str)][-1]
