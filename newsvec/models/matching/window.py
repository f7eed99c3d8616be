"""The recent articles, which new ones are matched against."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newsvec.models.arrays import Bools, Ints, look_up
from newsvec.models.matching.rows import STARTS, Link, Table, decode_links, encoded_links

BLOCK_ROWS = 8192
_MOST_SPARSE_BLOCKS = 8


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
        slots: How many are of each slot.
    """

    first: int
    size: int
    kept: int
    slots: Counter[int]


class Share(NamedTuple):
    """The articles whose number, modulo `lane_count`, is among `lanes`."""

    lanes: frozenset[int]
    lane_count: int


WHOLE = Share(frozenset({0}), 1)


class Expired(NamedTuple):
    """A block that leaves a window, and its rows in the table."""

    block: int
    start: int
    end: int


class Window:
    """Articles in order of arrival, as the rows of one table. They leave a block at a time.

    An article's *number* counts through the whole stream. Its *place* counts through the window,
    and so falls as older ones leave. Its *row* is in the table, and is its place unless the window
    keeps only a `share`. Such a one still counts every article, so all shares have the same blocks.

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
        """Say which rows a slot matches. One that comes late looks both ways.

        Those that are about to expire are not among them, as a shard drops them before the reducer
        could ask for them.
        """
        slots = self.table.slots
        reached = self.visible() & (slot - self._seconds <= slots) & (slots <= slot + self._seconds)
        for _, start, end in self._outdated():
            reached[start:end] = False
        return reached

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
        """Return the last row before `before` that has each of the distinct `ids`, by its index."""
        which = look_up(ids, self.table.ids[:before])
        rows = np.flatnonzero(which >= 0)
        return dict(zip(which[rows].tolist(), rows.tolist(), strict=True))

    def links(self, rows: Ints) -> list[Link]:
        """Return the URL and the event ids in some rows."""
        return decode_links(encoded_links(self.table.links, self.table.link_starts, rows))

    def copy(self, start: int, end: int) -> dict[str, NDArray[Any]]:
        """Return its columns of the rows from `start` to `end`, in arrays of their own."""
        spans = self._spans(start, end)
        return {
            name: self._columns[name].values[slice(*spans[name])].copy() for name in self._names
        }

    def add(self, first: int, batch: Table) -> None:
        """Add its share of a batch, whose articles are numbered from `first`."""
        size, (lanes, count) = len(batch.ids), self._share
        lane_of = np.arange(first, first + size) % count
        kept = None if len(lanes) == count else np.isin(lane_of, [*lanes])
        self._extend(batch, kept)
        block = self.blocks.setdefault(block_of(first), Block(first, 0, 0, Counter()))
        block.size += size
        block.kept += size if kept is None else int(kept.sum())
        block.slots[int(batch.slots[0])] += size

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
        """Drop the blocks that the stream has left behind."""
        dropped, gone = [], 0
        for number, start, end in self._outdated():
            self._remove(start - gone, end - gone)
            self.table.places[start - gone :] -= self.blocks.pop(number).size
            dropped.append(Expired(number, start - gone, end - gone))
            gone += end - start
        return dropped

    def _outdated(self) -> list[Expired]:
        """Return the blocks that are to leave, with their rows now. None of the rest then is."""
        staying = self.blocks
        while leaving := _left_behind(staying, self._seconds):
            staying = {number: block for number, block in staying.items() if number not in leaving}
        spans = pairwise(accumulate((block.kept for block in self.blocks.values()), initial=0))
        blocks = zip(self.blocks, spans, strict=True)
        return [Expired(number, *span) for number, span in blocks if number not in staying]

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
        rows = 2 * self.expected * len(self._share.lanes) // self._share.lane_count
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


def _left_behind(blocks: dict[int, Block], seconds: int) -> set[int]:
    """Return the blocks with no article in the stream's reach, and most of those with few.

    The stream is wherever the two newest blocks are, and at the latest slot of all. So neither a
    slot with a wrong date nor a backfill of old news empties the window. Nor does a wrong date that
    keeps coming hold every block in it.
    """
    if len(blocks) <= 2:
        return set()
    *older, (_, previous), (_, newest) = blocks.items()
    latest = max(max(block.slots) for block in blocks.values())
    current, sparse = np.sort([latest, *previous.slots, *newest.slots]), []
    for number, block in older:
        if min(block.slots) < latest - seconds:
            slots, sizes = np.array(list(block.slots.items())).T
            before = np.searchsorted(current, slots - seconds)
            wanted = sizes[np.searchsorted(current, slots + seconds, "right") > before].sum()
            if 4 * wanted < block.size:
                sparse.append((wanted, number))
    ranked = enumerate(sorted(sparse, reverse=True))
    return {number for at, (wanted, number) in ranked if at >= _MOST_SPARSE_BLOCKS or not wanted}


def block_of(first: int) -> int:
    """Return the block of the batch whose first article has this number."""
    return first // BLOCK_ROWS
