"""The verbatim route: an article's own rare words, and what they mean.

After the gist-and-verbatim model of Chemudugunta, Smyth and Steyvers (2006). It needs no history.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, kernel, unit_rows
from newsvec.models.verbatim import static
from newsvec.models.verbatim.tally import add_counts, empty_tally, read_counts
from newsvec.models.verbatim.terms import Kind, Terms
from newsvec.models.verbatim.weights import TYPICAL_LENGTH, doubt, term_factors, term_measures

DIM = 896
_WORDS_WIDTH = DIM - static.WIDTH
PARTS = {"words": (0, _WORDS_WIDTH), "meaning": (_WORDS_WIDTH, DIM)}

# Counts fade by articles, not by time, so a slow feed, a gap or a wrong date forgets nothing.
_HALF_LIFE_ARTICLES = 1_000_000
_PLACES_A_TERM = 16


@dataclass(frozen=True)
class VerbatimVectors:
    """The verbatim route's view of n articles.

    Attributes:
        weights: The words part before hashing, one for each of `Terms.keys`: float32, not negative.
            An article's have a length below 1, and far below if it says little.
        vectors: float32, (n, DIM), of unit length.
    """

    weights: Floats
    vectors: Floats


class Verbatim:
    """Weighs terms by how common they have been, in the stream and on their own site."""

    def __init__(self, arrays: Arrays | None = None) -> None:
        self._state = arrays or {
            "terms": empty_tally(1 << 18),
            "site_terms": empty_tally(1 << 19),
            "articles": np.zeros(1),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays)

    def arrays(self) -> Arrays:
        return self._state

    def learn(self, terms: Terms, original: Bools) -> None:
        """Count a slot's terms. Reprints count only towards what their own site repeats."""
        self._state["articles"] += len(original)
        sizes = np.diff(terms.starts)
        counted = np.concatenate([terms.keys[np.repeat(original, sizes)], terms.sites])
        add_counts(self._state["terms"], counted, self._clock)
        add_counts(self._state["site_terms"], _site_keys(terms), self._clock)

    def measure(self, terms: Terms) -> Floats:
        """Return the `term_measures` of each entry."""
        clock, tally = self._clock, self._state["terms"]
        articles = _HALF_LIFE_ARTICLES * (1 - 0.5**clock) / np.log(2)
        repeats = read_counts(self._state["site_terms"], _site_keys(terms), clock)
        pages = np.repeat(read_counts(tally, terms.sites, clock), np.diff(terms.starts))
        share = np.maximum(repeats - 1, 0) / (np.maximum(pages, repeats) + 2)
        holders = read_counts(tally, terms.keys, clock)
        lengths = static.word_lengths(terms.pieces)
        return term_measures(lengths, terms.kinds == Kind.THEME, share, holders, articles)

    def embed(self, terms: Terms) -> VerbatimVectors:
        """Embed each article. Nothing changes, and no row depends on the rest of the batch."""
        sizes = np.diff(terms.starts)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        weights = terms.emphasis * term_factors(self.measure(terms))
        words, own = weights[:, 0].astype(np.float32), doubt(sizes)
        meaning = static.pool(terms.starts, terms.pieces, weights[:, 1] / TYPICAL_LENGTH)
        squares = np.bincount(rows, words**2, len(sizes)) + np.einsum("ij,ij->i", meaning, meaning)

        vectors = np.zeros((len(sizes), DIM), np.float32)
        vectors[:, _WORDS_WIDTH:] = meaning
        _add_hashed(rows, terms.keys, words, vectors)
        _add_hashed(np.arange(len(sizes)), terms.seeds, np.sqrt(own).astype(np.float32), vectors)
        exact = words / np.sqrt(squares + own)[rows]
        return VerbatimVectors(exact.astype(np.float32), unit_rows(vectors))

    @property
    def _clock(self) -> float:
        return float(self._state["articles"][0]) / _HALF_LIFE_ARTICLES


def _site_keys(terms: Terms) -> Ints:
    return np.asarray(terms.keys ^ np.repeat(terms.sites, np.diff(terms.starts)))


@kernel
def _add_hashed(rows: Ints, keys: Ints, weights: Floats, vectors: Floats) -> None:
    """Add each key's unit vector, times its weight, to the words part of its row.

    A key seeds one signed place in each stretch of the part (Kane and Nelson 2014).
    """
    stretch = _WORDS_WIDTH // _PLACES_A_TERM
    for entry in range(len(keys)):
        state = np.uint64(keys[entry])
        value = weights[entry] / np.float32(np.sqrt(_PLACES_A_TERM))
        for first in range(0, _WORDS_WIDTH, stretch):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            bits = np.int64(state >> np.uint64(40))
            sign = np.float32(1 - 2 * (bits & 1))
            vectors[rows[entry], first + (bits * stretch >> 24)] += sign * value
