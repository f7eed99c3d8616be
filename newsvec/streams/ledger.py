"""The ledger of the origins that publish a slot every 15 minutes: what was taken, and the holes."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from newsvec.streams.slot import SLOT_LENGTH, Origin, Slot, TableName, slot_of

SCHEDULED: dict[Origin, timedelta] = {"english": SLOT_LENGTH, "translation": 2 * SLOT_LENGTH}
"""The origins that the ledger covers, and how long after its stamp a slot of each is overdue."""

ALL_TABLES: tuple[TableName, ...] = ("gkg", "mentions", "export")
RETRY_FOR = timedelta(hours=48)
_CLOSED_GAPS_KEPT = 100


class Span(msgspec.Struct, frozen=True, array_like=True):
    """The slots from `start` up to `end`, which is left out."""

    start: datetime
    end: datetime

    @property
    def slots(self) -> int:
        return (self.end - self.start) // SLOT_LENGTH

    def holds(self, time: datetime) -> bool:
        return self.start <= time < self.end

    def times(self) -> Iterator[datetime]:
        return (self.start + index * SLOT_LENGTH for index in range(self.slots))


class Hole(Span, frozen=True):
    """A run of slots that lack the same tables.

    Attributes:
        first_tried: By the wall clock, rounded up to the hour so that runs form. None once the
            slots are no longer retried.
    """

    lacking: tuple[TableName, ...]
    first_tried: datetime | None


class OriginLedger(msgspec.Struct):
    """One origin's part of the ledger.

    Attributes:
        spans: The slots that have been dealt with, holes included, in order.
        holes: In order: all that are still retried, and the latest of the others.
        last_slot: The newest slot whose articles came.
        missing_slots: The slots whose articles have not come, however long ago.
    """

    spans: list[Span] = []
    holes: list[Hole] = []
    last_slot: datetime | None = None
    missing_slots: int = 0

    def uncovered(self, wanted: Span) -> list[Span]:
        """Return the parts of a span that have not been dealt with."""
        starts = [wanted.start, *(max(span.end, wanted.start) for span in self.spans)]
        ends = [*(min(span.start, wanted.end) for span in self.spans), wanted.end]
        return [Span(start, end) for start, end in zip(starts, ends, strict=True) if start < end]

    def hole_at(self, time: datetime) -> Hole | None:
        return next((hole for hole in self.holes if hole.holds(time)), None)

    def note(self, time: datetime, lacking: tuple[TableName, ...], now: datetime) -> bool:
        slot = Span(time, time + SLOT_LENGTH)
        if self.uncovered(slot):
            self._cover(slot)
            first_tried: datetime | None = _next_hour(now)
            self.missing_slots += "gkg" in lacking
        else:
            hole = self.hole_at(time)
            if hole is None or set(hole.lacking) <= set(lacking):
                return False
            lacking = tuple(table for table in hole.lacking if table in lacking)
            first_tried = hole.first_tried
            self.missing_slots -= "gkg" in hole.lacking and "gkg" not in lacking
        self._mark(Hole(slot.start, slot.end, lacking, first_tried))
        if "gkg" not in lacking:
            self.last_slot = max(self.last_slot or time, time)
        return True

    def is_overdue(self, time: datetime, now: datetime) -> bool:
        """Tell whether a slot is a hole that has been retried for long enough."""
        hole = self.hole_at(time)
        return hole is not None and not (hole.first_tried and now < hole.first_tried + RETRY_FOR)

    def abandon(self, time: datetime) -> None:
        """Stop retrying a slot."""
        if (hole := self.hole_at(time)) is None:
            return
        # Articles without their mentions are no gap, so there is nothing to remember of them.
        lacking = hole.lacking if "gkg" in hole.lacking else ()
        self._mark(Hole(time, time + SLOT_LENGTH, lacking, None))
        forgotten = {*[hole for hole in self.holes if not hole.first_tried][:-_CLOSED_GAPS_KEPT]}
        self.holes = [hole for hole in self.holes if hole not in forgotten]

    def _cover(self, slot: Span) -> None:
        touching = [span for span in self.spans if slot.start == span.end or slot.end == span.start]
        whole = Span(min(s.start for s in (slot, *touching)), max(s.end for s in (slot, *touching)))
        apart = [span for span in self.spans if span not in touching]
        self.spans = sorted([*apart, whole], key=lambda span: span.start)

    def _mark(self, slot: Hole) -> None:
        """Set what one slot lacks, cutting the run that held it and joining those that match."""
        before = [hole for hole in self.holes if hole.start < slot.start]
        after = [hole for hole in self.holes if hole.end > slot.end]
        if before and before[-1].end > slot.start:
            before[-1] = replace(before[-1], end=slot.start)
        if after and after[0].start < slot.end:
            after[0] = replace(after[0], start=slot.end)
        if before and _continues(before[-1], slot):
            slot = replace(slot, start=before.pop().start)
        if after and _continues(slot, after[0]):
            slot = replace(slot, end=after.pop(0).end)
        self.holes = [*before, slot, *after] if slot.lacking else before + after


class Ledger(msgspec.Struct):
    """What was taken from each origin. The ingest stage saves it with each slot's records."""

    origins: dict[Origin, OriginLedger] = msgspec.field(default_factory=dict, name="feeds")

    def note(self, slot: Slot, now: datetime | None = None) -> bool:
        """Record that a slot was taken in. Return whether that is news for the `slots` topic."""
        if slot.origin not in SCHEDULED:
            return False
        ledger = self.origins.setdefault(slot.origin, OriginLedger())
        if slot.abandoned:
            ledger.abandon(slot.time)
            return False
        lacking = ALL_TABLES if slot.missing else slot.lacking
        return ledger.note(slot.time, lacking, now or datetime.now(UTC))

    @property
    def last_slot(self) -> datetime | None:
        """The newest slot of any origin whose articles came."""
        return max((c.last_slot for c in self.origins.values() if c.last_slot), default=None)

    @property
    def missing_slots(self) -> int:
        """The slots of all origins whose articles have not come."""
        return sum(ledger.missing_slots for ledger in self.origins.values())

    def gaps(self) -> list[tuple[Origin, Span]]:
        """Return the recent runs of slots with no articles, by origin and oldest first."""
        gaps: list[tuple[Origin, Span]] = []
        for origin, ledger in self.origins.items():
            for hole in (hole for hole in ledger.holes if "gkg" in hole.lacking):
                goes_on = gaps and (gaps[-1][0], gaps[-1][1].end) == (origin, hole.start)
                start = gaps.pop()[1].start if goes_on else hole.start
                gaps.append((origin, Span(start, hole.end)))
        return gaps


def _continues(first: Hole, second: Hole) -> bool:
    alike = (first.lacking, first.first_tried) == (second.lacking, second.first_tried)
    return alike and first.end == second.start


def _next_hour(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)


def last_due(origin: Origin, now: datetime) -> datetime:
    """Return the newest slot that a working origin has surely published by `now`."""
    return slot_of(now - SCHEDULED[origin])
