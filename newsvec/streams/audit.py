"""Finds out whether Kafka has lost records, by holding a topic against the records on `slots`."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
import structlog

from newsvec.errors import LostRecordsError, StorageError
from newsvec.streams.storage.topics import Position, Topics

_FIRST_SLOT_SECONDS = 5

log = structlog.wrap_logger(logging.getLogger(__name__))


class _Slot(msgspec.Struct):
    revision: int
    counts: dict[str, int]
    offsets: dict[str, Position]


@contextmanager
def reporting_loss(topics: Topics, names: Sequence[str], *, follow: bool = False) -> Iterator[None]:
    """Let a reader have what is left of some topics, and then tell it if they have lost records.

    One that follows never ends, so it is warned at the start. One that may not read `slots` cannot
    be told.

    Raises:
        LostRecordsError: After the block, if there is a loss.
    """
    short = None
    with suppress(StorageError):
        short = _short_topic(topics, names) if names else None
    loss = (
        f"Kafka has lost records of '{short}', so this is not all that was published. "
        "Restore Kafka, or take the news in again under another --prefix."
    )
    if short and follow:
        log.warning(loss)
    yield
    if short:
        raise LostRecordsError(loss)


def _short_topic(topics: Topics, names: Sequence[str]) -> str | None:
    """Retention never moves a topic's end, so it must reach all that the slots have counted."""
    decode, slots = msgspec.json.Decoder(_Slot).decode, {}
    for values, position, partition in topics.read("slots"):
        for offset, slot in enumerate(map(decode, values), position[partition] - len(values)):
            if offset == 0 and slot.revision > 1:
                return "slots"
            slots[slot.revision] = slot
    if not slots and _lacks_slots(topics):
        return "slots"
    for topic in names:
        end = topics.end(topic)
        published = sum(slot.counts.get(topic, 0) for slot in slots.values())
        offsets = (item for slot in slots.values() for item in slot.offsets.get(topic, {}).items())
        if published > sum(end.values()) or any(n > end.get(at, 0) for at, n in offsets):
            return topic
    return None


def _lacks_slots(topics: Topics) -> bool:
    """Say whether there are matches but no slots, for longer than a first slot takes to end."""
    deadline = time.monotonic() + _FIRST_SLOT_SECONDS
    while any(topics.end("matches").values()) and not any(topics.end("slots").values()):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.2)
    return False
