"""Topics, by gensim's online non-negative matrix factorisation (Zhao and Tan 2016)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gensim.models.nmf import Nmf
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix

from newsvec.models.arrays import Floats, Ints, unit_rows
from newsvec.models.article import Article
from newsvec.models.insights.bags import Vocabulary, bag_of
from newsvec.models.insights.factors import Factors
from newsvec.models.insights.smoothing import Smoother

FEWEST_ARTICLES = 8

_MOST_FACTORS = 24
_UPDATES = 30
_CHUNK_ARTICLES = 1000
_LEAST_FIT = 0.2
_SAME_TOPIC = 0.55


class _ResumedNmf(Nmf):  # type: ignore[misc]
    """gensim resumes only from a pickle, and only with the vocabulary that it had."""

    resumed: Floats

    def _setup(self, v: Any) -> None:
        super()._setup(v)
        self._W += self.resumed.T  # The random start is faint, and revives a factor that died.


class Filing(NamedTuple):
    """Where some articles belong.

    Attributes:
        topics: Each one's place in `TopicModel.numbers`, or -1 if no topic fits it.
        blends: Its cosine with each topic: (articles, topics).
    """

    topics: Ints
    blends: Floats


class TopicModel:
    """The topics of a sample of at least `FEWEST_ARTICLES` articles.

    A topic is one factor, or several whose articles are much alike.

    Attributes:
        factors: What the next model goes on from, so that topics keep their numbers.
        numbers: Each topic's number.
        centres: The mean row of each topic's articles, of unit length: (topics, terms).
        sample: Where the articles of the sample belong.
    """

    def __init__(
        self, sample: Sequence[Article], vocabulary: Vocabulary, before: Factors | None = None
    ) -> None:
        self._vocabulary = vocabulary
        self._smoother = Smoother(sample, vocabulary.sample)
        self.factors = _factorised(vocabulary, self._smoother.sample, before)
        factor = self._best_factors(self._smoother.sample)
        used = np.unique(factor[factor >= 0])
        groups = _alike(centres_of(vocabulary.sample, factor, used))
        _, firsts, topics = np.unique(groups, return_index=True, return_inverse=True)
        self._topic_of = np.full(len(self.factors.weights) + 1, -1)  # the last is for no factor
        self._topic_of[used] = topics
        self.numbers: list[int] = (used[firsts] + 1).tolist()
        self.sample: Ints = self._topic_of[factor]
        self.centres = centres_of(vocabulary.sample, self.sample, np.arange(len(firsts)))

    def file(self, articles: Sequence[Article]) -> Filing:
        """Find the topics of other articles."""
        own = self._vocabulary.rows([bag_of(article) for article in articles])
        rows = self._smoother.smoothed(articles, own)
        return Filing(self._topic_of[self._best_factors(rows)], rows @ self.centres.T)

    def _best_factors(self, rows: csr_matrix) -> Ints:
        fits = rows @ self.factors.weights.T
        return np.where(fits.max(axis=1) >= _LEAST_FIT, fits.argmax(axis=1), -1)


def centres_of(rows: csr_matrix, groups: Ints, wanted: Ints) -> Floats:
    """Return the mean row of each wanted group, of unit length."""
    return unit_rows((groups == wanted[:, None]).astype(np.float64) @ rows)


def _factorised(vocabulary: Vocabulary, rows: csr_matrix, before: Factors | None) -> Factors:
    count = min(_MOST_FACTORS, math.isqrt(rows.shape[0] // 2))
    model = _ResumedNmf(
        num_topics=count,
        id2word=dict(enumerate(vocabulary.terms)),
        chunksize=_CHUNK_ARTICLES,
        passes=math.ceil(_UPDATES / math.ceil(rows.shape[0] / _CHUNK_ARTICLES)),
        h_max_iter=6,
        h_stop_condition=0,  # gensim scales it by the vocabulary, and would stop at once
        w_max_iter=20,
        eval_every=0,
        random_state=0,
    )
    model.resumed = np.zeros((count, len(vocabulary.terms)))
    if before:
        columns = np.array([vocabulary.columns.get(term, -1) for term in before.terms])
        kept = before.weights[:count, columns >= 0]
        model.resumed[: len(kept), columns[columns >= 0]] = kept
    model.update(rows.T.tocsc())
    return Factors(vocabulary.terms, unit_rows(model.get_topics(normalize=False)).astype("f4"))


def _alike(centres: Floats) -> Ints:
    if len(centres) < 2:
        return np.arange(len(centres))
    distances = np.maximum(1 - centres @ centres.T, 0)[np.triu_indices(len(centres), 1)]
    return np.asarray(fcluster(linkage(distances, "average"), 1 - _SAME_TOPIC, "distance"))
