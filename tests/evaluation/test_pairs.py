from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from newsvec.evaluation.metrics import histogram, rank
from newsvec.evaluation.pairs import Budget, PeriodPairs
from newsvec.models.arrays import unit_rows

ROUTES = {"first": (0, 8), "whole": (0, 24)}


def planted(articles, stories, seed=0):
    """Return vectors near their story's centre, and labels: the story, and one more for some."""
    rng = np.random.default_rng(seed)
    story = rng.integers(stories, size=articles)
    vectors = rng.normal(size=(stories, 24))[story] + rng.normal(size=(articles, 24)) * 0.8
    labels = [(s, 10**12 + n // 20) if n % 10 == 0 else (s,) for n, s in enumerate(story.tolist())]
    return vectors.astype(np.float32), labels


def figures(periods, budget=None, routes=ROUTES):
    pairs = PeriodPairs(routes, budget)
    for period, (vectors, labels) in periods.items():
        for vector, label in zip(vectors, labels, strict=True):
            pairs.add(period, vector, label)
    return pairs.finish()


def test_the_figures_are_scikit_learns_over_all_pairs_within_periods():
    periods = {"a": planted(300, 40), "b": planted(60, 5, seed=1)}
    found = figures(periods)
    for route, (start, end) in ROUTES.items():
        positive, cosines = [], []
        for vectors, labels in periods.values():
            unit = unit_rows(vectors[:, start:end])
            cosines += list((unit @ unit.T)[np.triu_indices(len(unit), 1)])
            positive += [not set(a).isdisjoint(b) for a, b in combinations(labels, 2)]
        ranking = found.routes[route]
        assert ranking.pr_auc == pytest.approx(average_precision_score(positive, cosines), abs=2e-4)
        assert ranking.roc_auc == pytest.approx(roc_auc_score(positive, cosines), abs=2e-4)
    assert (found.positives, found.negatives) == (positive.count(True), positive.count(False))
    assert not found.sampled
    assert [(each.period, each.articles) for each in found.periods] == [("a", 300), ("b", 60)]


@pytest.mark.parametrize(
    "budget",
    [Budget(compared=700), Budget(compared=700, positives=4000), Budget(1500, 700, 4000)],
)
def test_sampling_with_its_correction_estimates_the_exact_figures(budget):
    periods = {"big": planted(2500, 200), "small": planted(300, 3, seed=1)}
    exact, sampled = figures(periods), figures(periods, budget)
    assert sampled.sampled
    assert sampled.positives == pytest.approx(exact.positives, rel=0.03)
    assert sampled.positives + sampled.negatives == exact.positives + exact.negatives
    for route in ROUTES:
        assert sampled.routes[route].pr_auc == pytest.approx(exact.routes[route].pr_auc, abs=0.02)
        assert sampled.routes[route].roc_auc == pytest.approx(exact.routes[route].roc_auc, abs=0.01)


def test_the_sample_favours_no_part_of_the_stream():
    vectors = np.ones((4000, 24), np.float32)
    labels = [(n,) for n in range(2000)] + [(-1,)] * 2000
    found = figures({"a": (vectors, labels)}, Budget(500, 500))
    assert found.positives / (found.positives + found.negatives) == pytest.approx(0.25, abs=0.06)


def test_vectors_that_say_nothing_score_as_chance():
    found = figures({"a": (np.zeros((4, 24), np.float32), [(1,), (1,), (2,), (3,)])})
    assert found.routes["whole"].pr_auc == pytest.approx(1 / 6)
    assert found.routes["whole"].roc_auc == pytest.approx(0.5)


@pytest.mark.parametrize("labels", [[], [(1,)], [(1,), (1,)], [(1,), (2,)]])
def test_there_is_no_ranking_without_both_kinds_of_pair(labels):
    found = figures({"a": (np.ones((len(labels), 24), np.float32), labels)})
    assert (found.routes, found.periods, found.comparisons) == ({}, [], {})


def test_a_period_that_comes_out_of_order_is_refused():
    with pytest.raises(ValueError, match="came after"):
        figures({"b": planted(3, 2), "a": planted(3, 2)})


def test_routes_are_compared_across_periods():
    periods = {str(n): planted(80, 10, seed=n) for n in range(5)}
    found = figures(periods, routes={"tiny": (0, 2), **ROUTES})
    assert found.comparisons["pr_auc"].mean_ranks == {"tiny": 3, "first": 2, "whole": 1}


def test_the_curves_follow_the_order_of_the_pairs():
    ranking = rank(np.stack([histogram(np.array([0.5, -1.0])), histogram(np.array([1.0, 0.2]))]))
    assert ranking.precision == [1.0] * 51 + [0.6667] * 50
    assert (ranking.true_positive_rate[25], ranking.true_positive_rate[75]) == (0.5, 1.0)
