"""A process's liveness: its heartbeat, its stop signals, and the server for its probes."""

import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from newsvec.errors import InputError
from newsvec.settings import ServerSettings


class Heartbeat:
    """A liveness check that fails when the work loop has not called `beat` for a while."""

    def __init__(self, timeout_seconds: float = 300) -> None:
        self._timeout_seconds = timeout_seconds
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def healthy(self) -> bool:
        return time.monotonic() - self._last < self._timeout_seconds


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """Set an event on SIGTERM or Ctrl-C. A second signal ends the process at once, safely too."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def serve_probes(settings: ServerSettings, heartbeat: Heartbeat) -> Iterator[int]:
    """Serve from a thread, which answers even while Kafka is down, and yield the port."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path != "/healthz":
                self._answer(HTTPStatus.NOT_FOUND)
            else:
                self._answer(
                    HTTPStatus.OK if heartbeat.healthy() else HTTPStatus.SERVICE_UNAVAILABLE
                )

        def handle(self) -> None:
            with suppress(ConnectionError):  # the scraper disconnected
                super().handle()

        def _answer(self, status: HTTPStatus) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{status.phrase}\n".encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    try:
        server = Server((settings.host, settings.port), Handler)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
