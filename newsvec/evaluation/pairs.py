"""Scores the cosines of all pairs of articles within each period, in bounded time and memory.

A pair is positive when its articles share a label: a story, or an event id. Up to
`Budget.compared` articles, every pair is counted. Beyond that, pairs are sampled, and each counts
for as many as it stands for. Without that correction, precision would depend on the sampling rate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from newsvec.evaluation.metrics import BINS, Comparison, Ranking, compare, histogram, rank
from newsvec.models.arrays import Floats, Ints, unit_rows

Routes = Mapping[str, tuple[int, int]]
"""The ranges of dimensions that are each scored as a vector, by name."""

_BLOCK_ROWS = 256
_BLOCK_PAIRS = 4096


@dataclass(frozen=True)
class Budget:
    """What one period may cost.

    Attributes:
        articles: How many articles are kept, as a uniform sample of the stream.
        compared: How many of those are all compared with each other, which gives the negatives.
        positives: About how many of the positive pairs of kept articles are scored, at most.
    """

    articles: int = 50_000
    compared: int = 6_000
    positives: int = 200_000


class PairSample:
    """A uniform sample of one period's articles, kept as they stream by (Vitter's algorithm R)."""

    def __init__(self, budget: Budget) -> None:
        self.seen = 0
        self._budget = budget
        self._rng = np.random.default_rng(0)
        self._vectors: list[Floats] = []
        self._labels: list[Sequence[int]] = []

    @property
    def exact(self) -> bool:
        """Whether every pair is counted."""
        return self.seen <= min(self._budget.compared, self._budget.articles)

    def add(self, vector: Floats, labels: Sequence[int]) -> None:
        """Offer the sample an article."""
        self.seen += 1
        if len(self._vectors) < self._budget.articles:
            self._vectors.append(vector)
            self._labels.append(labels)
        elif (place := self._rng.integers(self.seen)) < self._budget.articles:
            self._vectors[place], self._labels[place] = vector, labels

    def count(self, routes: Routes) -> Floats:
        """Return (routes, 2, BINS) histograms of the negative and positive pairs of all seen."""
        kept = len(self._vectors)
        if kept < 2:
            return np.zeros((len(routes), 2, BINS))
        vectors, labels = np.stack(self._vectors), _incidence(self._labels)
        compared = self._rng.permutation(kept)[: self._budget.compared]
        counts = _count_all(vectors[compared], labels[compared], routes)
        if len(compared) < kept:
            positives, total = self._sample_positives(labels)
            counts[:, 1] = _count_listed(vectors, positives, routes)
            for side, size in enumerate((_pairs(kept) - total, total)):
                counts[:, side] *= size / max(counts[0, side].sum(), 1)
        return counts * (_pairs(self.seen) / _pairs(kept))

    def _sample_positives(self, labels: sparse.csr_array) -> tuple[Ints, int]:
        """Return a (2, n) uniform sample of the positive pairs, and how many there are in all."""
        total = sum(pairs.shape[1] for pairs in _positive_pairs(labels))
        rate = self._budget.positives / max(total, 1)
        sample = [p[:, self._rng.random(p.shape[1]) < rate] for p in _positive_pairs(labels)]
        return np.hstack(sample), total


def _pairs(articles: int) -> int:
    return articles * (articles - 1) // 2


def _incidence(labels: Sequence[Sequence[int]]) -> sparse.csr_array:
    _, columns = np.unique(list(chain.from_iterable(labels)), return_inverse=True)
    starts = np.cumsum([0, *map(len, labels)])
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts))


def _shared(labels: sparse.csr_array) -> Iterator[tuple[int, Any]]:
    """Yield blocks of rows: the first's number, and which rows from it on share a label."""
    for start in range(0, labels.shape[0], _BLOCK_ROWS):
        yield start, labels[start : start + _BLOCK_ROWS] @ labels[start:].T


def _positive_pairs(labels: sparse.csr_array) -> Iterator[Ints]:
    for start, shared in _shared(labels):
        yield start + np.stack(sparse.triu(shared, k=1).coords)


def _units(vectors: Floats, routes: Routes) -> list[Floats]:
    vectors = vectors.astype(np.float32)
    return [unit_rows(vectors[:, start:end]) for start, end in routes.values()]


def _count_all(vectors: Floats, labels: sparse.csr_array, routes: Routes) -> Floats:
    counts = np.zeros((len(routes), 2, BINS))
    units = _units(vectors, routes)
    for start, shared in _shared(labels):
        positive = shared.toarray()
        sides = np.triu(~positive, k=1), np.triu(positive, k=1)
        for route, unit in enumerate(units):
            cosines = unit[start : start + _BLOCK_ROWS] @ unit[start:].T
            counts[route] += [histogram(cosines[side]) for side in sides]
    return counts


def _count_listed(vectors: Floats, pairs: Ints, routes: Routes) -> Floats:
    counts = np.zeros((len(routes), BINS))
    for start in range(0, pairs.shape[1], _BLOCK_PAIRS):
        left, right = (_units(vectors[n], routes) for n in pairs[:, start : start + _BLOCK_PAIRS])
        counts += [histogram(np.einsum("ij,ij->i", a, b)) for a, b in zip(left, right, strict=True)]
    return counts


class PeriodFigures(msgspec.Struct):
    """One period's figures, by route."""

    period: str
    articles: int
    pr_auc: dict[str, float]
    roc_auc: dict[str, float]


class PairFigures(msgspec.Struct):
    """The figures of all pairs whose articles are of one period.

    Attributes:
        sampled: Some period had too many pairs, so the counts and figures are estimates.
        routes: Pooled over periods. Empty unless there are both positive and negative pairs.
        periods: Those that have both.
        comparisons: Of the routes across `periods`, by "pr_auc" and "roc_auc", where possible.
    """

    articles: int
    positives: int
    negatives: int
    sampled: bool
    routes: dict[str, Ranking]
    periods: list[PeriodFigures]
    comparisons: dict[str, Comparison]


class PeriodPairs:
    """Takes articles in order of period, and scores each period as it ends."""

    def __init__(self, routes: Routes, budget: Budget | None = None) -> None:
        self._routes = routes
        self._budget = budget or Budget()
        self._period = ""
        self._sample = PairSample(self._budget)
        self._pooled = np.zeros((len(routes), 2, BINS))
        self._periods: list[PeriodFigures] = []
        self._articles = 0
        self._sampled = False

    def add(self, period: str, vector: Floats, labels: Sequence[int]) -> None:
        """Take an article. Periods' names must sort in the order in which they come."""
        if period < self._period:
            raise ValueError(f"period {period} came after {self._period}")
        if period != self._period:
            self._close()
            self._period = period
        self._sample.add(vector, labels)

    def finish(self) -> PairFigures:
        """End the last period, and return the figures."""
        self._close()
        negatives, positives = self._pooled[0].sum(axis=1).tolist()
        comparisons = {
            figure: compare(
                {name: [getattr(p, figure)[name] for p in self._periods] for name in self._routes}
            )
            for figure in ("pr_auc", "roc_auc")
        }
        return PairFigures(
            articles=self._articles,
            positives=round(positives),
            negatives=round(negatives),
            sampled=self._sampled,
            routes=self._ranked(self._pooled),
            periods=self._periods,
            comparisons={figure: found for figure, found in comparisons.items() if found},
        )

    def _close(self) -> None:
        sample, self._sample = self._sample, PairSample(self._budget)
        counts = sample.count(self._routes)
        self._pooled += counts
        self._articles += sample.seen
        self._sampled |= not sample.exact
        if rankings := self._ranked(counts):
            pr_auc = {name: ranking.pr_auc for name, ranking in rankings.items()}
            roc_auc = {name: ranking.roc_auc for name, ranking in rankings.items()}
            self._periods.append(PeriodFigures(self._period, sample.seen, pr_auc, roc_auc))

    def _ranked(self, counts: Floats) -> dict[str, Ranking]:
        rankings = zip(self._routes, map(rank, counts), strict=True)
        return {name: ranking for name, ranking in rankings if ranking}
