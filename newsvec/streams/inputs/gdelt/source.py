"""GDELT's feed as a source: every slot once, in time order, and each hole when it fills."""

import heapq
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from math import inf
from time import monotonic
from typing import Any, NamedTuple, TypeVar

import structlog

from newsvec.errors import NewsvecError
from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.client import Mirrors, OutageError
from newsvec.streams.inputs.gdelt.download import (
    Download,
    FetchSlot,
    Listing,
    fetch_listing,
    fetch_slot,
    list_name,
)
from newsvec.streams.inputs.parsing.gdelt_tables import FEEDS, Feed
from newsvec.streams.inputs.source import Context, Health, Load, Source
from newsvec.streams.ledger import (
    ALL_TABLES,
    RETRY_FOR,
    Ledger,
    OriginLedger,
    Span,
)
from newsvec.streams.slot import SLOT_LENGTH, Slot, TableName, slot_of

log = structlog.get_logger()
T = TypeVar("T")
Steps = Generator[Slot | None, None, T]

FIRST_SLOT = datetime(2015, 2, 18, 22, 45, tzinfo=UTC)
NEW_LEDGER_REACH = timedelta(hours=3)
_SLOTS_AHEAD = 4
_RETRIES_AT_ONCE = 4
_TRIES_UNTIL_IDLE = 5
_REST_POLLS = 10
_TICK_SECONDS = 0.25
_IDLE_TICK_SECONDS = 1.0
_DEMO_ADVICE = "Check the network and --feed; `newsvec demo` needs neither."

# An hour at the default rate of polling, which is as long as a cache repeats a 404.
_MAX_PAUSE_POLLS = 120


class GdeltSource(Source):
    """Yields the slots that the ledger lacks, for ever or, with `until_idle`, while any is left.

    A hole comes once as a `missing` slot, and what arrives late comes as a further slot. An
    unusable address raises a NewsvecError, and with `until_idle` so does an unreachable feed.

    Args:
        progress: Is told the slots of a backlog that are done, and their total.
    """

    def __init__(
        self,
        settings: SourceSettings,
        progress: Callable[[int, int], None] = lambda *_: None,
        fetch: FetchSlot = fetch_slot,
    ) -> None:
        self._settings, self._progress, self._fetch = settings, progress, fetch
        self._ledger = Ledger()
        self._health = dict.fromkeys(FEEDS if settings.translation else FEEDS[:1], Health())

    def restore(self, load: Load) -> None:
        """Copy the ingest stage's ledger. Both note the same slots, and this one does so first."""
        self._ledger = load("ledger", Ledger) or Ledger()

    def health(self) -> dict[Feed, Health]:
        return self._health

    def slots(self, context: Context) -> Iterator[Slot | None]:
        settings = self._settings
        with closing(mirrors_of(settings)) as mirrors:
            poller = _Poller(
                settings,
                self._ledger,
                self._health,
                context.stop,
                mirrors,
                self._progress,
                self._fetch,
            )
            try:
                for slot in poller.run():
                    if slot:
                        slot.live = True
                        self._ledger.note(slot)
                    yield slot
            except _StoppedError:
                return


def mirrors_of(settings: SourceSettings) -> Mirrors:
    """Return a client for the addresses of `--feed`."""
    return Mirrors(settings.feed, _REST_POLLS * settings.poll_seconds)


class _StoppedError(Exception):
    """Unwinds the poller from wherever it is waiting."""


class _Poller:
    """Threads download and read. The ledger and the schedule are touched by the caller's alone."""

    def __init__(
        self,
        settings: SourceSettings,
        ledger: Ledger,
        health: dict[Feed, Health],
        stop: threading.Event,
        mirrors: Mirrors,
        progress: Callable[[int, int], None],
        fetch: FetchSlot,
    ) -> None:
        self._settings, self._ledger, self._mirrors = settings, ledger, mirrors
        self._health, self._stop, self._progress = health, stop, progress
        self._feeds, self._fetch = list(health), fetch
        self._first_pause_seconds = min(settings.poll_seconds, 1.0)
        self._listings: dict[Feed, Listing] = {}
        self._poll_due = 0.0
        self._in_gap: set[Feed] = set()
        self._retrying: dict[Future[Download], Retry] = {}
        self._schedules = {feed: RetrySchedule(settings.poll_seconds) for feed in self._feeds}
        for feed in self._feeds:
            for hole in self._ledger_of(feed).holes:
                for time in hole.times() if hole.first_tried else ():
                    self._schedules[feed].add(feed, time, hole.lacking, failures=0)

    def run(self) -> Steps[None]:
        failures = 0
        while True:
            trouble = yield from self._read_lists()
            if bool(trouble) != bool(failures) and not self._settings.until_idle:
                self._log_reach(trouble)
            failures = failures + 1 if trouble else 0
            if (yield from self._take_backlog()) and not trouble:
                continue  # more may have come meanwhile
            if self._settings.until_idle and (not trouble or failures == _TRIES_UNTIL_IDLE):
                break
            pause = min(
                self._first_pause_seconds * 2 ** min(failures - 1, 30), self._settings.poll_seconds
            )
            yield from self._sleep(pause if trouble else self._settings.poll_seconds)
        while self._start_retries():
            yield from self._tick(_TICK_SECONDS)
            yield None
        if trouble:
            raise NewsvecError(self._unreachable(trouble))

    def _log_reach(self, trouble: str | None) -> None:
        if trouble:
            log.warning(f"{self._unreachable(trouble)} Retrying.")
        else:
            log.info("The feed can be reached again.")

    def _unreachable(self, trouble: str) -> str:
        addresses = " or ".join(client.address for client in self._mirrors.clients)
        return f"Cannot reach the feed at {addresses} ({trouble}). {_DEMO_ADVICE}"

    def _ledger_of(self, feed: Feed) -> OriginLedger:
        return self._ledger.origins.get(feed) or OriginLedger()

    def _read_lists(self) -> Steps[str | None]:
        """Keep the lists that can be read now, and return why another cannot."""
        trouble, asked_at = None, datetime.now(UTC)
        readings = {f: _in_thread(partial(fetch_listing, self._mirrors, f)) for f in self._feeds}
        for feed, reading in readings.items():
            yield from self._wait(reading)
            try:
                self._listings[feed] = reading.result()
                self._health[feed] = Health(listed=self._listings[feed].newest)
            except OutageError as error:
                self._listings.pop(feed, None)
                since = self._health[feed].unreachable_since or asked_at
                self._health[feed] = Health(unreachable_since=since, cause=str(error))
                trouble = f"{list_name(feed)}: {error}"
        self._poll_due = monotonic() + max(self._settings.poll_seconds, _IDLE_TICK_SECONDS)
        return trouble

    def _backlog(self, feed: Feed, newest: datetime) -> list[Span]:
        ledger = self._ledger_of(feed)
        if self._settings.since:
            start = slot_of(max(self._settings.since.astimezone(UTC), FIRST_SLOT))
        else:
            start = ledger.spans[0].start if ledger.spans else newest - NEW_LEDGER_REACH
        return ledger.uncovered(Span(start, newest + SLOT_LENGTH))

    def _take_backlog(self) -> Steps[bool]:
        """Yield the slots up to the listed ones, and return whether there were any."""
        listings = dict(self._listings)
        spans = [(f, span) for f in listings for span in self._backlog(f, listings[f].newest)]
        total = sum(span.slots for _, span in spans)
        wanted = heapq.merge(*(_slots_of(feed, span) for feed, span in spans))
        downloads = (
            self._download(feed, time, ALL_TABLES, listings[feed]) for time, feed in wanted
        )
        ahead = deque(islice(downloads, _SLOTS_AHEAD))
        for done in range(total):
            self._progress(done, total)
            download = yield from self._poll_until(ahead.popleft())
            if isinstance(download.errors.get("gkg"), OutageError):
                yield from self._read_lists()
                if download.slot.origin not in self._listings:
                    return True  # an outage, and not a hole: the slot is asked for afresh
            ahead.extend(islice(downloads, 1))
            self._log_lack(download)
            download.slot.listed = listings[download.slot.origin].newest
            yield download.slot
            self._retry_later(download.slot, failures=1)
        if total:
            self._progress(total, total)
        return total > 0

    def _download(
        self, feed: Feed, time: datetime, tables: tuple[TableName, ...], listing: Listing
    ) -> Future[Download]:
        arguments = self._mirrors, feed, time, tables, listing.checksums, self._first_pause_seconds
        return _in_thread(lambda: self._fetch(*arguments))

    def _log_lack(self, download: Download) -> None:
        slot = download.slot
        if download.errors and not (slot.missing and slot.origin in self._in_gap):
            what = "A gap starts" if slot.missing else "A slot lacks tables"
            causes = {table: str(error) for table, error in download.errors.items()}
            when = f"{slot.time:%Y-%m-%d %H:%M}"
            log.warning(f"{what}; it will be retried.", feed=slot.origin, slot=when, **causes)
        (self._in_gap.add if slot.missing else self._in_gap.discard)(slot.origin)

    def _retry_later(self, slot: Slot, failures: int) -> None:
        if slot.lacking and not self._settings.until_idle:
            self._schedules[slot.origin].add(slot.origin, slot.time, slot.lacking, failures)

    def _start_retries(self) -> bool:
        """Start the retries that are due, and return whether any is under way."""
        for feed, listing in self._listings.items():
            while len(self._retrying) < _RETRIES_AT_ONCE and (
                due := self._schedules[feed].pop_due()
            ):
                self._retrying[self._download(feed, due.time, due.lacking, listing)] = due
        return bool(self._retrying)

    def _finish_retry(self, retry: "Retry", slot: Slot) -> Steps[None]:
        if slot.lacking != retry.lacking:
            yield slot
        if self._ledger_of(slot.origin).is_overdue(slot.time, datetime.now(UTC)):
            yield Slot(origin=slot.origin, time=slot.time, abandoned=True)
        else:
            self._retry_later(slot, retry.failures + 1)

    def _tick(self, seconds: float, *awaited: Future[Any]) -> Steps[None]:
        """Wait a moment for any download to end, and yield the holes that have filled."""
        self._start_retries()
        if awaited or self._retrying:
            wait([*awaited, *self._retrying], seconds, FIRST_COMPLETED)
        else:
            self._stop.wait(seconds)
        for future in [future for future in self._retrying if future.done()]:
            self._check_stop()
            yield from self._finish_retry(self._retrying.pop(future), future.result().slot)
        self._check_stop()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _StoppedError

    def _poll_until(self, download: Future[Download]) -> Steps[Download]:
        """Keep reading the lists, so that a backlog hides neither an outage nor new slots."""
        while True:
            if monotonic() >= self._poll_due:
                yield from self._read_lists()
            if (yield from self._wait(download, _IDLE_TICK_SECONDS)):
                return download.result()

    def _wait(self, future: Future[Any], seconds: float = inf) -> Steps[bool]:
        """Wait for a future, but no longer than `seconds`, and return whether it is done."""
        beat, end = monotonic() + _TICK_SECONDS, monotonic() + seconds
        while True:
            yield from self._tick(_TICK_SECONDS, future)
            if future.done() or monotonic() >= end:
                return future.done()
            if monotonic() >= beat:
                yield None
                beat = monotonic() + _TICK_SECONDS

    def _sleep(self, seconds: float) -> Steps[None]:
        end = monotonic() + seconds
        yield None
        while (left := end - monotonic()) > 0:
            yield from self._tick(min(left, _IDLE_TICK_SECONDS))
            yield None


def _slots_of(feed: Feed, span: Span) -> Iterator[tuple[datetime, Feed]]:
    return ((time, feed) for time in span.times())


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread: an executor's would keep a stopped program waiting for a server."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="feed", daemon=True).start()
    return future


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
