from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from newsvec.models.matching.grouping import Grouping


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_scipys_average_linkage(seed):
    pairs = list(combinations(range(30), 2))
    rng = np.random.default_rng(seed)
    scores = rng.random(len(pairs)) * (rng.random(len(pairs)) < 0.4)
    grouping = Grouping()
    for pair, score in zip(pairs, scores, strict=True):
        if score:
            grouping.tie(*pair, score)
    grouping.join_above(0.3)
    expected = fcluster(linkage(1 - scores, "average"), 0.7, "distance")
    assert 1 < expected.max() < 20
    for a, b in pairs:
        assert (grouping.group_of(a) == grouping.group_of(b)) == (expected[a] == expected[b])


@pytest.mark.parametrize(("total", "joins"), [(30, False), (100, True)])
def test_an_article_joins_a_huge_group_only_by_matching_most_of_its_candidates(total, joins):
    grouping = Grouping()
    grouping.sizes[0] = 5000
    grouping.tie(0, 1, total)
    grouping.join_above(0.3)
    assert (grouping.group_of(1) == 0) == joins
