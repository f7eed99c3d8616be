"""Files and folders, as slots in time order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.streams.inputs.files.sorting import SlotSorter
from newsvec.streams.inputs.files.sources import Source, find_sources
from newsvec.streams.slot import Feed, Reject, Slot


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
        sources = find_sources(paths, cleanup)
        sorter = cleanup.enter_context(closing(SlotSorter()))
        meter = _Meter(sum(source.size for source in sources), progress)
        for source in sources:
            if source.time is None:
                _sort_rows(source, sorter, meter)
        for time, index in sorted((s.time, i) for i, s in enumerate(sources) if s.time):
            yield from map(meter.count_out, sorter.take(before=time))
            _sort_rows(sources[index], sorter, meter)
        yield from map(meter.count_out, sorter.take())
        if not meter.slots:
            raise InputError(f"{sources[0].name} has a header but no rows.")
        if progress:
            progress(1.0)


def _sort_rows(source: Source, sorter: SlotSorter, meter: "_Meter") -> None:
    """Give the sorter a file's rows. A bad row has no time, so it goes with its neighbour."""
    slot: tuple[datetime, Feed] | None = None
    rejects: list[Reject] = []
    for entry in source.read(meter.count_bytes):
        if isinstance(entry, Reject):
            rejects.append(entry)
        else:
            sorter.add(*entry)
            slot = entry[:2]
            meter.count_in(entry[2])
        while slot and rejects:
            sorter.add(*slot, rejects.pop(0))
    if rejects:
        first = rejects[0]
        raise InputError(f"{source.name} has no usable row (line {first.line}: {first.reason}).")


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

    def count_in(self, item: object) -> None:
        self._waiting += isinstance(item, Article)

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
