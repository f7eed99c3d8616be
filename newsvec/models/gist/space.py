"""All that embedding needs: token vectors and frequencies, the common component, the head.

The recipe is that of Ishlach, Ben-David, Fire and Rokach (arXiv 2405.13071), with SIF from Arora,
Liang and Ma (2017).
"""

from typing import Self

import numpy as np

from newsvec.models.arrays import Arrays, Floats, Ints, find, kernel, nested, part_of, unit_rows
from newsvec.models.gist.head import HEAD_DIM, SIF_DIM, Head, product
from newsvec.models.gist.tokens import NAME_BYTES, Tokens

DIM = SIF_DIM + HEAD_DIM
PARTS = {"sif": (0, SIF_DIM), "siamese": (SIF_DIM, DIM)}

SIF_A = 0.01
"""The share of articles at which a token's weight is halved."""
RARE_COUNT = 35.0
"""Added to that share. Without it, a young model would discount any name that two articles hold."""
HALF_BELIEF_ARTICLES = 100
HALF_MATURE_ARTICLES = 50_000

_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1


def anchors(keys: Ints) -> Floats:
    """Return the unit vectors that tokens start from and are tied to: the signs of their hashes."""
    remixed = (keys * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    octets = np.column_stack([keys, remixed]).astype("<u8").view(np.uint8)[:, : SIF_DIM // 8]
    return np.take(_BYTE_SIGNS * SIF_DIM**-0.5, octets, axis=0).reshape(len(keys), SIF_DIM)


def anchored(vectors: Floats, keys: Ints) -> Floats:
    """Put the anchor into each row of `vectors` that is untrained, and return them."""
    untrained = np.einsum("ij,ij->i", vectors, vectors) == 0
    vectors[untrained] = anchors(keys[untrained])
    return vectors


class GistSpace:
    """One version of the gist model. Only a `GistLearner` changes it.

    Attributes:
        vocabulary: A row for each token: its key (zero in a free row), name, pooled count of
            articles, and vector (zeros until it is trained, which spares a store most new rows).
        pooled_articles: The number of articles that those counts are out of.
        learned_articles: The number ever learned from.
        common: A running sum that points along the common component.
    """

    def __init__(self) -> None:
        self.vocabulary: Arrays = {
            "keys": np.zeros(0, np.uint64),
            "names": np.zeros((0, NAME_BYTES), np.uint8),
            "counts": np.zeros(0, np.float32),
            "vectors": np.zeros((0, SIF_DIM), np.float32),
        }
        self.pooled_articles = 0.0
        self.learned_articles = 0.0
        self.common: Floats = np.zeros(SIF_DIM, np.float32)
        self.head = Head.untrained()

    @property
    def maturity(self) -> float:
        """How much history stands behind the space, from 0 towards 1."""
        return self.learned_articles / (self.learned_articles + HALF_MATURE_ARTICLES)

    def embed(self, tokens: Tokens) -> Floats:
        """Return float32 unit rows, (articles, DIM). An article without tokens gets zeros.

        A token outside the vocabulary stands at its anchor, so a name can match before it is
        learned and after it is evicted. No bit of a row depends on the rest of the batch.
        """
        return self.head.extend(self.without_common(self.average(tokens)))

    def average(self, tokens: Tokens) -> Floats:
        """Return the direction of each article's tokens, weighted by a / (a + frequency)."""
        rows = find(self.vocabulary["keys"], tokens.keys)
        known = rows >= 0
        vectors = np.zeros((len(rows), SIF_DIM), np.float32)
        vectors[known] = self.vocabulary["vectors"][rows[known]]
        vectors = anchored(vectors, tokens.keys)
        counts = np.zeros(len(rows), np.float32)
        counts[known] = self.vocabulary["counts"][rows[known]]
        halving = SIF_A * self.pooled_articles + RARE_COUNT
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(1e-12)
        weights = tokens.weights * (halving / (halving + counts) / lengths)[tokens.ids]
        sums = np.zeros((len(tokens), SIF_DIM), np.float32)
        _sum_rows(vectors, tokens.starts, tokens.ids, weights, sums)
        return unit_rows(sums)

    def without_common(self, averages: Floats) -> Floats:
        """Return SIF vectors. In a few articles, what is common is a story, so most of it stays."""
        direction = unit_rows(self.common[None])
        belief = self.learned_articles / (self.learned_articles + HALF_BELIEF_ARTICLES)
        return unit_rows(averages - product(averages, direction.T) * (belief * direction))

    def entity_vectors(self) -> tuple[list[str], Floats]:
        """Return the vocabulary, commonest first, as names like "place:kano" and their vectors."""
        rows = self._commonest_first()
        names = self.vocabulary["names"][rows].view(f"S{NAME_BYTES}").ravel().tolist()
        vectors = anchored(self.vocabulary["vectors"][rows], self.vocabulary["keys"][rows])
        return [name.decode() for name in names], vectors

    def entity_counts(self) -> Floats:
        """Return each token's pooled count of articles, in the order of `entity_vectors`."""
        return self.vocabulary["counts"][self._commonest_first()]

    def _commonest_first(self) -> Ints:
        rows = np.flatnonzero(self.vocabulary["keys"])
        return rows[np.argsort(-self.vocabulary["counts"][rows], kind="stable")]

    def arrays(self) -> Arrays:
        """Return the state. The arrays are the space's own, and change as it learns."""
        articles = np.array([self.pooled_articles, self.learned_articles])
        parts = nested(vocabulary=self.vocabulary, head=self.head._asdict())
        return {**parts, "articles": articles, "common": self.common}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Wrap what `arrays` returned, without copying. The arrays may be read-only."""
        space = cls()
        space.vocabulary = part_of(arrays, "vocabulary")
        space.pooled_articles, space.learned_articles = arrays["articles"].tolist()
        space.common = arrays["common"]
        space.head = Head(**part_of(arrays, "head"))
        return space


@kernel
def _sum_rows(vectors: Floats, starts: Ints, ids: Ints, weights: Floats, sums: Floats) -> None:
    for article in range(len(sums)):
        for mention in range(starts[article], starts[article + 1]):
            token, weight = ids[mention], weights[mention]
            for d in range(sums.shape[1]):
                sums[article, d] += weight * vectors[token, d]
