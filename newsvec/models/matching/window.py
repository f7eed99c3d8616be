"""The recent articles, which new ones are matched against."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newsvec.models.arrays import Bools, Ints, look_up
from newsvec.models.matching.rows import STARTS, Link, Table, decode_links

BLOCK_ROWS = 8192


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
    """Consecutive batches.

    Attributes:
        first: The number of their first article.
        kept: How many of their `size` articles are in the window's share.
    """

    first: int
    size: int
    kept: int
    slots: set[int]


class Share(NamedTuple):
    """The articles whose number, modulo `of`, is among `lanes`."""

    lanes: frozenset[int]
    of: int


WHOLE = Share(frozenset({0}), 1)


class Expired(NamedTuple):
    """A block that has left a window, and the rows that it had in the table as it left."""

    block: int
    start: int
    end: int


class Window:
    """Articles in order of arrival, as the rows of one table. They leave a block at a time.

    An article's number counts through the whole stream. Its row falls as older ones leave. A window
    that keeps only a `share` of the rows still counts them all, so every share has the same blocks.

    Args:
        columns: Those of `Table` that it keeps, beside the ids and the slots.

    Attributes:
        expected: How many articles are about to be added to an empty window, if that is known.
    """

    def __init__(self, hours: float, columns: Collection[str], share: Share = WHOLE) -> None:
        self._seconds, self._share = round(hours * 3600), share
        self._names = {"ids", "slots", *columns}
        self._columns: dict[str, Column] = {}
        self._empty: dict[str, NDArray[Any]] = {}
        self._table: Table | None = None
        self.blocks: dict[int, Block] = {}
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
        """The rows that it keeps, once there is an article. They hold until the window changes."""
        if self._table is None:
            kept = {name: column.values for name, column in self._columns.items()}
            self._table = Table(**self._empty | kept)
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

    def numbers(self, places: Ints) -> Ints:
        """Return the numbers of the articles at some places in the whole window."""
        firsts, starts = self._block_starts()
        return np.asarray(places + (firsts - starts)[np.searchsorted(starts, places, "right") - 1])

    def places(self, numbers: Ints) -> Ints:
        """Return the places in the whole window of the articles with some numbers."""
        firsts, starts = self._block_starts()
        return np.asarray(
            numbers - (firsts - starts)[np.searchsorted(firsts, numbers, "right") - 1]
        )

    def _block_starts(self) -> tuple[Ints, Ints]:
        firsts, sizes = np.array([(b.first, b.size) for b in self.blocks.values()]).T
        return firsts, np.cumsum(sizes) - sizes

    def holding(self, ids: Ints, before: int) -> dict[int, int]:
        """Return the last row before `before` that has each of the distinct `ids`, by its place."""
        places = look_up(ids, self.table.ids[:before])
        rows = np.flatnonzero(places >= 0)
        return dict(zip(places[rows].tolist(), rows.tolist(), strict=True))

    def links(self, rows: Ints) -> list[Link]:
        """Return the URL and the event ids in some rows."""
        return decode_links(self.table.links, self.table.link_starts, rows)

    def copy(self, start: int, end: int) -> dict[str, NDArray[Any]]:
        """Return its columns of the rows from `start` to `end`, in arrays of their own."""
        spans = self._spans(start, end)
        return {
            name: self._columns[name].values[slice(*spans[name])].copy() for name in self._names
        }

    def add(self, first: int, batch: Table) -> None:
        """Add its share of a batch, whose articles are numbered from `first`."""
        size, (lanes, of) = len(batch.ids), self._share
        kept = None if len(lanes) == of else np.isin(np.arange(first, first + size) % of, [*lanes])
        self._extend(batch, kept)
        block = self.blocks.setdefault(block_of(first), Block(first, 0, 0, set()))
        block.size += size
        block.kept += size if kept is None else int(kept.sum())
        block.slots.add(int(batch.slots[0]))

    @contextmanager
    def visited_by(self, batch: Table) -> Iterator[None]:
        """Have `table` end with rows that are not kept."""
        first = len(self.table.ids)
        self._extend(batch, None)
        try:
            yield
        finally:
            self._remove(first, first + len(batch.ids))

    def expire(self) -> list[Expired]:
        """Drop the blocks that the stream has left behind.

        The stream is wherever the two newest blocks are, and at the latest slot of all. So neither
        a slot with a wrong date nor a backfill of old news empties the window.
        """
        if len(self.blocks) <= 2:
            return []
        blocks, dropped, start = list(self.blocks.items()), [], 0
        latest = max(max(block.slots) for _, block in blocks)
        current = {latest}.union(*(block.slots for _, block in blocks[-2:]))
        for number, block in blocks[:-2]:
            if max(block.slots) >= latest - self._seconds or self._reaches(current, block.slots):
                start += block.kept
            else:
                self._remove(start, start + block.kept)
                self.table.places[start:] -= block.size
                del self.blocks[number]
                dropped.append(Expired(number, start, start + block.kept))
        return dropped

    def _reaches(self, current: set[int], slots: set[int]) -> bool:
        ordered, times = np.sort(list(current)), np.array(list(slots))
        before = np.searchsorted(ordered, times - self._seconds)
        return bool((np.searchsorted(ordered, times + self._seconds, "right") > before).any())

    def _extend(self, batch: Table, kept: Bools | None) -> None:
        """Add the rows that are `kept`, or else all."""
        self._table, columns = None, self._columns
        if not columns:
            self._make_columns(batch)
        sizes = {"starts": batch.sizes, "link_starts": batch.link_sizes}
        for name, column in columns.items():
            if name in sizes:
                own = sizes[name] if kept is None else sizes[name][kept]
                column.extend(column.values[-1] + np.cumsum(own))
            elif kept is None:
                column.extend(getattr(batch, name))
            else:
                chosen = np.repeat(kept, sizes[STARTS[name]]) if name in STARTS else kept
                column.extend(getattr(batch, name)[chosen])

    def _make_columns(self, like: Table) -> None:
        rows = 2 * self.expected * len(self._share.lanes) // self._share.of
        for name in Table._fields:
            self._empty[name] = getattr(like, name)[:0].copy()
        for name in self._names:
            self._columns[name] = Column(getattr(like, name), rows // len(like.ids))
        for name in {STARTS[name] for name in self._names & STARTS.keys()}:
            self._columns[name] = Column(zero := np.zeros(1, np.int64), rows)
            self._columns[name].extend(zero)

    def _remove(self, start: int, end: int) -> None:
        spans = self._spans(start, end)
        self._table = None
        for name, column in self._columns.items():
            if name in STARTS.values():
                column.values[end:] -= column.values[end] - column.values[start]
            column.remove(*spans[name])

    def _spans(self, start: int, end: int) -> dict[str, tuple[int, int]]:
        """Return where some consecutive rows lie in each column."""
        cuts = {
            name: self._columns[starts].values
            for name, starts in STARTS.items()
            if name in self._names
        }
        ragged = {name: (int(starts[start]), int(starts[end])) for name, starts in cuts.items()}
        return dict.fromkeys(self._columns, (start, end)) | ragged


def block_of(first: int) -> int:
    """Return the block of the batch whose first article has this number."""
    return first // BLOCK_ROWS
