"""How much a term counts, in the route's two parts: the words, and their meaning.

Both weights are log-linear in a few measures. `benchmarks/fit_weights.py` fits the coefficients.
Every array of weights here has two columns, one for each part.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats
from newsvec.models.verbatim.mentions import Mentions
from newsvec.models.verbatim.words import SHORT

# For each of `FIELDS`, and each of `mention_measures`. No labelled set has lead text, so its row is
# not fitted: it makes a paragraph count somewhat more than the headline.
MENTION_COEFFICIENTS = np.array(
    [
        [[-0.2, 0.1], [-0.22, -0.08], [-0.69, -0.61]],
        [[-0.63, -0.49], [-0.09, 0.07], [-0.2, -0.06]],
        [[0.0, 0.0], [-0.25, -0.25], [0.0, 0.0]],
        [[0.06, -0.33], [-0.6, -0.53], [0.46, 0.1]],
        [[-0.9, -0.89], [-0.47, -0.54], [-0.05, -0.06]],
        [[-0.96, -0.85], [-0.23, -0.13], [-0.0, -0.08]],
    ]
)
# For each of `term_measures`.
TERM_COEFFICIENTS = np.array([[1.07, 0.17], [0.72, -0.08], [0.26, -0.56], [1.0, 0.4]])

TYPICAL_LENGTH = 15.0
"""The length of an ordinary content word's static vector."""

_TYPICAL_IDF = 6.0
_PRIOR_ARTICLES = 300
_FOREIGN = np.array([0.8, 0.0])  # the static table knows English, and other languages by their look
_FOREIGN_AND_SHORT = 0.25


def mention_measures(mentions: Mentions) -> Floats:
    """Return (m, 3): one, how late the mention comes, and how long its field is."""
    length = np.log(np.maximum(mentions.field_size, 6) / 10)
    return np.column_stack([np.ones(len(length)), np.log1p(mentions.rank), length])


def language_discounts(mentions: Mentions) -> Floats:
    """Return (m, 2) factors that keep articles from matching by their language alone."""
    discounts = np.where(mentions.foreign[:, None], _FOREIGN, 1.0)
    discounts[mentions.foreign & (mentions.spellings["traits"] & SHORT > 0)] *= _FOREIGN_AND_SHORT
    return discounts


def mention_weights(mentions: Mentions) -> Floats:
    """Return (m, 2): what each mention adds to its term."""
    coefficients = MENTION_COEFFICIENTS[mentions.field]
    logs = np.einsum("mi,mij->mj", mention_measures(mentions), coefficients)
    return np.asarray(np.exp(logs) * language_discounts(mentions))


def term_measures(
    lengths: Floats, is_theme: Bools, share_of_site: Floats, holders: Floats, articles: float
) -> Floats:
    """Return (terms, 4): salience, rarity, novelty, and how far from boilerplate each term is.

    Args:
        lengths: Of the terms' static vectors, or 0. They stand in for rarity at a cold start, and
            do not fall when a big story makes its names common.
        is_theme: Only the last measure applies to themes.
        share_of_site: The share of the site's other articles that have the term.
        holders: How many articles of the stream have had it.
        articles: Out of how many.
    """
    holders = np.maximum(holders, 1)
    salience = np.where(lengths > 0, lengths.clip(1, 25) / TYPICAL_LENGTH, 1)
    rarity = np.log1p((articles + _PRIOR_ARTICLES) / holders) / _TYPICAL_IDF
    of_words = np.column_stack([np.log(salience), np.log(rarity), 1 / holders]) * ~is_theme[:, None]
    # The second factor spares a site's own big story, and silences what stands on all its pages.
    return np.column_stack([of_words, np.log((1 - share_of_site) * (1 - share_of_site**3))])


def term_factors(measures: Floats) -> Floats:
    """Return (terms, 2): what to multiply each term's emphasis by."""
    return np.asarray(np.exp(np.einsum("ti,ij->tj", measures, TERM_COEFFICIENTS)))


def doubt(sizes: Floats) -> Floats:
    """Return the squared length that articles of so many terms keep to themselves.

    It is a few percent of an ordinary article, and most of one that says next to nothing.
    """
    return 0.55 + (6 / np.maximum(sizes, 1)) ** 2
