"""Plays a generated feed on loopback, much faster than real time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from newsvec.streams.inputs.generated.feed import write_slot
from newsvec.streams.inputs.generated.server import serve
from newsvec.streams.inputs.generated.tables import stamp
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.slot import SLOT_LENGTH, slot_of

_BACKLOG_SLOTS = 16
_BURST_EVERY_SLOTS = 40


class DemoFeed(NamedTuple):
    """Where the feed is served, and the time of its first slot."""

    url: str
    since: datetime


@contextmanager
def play(
    folder: Path,
    *,
    seconds_per_slot: float = 4.0,
    articles_per_slot: int = 250,
    head_start: timedelta = timedelta(weeks=4),
    kept_slots: int = 400,
) -> Iterator[DemoFeed]:
    """Serve four hours of English news at once, and then keep adding slots.

    Args:
        folder: An empty folder for the feed's files.
        seconds_per_slot: The pause before each new slot.
        articles_per_slot: The mean size of a slot.
        head_start: How far back stream time begins. On reaching the present, the feed slows to
            real time, since readers refuse news from the future.
        kept_slots: Older slots are deleted, which bounds the disk used.
    """
    since = slot_of(datetime.now(UTC) - head_start)
    live = since + _BACKLOG_SLOTS * SLOT_LENGTH
    bursts = range(6, head_start // SLOT_LENGTH, _BURST_EVERY_SLOTS)
    world = World(0, articles_per_slot, bursts=tuple(live + n * SLOT_LENGTH for n in bursts))
    for n in range(_BACKLOG_SLOTS):
        write_slot(world, since + n * SLOT_LENGTH, folder, light=True)
    stopped = Event()

    def publish() -> None:
        time = live
        while not stopped.wait(max(seconds_per_slot, (time - datetime.now(UTC)).total_seconds())):
            write_slot(world, time, folder, light=True)
            for expired in folder.glob(f"{stamp(time - kept_slots * SLOT_LENGTH)}.*"):
                expired.unlink()
            time += SLOT_LENGTH

    publisher = Thread(target=publish, name="demo-feed", daemon=True)
    with serve(folder) as url:
        publisher.start()
        try:
            yield DemoFeed(url, since)
        finally:
            stopped.set()
            publisher.join()
