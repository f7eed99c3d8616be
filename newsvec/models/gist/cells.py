"""The co-occurrence matrix: how many articles held each pair of tokens."""

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, kernel
from newsvec.models.gist.tables import writable

MAX_CELLS = 1 << 21
WAYS = 16
"""The cells in a bucket."""

ROW_BITS = 16
"""A pair is two vocabulary rows in 32 bits, the lower row first. Zero marks a free cell."""
ROW_MASK = (1 << ROW_BITS) - 1

_MIX = 0x9E3779B1
_UNMIX = pow(_MIX, -1, 1 << 32)
"""Fibonacci hashing: the top bits of a pair times `_MIX`, in 32 bits, are its bucket."""


def count_pairs(rows: Ints, owners: Ints) -> tuple[Ints, Floats]:
    """Return the distinct pairs of `rows` that have an owner in common, and how many owners.

    `owners` is sorted, and no owner has a row twice. Pairs come in the order of their hashes,
    which is as good as a shuffle for training, and walks the table from one end to the other.
    """
    sizes = np.bincount(owners)
    pairs = np.empty((sizes * (sizes - 1)).sum() // 2, np.uint32)
    _list_pairs(rows, owners, pairs)
    hashes, counts = np.unique(pairs * np.uint32(_MIX), return_counts=True)
    return hashes * np.uint32(_UNMIX), counts.astype(np.float32)


class Cells:
    """Pooled counts in a hash table: the current period's in full, earlier ones decayed.

    Counts are exact until the table reaches `MAX_CELLS`. From then on, a new pair that finds
    its bucket full takes the place of the lowest count there, which is rare, or stale, or both.
    """

    def __init__(self, arrays: Arrays | None = None) -> None:
        # A cell's pair and count share a row, so a store saves them as one change.
        self._table = writable(arrays)["table"] if arrays else np.zeros((WAYS, 2), np.uint32)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._table[:, 0]))

    @property
    def _counts(self) -> Floats:
        return self._table.view(np.float32)[:, 1]

    def add(self, pairs: Ints, counts: Floats) -> Floats:
        """Add the counts of distinct pairs, and return their pooled counts."""
        pooled = counts.copy()
        done = 0
        while True:
            table, full = self._table, len(self._table) >= MAX_CELLS
            done += _add(table, table.view(np.float32), pairs[done:], pooled[done:], full)
            if done == len(pairs):
                return pooled
            held = self.sample(0, len(table))
            self._table = np.zeros((2 * len(table), 2), np.uint32)
            self.add(*held)

    def sample(self, start: int, size: int) -> tuple[Ints, Floats]:
        """Return the pairs and counts in `size` places. Hashing makes them a fair sample."""
        start %= max(len(self._table) - size, 0) + 1
        places = slice(start, start + size)
        pairs = self._table[places, 0]
        used = pairs != 0
        return pairs[used], self._counts[places][used]

    def decay(self, factor: float) -> None:
        """Turn all that was counted so far into history, which weighs `factor` times as much."""
        self._counts[:] *= np.float32(factor)

    def forget(self, rows: Ints) -> None:
        """Free the cells of tokens that left the vocabulary."""
        gone = np.zeros(1 << ROW_BITS, np.bool_)
        gone[rows] = True
        _forget(self._table, gone)

    def arrays(self) -> Arrays:
        return {"table": self._table}


@kernel
def _list_pairs(rows: Ints, owners: Ints, pairs: Ints) -> None:
    done = 0
    for i in range(len(rows)):
        for j in range(i + 1, len(rows)):
            if owners[j] != owners[i]:
                break
            pairs[done] = min(rows[i], rows[j]) << ROW_BITS | max(rows[i], rows[j])
            done += 1


@kernel
def _add(table: Ints, as_floats: Floats, pairs: Ints, counts: Floats, evict: bool) -> int:
    """Pool `counts` with the table's, in place. Stop at a full bucket, unless told to evict."""
    buckets = len(table) // WAYS
    for i in range(len(pairs)):
        first = (((np.int64(pairs[i]) * _MIX) & 0xFFFFFFFF) * buckets >> 32) * WAYS
        # The bits of positive floats sort as integers do, so one minimum finds the best place:
        # the pair's own cell, or else a free one, or else the lowest count.
        best = 1 << 62
        for way in range(WAYS):
            rank = (np.int64(table[first + way, 1]) + 1) * (table[first + way, 0] != pairs[i])
            best = min(best, rank * WAYS + way)
        rank, place = best // WAYS, first + best % WAYS
        if rank == 0:
            counts[i] += as_floats[place, 1]
        elif rank > 1 and not evict:
            return i
        table[place, 0] = pairs[i]
        as_floats[place, 1] = counts[i]
    return len(pairs)


@kernel
def _forget(table: Ints, gone: Bools) -> None:
    for place in range(len(table)):
        keep = not (gone[table[place, 0] >> ROW_BITS] | gone[table[place, 0] & ROW_MASK])
        table[place, 0] *= keep
        table[place, 1] *= keep
