"""The interface that every input implements, and the reading of several inputs as one stream."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from time import monotonic
from typing import Any, Literal, NamedTuple

import msgspec

from newsvec.streams.slot import Origin, Slot

Load = Callable[[str, Any], Any]
"""Takes a key and a type, and returns the value that was saved under the key, or None."""

_REPORT_SECONDS = 20.0  # how often a source's health is saved while nothing changes
_REPORT_SILENCE = timedelta(minutes=5)
_SLOTS_AHEAD = 2
_STOP_SECONDS = 5.0


class Endpoint(msgspec.Struct, kw_only=True, frozen=True):
    """One of the addresses that a source polls, such as an RSS feed.

    Attributes:
        name: Its address, without credentials, query or anything that looks like a key.
        state: `waiting` for its first answer, `ok`, or `failing` if the last poll failed.
        read_at: When a poll last worked, even if nothing had changed.
        items: How many it listed then.
        last_new_at: When it last had a new item.
        failing_since: With `cause` and `retry_at`, set while it is `failing`.
    """

    name: str
    title: str = ""
    state: Literal["waiting", "ok", "failing"] = "waiting"
    read_at: datetime | None = None
    items: int = 0
    last_new_at: datetime | None = None
    failing_since: datetime | None = None
    cause: str | None = None
    retry_at: datetime | None = None


class Health(msgspec.Struct, kw_only=True, frozen=True):
    """How an origin answers its source.

    Attributes:
        read_at: When it last answered, even with no news. It is stale when this is old.
        listed: In place of that, for an origin in the ledger: the newest slot that it offers.
        unreachable_since: With `cause`, set while it cannot be read.
        endpoints: Its addresses by key, if it has several that fail independently.
    """

    read_at: datetime | None = None
    listed: datetime | None = None
    unreachable_since: datetime | None = None
    cause: str | None = None
    endpoints: dict[str, Endpoint] = {}


class HealthReport(msgspec.Struct):
    """An origin's health as it was saved `at` some time, under the key `health/ORIGIN`."""

    health: Health
    at: datetime
    ended: bool = False

    def stopped_at(self, now: datetime) -> datetime | None:
        """Return when its source ended or fell silent, as when it was killed, if it has."""
        return self.at if self.ended or now - self.at >= _REPORT_SILENCE else None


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
    ...         yield from slots_of("wire", [article_from_json(row)], live=True)
    ...     def health(self):
    ...         return {"wire": Health(read_at=datetime.now(UTC))}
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

    def health(self) -> dict[Origin, Health] | None:
        """Say how each of its origins answers, for `status`, the dashboard and the metrics.

        It is asked before `slots` and at each yield, so it must be quick. None means that the
        source is not followed, as in a replay.
        """
        return None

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
        # Naming the origins keeps those of earlier runs out of `status`.
        if followed := [each for source in sources if (each := source.health()) is not None]:
            self._position.saved["origins"] = [origin for each in followed for origin in each]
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
        reporter = _Reporter(source, save)
        last: Exception = StopIteration()
        try:
            for slot in source.slots(Context(stop, save)):
                reporter.report()
                self._queue.put((source, slot))
                self._room[source].acquire()
                if self._closed:
                    break
        except Exception as error:
            last = error
        try:
            reporter.report(ended=True)
        finally:
            self._queue.put((source, last))


class _Reporter:
    """Saves a source's health when it changes, and a few times a minute to show that it runs."""

    def __init__(self, source: Source, save: Callable[[str, object], None]) -> None:
        self._source, self._save = source, save
        self._saved: dict[Origin, Health] = {}
        self._due = 0.0

    def report(self, *, ended: bool = False) -> None:
        origins = dict(self._source.health() or {})
        if ended or origins != self._saved or monotonic() >= self._due:
            self._saved, self._due = origins, monotonic() + _REPORT_SECONDS
            for origin, health in origins.items():
                self._save(f"health/{origin}", HealthReport(health, datetime.now(UTC), ended))
