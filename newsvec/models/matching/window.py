"""The recent articles, which new ones are matched against."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newsvec.models.arrays import Ints, find
from newsvec.models.matching.index import Run
from newsvec.models.matching.rows import Link, Rows, decode_link

BLOCK_ROWS = 16_384


class Window:
    """Articles in order of arrival. They leave a block of consecutive batches at a time.

    The open block is a few runs of falling size, so adding a batch re-indexes little.
    """

    def __init__(self, hours: float) -> None:
        self._seconds = round(hours * 3600)
        self.blocks: dict[int, list[Run]] = {}

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.blocks.values() for run in runs]

    def __len__(self) -> int:
        return sum(len(run.rows) for run in self.runs)

    @property
    def end(self) -> int:
        """The number that the next article will get."""
        return max((run.first + len(run.rows) for run in self.runs), default=0)

    def reach(self, slot: int) -> tuple[int, int]:
        """Return the slot times that a slot matches. One that comes late looks both ways."""
        return slot - self._seconds, slot + self._seconds

    def holding(self, ids: Ints) -> tuple[Ints, Ints]:
        """Return the places of those of the distinct `ids` that it has, and their numbers."""
        numbers = np.full(len(ids), -1)
        for run in self.runs:
            rows = find(run.rows.ids, ids)
            numbers[rows >= 0] = run.first + rows[rows >= 0]
        return np.flatnonzero(numbers >= 0), numbers[numbers >= 0]

    def add(self, run: Run) -> None:
        """Add the next articles."""
        block = block_of(run.first)
        if block not in self.blocks and self.blocks:
            _merge_last(runs := self.blocks[max(self.blocks)], len(runs))
        runs = self.blocks.setdefault(block, [])
        runs.append(run)
        count, size = 1, len(run.rows)
        while count < len(runs) and 2 * size > len(runs[-count - 1].rows):
            count, size = count + 1, size + len(runs[-count - 1].rows)
        _merge_last(runs, count)

    def expire(self) -> list[int]:
        """Drop the blocks that the stream has left behind, and return their numbers.

        The stream is wherever the two newest blocks are, and at the latest slot of all. So neither
        a slot with a wrong date nor a backfill of old news empties the window.
        """
        recent = [run for runs in list(self.blocks.values())[-2:] for run in runs]
        latest = max(run.slots[-1] for run in self.runs)
        places = np.unique(np.concatenate([run.slots for run in recent] + [[latest]]))
        dropped = [
            block
            for block, runs in self.blocks.items()
            if not any(self._reaches(places, run) for run in runs)
        ]
        for block in dropped:
            del self.blocks[block]
        return dropped

    def _reaches(self, places: Ints, run: Run) -> bool:
        before = np.searchsorted(places, run.slots - self._seconds)
        return bool((np.searchsorted(places, run.slots + self._seconds, "right") > before).any())


def block_of(first: int) -> int:
    """Return the block of the batch whose first article has this number."""
    return first // BLOCK_ROWS


def _merge_last(runs: list[Run], count: int) -> None:
    if count > 1:
        runs[-count:] = [Run(runs[-count].first, Rows.joined([run.rows for run in runs[-count:]]))]


class Selection:
    """Some articles, by number, with the runs that hold them."""

    def __init__(self, runs: list[Run], numbers: Ints) -> None:
        self._runs = runs
        self.numbers = numbers
        firsts = np.array([run.first for run in runs])
        holders = np.searchsorted(firsts, numbers, "right") - 1
        self._rows = numbers - firsts[holders]
        order = np.argsort(holders.astype(np.uint16), kind="stable")
        self._places = np.split(order, np.cumsum(np.bincount(holders))[:-1])

    def take(self, places: Ints) -> "Selection":
        return Selection(self._runs, self.numbers[places])

    def by_run(self) -> Iterator[tuple[Run, Ints, Ints]]:
        """Yield each run, the places in the selection that it holds, and its rows for them."""
        for run, places in zip(self._runs, self._places, strict=False):
            if len(places):
                yield run, places, self._rows[places]

    def column(self, name: str) -> NDArray[Any]:
        """Gather one of the arrays of `Rows` that has a row for each article."""
        like = getattr(self._runs[0].rows, name)
        values = np.empty((len(self.numbers), *like.shape[1:]), like.dtype)
        for run, places, rows in self.by_run():
            values[places] = getattr(run.rows, name).take(rows, axis=0)
        return values

    def links(self) -> list[Link]:
        """Gather each article's URL and event ids."""
        links: list[Link] = [("", ())] * len(self.numbers)
        for run, places, rows in self.by_run():
            encoded = run.rows.links.data
            starts, ends = run.link_starts[rows].tolist(), run.link_starts[rows + 1].tolist()
            for place, start, end in zip(places.tolist(), starts, ends, strict=True):
                links[place] = decode_link(encoded[start:end])
        return links
