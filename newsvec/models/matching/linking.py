"""Makes the graph of a batch's articles and the stories that they may join.

A batch's articles and the open stories that they match are clustered together. There, an article's
group is its index in the batch, and the stories' groups follow those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel, look_up
from newsvec.models.matching import rules
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import LIKELY_LINK, Edges, Groups
from newsvec.models.matching.pairs import Pairs, strongest
from newsvec.models.matching.rows import DENSE_LENGTH, Directions, Table
from newsvec.models.matching.stories import StoryState

_MOST_LINKS = 24
_MOST_CONFLICTS = 4
_FAINTEST_LINK = 0.04
_PARAPHRASE_ODDS = 2  # a factor
_CLOSE_COSINE = 0.3  # so close a pair is a link whatever its score: a low one tells against a story
_NONE = -1


@dataclass(frozen=True)
class Graph:
    """What is to be clustered for a batch of n articles.

    Attributes:
        directions: Those of the articles, and then the stories' centroids.
        stories: The story of each group from n on: those that an article has a likely link to.
        follows: For each article, the group that it goes with whatever happens, or its own. A
            reprint follows its original and counts for nothing else, so syndication moves no story.
        conflicts: The window's rows of an article and of one that must be of another event: (c, 2).
    """

    directions: Ints
    groups: Groups
    links: Edges
    stories: list[StoryState]
    follows: Ints
    conflicts: Ints


def graph_of(
    table: Table, pairs: Pairs, measures: Floats, scores: Floats,
    book: StoryBook, is_new: Bools, directions: Directions,
) -> Graph:  # fmt: skip
    """Link a batch's articles to each other and to open stories.

    An article that is not new stays in the story that its row names.
    """
    count, time = len(is_new), float(table.slots[-1])
    as_links, as_originals = _preferences(pairs, scores, table.reprint, is_new)
    linked = strongest(pairs, as_links, 1, _MOST_LINKS)
    originals = strongest(pairs, as_originals, 1, 1)
    conflicts = strongest(pairs, as_links * rules.conflicts(measures), 1, _MOST_CONFLICTS)
    link_scores = _amended(scores[linked], measures[linked])

    def is_in_story(rows: Ints) -> Bools:
        return np.asarray((rows < pairs.first) | ~is_new[(rows - pairs.first).clip(0)])

    likely = pairs.other[np.concatenate([linked[link_scores >= LIKELY_LINK], originals])]
    likely = likely[is_in_story(likely)]
    stories, members, indices = _open_stories(book, table.stories[likely], time)
    ids = np.fromiter(indices, np.uint64, len(indices))
    homes = np.array([*(count + at for at in indices.values()), _NONE])

    def ends_of(chosen: Ints) -> tuple[Ints, Ints]:
        """Return the groups of some pairs. The other's is `_NONE` if its story is in none."""
        rows = pairs.other[chosen]
        of_story = homes[look_up(ids, table.stories[rows])]
        other = np.where(is_in_story(rows), of_story, rows - pairs.first)
        return pairs.query[chosen] - pairs.first, other

    follows, (reprints, followed) = np.arange(count), ends_of(originals)
    follows[reprints[followed != _NONE]] = followed[followed != _NONE]
    dense = directions(np.concatenate([pairs.first + np.arange(count), likely[members]]))
    one, other = ends_of(linked)
    other = _heirs(stories, indices, count)[other]
    kept, strengths = _distinct_links(one, other, link_scores, count, len(dense))
    rivalries = [(indices[s.id], indices[id]) for s in stories for id in s.rivals if id in indices]
    barred = np.hstack([ends_of(conflicts), count + np.array(rivalries, np.int64).reshape(-1, 2).T])
    edges = Edges.of(one[kept], other[kept], link_scores[kept], barred[:, barred[1] != _NONE])
    rows_apart = np.column_stack([pairs.query[conflicts], pairs.other[conflicts]])
    return Graph(
        dense, groups_of(dense, stories, time, strengths), edges, stories, follows, rows_apart
    )


def _amended(scores: Floats, measures: Floats) -> Floats:
    """Return links' scores after the rules."""
    raised = _PARAPHRASE_ODDS * scores / (1 + (_PARAPHRASE_ODDS - 1) * scores)
    amended = np.where(rules.paraphrases(measures), raised, scores)
    amended[rules.coincidences(measures) | rules.lookalikes(measures)] = _FAINTEST_LINK
    return amended


@kernel
def _preferences(
    pairs: Pairs, scores: Floats, is_reprint: Bools, is_new: Bools
) -> tuple[Floats, Floats]:
    """Rank each pair as a link, and as a reprint's original. It is neither below 1."""
    of_links, of_originals = np.zeros((2, len(scores)), np.float32)
    for pair, query in enumerate(pairs.query):
        other, cosine, score = pairs.other[pair], pairs.cosine[pair], scores[pair]
        if is_new[query - pairs.first]:
            is_link = (score >= _FAINTEST_LINK) | (cosine >= _CLOSE_COSINE)
            is_link &= ~(is_reprint[query] | is_reprint[other])
            of_links[pair] = (1 + cosine + score / 2) * is_link
            of_originals[pair] = (1 + cosine) * (pairs.reprint[pair] & (other < query))
    return of_links, of_originals


def _open_stories(
    book: StoryBook, ids: Ints, time: float
) -> tuple[list[StoryState], list[int], dict[int, int]]:
    """Find the open stories that `ids` now are, and their successors.

    Returns:
        The stories; where each is first met; and each one's index, by every id that it has had.
    """
    distinct, firsts = np.unique(ids, return_index=True)
    indices: dict[int, int] = {}
    stories: list[StoryState] = []
    members = []
    for id, first in zip(distinct.tolist(), firsts.tolist(), strict=True):
        while id and id not in indices and (story := book.find(id)) and story.is_open_at(time):
            if story.id not in indices:
                indices |= dict.fromkeys((story.id, *story.merges), len(stories))
                stories.append(story)
                members.append(first)
            indices[id], id = indices[story.id], story.successor
    return stories, members, indices


def _heirs(stories: Sequence[StoryState], indices: dict[int, int], count: int) -> Ints:
    """Return the group that takes each group's links: itself, or its story's last successor."""
    heirs = np.array([*range(count + len(stories)), _NONE])
    for group, story in enumerate(stories, count):
        if story.successor:
            heirs[group] = count + indices[story.successor] if story.successor in indices else _NONE
    for _ in range(len(stories).bit_length()):  # each round doubles the steps that are followed
        heirs = heirs[heirs]
    return heirs


def groups_of(dense: Ints, stories: Sequence[StoryState], time: float, strengths: Floats) -> Groups:
    """Make a group of each row of `dense`. The last are stories, for which a member can stand."""
    first = len(dense) - len(stories)
    sizes, times = np.ones(len(dense), np.float32), np.full(len(dense), time)
    sizes[first:] = [story.originals for story in stories]
    times[first:] = [story.last_seen for story in stories]
    known = [group for group, story in enumerate(stories, first) if story.centroid]
    centroids = np.frombuffer(b"".join([story.centroid for story in stories]), np.int8)
    dense[known] = centroids.reshape(-1, *dense.shape[1:])
    sums = dense.astype(np.float32)
    sums *= (sizes / np.float32(DENSE_LENGTH))[:, None, None]
    return Groups(sums, sizes, times, np.arange(len(dense)) >= first, strengths)


@kernel
def _distinct_links(
    one: Ints, other: Ints, scores: Floats, articles: int, groups: int
) -> tuple[Ints, Floats]:
    """Return the links that become edges, and the groups' strengths. `one` must be sorted."""
    starts = np.searchsorted(one, np.arange(articles + 1))
    kept, strengths = np.zeros(len(one), np.bool_), np.zeros(groups)
    for link, (a, b) in enumerate(zip(one, other)):  # noqa: B905 (Numba's zip has no `strict`)
        if 0 <= b < a and a in other[starts[b] : starts[b + 1]]:
            continue  # two articles that found each other have one edge
        strengths[a] += scores[link]
        if b != _NONE:
            strengths[b], kept[link] = strengths[b] + scores[link], True
    return np.flatnonzero(kept), strengths
