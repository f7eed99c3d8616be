"""Fading counts of hashed keys, in a table of fixed size."""

import numpy as np

from newsvec.models.arrays import Floats, Ints, kernel

_WAYS = 4


def empty_tally(rows: int) -> Floats:
    """Return a table for `rows` keys, which must be a power of two.

    A row is a key and its level, log2(count) + clock, where the clock counts half-lives. So a
    count fades without its row being touched. A key may sit in any of four neighbouring rows, and
    a newcomer takes the place of the lowest count: a count can be too low, but never too high.
    """
    return np.zeros((rows, 2))


@kernel
def add_counts(tally: Floats, keys: Ints, clock: float) -> None:
    """Count each of `keys` (uint32) once more. `clock` must be above zero."""
    for key in keys:
        first = key * _WAYS % len(tally)
        row = first
        for way in range(first, first + _WAYS):
            if tally[way, 0] == key + 1:
                tally[way, 1] = clock + np.log2(np.exp2(tally[way, 1] - clock) + 1)
                break
            if tally[way, 1] < tally[row, 1]:
                row = way
        else:
            tally[row, 0] = key + 1
            tally[row, 1] = clock


@kernel
def read_counts(tally: Floats, keys: Ints, clock: float) -> Floats:
    """Return the faded count of each of `keys` (uint32)."""
    counts = np.zeros(len(keys))
    for i, key in enumerate(keys):
        first = key * _WAYS % len(tally)
        for way in range(first, first + _WAYS):
            if tally[way, 0] == key + 1:
                counts[i] = np.exp2(tally[way, 1] - clock)
    return counts
