from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from newsvec.models.matching.clustering import GROUP_MEASURES, Edges, Groups, cluster
from newsvec.models.matching.density import Density
from newsvec.models.static import WIDTH


def groups_of(sizes):
    count, sizes = len(sizes), np.array(sizes, np.float32)
    sums = np.random.default_rng(0).standard_normal((count, 3, WIDTH), np.float32)
    return Groups(sums, sizes, np.arange(count, dtype=float), sizes > 1, np.zeros(count))


def clustered(groups, scores, linkage, conflicts=()):
    one, other = np.array(list(scores), np.int64).reshape(-1, 2).T
    values = np.array(list(scores.values()), np.float32)
    edges = Edges.of(one, other, values, np.array(conflicts, np.int64).reshape(-1, 2).T)
    for ends in (one, other):
        np.add.at(groups.strengths, ends, values)
    return cluster(groups, edges, Density(0.5, 0.5, 0.5), linkage)


def by_best(measures, edges, homes):
    return edges.bests - np.float32(0.5)


def by_mean(measures, edges, homes):
    return edges.totals / edges.counts - np.float32(0.5)


def random_scores(seed, count=40):
    rng = np.random.default_rng(seed)
    return {pair: rng.random() for pair in combinations(range(count), 2) if rng.random() < 0.07}


@pytest.mark.parametrize("seed", range(5))
def test_single_linkage_gives_the_connected_components(seed):
    scores = random_scores(seed)
    homes = clustered(groups_of([1] * 40), scores, by_best)
    ends = np.array([pair for pair, score in scores.items() if score > 0.5]).T
    count, expected = connected_components(coo_array((np.ones(len(ends[0])), ends), (40, 40)))
    assert 1 < count < 30
    assert ((homes[:, None] == homes) == (expected[:, None] == expected)).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_home_holds_the_totals_of_those_that_joined_it(seed):
    sizes = np.random.default_rng(seed).integers(1, 3, 40)
    before, after = groups_of(sizes), groups_of(sizes)
    homes = clustered(after, random_scores(seed), by_mean)
    assert (homes[homes] == homes).all()
    for home in set(homes):
        members = homes == home
        assert after.sums[home] == pytest.approx(before.sums[members].sum(axis=0), abs=1e-4)
        assert after.sizes[home] == before.sizes[members].sum()
        assert after.times[home] == before.times[members].max()
        assert after.is_story[home] == before.is_story[members].any()


def test_one_strong_link_does_not_join_groups_that_differ_as_wholes():
    scores = {(a, b): 0.1 for a in (0, 1) for b in (2, 3)} | {(0, 1): 0.9, (2, 3): 0.9, (1, 2): 0.8}
    homes = clustered(groups_of([1] * 4), scores, by_mean)
    assert homes[0] == homes[1] != homes[2] == homes[3]


@pytest.mark.parametrize("third", [1, 9])
def test_two_articles_in_conflict_do_not_meet_in_a_third_group(third):
    scores = {(0, 1): 0.0, (0, 2): 0.8, (1, 2): 0.9}
    homes = clustered(groups_of([1, 1, third]), scores, by_best, conflicts=[(0, 1)])
    assert homes[0] != homes[1] == homes[2]


def test_one_conflict_does_not_keep_two_large_stories_apart():
    homes = clustered(
        groups_of([5, 9]), {(0, 1): 0.9}, lambda *told: 999 * by_best(*told), [(0, 1)]
    )
    assert homes.tolist() == [1, 1]


def test_equal_scores_make_no_ring():
    scores = dict.fromkeys([(0, 1), (1, 2), (0, 2)], 0.9)
    assert len(set(clustered(groups_of([1] * 3), scores, by_mean))) == 1


def test_the_larger_of_two_groups_stays_and_one_without_links_is_left_alone():
    assert clustered(groups_of([1, 5, 1]), {(0, 1): 0.9}, by_mean).tolist() == [1, 1, 2]
    assert clustered(groups_of([1, 1]), {}, by_mean).tolist() == [0, 1]


def test_the_linkage_is_told_how_the_groups_compare_as_wholes():
    groups, told = groups_of([2, 10]), []
    (meaning, *_), (other, *_) = groups.sums

    def listen(measures, edges, homes):
        told.append(dict(zip(GROUP_MEASURES, measures[0], strict=True)))
        return -edges.bests

    clustered(groups, {(0, 1): 0.8}, listen)
    [found] = told
    cosine = meaning @ other / np.linalg.norm(meaning) / np.linalg.norm(other)
    assert found["meaning"] == pytest.approx(cosine, abs=1e-5)
    assert found["mean_meaning"] == pytest.approx(meaning @ other / 20, abs=1e-5)
    assert (found["coverage"], found["share_of_links"]) == pytest.approx((0.8 / 20, 0.8))
