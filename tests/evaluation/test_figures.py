from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.evaluation.metrics import Links, b_cubed, compare, score_links

small = st.integers(0, 3)


def links(*rows):
    source, target, score, same_event = np.array(rows).reshape(-1, 4).T
    return Links(source.astype(int), target.astype(int), score, same_event > 0)


@given(st.lists(st.tuples(small, small, small), min_size=1))
def test_b_cubed_is_the_mean_over_articles_within_their_day(articles):
    precisions, recalls = [], []
    for found, true, day in articles:
        both = articles.count((found, true, day))
        precisions.append(both / sum((f, d) == (found, day) for f, _, d in articles))
        recalls.append(both / sum((t, d) == (true, day) for _, t, d in articles))
    scored = b_cubed(*zip(*articles, strict=True))
    assert scored.precision == pytest.approx(np.mean(precisions))
    assert scored.recall == pytest.approx(np.mean(recalls))
    assert scored.f1 == pytest.approx(2 / (1 / scored.precision + 1 / scored.recall))


def test_matches_are_counted_once_a_pair_and_reprints_only_towards_recall():
    stories, seconds = np.array([0, 0, 0, 1, 1, 0]), np.array([0, 0, 900, 900, 900, 9000])
    published = links((0, 1, 0.9, 1), (1, 0, 0.9, 1), (3, 0, 0.65, 1), (2, 0, 1.0, 0))
    found = score_links(published, stories, seconds, window_seconds=900)
    assert (found.published, found.precision) == (2, 0.5)
    assert (found.true_pairs, found.recall) == (4, 0.5)
    assert found.article_recall == 3 / 5
    assert [(b.score, b.right, b.matches) for b in found.calibration] == [(0.65, 0, 1), (0.9, 1, 1)]
    assert found.calibration_error == pytest.approx((0.65 + 0.1) / 2)
    assert found.brier == pytest.approx((0.65**2 + 0.1**2) / 2)


@given(st.lists(st.tuples(small, st.integers(0, 9)), min_size=1), st.integers(0, 12))
def test_true_pairs_are_those_of_one_story_within_the_window(articles, window):
    expected = sum(a == b and abs(s - t) <= window for (a, s), (b, t) in combinations(articles, 2))
    found = score_links(links(), *np.array(articles).T, window)
    assert found.true_pairs == expected
    assert found.recall == (0 if expected else None)
    assert found.precision is found.brier is found.calibration_error is None


def test_friedman_and_nemenyi_agree_with_the_formulas():
    found = compare({"best": [0.9] * 10, "middle": [0.5] * 10, "worst": [0.1] * 10})
    assert found.mean_ranks == {"best": 1, "middle": 2, "worst": 3}
    assert found.friedman_statistic == pytest.approx(20)
    assert found.friedman_p == pytest.approx(np.exp(-10))
    # 2.343 is the tabulated critical value for three methods at 5%.
    assert found.critical_difference == pytest.approx(2.343 * np.sqrt(3 * 4 / 60), abs=1e-3)
    assert found.nemenyi_p["best"]["worst"] < 0.05 < found.nemenyi_p["best"]["middle"]


@pytest.mark.parametrize("rows", [[[1], [2], [3]], [[1, 2], [2, 1]], [[1, 2]] * 3, [[]] * 3])
def test_too_little_to_compare_gives_no_test(rows):
    assert compare({str(n): row for n, row in enumerate(rows)}) is None
