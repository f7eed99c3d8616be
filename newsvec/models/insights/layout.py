"""Lays vectors out on a plane with t-SNE."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.manifold import TSNE

from newsvec.models.arrays import Bools, Floats

FEWEST_POINTS = 8

_PERPLEXITY = 25
_NEIGHBOURS = 3
_KEPT_SHARE = 0.1  # With fewer points left than this, the map starts afresh.


def lay_out(vectors: Floats, before: Floats) -> Floats:
    """Return a place for each of at least `FEWEST_POINTS` unit vectors: (n, 2).

    Args:
        vectors: (n, width).
        before: Where each stood on the last map, or NaN. The new map starts from there.
    """
    known = ~np.isnan(before[:, 0])
    settings = {"perplexity": min(_PERPLEXITY, len(vectors) / 4), "angle": 0.7, "random_state": 0}
    # t-SNE divides by zero where all the points coincide.
    vectors = vectors + np.random.default_rng(0).normal(0, 1e-4, vectors.shape)
    if known.sum() < max(_NEIGHBOURS, _KEPT_SHARE * len(vectors)):
        return np.asarray(TSNE(max_iter=500, **settings).fit_transform(vectors))
    start = _warm_start(vectors, before, known)
    resumed = TSNE(init=start, early_exaggeration=1, learning_rate=20, max_iter=260, **settings)
    return _aligned(resumed.fit_transform(vectors), before, known)


def _warm_start(vectors: Floats, before: Floats, known: Bools) -> Floats:
    closest = np.argsort(-vectors[~known] @ vectors[known].T, axis=1)[:, :_NEIGHBOURS]
    jitter = np.random.default_rng(0).normal(0, 0.1, (len(closest), 2))
    start = before.copy()
    start[~known] = np.median(before[known][closest], axis=1) + jitter
    return start


def _aligned(places: Floats, before: Floats, known: Bools) -> Floats:
    """Turn and shift the map so that the known points are as near as can be to where they were."""
    places, centre = places - places[known].mean(axis=0), before[known].mean(axis=0)
    rotation, _ = orthogonal_procrustes(places[known], before[known] - centre)
    return np.asarray(places @ rotation + centre)
