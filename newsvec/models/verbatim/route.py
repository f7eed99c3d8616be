"""The verbatim route: an article's own rare words, and what its headline means."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, kernel, unit_rows
from newsvec.models.verbatim import static
from newsvec.models.verbatim.tally import add_counts, empty_tally, read_counts
from newsvec.models.verbatim.terms import Terms

DIM = 896
_WORDS_WIDTH = DIM - static.WIDTH
PARTS = {"words": (0, _WORDS_WIDTH), "meaning": (_WORDS_WIDTH, DIM)}

_HALF_LIFE_ARTICLES = 1_000_000


@dataclass(frozen=True)
class VerbatimVectors:
    """The verbatim route's view of n articles.

    Attributes:
        weights: One for each of `Terms.keys`: float32, not negative, of length <= 1 an article.
        vectors: float32, (n, DIM), of unit length.
    """

    weights: Floats
    vectors: Floats


class Verbatim:
    """Weighs terms by how rare they have been in the stream."""

    def __init__(self, arrays: Arrays | None = None) -> None:
        self._state = arrays or {"terms": empty_tally(1 << 18), "articles": np.zeros(1)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays)

    def arrays(self) -> Arrays:
        return self._state

    def learn(self, terms: Terms, original: Bools, time: datetime) -> None:
        """Count the terms of the articles that are not reprints."""
        self._state["articles"] += original.sum()
        counted = np.repeat(original, np.diff(terms.starts))
        add_counts(self._state["terms"], terms.keys[counted], self._clock)

    def embed(self, terms: Terms) -> VerbatimVectors:
        """Embed each article. A row does not depend on the rest of the batch."""
        articles = min(self._state["articles"][0], _HALF_LIFE_ARTICLES)
        counts = read_counts(self._state["terms"], terms.keys, self._clock)
        rarity = np.log1p((articles + 100) / (counts + 1))
        weights = (terms.emphasis * rarity).astype(np.float32)
        words = np.zeros((len(terms.sites), _WORDS_WIDTH), np.float32)
        meaning = np.zeros((len(terms.sites), static.WIDTH), np.float32)
        _project(terms.starts, terms.keys, weights, words)
        _pool(terms.piece_starts, terms.pieces, static.piece_vectors(), meaning)
        vectors = unit_rows(np.hstack([unit_rows(words), unit_rows(meaning)]))
        return VerbatimVectors(weights, vectors)

    @property
    def _clock(self) -> float:
        return float(self._state["articles"][0]) / _HALF_LIFE_ARTICLES


@kernel
def _project(starts: Ints, keys: Ints, weights: Floats, out: Floats) -> None:
    for row in range(len(out)):
        own = weights[starts[row] : starts[row + 1]]
        own /= np.sqrt((own * own).sum())
        for entry in range(starts[row], starts[row + 1]):
            state = np.uint64(keys[entry])
            for _ in range(8):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                sign = 1 if state >> np.uint64(63) else -1
                out[
                    row, np.int64(state >> np.uint64(32) & np.uint64(0x7FFFFFFF)) % out.shape[1]
                ] += sign * weights[entry]


@kernel
def _pool(starts: Ints, pieces: Ints, table: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for piece in pieces[starts[row] : starts[row + 1]]:
            out[row] += table[piece]
