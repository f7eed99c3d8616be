"""The probability that a pair of articles reports the same event.

It is the product of two logistic models: that the articles are alike enough, and that their names
do not set them apart. No likeness makes up for the second, so two shootings in two cities stay two.
`benchmarks/fit_scorer.py` fits the coefficients.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from newsvec.models.arrays import Floats, Ints
from newsvec.models.matching.pairs import Pairs
from newsvec.models.verbatim.terms import Kind

# For each of `likeness_measures`, and each of `conflict_measures`.
LIKENESS_COEFFICIENTS = np.array([-0.09, 16.88, 2.55, -2.06, -1.62, -0.7])
CONFLICT_COEFFICIENTS = np.array([2.74, -2.64, -3.42, -3.12, -4.52])

_NAMES = [Kind.NAME, Kind.PLACE]
_SLIGHT_MASS = 0.003


def score(pairs: Pairs, density: float) -> Floats:
    """Return a probability for each pair, given the stream's density. A reprint is certain."""
    scores = np.zeros(len(pairs.query), np.float32)
    held = worth_scoring(pairs, density)
    alike = np.einsum("ip,i->p", likeness_measures(pairs, held, density), LIKENESS_COEFFICIENTS)
    agree = np.einsum("ip,i->p", conflict_measures(pairs, held, density), CONFLICT_COEFFICIENTS)
    scores[held] = expit(alike) * expit(agree)
    scores[pairs.reprint] = 1
    return scores


def worth_scoring(pairs: Pairs, density: float) -> Ints:
    """Return the places of the pairs with a chance. The others, which are most, score zero."""
    return np.flatnonzero(pairs.cosine >= 0.25 - 0.13 * density)


def likeness_measures(pairs: Pairs, held: Ints, density: float) -> Floats:
    """Return (6, pairs held): one, cosine, density, fullness, same site and time apart."""
    # Themes, and lead text less so, make two articles on one subject more alike than headlines are.
    masses = _columns(pairs.masses, held)
    texts = ((_columns(pairs.sizes, held) - 16) / 40).clip(0, 0.5)
    full = np.where(masses[Kind.THEME] > 0, 1, texts)
    # Outside English there are only words to go by, and two reports share less of those.
    words_only = ((masses.sum(axis=0).min(axis=0) - 0.6) / 0.3).clip(0, 1)
    return np.array(
        [
            np.ones(len(held)),
            pairs.cosine[held] + 0.35 * words_only * pairs.words[held] - 0.4,
            np.full(len(held), density),
            full.mean(axis=0),
            pairs.same_site[held] * (1 - density),  # a feed of top stories has no templates
            np.log1p(pairs.hours_apart[held] / 6),
        ]
    )


def conflict_measures(pairs: Pairs, held: Ints, density: float) -> Floats:
    """Return (5, pairs held): one, and four signs of two events, each from 0 to 1.

    They are: no name in common; no place in common; fewer names than words in common; and one
    site's wording, filled in with different names.
    """
    masses, shared = _columns(pairs.masses, held), _columns(pairs.shared, held)
    name_masses, shared_names = masses[_NAMES].sum(axis=0), shared[_NAMES].sum(axis=0)
    named, names = _overlap(name_masses, shared_names)
    placed, places = _overlap(masses[Kind.PLACE], shared[Kind.PLACE])
    worded, words = _overlap(masses[Kind.WORD], shared[Kind.WORD])
    # Terms are counted here, not weighed, since a site's boilerplate has lost its weight.
    wording = (pairs.common[held] / _columns(pairs.sizes, held).max(axis=0, initial=1) - 0.3) / 0.3
    signs = [
        named * (1 - names) ** 3,
        placed * (1 - places) ** 3,
        named * worded * np.maximum(words - names, 0),
        pairs.same_site[held] * wording.clip(0, 1) * _both_have(name_masses - shared_names),
    ]
    # Where few events are in the news, articles that are alike are of one, whatever they name.
    return np.vstack([np.ones(len(held)), np.array(signs) * (1 - density / 2)])


def _columns(values: NDArray[Any], held: Ints) -> NDArray[Any]:
    """Return the rows `held` with their axes reversed, so that pairs lie side by side."""
    return np.ascontiguousarray(values.take(held, axis=0).T)


def _overlap(masses: Floats, shared: Floats) -> tuple[Floats, Floats]:
    """Return `_both_have`, and the larger share of either article's mass that the other has."""
    return _both_have(masses), np.maximum(*(shared / (masses + 1e-9)))


def _both_have(masses: Floats) -> Floats:
    """Return nearly 1 where both articles have more than a slight mass."""
    least = np.maximum(np.minimum(*masses), 0)
    return np.asarray(least / (least + _SLIGHT_MASS))
