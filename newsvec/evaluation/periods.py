"""Scores the pairs within each period of a stream, holding one period at a time."""

from collections.abc import Sequence

import msgspec
import numpy as np

from newsvec.evaluation.pairs import Budget, PairSample, Routes
from newsvec.evaluation.ranking import BINS, Ranking, rank
from newsvec.evaluation.significance import Comparison, compare
from newsvec.models.arrays import Floats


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
