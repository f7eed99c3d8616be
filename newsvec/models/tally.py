"""Exponentially decayed counts of hashed keys, in a table of fixed size."""

import numpy as np

from newsvec.models.arrays import Floats, aligned_zeros, lean_kernel, prefetch

KEY, LEVEL = range(2)
_WAYS = 4
_EMPTY = 64.0  # added to every level, so that an empty row is lower than any count


def empty_tally(rows: int) -> Floats:
    """Return a table for `rows` keys, which must be a power of two.

    A row is a key and its level, log2(count) + clock, where the clock counts half-lives. So a
    count decays without its row being touched. A key may sit in any of four neighbouring rows, and
    a new key evicts the lowest count: a count can be too low, but never too high.
    """
    return aligned_zeros((rows, 2), np.float64)


@lean_kernel
def find_row(tally: Floats, key: int | np.integer) -> int:
    """Return the row of a uint32 key, or -1."""
    first = np.int64(key) * _WAYS & len(tally) - 1
    for row in range(first, first + _WAYS):
        if tally[row, KEY] == key + 1:
            return row
    return -1


@lean_kernel
def prefetch_row(tally: Floats, key: int | np.integer) -> None:
    """Prefetch the rows where a key may be, which fill one cache line."""
    prefetch(tally, 2 * (np.int64(key) * _WAYS & len(tally) - 1))


@lean_kernel
def claim_row(tally: Floats, key: int | np.integer) -> int:
    """Insert a key with a count of zero, evicting the lowest count among its rows."""
    lowest = first = int(np.int64(key) * _WAYS & len(tally) - 1)
    for row in range(first + 1, first + _WAYS):
        if tally[row, LEVEL] < tally[lowest, LEVEL]:
            lowest = row
    tally[lowest, KEY], tally[lowest, LEVEL] = key + 1, 0
    return lowest


@lean_kernel
def count_at(tally: Floats, row: int, clock: float) -> float:
    """Return the decayed count in a row, or 0 for row -1."""
    return float(np.exp2(tally[row, LEVEL] - _EMPTY - clock)) if row >= 0 else 0.0


@lean_kernel
def add_at(tally: Floats, row: int, amount: float, clock: float) -> float:
    """Add to the count in a row, and return the sum."""
    count = count_at(tally, row, clock) + amount
    count = count if count < np.inf else amount  # a damaged count starts again
    tally[row, LEVEL] = np.log2(count) + _EMPTY + clock
    return count


@lean_kernel
def add_count(tally: Floats, key: int | np.integer, amount: float, clock: float) -> float:
    """Add to a key's count, and return the sum."""
    row = find_row(tally, key)
    return add_at(tally, row if row >= 0 else claim_row(tally, key), amount, clock)


@lean_kernel
def read_count(tally: Floats, key: int | np.integer, clock: float) -> float:
    """Return a key's decayed count."""
    return count_at(tally, find_row(tally, key), clock)


def all_counts(tally: Floats, clock: float) -> Floats:
    """Return the decayed count in every row."""
    return np.asarray(np.exp2(tally[:, LEVEL] - _EMPTY - clock) * (tally[:, KEY] > 0))
