"""Topics, by non-negative matrix factorisation (NMF) of smoothed TF-IDF rows."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning

from newsvec.models.arrays import Floats, Ints, unit_rows
from newsvec.models.article import Article
from newsvec.models.insights.vocabulary import Vocabulary, bag_of
from newsvec.models.model import Features
from newsvec.models.pretrained import pretrained
from newsvec.models.verbatim import Verbatim

FEWEST_ARTICLES = 8

_MOST_FACTORS = 24
_ITERATIONS = 60
_LEAST_FIT = 0.2
_SAME_TOPIC = 0.55

_MOST_NEIGHBOURS = 9
_ARTICLES_A_NEIGHBOUR = 30
_BLOCK_ROWS = 500
_LEAST_WEIGHT = 0.02


Factors = tuple[list[str], Floats]
"""A fitted model's terms, and each factor's weights over them: (factors, terms)."""


class Assignment(NamedTuple):
    """The topics of some articles.

    Attributes:
        topics: Each one's index in `TopicModel.numbers`, or -1 if no topic fits it.
        cosines: Its cosine with each topic: (articles, topics).
    """

    topics: Ints
    cosines: Floats


class TopicModel:
    """The topics of a sample of at least `FEWEST_ARTICLES` articles.

    A topic is one factor, or several whose articles are much alike.

    Attributes:
        factors: The warm start for the next model, so that topics keep their numbers.
        numbers: Each topic's number.
        centres: The mean row of each topic's articles, of unit length: (topics, terms).
        sample: The topic of each article of the sample, as in `Assignment.topics`.
    """

    def __init__(
        self, sample: Sequence[Article], vocabulary: Vocabulary, before: Factors | None = None
    ) -> None:
        self._vocabulary = vocabulary
        self._smoother = _Smoother(sample, vocabulary.sample)
        self.factors = _factorised(vocabulary, self._smoother.sample, before)
        self._weights = self.factors[1]
        factor = self._best_factors(self._smoother.sample)
        used = np.unique(factor[factor >= 0])
        groups = _alike(centres_of(vocabulary.sample, factor, used))
        _, firsts, topics = np.unique(groups, return_index=True, return_inverse=True)
        self._topic_of = np.full(len(self._weights) + 1, -1)  # the last is for no factor
        self._topic_of[used] = topics
        self.numbers: list[int] = (used[firsts] + 1).tolist()
        self.sample: Ints = self._topic_of[factor]
        self.centres = centres_of(vocabulary.sample, self.sample, np.arange(len(firsts)))

    def assign(self, articles: Sequence[Article]) -> Assignment:
        """Find the topics of other articles."""
        own = self._vocabulary.rows([bag_of(article) for article in articles])
        rows = self._smoother.smoothed(articles, own)
        return Assignment(self._topic_of[self._best_factors(rows)], rows @ self.centres.T)

    def _best_factors(self, rows: csr_matrix) -> Ints:
        fits = rows @ self._weights.T
        return np.where(fits.max(axis=1) >= _LEAST_FIT, fits.argmax(axis=1), -1)


def centres_of(rows: csr_matrix, groups: Ints, wanted: Ints) -> Floats:
    """Return the mean row of each wanted group, of unit length."""
    return unit_rows((groups == wanted[:, None]).astype(np.float64) @ rows)


def _factorised(vocabulary: Vocabulary, rows: csr_matrix, before: Factors | None) -> Factors:
    count = min(_MOST_FACTORS, math.isqrt(rows.shape[0] // 2))
    # The random part of a warm start is faint, and revives a factor that had died.
    start = unit_rows(np.random.default_rng(0).random((count, len(vocabulary.terms))))
    if before:
        terms, weights = before
        _, old, new = np.intersect1d(terms, vocabulary.terms, return_indices=True)
        start *= 0.01
        start[: len(weights), new] += weights[:count, old]
    loadings = rows @ start.T / count
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        _, fitted, _ = non_negative_factorization(
            rows, loadings, start, count, init="custom", tol=1e-3, max_iter=_ITERATIONS
        )
    return vocabulary.terms, unit_rows(fitted).astype(np.float32)


def _alike(centres: Floats) -> Ints:
    if len(centres) < 2:
        return np.arange(len(centres))
    distances = np.maximum(1 - centres @ centres.T, 0)[np.triu_indices(len(centres), 1)]
    return np.asarray(fcluster(linkage(distances, "average"), 1 - _SAME_TOPIC, "distance"))


class _Smoother:
    """Adds to an article's row the rows of its nearest neighbours in a sample.

    An article has few terms, and GDELT has hardly a theme for sport, the arts or the weather. The
    static word vectors know that "wicket" goes with "cricket" long before a sample could show it.
    """

    def __init__(self, sample: Sequence[Article], rows: csr_matrix) -> None:
        meanings = _meanings(sample)
        self._centre = meanings.mean(axis=0)
        self._meanings = unit_rows(meanings - self._centre)
        self._rows = rows
        self.sample = self._smoothed(self._meanings, rows)

    def smoothed(self, articles: Sequence[Article], rows: csr_matrix) -> csr_matrix:
        """Return the smoothed rows of any articles, each of length one at most."""
        return self._smoothed(unit_rows(_meanings(articles) - self._centre), rows)

    def _smoothed(self, meanings: Floats, rows: csr_matrix) -> csr_matrix:
        count = min(_MOST_NEIGHBOURS, 1 + len(self._meanings) // _ARTICLES_A_NEIGHBOUR)
        nearest, weights = np.zeros((len(meanings), count), int), np.zeros((len(meanings), count))
        for start in range(0, len(meanings), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cosines = meanings[block] @ self._meanings.T
            nearest[block] = np.argpartition(cosines, -count, axis=1)[:, -count:]
            # The cap keeps an article of the sample from being its own main neighbour.
            weights[block] = np.take_along_axis(cosines, nearest[block], axis=1).clip(0, 0.5)
        starts = np.arange(0, nearest.size + 1, count)
        shape = (len(meanings), len(self._meanings))
        joined = csr_matrix((weights.ravel(), nearest.ravel(), starts), shape) @ self._rows
        joined += 0.3 * rows
        lengths = np.sqrt(joined.power(2).sum(axis=1).A1)
        joined.data /= np.repeat(lengths, np.diff(joined.indptr))
        joined.data[joined.data < _LEAST_WEIGHT] = 0
        joined.eliminate_zeros()
        return joined


def _meanings(articles: Sequence[Article]) -> Floats:
    terms, model = Features(articles).terms, pretrained()
    weights = Verbatim().weigh(terms, model).pieces
    return unit_rows(model.table.pool(terms.starts, terms.entries.pieces, weights))
