"""Puts the application together, and serves it on a background thread."""

import asyncio
import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from threading import Thread
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from newsvec.errors import InputError, NewsvecError, NotFoundError
from newsvec.query.news import ID_ADVICE, ID_PATTERN, News
from newsvec.settings import ServerSettings
from newsvec.streams.storage.connection import Connection
from newsvec.web import api, atom, embeddings, health, live, openapi, pages, posting, records
from newsvec.web.dependencies import Site, Submit, refuse_ignored_parameters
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


_MAX_CONNECTIONS = 512
_HANG_UP_SECONDS = 1
_SHUTDOWN_SECONDS = 15  # for an answer that is still being worked out, such as the map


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


class _Server(uvicorn.Server):
    """Hangs up on stalled clients when it stops. Uvicorn would cancel each, with a traceback."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_HANG_UP_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


@contextmanager
def serving(
    connection: Connection,
    settings: ServerSettings,
    healthy: Callable[[], bool] = lambda: True,
    submit: Submit | None = None,
    home: Path | None = None,
) -> Iterator[str]:
    """Serve the dashboard and the API in the background, and yield their URL.

    A data folder keeps the catalog between runs. A cluster's is kept in `home`, or else built in a
    temporary folder, like a read-only folder's. `healthy` answers `/healthz`, and `submit` takes
    posted articles.

    Raises:
        InputError: The port is taken, the token is unusable, or the host is open to others with
            no token or `public`.
    """
    news = News(connection, home)
    with (
        listen(settings) as listener,
        news.following(),
        _running(Site(news, healthy, submit), settings, listener),
    ):
        yield _url_of(listener)


def listen(settings: ServerSettings) -> socket.socket:
    """Take the port.

    Raises:
        InputError: It cannot be had, or other machines could reach it and nobody chose that.
    """
    may_be_reached = token_of(settings) or settings.public
    try:
        family, *_, address = socket.getaddrinfo(
            settings.host or "0.0.0.0", settings.port, type=socket.SOCK_STREAM
        )[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or may_be_reached):
            raise InputError(
                f"Other machines can reach --host {settings.host!r}. "
                "Set NEWSVEC_TOKEN to a secret, or pass --public to let anyone read."
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error}. "
            "Choose another --port or --host."
        ) from error


def _url_of(listener: socket.socket) -> str:
    """Return the address at which this machine reaches a listener."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@contextmanager
def _running(site: Site, settings: ServerSettings, listener: socket.socket) -> Iterator[None]:
    """Serve `site` until the block ends. Requests that come before it is ready wait their turn."""
    # asyncio sets this only on sockets of its own making. Without it, answers lag by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        create_app(site, settings),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    server = _Server(config)
    thread = Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        site.closing.set()
        server.should_exit = True
        thread.join()
