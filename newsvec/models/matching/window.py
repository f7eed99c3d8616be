"""The recent articles, which new ones are matched against."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newsvec.models.arrays import Bools, Ints, look_up
from newsvec.models.matching.index import Index
from newsvec.models.matching.rows import STARTS, Link, Rows, Table, decode_links

BLOCK_ROWS = 16_384


class Column:
    """An array that grows at its end and shrinks at both, and seldom moves.

    It begins empty, with room for `times` the values of `like`. Unwritten room takes no memory.
    """

    def __init__(self, like: NDArray[Any], times: int) -> None:
        self._store = np.empty((times * len(like), *like.shape[1:]), like.dtype)
        self._start = self._end = 0

    @property
    def values(self) -> NDArray[Any]:
        """A view, which holds until the next change."""
        return self._store[self._start : self._end]

    def extend(self, values: NDArray[Any]) -> None:
        if self._end + len(values) > len(self._store):
            size = 4 * (self._end - self._start + len(values))
            self._move_to(np.empty((size, *values.shape[1:]), self._store.dtype))
        self._store[self._end : self._end + len(values)] = values
        self._end += len(values)

    def remove(self, start: int, end: int) -> None:
        """Take out the values from `start` to `end`."""
        if start == 0:
            self._start += end
            if 32 * self._start > self._end:
                self._move_to(self._store)
        else:
            _copy(self.values[end:], self.values[start:])
            self._end -= end - start

    def _move_to(self, store: NDArray[Any]) -> None:
        _copy(self.values, store)
        self._store, self._start, self._end = store, 0, self._end - self._start


def _copy(values: NDArray[Any], into: NDArray[Any]) -> None:
    """Arrays that overlap need no temporary copy if they are flat."""
    into.reshape(-1)[: values.size] = values.reshape(-1)


@dataclass
class Block:
    """Consecutive batches: the number of their first article, their size, and their slots."""

    first: int
    size: int
    slots: set[int]


class Window:
    """Articles in order of arrival, as the rows of one table. They leave a block at a time.

    An article's number counts through the whole stream. Its row falls as older ones leave.

    Attributes:
        expected: How many articles are about to be added to an empty window, if that is known.
    """

    def __init__(self, hours: float) -> None:
        self._seconds = round(hours * 3600)
        self._columns: dict[str, Column] = {}
        self._table: Table | None = None
        self.blocks: dict[int, Block] = {}
        self.index = Index()
        self.expected = 0
        self._hidden = np.empty(0, np.uint64)

    def __len__(self) -> int:
        return sum(block.size for block in self.blocks.values())

    @property
    def end(self) -> int:
        """The number that the next article will get."""
        return next((block.first + block.size for block in reversed(self.blocks.values())), 0)

    @property
    def table(self) -> Table:
        """Every column, once there is an article. The arrays hold until the window changes."""
        if self._table is None:
            self._table = Table(**{name: each.values for name, each in self._columns.items()})
        return self._table

    def in_reach(self, slot: int) -> Bools:
        """Say which rows a slot matches. One that comes late looks both ways."""
        slots = self.table.slots
        return self.visible() & (slot - self._seconds <= slots) & (slots <= slot + self._seconds)

    def hide(self, ids: Iterable[str]) -> None:
        """Put articles out of every reach. Their rows leave with their blocks."""
        self._hidden = np.union1d(self._hidden, np.array([int(id, 16) for id in ids], np.uint64))

    def visible(self) -> Bools:
        """Say which rows are not hidden."""
        ids = self.table.ids
        return look_up(self._hidden, ids) < 0 if len(self._hidden) else np.ones(len(ids), np.bool_)

    def numbers(self, rows: Ints) -> Ints:
        """Return the numbers of the articles in some rows."""
        firsts, sizes = np.array([(b.first, b.size) for b in self.blocks.values()]).T
        ends = np.cumsum(sizes)
        return np.asarray(rows + (firsts + sizes - ends)[np.searchsorted(ends, rows, "right")])

    def holding(self, ids: Ints, before: int) -> dict[int, int]:
        """Return the last row before `before` that has each of the distinct `ids`, by its place."""
        places = look_up(ids, self.table.ids[:before])
        rows = np.flatnonzero(places >= 0)
        return dict(zip(places[rows].tolist(), rows.tolist(), strict=True))

    def links(self, rows: Ints) -> list[Link]:
        """Return the URL and the event ids in some rows."""
        return decode_links(self.table.links, self.table.link_starts, rows)

    def copy(self, start: int, end: int) -> Rows:
        """Return the rows from `start` to `end`, in arrays of their own."""
        spans, table = self._spans(start, end), self.table
        names = Rows.__struct_fields__
        return Rows(**{name: getattr(table, name)[slice(*spans[name])].copy() for name in names})

    def add(self, first: int, rows: Rows) -> None:
        """Add a batch, whose articles are numbered from `first`."""
        self._extend(rows)
        block = self.blocks.setdefault(block_of(first), Block(first, 0, set()))
        block.size += len(rows)
        block.slots.add(int(rows.slots[0]))

    @contextmanager
    def visited_by(self, rows: Rows) -> Iterator[int]:
        """Have `table` end with rows that are not kept or indexed, and give the first of them."""
        first = len(self)
        self._extend(rows)
        try:
            yield first
        finally:
            self._remove(first, first + len(rows))

    def expire(self) -> list[int]:
        """Drop the blocks that the stream has left behind, and return their numbers.

        The stream is wherever the two newest blocks are, and at the latest slot of all. So neither
        a slot with a wrong date nor a backfill of old news empties the window.
        """
        blocks, dropped, start = list(self.blocks.items()), [], 0
        latest = max(max(block.slots) for _, block in blocks)
        places = {latest}.union(*(block.slots for _, block in blocks[-2:]))
        for number, block in blocks[:-2]:
            if max(block.slots) >= latest - self._seconds or self._reaches(places, block.slots):
                start += block.size
            else:
                self._remove(start, start + block.size)
                self.index.remove(start, start + block.size)
                del self.blocks[number]
                dropped.append(number)
        return dropped

    def _reaches(self, places: set[int], slots: set[int]) -> bool:
        ordered, times = np.sort(list(places)), np.array(list(slots))
        before = np.searchsorted(ordered, times - self._seconds)
        return bool((np.searchsorted(ordered, times + self._seconds, "right") > before).any())

    def _extend(self, rows: Rows) -> None:
        self._table, columns = None, self._columns
        if not columns:
            times = 2 * self.expected // len(rows)
            columns |= {name: Column(getattr(rows, name), times) for name in Rows.__struct_fields__}
            for name in set(STARTS.values()):
                columns[name] = Column(zero := np.zeros(1, np.int64), 2 * self.expected)
                columns[name].extend(zero)
        for name in Rows.__struct_fields__:
            columns[name].extend(getattr(rows, name))
        for name, sizes in (("starts", rows.sizes), ("link_starts", rows.link_sizes)):
            columns[name].extend(columns[name].values[-1] + np.cumsum(sizes))

    def _remove(self, start: int, end: int) -> None:
        spans = self._spans(start, end)
        self._table = None
        for name, column in self._columns.items():
            if name in STARTS.values():
                column.values[end:] -= column.values[end] - column.values[start]
            column.remove(*spans[name])

    def _spans(self, start: int, end: int) -> dict[str, tuple[int, int]]:
        """Return where some consecutive rows lie in each column."""
        cuts = {name: self._columns[starts].values for name, starts in STARTS.items()}
        ragged = {name: (int(starts[start]), int(starts[end])) for name, starts in cuts.items()}
        return dict.fromkeys(self._columns, (start, end)) | ragged


def block_of(first: int) -> int:
    """Return the block of the batch whose first article has this number."""
    return first // BLOCK_ROWS
