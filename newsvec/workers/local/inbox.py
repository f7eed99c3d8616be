"""The source that drains a data folder's inbox."""

import time
from collections import deque
from collections.abc import Iterator

from newsvec.streams.inputs.source import Context, Source
from newsvec.streams.limits import MAX_SLOT_ROWS
from newsvec.streams.slot import POSTED, Slot
from newsvec.streams.storage.folder.inbox import Inbox

_POLL_SECONDS = 0.05
_BEAT_SECONDS = 5.0


class InboxSource(Source):
    """Yields the inbox's slots, and removes each once it is committed."""

    daemon = True

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._unacknowledged: deque[int] = deque()

    def slots(self, context: Context) -> Iterator[Slot | None]:
        taken, beat_due, is_last_pass = 0, time.monotonic() + _BEAT_SECONDS, False
        while not is_last_pass:
            is_last_pass = context.stop.wait(_POLL_SECONDS)
            last = self._inbox.last()
            for number, slot in _joined(self._inbox.read(taken, last)):
                self._unacknowledged.append(number)
                yield slot
            if last > taken or time.monotonic() > beat_due:
                taken, beat_due = max(taken, last), time.monotonic() + _BEAT_SECONDS
                yield None

    def acknowledge(self, count: int) -> None:
        self._inbox.remove(max(self._unacknowledged.popleft() for _ in range(count)))


def _joined(waiting: Iterator[tuple[int, Slot]]) -> Iterator[tuple[int, Slot]]:
    """Join consecutive posts for one quarter of an hour, since a batch has a fixed cost."""
    held: tuple[int, Slot] | None = None
    for number, slot in waiting:
        if held and _can_join(held[1], slot):
            slot.articles[:0] = held[1].articles
        elif held:
            yield held
        held = number, slot
    if held:
        yield held


def _can_join(one: Slot, other: Slot) -> bool:
    return (
        one.origin == other.origin == POSTED
        and one.time == other.time
        and bool(one.articles and other.articles)
        and len(one.articles) + len(other.articles) <= MAX_SLOT_ROWS
    )
