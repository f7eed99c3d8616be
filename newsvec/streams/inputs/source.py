"""The interface that every input implements, and the reading of several inputs as one stream."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from newsvec.streams.slot import Slot

T = TypeVar("T")

Load = Callable[[str, Any], Any]
"""Takes a key and a type, and returns the value that was saved under the key, or None."""

REPORT_SECONDS = 20.0
"""How often a source that polls saves its health while nothing changes."""

REPORT_SILENCE = timedelta(minutes=5)
"""A source that has saved no report for so long counts as stopped, as when it was killed."""

_SLOTS_AHEAD = 2
_STOP_SECONDS = 5.0


class HealthReport(msgspec.Struct, Generic[T]):
    """What a source that polls says of each feed that it follows.

    Attributes:
        at: When this was reported.
        ended: The source was stopping then.
    """

    feeds: dict[str, T]
    at: datetime
    ended: bool = False

    def is_running(self, now: datetime) -> bool:
        """Say whether the source is still at work."""
        return not self.ended and now - self.at < REPORT_SILENCE


@dataclass(frozen=True)
class Context:
    """What a runtime lends to a source while it reads.

    Attributes:
        stop: Set when the source should end. Wait on it instead of sleeping.
        save: Stores a value under a key, once the slots that were yielded before it are durable.
            All sources share the keys with the ingest stage, so start yours with a name of its own.
            The value is anything that msgspec can encode, and must not be changed afterwards.
    """

    stop: Event = field(default_factory=Event)
    save: Callable[[str, object], None] = lambda key, value: None


class Source(ABC):
    """Where slots come from. Only `slots` is required.

    A source may repeat articles, since the ingest stage drops those that it has seen.

    >>> from newsvec.streams.slot import slots_of
    >>> from newsvec.streams.inputs.parsing.articles import article_from_json
    >>> class Wire(Source):
    ...     def slots(self, context):
    ...         row = {"url": "https://wire.example/1", "time": "2024-03-05T14:40Z", "title": "Hi"}
    ...         yield from slots_of("wire", [article_from_json(row)])
    >>> [(slot.origin, f"{slot.time:%H:%M}") for slot in Wire().slots(Context())]
    [('wire', '14:30')]
    """

    daemon = False
    """Like a daemon thread, it keeps no run going: its `stop` is set once the others have ended."""

    def restore(self, load: Load) -> None:  # noqa: B027
        """Read what an earlier run saved. It is called once, before `slots`."""

    @abstractmethod
    def slots(self, context: Context) -> Iterator[Slot | None]:
        """Yield slots, on a thread of the source's own, until there are no more or it must stop.

        Yield None before a wait, and every few seconds during it. The runtime then commits what it
        has, and knows that the source is alive. A `NewsvecError` ends the run after a last commit.
        """

    def acknowledge(self, count: int) -> None:  # noqa: B027
        """Learn, on another thread, that the oldest `count` unacknowledged slots are durable."""


class SlotSource(Source):
    """Slots that are already at hand, or that a generator makes."""

    def __init__(self, slots: Iterable[Slot | None]) -> None:
        self._slots = slots

    def slots(self, context: Context) -> Iterator[Slot | None]:
        return iter(self._slots)


class Position(NamedTuple):
    """How far the sources have been read since the last position.

    Attributes:
        saved: What they saved, by key. The runtime commits it with their slots.
        taken: The number of slots from each.
    """

    saved: dict[str, object]
    taken: Counter[Source]

    def acknowledge(self) -> None:
        """Tell the sources that these slots are durable."""
        for source, count in self.taken.items():
            source.acknowledge(count)


class _Saved(NamedTuple):
    key: str
    value: object


class Intake:
    """Reads each source on a thread, a few slots ahead, and yields their slots as they come.

    It yields None when it is time to commit: a source has run dry, or all are waiting. It ends
    when all of them have ended, and raises the first error of any.
    """

    def __init__(self, sources: Sequence[Source], load: Load, stop: Event | None = None) -> None:
        for source in sources:
            source.restore(load)
        self._stop = stop or Event()
        self._stop_daemons = Event()
        self._closed = False
        self._queue: SimpleQueue[tuple[Source, object]] = SimpleQueue()
        self._room = {source: Semaphore(_SLOTS_AHEAD) for source in sources}
        self._position = Position({}, Counter())
        self._threads = [
            Thread(target=self._read, args=[source], name="source", daemon=True)
            for source in sources
        ]
        for thread in self._threads:
            thread.start()

    def __iter__(self) -> Iterator[Slot | None]:
        running, busy, is_due = set(self._room), set(self._room), False
        while running and not self._closed:
            if all(source.daemon for source in running):
                self._stop_daemons.set()
            source, item = self._queue.get()
            if isinstance(item, Slot):
                self._room[source].release()
                self._position.taken[source] += 1
                busy.add(source)
                is_due = is_due and len(running) > 1  # alone, it was not dry for long
                yield item
            elif isinstance(item, _Saved):
                self._position.saved[item.key] = item.value
            elif item is None:
                self._room[source].release()
                is_due = is_due or source in busy or not busy
                busy.discard(source)
            elif isinstance(item, StopIteration):
                running.discard(source)
                busy.discard(source)
                is_due = is_due or not all(each.daemon for each in running)
            elif isinstance(item, Exception):
                raise item
            if is_due and (len(running) > 1 or self._queue.empty()):
                is_due = False
                yield None

    def position(self) -> Position:
        """Return what was read since the last call. Call it on the thread that iterates."""
        position, self._position = self._position, Position({}, Counter())
        return position

    def close(self) -> None:
        """Stop the sources, and drop what they have read ahead. Any thread may call this."""
        self._closed = True
        self._stop.set()
        self._stop_daemons.set()
        for source, room in self._room.items():
            room.release()
            self._queue.put((source, StopIteration()))
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def _read(self, source: Source) -> None:
        def save(key: str, value: object) -> None:
            self._queue.put((source, _Saved(key, value)))

        stop = self._stop_daemons if source.daemon else self._stop
        try:
            for slot in source.slots(Context(stop, save)):
                self._queue.put((source, slot))
                self._room[source].acquire()
                if self._closed:
                    break
            self._queue.put((source, StopIteration()))
        except Exception as error:
            self._queue.put((source, error))
