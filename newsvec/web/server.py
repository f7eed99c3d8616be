"""Serves a deployment's dashboard and API on a background thread."""

import asyncio
import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import uvicorn

from newsvec.errors import InputError
from newsvec.query.news import News
from newsvec.settings import ServerSettings
from newsvec.streams.storage.connection import Connection
from newsvec.web.app import create_app
from newsvec.web.dependencies import Site, Submit
from newsvec.web.guard import token_of

_MAX_CONNECTIONS = 512
_HANG_UP_SECONDS = 1
_SHUTDOWN_SECONDS = 15  # for an answer that is still being worked out, such as the map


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
