"""The co-occurrence matrix: how many articles held each pair of tokens."""

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, kernel
from newsvec.models.gist.tables import writable

MAX_CELLS = 1 << 21
WAYS = 16
"""The cells in a bucket. Their pairs fill one cache line, and their counts another."""

ROW_BITS = 16
"""A pair is two vocabulary rows in 32 bits, the lower row first. Zero marks a free cell."""
ROW_MASK = (1 << ROW_BITS) - 1


def count_pairs(rows: Ints, owners: Ints) -> tuple[Ints, Floats]:
    """Return the distinct pairs of `rows` that have an owner in common, and how many owners.

    `owners` is sorted, and no owner has a row twice.
    """
    sizes = np.bincount(owners)
    pairs = np.empty((sizes * (sizes - 1)).sum() // 2, np.uint32)
    _list_pairs(rows, owners, pairs)
    distinct, counts = np.unique(pairs, return_counts=True)
    return distinct, counts.astype(np.float32)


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
    mask = len(table) // WAYS - 1
    for i in range(len(pairs)):
        mixed = np.uint64(pairs[i]) * np.uint64(0x9E3779B97F4A7C15)
        first = (np.int64(mixed >> np.uint64(40)) & mask) * WAYS
        place, lowest = first, np.float32(np.inf)
        for way in range(first, first + WAYS):
            if table[way, 0] == pairs[i]:
                place = way
                counts[i] += as_floats[way, 1]
                break
            if as_floats[way, 1] < lowest:
                place, lowest = way, as_floats[way, 1]
        else:
            if lowest > 0 and not evict:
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
