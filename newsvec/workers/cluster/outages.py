"""Waiting for Kafka and Redis to come back, unless the worker is asked to stop."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

import structlog

from newsvec.errors import UnavailableError

T = TypeVar("T")

RETRY_SECONDS = 1.0

log = structlog.get_logger(__name__)


class StoppedError(Exception):
    """The worker was asked to stop while it waited."""


def sleep_or_stop(stop: threading.Event, seconds: float) -> None:
    """Sleep, but raise `StoppedError` as soon as `stop` is set."""
    if stop.wait(seconds):
        raise StoppedError


def through_outages(action: Callable[[], T], sleep: Callable[[float], None] = time.sleep) -> T:
    """Try `action` until Kafka and Redis let it succeed."""
    while True:
        try:
            return action()
        except UnavailableError as error:
            log.warning("waiting", why=str(error))
            sleep(RETRY_SECONDS)
