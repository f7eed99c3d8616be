"""Merges and their undoing, with made-up centroids and the clustering's verdicts given."""

import numpy as np
import pytest
from msgspec.structs import replace

from newsvec.models.features.terms import Features
from newsvec.models.match import Merges
from newsvec.models.matching import linking
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import Edges
from newsvec.models.matching.joining import join_stories
from tests.support.news import article

FLOOD, CRUE, DAM = (1, 0, 0), (0.8, 0.6, 0), (0.6, -0.6, 0.53)


def reports(name, count, **fields):
    return [article(f"{name} {n}", f"{name}{n}.example", **fields) for n in range(count)]


FLOODS = reports("flood", 4, persons=("Ada Ng",), language="eng", tone=-2.0)
CRUES = reports("crue", 3, persons=("Luc Roy",), countries=("FR",), language="fra", tone=4.0)
LATER = reports("dam", 4, persons=("Ada Ng",), language="eng", tone=-1.0)
LARGE, SMALL = FLOODS[0].id, CRUES[0].id


class Desk:
    """A book of stories, with the last that it published of each, and all that it filed."""

    def __init__(self, filed=()):
        self.book, self.filed, self.latest = StoryBook(), list(filed), {}
        for block, stories in enumerate(self.filed):
            self.book.keep(block, stories)

    def add(self, articles, direction, *ids, returned=()):
        """Make one story of some articles and stories. Return the story that each names."""
        count, stories = len(articles), [self.book.find(int(id, 16)) for id in ids]
        dense = np.rint(120 * np.tile(direction, (count + len(stories), 2, 1))).astype(np.int8)
        none = np.zeros(count, np.int64)
        groups = linking.groups_of(dense, stories, 0.0, np.zeros(len(dense)))
        homes = np.array([row if row in returned else 0 for row in range(len(dense))])
        for totals in (groups.sums, groups.sizes):
            totals[0] = totals[homes == 0].sum(axis=0)
        graph = linking.Graph(
            dense, groups, Edges(*[none[:0]] * 6), stories, np.arange(count), none
        )
        named = join_stories(Features(articles), none > 0, graph, homes, self.book, dict(returned))
        changed, encoded = self.book.commit(len(self.filed))
        self.filed.append(encoded)
        self.latest |= {story.id: story for story in changed}
        return [f"{id:016x}" for id in named.tolist()]


def two_stories(*, merged):
    desk = Desk()
    desk.add(FLOODS[:3], FLOOD)
    desk.add(CRUES, CRUE)
    desk.add(FLOODS[3:], FLOOD, *([LARGE, SMALL] if merged else [LARGE]))
    return desk


@pytest.fixture
def desk():
    return two_stories(merged=True)


def test_a_merge_stands_while_what_follows_is_like_both(desk):
    desk.add(LATER, (0.95, 0.31, 0), LARGE)
    assert (desk.latest[SMALL].merged_into, desk.latest[LARGE].articles) == (LARGE, 11)


def test_after_a_drift_both_stories_are_as_if_never_merged(desk):
    apart = two_stories(merged=False)
    for each in (desk, apart):
        assert each.add(LATER, DAM, LARGE) == [LARGE] * 4
    assert desk.latest[SMALL] == apart.latest[SMALL]
    large, never = (replace(each.latest[LARGE], headline="") for each in (desk, apart))
    assert replace(large, headlines=set(large.headlines)) == replace(never, headlines={"eng"})
    ours, theirs = (
        np.frombuffer(d.book.find(int(LARGE, 16)).centroid, np.int8) for d in (desk, apart)
    )
    assert ours == pytest.approx(theirs, abs=2)


def test_a_restored_book_goes_on_the_same(desk):
    restored = Desk(desk.filed)
    for each in (desk, restored):
        each.add(LATER, DAM, LARGE)
    assert restored.latest[SMALL].merged_into is None
    assert restored.filed == desk.filed


def test_a_story_can_be_merged_and_given_back_a_second_time(desk):
    desk.add(LATER, DAM, LARGE)
    desk.add(reports("both", 1), FLOOD, SMALL, LARGE)
    assert (desk.latest[SMALL].merged_into, desk.latest[LARGE].articles) == (LARGE, 12)
    desk.add(reports("away", 9), (0, -1, 0), LARGE)
    assert desk.latest[SMALL].merged_into is None
    assert (desk.latest[SMALL].articles, desk.latest[LARGE].articles) == (3, 18)


def test_a_story_takes_its_own_parts_back_with_it(desk):
    top = reports("top", 9)
    desk.add(top[:8], FLOOD)
    desk.add(top[8:], FLOOD, top[0].id, LARGE)
    assert desk.book.current_ids([int(SMALL, 16)]) == [int(top[0].id, 16)]
    desk.add(reports("away", 9), (0, 0, 1), top[0].id)
    assert desk.book.current_ids([int(SMALL, 16)]) == [int(LARGE, 16)]
    assert (desk.latest[LARGE].articles, desk.latest[top[0].id].articles) == (7, 18)


def test_an_update_during_a_merge_names_the_story_that_will_take_its_article_back(desk):
    update = replace(CRUES[1], title="La crue monte", revision=1)
    batch, returned = [*reports("more", 1), update], {1: int(SMALL, 16)}
    assert desk.add(batch, FLOOD, LARGE, returned=returned) == [LARGE, SMALL]
    assert (desk.latest[SMALL].merged_into, desk.latest[LARGE].articles) == (LARGE, 8)


def test_the_merges_that_stand_are_those_of_the_latest_revisions():
    merges = Merges[str]()
    for change in (("a", "b", 1), ("b", "c", 2), ("d", "c", 2)):
        assert merges.note(*change)
    assert (merges.current("a"), merges.family("c")) == ("c", ["c", "b", "d", "a"])
    assert merges.note("b", None, 3)
    assert not merges.note("b", "c", 2)
    assert (merges.current("a"), merges.family("c")) == ("b", ["c", "d"])
    merges.note("b", "a", 4)
    assert merges.family("a") == ["a", "b"]
