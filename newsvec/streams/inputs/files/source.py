"""Files and folders as a source: their rows, sorted into slots in time order."""

import heapq
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import groupby
from pathlib import Path

import msgspec

from newsvec.errors import InputError
from newsvec.streams.inputs.files.discovery import InputFile, find_files
from newsvec.streams.inputs.source import Context, Source
from newsvec.streams.limits import MAX_SLOT_ROWS, MIB
from newsvec.streams.slot import Origin, Reject, Slot

_MEMORY_BYTES = 32 * MIB
_ITEM_BYTES = 400
_PART_ROWS = 200


class FileSource(Source):
    """Files and folders, as `read_slots` reads them."""

    def __init__(
        self, paths: Sequence[Path], progress: Callable[[float], None] = lambda _: None
    ) -> None:
        self._paths, self._progress = paths, progress

    def slots(self, context: Context) -> Iterator[Slot]:
        def progress(fraction: float) -> None:
            if context.stop.is_set():
                raise InputError("The files were not read to their end.")
            self._progress(fraction)

        return read_slots(self._paths, progress)


def read_slots(
    paths: Sequence[Path], progress: Callable[[float], None] | None = None
) -> Iterator[Slot]:
    """Yield the slots that files and folders hold, in time order, in bounded memory.

    A file that is named for a slot is read when its time comes. Any other may hold any times, so
    it is read and sorted first. `progress` is told the fraction of the work that is done.

    Raises:
        InputError: A file cannot be read at all. This comes before the first slot, unless the
            damage lies deep in a file that is named for a slot. Nothing of that file is yielded.
    """
    with ExitStack() as cleanup:
        files = find_files(paths, cleanup)
        sorter = cleanup.enter_context(closing(SlotSorter()))
        meter = _Meter(sum(file.size for file in files), progress)
        for file in files:
            if file.time is None:
                _sort_rows(file, sorter, meter)
        for time, index in sorted((s.time, i) for i, s in enumerate(files) if s.time):
            yield from map(meter.count_out, sorter.take(before=time))
            _sort_rows(files[index], sorter, meter)
        yield from map(meter.count_out, sorter.take())
        if not meter.slots:
            raise InputError(f"{files[0].name} has no rows or items.")
        if progress:
            progress(1.0)


def _sort_rows(file: InputFile, sorter: "SlotSorter", meter: "_Meter") -> None:
    """Give the sorter a file's rows. A bad row has no time, so it goes with its neighbour."""
    part: Slot | None = None
    early_rejects: list[Reject] = []
    rows = 0
    for entry in file.read(meter.count_bytes):
        if isinstance(entry, Reject):
            (part.rejects if part else early_rejects).append(entry)
            rows += 1
            continue
        time, origin, item = entry
        if not part or time != part.time or origin != part.origin or rows >= _PART_ROWS:
            if part:
                sorter.add(meter.count_in(part))
            part, early_rejects, rows = Slot(origin=origin, time=time, rejects=early_rejects), [], 0
        part.add(item)
        rows += 1
    if part:
        sorter.add(meter.count_in(part))
    elif early_rejects:
        first = early_rejects[0]
        raise InputError(f"{file.name} has no usable row (line {first.line}: {first.reason}).")


class _Meter:
    """Progress. Reading is a small part of the work: the rest is done as articles are taken."""

    _READING = 0.1

    def __init__(self, total_bytes: float, report: Callable[[float], None] | None) -> None:
        self._total_bytes, self._report = total_bytes, report
        self._read = self._taken = 0.0
        self._waiting = self.slots = 0

    def count_bytes(self, size: float) -> None:
        self._read += size / self._total_bytes
        self._show()

    def count_in(self, part: Slot) -> Slot:
        self._waiting += len(part.articles)
        return part

    def count_out(self, slot: Slot) -> Slot:
        self.slots += 1
        if slot.articles:
            self._taken += (self._read - self._taken) * len(slot.articles) / self._waiting
            self._waiting -= len(slot.articles)
            self._show()
        return slot

    def _show(self) -> None:
        if self._report:
            self._report(min(1.0, self._READING * self._read + (1 - self._READING) * self._taken))


class SlotSorter:
    """Takes parts of slots in any order and gives slots in time order.

    SQLite sorts whatever outgrows memory. The rest, such as a slot's own files, is never encoded.
    """

    def __init__(self) -> None:
        self._held: list[Slot] = []
        self._held_bytes = 0
        # With no name, SQLite makes a temporary file when it needs one, and a crash leaves none.
        self._disk = sqlite3.connect("", check_same_thread=False)
        self._disk.execute("CREATE TABLE parts (time, origin, rank, part)")
        self._disk.execute("CREATE INDEX in_order ON parts (time, origin, rank)")

    def add(self, part: Slot) -> None:
        self._held_bytes += _size(part)
        if part.mentions:
            self._held.append(Slot(origin=part.origin, time=part.time, mentions=part.mentions))
            part.mentions = []
        self._held.append(part)
        if self._held_bytes > _MEMORY_BYTES:
            rows = ((*_order(each), msgspec.msgpack.encode(each)) for each in self._held)
            try:
                self._disk.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", rows)
            except sqlite3.OperationalError as error:
                raise InputError(
                    f"The input cannot be sorted ({error}). Set TMPDIR to a folder with room."
                ) from error
            self._held, self._held_bytes = [], 0

    def take(self, before: datetime | None = None) -> Iterator[Slot]:
        """Yield and forget the slots before a time, or all. A huge one comes in several parts."""
        end = before.timestamp() if before else float("inf")
        due = sorted((part for part in self._held if part.time.timestamp() < end), key=_order)
        self._held = [part for part in self._held if part.time.timestamp() >= end]
        self._held_bytes = self._held_bytes - sum(map(_size, due)) if self._held else 0
        query = "SELECT part FROM parts WHERE time < ? ORDER BY time, origin, rank, rowid"
        stored = (msgspec.msgpack.decode(p, type=Slot) for (p,) in self._disk.execute(query, [end]))
        in_order = heapq.merge(stored, due, key=_order)
        for _, parts in groupby(in_order, lambda part: (part.time, part.origin)):
            yield from _merged(parts)
        self._disk.execute("DELETE FROM parts WHERE time < ?", [end])

    def close(self) -> None:
        self._disk.close()


def _order(part: Slot) -> tuple[float, Origin, bool]:
    """A slot's mentions come first, so that each of its parts can join them to its articles."""
    return part.time.timestamp(), part.origin, not part.mentions


def _size(part: Slot) -> int:
    """Estimate the memory that a slot takes."""
    sizes = [len(each.url) for each in part.mentions] + [len(each.url) for each in part.events]
    sizes += [len(each.text) for each in part.rejects]
    for a in part.articles:
        lists = a.persons, a.organizations, a.names, a.locations, a.themes, a.events
        sizes.append(len(a.url) + len(a.title) + len(a.text) + 80 * sum(map(len, lists)))
    return sum(sizes) + _ITEM_BYTES * (len(sizes) + 1)


def _merged(parts: Iterable[Slot]) -> Iterator[Slot]:
    """Join a slot's parts, starting afresh at each `MAX_SLOT_ROWS`."""
    slot, rows = None, 0
    for part in parts:
        slot = slot or Slot(origin=part.origin, time=part.time)
        slot.mentions += part.mentions
        for kind in ("articles", "events", "rejects"):
            items = getattr(part, kind)
            while items:
                if rows == MAX_SLOT_ROWS:
                    unjoined, slot.mentions = slot.join_mentions().mentions, []
                    yield slot
                    slot, rows = Slot(origin=part.origin, time=part.time, mentions=unjoined), 0
                fitting, items = items[: MAX_SLOT_ROWS - rows], items[MAX_SLOT_ROWS - rows :]
                getattr(slot, kind).extend(fitting)
                rows += len(fitting)
    if slot:
        yield slot.join_mentions()
