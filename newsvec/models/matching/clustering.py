"""Agglomerative clustering of a graph of articles and stories, by a learned linkage.

Two groups are compared as wholes, by their centroids, and by the scores of the links between
them. So a story of thousands holds together although each article has only a few dozen links.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, dot, kernel, length_of
from newsvec.models.matching.density import Density
from newsvec.models.matching.rows import GIST, MEANING, NAMES

GROUP_MEASURES = (
    "meaning", "gist", "names", "mean_meaning", "mean_gist", "mean_names", "other_names",
    "mean_score", "best_score", "coverage", "share_of_links", "smaller", "larger", "both_stories",
    "hours", "closeness", "size",
)  # fmt: skip

LIKELY_LINK = 0.2
"""Whatever their centroids, two groups need a link with this score to join."""

_MEASURES = len(GROUP_MEASURES)
_SAMPLE = 12  # an article that is of a larger group has about this many links to it
_MERGE_MARGIN = 0.3
_NAMES_MARGIN = 24.0
_BOTH_STORIES, _OTHER_NAMES = map(GROUP_MEASURES.index, ("both_stories", "other_names"))
_LARGEST = 200  # beyond this, no labelled stream says what happens


class Groups(NamedTuple):
    """g groups of articles.

    Attributes:
        sums: Those of their articles' meanings, gists and names: (g, 3, WIDTH).
        sizes: How many articles each has.
        times: When its last one came, in seconds.
        is_story: Whether it holds a story from before this batch.
        strengths: The sum of the scores of its links, also to stories that are in no group.
    """

    sums: Floats
    sizes: Floats
    times: Floats
    is_story: Bools
    strengths: Floats


class Edges(NamedTuple):
    """Pairs of groups, and the links between them.

    Attributes:
        counts: How many links there are.
        totals: The sum of their scores.
        bests: The highest score.
        conflicts: How many pairs of their articles must be of different events.
    """

    one: Ints
    other: Ints
    counts: Floats
    totals: Floats
    bests: Floats
    conflicts: Floats

    @classmethod
    def of(cls, one: Ints, other: Ints, scores: Floats, conflicts: Ints) -> "Edges":
        """Make an edge of each link, and of each column of two groups in `conflicts`."""
        ends = np.hstack([[one, other], conflicts])
        is_link = (np.arange(ends.shape[1]) < len(scores)).astype(np.float32)
        scores = np.concatenate([scores, np.zeros(conflicts.shape[1], np.float32)])
        return cls(ends[0], ends[1], is_link, scores, scores, 1 - is_link)

    def take(self, places: Ints | Bools) -> "Edges":
        return Edges._make(column[places] for column in self)


Linkage = Callable[[Floats, Edges, Ints], Floats]
"""Gives the log odds that edges join one story, from their measures. Training also uses the edges,
and the group that each first group is now in."""


def cluster(groups: Groups, links: Edges, density: Density, linkage: Linkage) -> Ints:
    """Join groups until no two are likely enough to be one story. Return where each ended.

    In each round every group names its likeliest partner. Two that name each other join, and so
    does any smaller group of new articles that names either. The groups' arrays change in place, so
    a group that others joined holds their totals.
    """
    homes: Ints = np.arange(len(groups.sizes))
    edges = _merged(links, homes)
    while True:
        # One article's conflict counts against that article, and not against a large story.
        smaller = np.minimum(groups.sizes[edges.one], groups.sizes[edges.other])
        is_barred = 2 * edges.conflicts >= smaller
        likely = edges.take((edges.bests >= LIKELY_LINK) & ~is_barred)
        if not len(likely.one):
            return homes
        measures = _measure(groups, likely, density)
        odds = linkage(measures, likely, homes) - _margins(measures)
        targets = _targets(likely, odds, edges.take(is_barred), groups.sizes, groups.is_story)
        if not _absorb(groups, targets):
            return homes
        homes, edges = targets[homes], _merged(edges, targets)


def _margins(measures: Floats) -> Floats:
    """Return the log odds that each edge needs.

    Two stories are asked about in every batch, so a bare majority would come by chance. And their
    links are all of the batch's articles, of which one may tell of both: if each story has kept to
    names of its own, they need far more.
    """
    names = _NAMES_MARGIN * measures[:, _OTHER_NAMES] ** 2
    return np.asarray(measures[:, _BOTH_STORIES] * (_MERGE_MARGIN + names))


def _merged(edges: Edges, homes: Ints) -> Edges:
    """Return the edges between the groups that those of `edges` are now in."""
    one, other = homes[edges.one], homes[edges.other]
    keys = np.minimum(one, other) * len(homes) + np.maximum(one, other)
    return _summed(edges, np.sort(keys * len(keys) + np.arange(len(keys))), len(homes))


@kernel
def _summed(edges: Edges, ordered: Ints, groups: int) -> Edges:
    """Make one edge of those with the same ends. `ordered` has each one's ends, and its place."""
    one, other = np.empty((2, len(ordered)), np.int64)
    counts, totals, bests, conflicts = np.zeros((4, len(ordered)), np.float32)
    count, last = 0, -1
    for value in ordered:
        key, edge = divmod(value, len(ordered))
        low, high = divmod(key, groups)
        if low != high:
            count, last = count + (key != last), key
            one[count - 1], other[count - 1] = low, high
            counts[count - 1] += edges.counts[edge]
            totals[count - 1] += edges.totals[edge]
            bests[count - 1] = max(bests[count - 1], edges.bests[edge])
            conflicts[count - 1] += edges.conflicts[edge]
    return Edges(
        one[:count], other[:count], counts[:count], totals[:count], bests[:count], conflicts[:count]
    )


@kernel
def _measure(groups: Groups, edges: Edges, density: Density) -> Floats:
    sums, sizes, times, is_story, strengths = groups
    measures = np.empty((len(edges.one), _MEASURES), np.float32)
    lengths, dots, cosines = np.zeros(sums.shape[:2], np.float32), np.empty(3), np.empty(3)
    for edge in range(len(measures)):
        one, other = edges.one[edge], edges.other[edge]
        for part in range(3):
            for group in (one, other):
                lengths[group, part] = lengths[group, part] or length_of(sums[group, part])
            dots[part] = dot(sums[one, part], sums[other, part])
            cosines[part] = dots[part] / (lengths[one, part] * lengths[other, part] + 1e-6)
        small, large = (one, other) if sizes[one] <= sizes[other] else (other, one)
        smaller, larger, total = float(sizes[small]), float(sizes[large]), edges.totals[edge]
        # This is 1 if each has the same names throughout.
        agreed = min(lengths[one, NAMES] / sizes[one], lengths[other, NAMES] / sizes[other])
        values = (
            cosines[MEANING],
            cosines[GIST],
            cosines[NAMES],
            dots[MEANING] / (smaller * larger),
            dots[GIST] / (smaller * larger),
            dots[NAMES] / (smaller * larger),
            agreed * (1 - max(cosines[NAMES], 0)) ** 2 * (1 - 1 / (smaller + larger - 1)),
            _log_odds(total / edges.counts[edge]) / 4,
            _log_odds(edges.bests[edge]) / 4,
            min(total / (smaller * min(larger, _SAMPLE)), 1.0),
            total / (strengths[small] + 0.2),
            np.log(min(smaller, _LARGEST)) / 4,
            np.log(min(larger, _LARGEST)) / 4,
            1.0 * (is_story[one] and is_story[other]),
            np.log1p(abs(times[one] - times[other]) / (6 * 3600)),
            density.closeness,
            density.size,
        )
        for at in range(len(values)):
            measures[edge, at] = values[at]
    return measures


@kernel
def _log_odds(score: float) -> float:
    score = min(max(score, 0.01), 0.99)
    return float(np.log(score / (1 - score)))


@kernel
def _targets(edges: Edges, odds: Floats, barred: Edges, sizes: Floats, is_story: Bools) -> Ints:
    """Return the group that each one joins in this round, which is itself if it stays."""
    partners, best = np.arange(len(sizes)), np.zeros(len(sizes), np.float32)
    for edge in range(len(odds)):  # the first of equal edges wins, so no three choose in a ring
        for one, other in ((edges.one, edges.other), (edges.other, edges.one)):
            if odds[edge] > best[one[edge]]:
                partners[one[edge]], best[one[edge]] = other[edge], odds[edge]
    targets = np.arange(len(sizes))
    for group, partner in enumerate(partners):
        beyond = partners[partner]
        if partners[beyond] == partner:  # those two chose each other, and the larger stays
            stays = partner if (sizes[partner], beyond) > (sizes[beyond], partner) else beyond
            if group in (partner, beyond) or (
                sizes[group] <= sizes[partner] and not is_story[group]
            ):
                targets[group] = stays
    for edge in range(len(barred.one)):  # nor may those two meet in a third
        a, b = barred.one[edge], barred.other[edge]
        if targets[a] == targets[b]:
            waits = a if b == targets[a] or (a != targets[a] and best[a] < best[b]) else b
            targets[waits] = waits
    return targets


@kernel
def _absorb(groups: Groups, targets: Ints) -> bool:
    """Add each group to its target, and say whether any moved."""
    sums, sizes, times, is_story, strengths = groups
    moving = np.flatnonzero(targets != np.arange(len(targets)))
    for group in moving:
        home, part = sums[targets[group]].ravel(), sums[group].ravel()
        for at in range(len(home)):
            home[at] += part[at]
        sizes[targets[group]] += sizes[group]
        strengths[targets[group]] += strengths[group]
        times[targets[group]] = max(times[targets[group]], times[group])
        is_story[targets[group]] |= is_story[group]
    return len(moving) > 0
