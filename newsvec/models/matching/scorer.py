"""The probability that a pair of articles reports the same event.

It is the product of two logistic models: that the articles are alike enough, and that their names
do not set them apart. No likeness makes up for the second, so two shootings in two cities stay two.
`benchmarks/fit_scorer.py` fits the coefficients.
"""

import numpy as np
from scipy.special import expit

from newsvec.models.arrays import Floats, Ints
from newsvec.models.matching.pairs import Pairs
from newsvec.models.verbatim.terms import Kind

# For each of `likeness_measures`, and each of `conflict_measures`.
LIKENESS_COEFFICIENTS = np.array([-0.55, 14.52, 2.63, -1.54, -1.43, -0.67])
CONFLICT_COEFFICIENTS = np.array([2.92, -3.6, -3.71])

FAINTEST_COSINE = 0.12
"""Below this a pair scores zero. Most candidates do, so few need measuring."""


def score(pairs: Pairs, density: float) -> Floats:
    """Return a probability for each pair, given the stream's density. A reprint is certain."""
    scores = np.zeros(len(pairs.query), np.float32)
    held = np.flatnonzero(pairs.cosine >= FAINTEST_COSINE)
    alike = np.einsum("ip,i->p", likeness_measures(pairs, held, density), LIKENESS_COEFFICIENTS)
    agree = np.einsum("ip,i->p", conflict_measures(pairs, held), CONFLICT_COEFFICIENTS)
    scores[held] = expit(alike) * expit(agree)
    scores[pairs.reprint] = 1
    return scores


def likeness_measures(pairs: Pairs, held: Ints, density: float) -> Floats:
    """Return (6, pairs held): one, cosine, density, fullness, same site and time apart."""
    # Themes and lead text make any two articles on one subject more alike than their headlines.
    full = np.maximum(pairs.masses[held, :, Kind.THEME] > 0, (pairs.sizes[held] - 16) / 20).clip(
        0, 1
    )
    return np.array(
        [
            np.ones(len(held)),
            pairs.cosine[held] - 0.4,
            np.full(len(held), density),
            (full[:, 0] + full[:, 1]) / 2,
            pairs.same_site[held] * (1 - density),  # a feed of top stories has no templates
            np.log1p(pairs.hours_apart[held] / 6),
        ]
    )


def conflict_measures(pairs: Pairs, held: Ints) -> Floats:
    """Return (3, pairs held): one, and how far their names, and their places alone, differ."""
    masses, shared = pairs.masses[held].T, pairs.shared[held].T
    names = masses[Kind.NAME] + masses[Kind.PLACE], shared[Kind.NAME] + shared[Kind.PLACE]
    places = masses[Kind.PLACE], shared[Kind.PLACE]
    return np.array([np.ones(len(held)), _conflict(*names, 0.02), _conflict(*places, 0.005)])


def _conflict(masses: Floats, shared: Floats, slight_mass: float) -> Floats:
    """Return nearly 1 where both articles have such terms, and neither has any of the other's."""
    present, covered = masses / (masses + slight_mass), shared / (masses + 1e-9)
    missing = 1 - np.maximum(covered[0], covered[1])
    return np.asarray(np.minimum(present[0], present[1]) * missing * missing * missing)
