"""Topics, by spherical k-means (Dhillon and Modha, 2001) of the published vectors' dense parts."""

import math
from collections.abc import Sequence

import numpy as np

from newsvec.models.arrays import Floats, Ints, unit_rows
from newsvec.models.model import Embedding

FEWEST_ARTICLES = 8

_GIST_WEIGHT = 0.3  # beside 1 for the meaning
_CENTRING = 0.95  # with 1, articles that all say the same would be left with rounding errors
_MOST_CLUSTERS = 36
_ITERATIONS = 25
_LEAST_FIT = 0.22
_SAME_TOPIC = 0.55
_SAGA_WEIGHT = 1.0  # beside 1 for the story itself


def subject_vectors(embedding: Embedding) -> Floats:
    """Return the articles' dense parts, centred and normalised to unit length.

    The `words` part is left out: it is rare words, which set any two events equally far apart.
    """
    meaning, gist = (unit_rows(embedding.part(name)) for name in ("meaning", "siamese"))
    joined = meaning + _GIST_WEIGHT * gist
    return unit_rows(joined - _CENTRING * joined.mean(axis=0))


def with_sagas(vectors: Floats, sagas: Sequence[str], weights: Floats) -> Floats:
    """Draw each story's vector towards its saga's weighted mean, so that sagas stay whole."""
    _, saga_of = np.unique(sagas, return_inverse=True)
    means = _centres(vectors * weights[:, None], saga_of, len(sagas))
    return unit_rows(vectors + _SAGA_WEIGHT * means[saga_of])


class TopicModel:
    """The topics of at least `FEWEST_ARTICLES` subject vectors.

    A topic is one cluster, or several whose centres are much alike. Its number is its first
    cluster's, from 1.

    Args:
        before: The last model's `centres`, to start from, so that topics keep their numbers.

    Attributes:
        centres: Each cluster's, of unit length: (clusters, width).
    """

    def __init__(self, vectors: Floats, before: Floats | None = None) -> None:
        count = min(_MOST_CLUSTERS, math.isqrt(len(vectors) // 2))
        self.centres = _seeded(vectors, vectors[:0] if before is None else before[:count], count)
        for _ in range(_ITERATIONS):
            self.centres = _centres(vectors, self._clusters(vectors)[0], count)
        sizes = np.bincount(self._clusters(vectors)[0] + 1, minlength=count + 1)[1:]
        self.centres[sizes < 2] = 0  # and is seeded again next time
        self._numbers = np.append(_joined(self.centres, sizes) + 1, 0)  # the last is for no cluster

    def assign(self, vectors: Floats) -> tuple[Ints, Floats]:
        """Return each vector's topic, or 0 if none fits, and its cosine with the nearest centre."""
        clusters, cosines = self._clusters(vectors)
        return self._numbers[clusters], cosines

    def _clusters(self, vectors: Floats) -> tuple[Ints, Floats]:
        cosines = vectors @ self.centres.T
        best = cosines.max(axis=1)
        return np.where(best >= _LEAST_FIT, cosines.argmax(axis=1), -1), best


def _centres(vectors: Floats, groups: Ints, count: int) -> Floats:
    """Return the mean of each group from 0 to `count`, of unit length, or zeros if it is empty."""
    return unit_rows((groups == np.arange(count)[:, None]).astype(np.float32) @ vectors)


def _seeded(vectors: Floats, before: Floats, count: int) -> Floats:
    """Return `count` centres: those of `before`, and for each that it lacks, the best vector.

    That is the one, of a few hundred, that most improves the fit, as in greedy k-means++.
    """
    centres = np.zeros((count, vectors.shape[1]), np.float32)
    centres[: len(before)] = before
    candidates = vectors[:: math.ceil(len(vectors) / 400)]
    cosines = candidates @ vectors.T
    fit = (vectors @ centres.T).max(axis=1).clip(_LEAST_FIT / 2)
    for empty in np.flatnonzero(~centres.any(axis=1)):
        best = np.maximum(cosines, fit).sum(axis=1).argmax()
        centres[empty], fit = candidates[best], np.maximum(cosines[best], fit)
    return centres


def _joined(centres: Floats, sizes: Ints) -> Ints:
    """Return the first cluster of each cluster's topic, by average linkage."""
    firsts, means = np.arange(len(centres)), centres.copy()
    while (cosines := np.triu(means @ means.T, 1)).max() >= _SAME_TOPIC:
        kept, joining = np.unravel_index(cosines.argmax(), cosines.shape)
        firsts[firsts == joining] = kept
        means[kept] = np.average(centres[firsts == kept], axis=0, weights=sizes[firsts == kept])
        means[joining] = 0
    return firsts
