"""The static table: a vector for each word of the lexicon, the same in every language."""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Floats, Ints, add_four, lean_kernel, prefetch

WIDTH = 256
SUBVECTOR = 4
"""How many dimensions one byte of a row stands for."""
_TERMS_AHEAD = 16


class StaticTable(NamedTuple):
    """Word vectors, product-quantised (Jégou, Douze and Schmid, 2011) to a byte a subvector.

    Attributes:
        codes: Each word's direction: uint8, (words, WIDTH / SUBVECTOR).
        codebooks: The subvectors that the codes choose: (WIDTH / SUBVECTOR, 256, SUBVECTOR).
        lengths: Each vector's norm, which is the word's weight in a headline. It is about 0.1
            for "the", 1 for "police" and 2 for "Gaza".
    """

    codes: Ints
    codebooks: Floats
    lengths: Floats

    def pool(self, starts: Ints, pieces: Ints, weights: Floats) -> Floats:
        """Return the weighted sum of the pieces from each of `starts` to the next: (n, WIDTH).

        `pieces` and `weights` are both (terms, any number).
        """
        sums = np.zeros((len(starts) - 1, WIDTH), np.float32)
        _pool(self, starts, pieces, np.asarray(weights, np.float32), sums)
        return sums


@lean_kernel
def add_word(table: StaticTable, row: int, weight: np.float32, total: Floats) -> None:
    """Add a word's vector, times `weight`, to `total`."""
    scale = weight * table.lengths[row]
    if scale != 0:
        codes, codebooks = table.codes, table.codebooks
        for part in range(WIDTH // SUBVECTOR):
            entry = part * codebooks.shape[1] + codes[row, part]
            add_four(total, part * SUBVECTOR, codebooks, entry * SUBVECTOR, scale)


@lean_kernel
def prefetch_word(table: StaticTable, row: int) -> None:
    """Prefetch a word's vector."""
    prefetch(table.codes, row * (WIDTH // SUBVECTOR))
    prefetch(table.codes, (row + 1) * (WIDTH // SUBVECTOR) - 1)
    prefetch(table.lengths, row)


@lean_kernel
def _pool(table: StaticTable, starts: Ints, pieces: Ints, weights: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        total = sums[row]
        for term in range(starts[row], starts[row + 1]):
            for piece in range(pieces.shape[1]):
                prefetch_word(table, pieces[min(term + _TERMS_AHEAD, len(pieces) - 1), piece])
                add_word(table, pieces[term, piece], weights[term, piece], total)
