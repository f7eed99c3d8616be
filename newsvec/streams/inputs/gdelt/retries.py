"""When each hole is tried again."""

import heapq
from datetime import UTC, datetime
from time import monotonic
from typing import NamedTuple

from newsvec.streams.inputs.gdelt.ledger import RETRY_FOR
from newsvec.streams.slot import Feed, TableName

# An hour at the default rate of polling, which is as long as a cache repeats a 404.
_MAX_PAUSE_POLLS = 120


class Retry(NamedTuple):
    """A slot's next try.

    Attributes:
        due: By the monotonic clock.
        failures: Since the program started.
    """

    due: float
    time: datetime
    feed: Feed
    lacking: tuple[TableName, ...]
    failures: int


class RetrySchedule:
    """Holes in the order in which they fall due. The pause doubles after each failure."""

    def __init__(self, poll_seconds: float) -> None:
        self._poll_seconds = poll_seconds
        self._heap: list[Retry] = []

    def add(
        self, feed: Feed, time: datetime, lacking: tuple[TableName, ...], failures: int
    ) -> None:
        """Schedule a slot. With no failures yet, it is due at once."""
        polls = 2 ** min(failures - 1, 30) if failures else 0
        # An old slot is unlikely to turn up, and a backfill can meet thousands of them.
        if datetime.now(UTC) - time < RETRY_FOR:
            polls = min(polls, _MAX_PAUSE_POLLS)
        due = monotonic() + min(polls * self._poll_seconds, RETRY_FOR.total_seconds() / 4)
        heapq.heappush(self._heap, Retry(due, time, feed, lacking, failures))

    def pop_due(self) -> Retry | None:
        return (
            heapq.heappop(self._heap) if self._heap and self._heap[0].due <= monotonic() else None
        )
