"""Whether the work loop is turning, and how it is asked to stop."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Heartbeat:
    """Healthy while the loop beats. A process that is up but stuck is not."""

    def __init__(self, patience_seconds: float = 300) -> None:
        self._patience_seconds = patience_seconds
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def healthy(self) -> bool:
        return time.monotonic() - self._last < self._patience_seconds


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
