"""Agglomerative clustering of a graph of articles and stories, by a learned linkage.

Two groups are compared as wholes, by their centroids, and by the scores of the links between
them. So a story of thousands holds together although each article has only a few dozen links.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.matching.density import Density

GROUP_MEASURES = (
    "meaning", "gist", "names", "mean_meaning", "mean_gist", "mean_names", "other_names",
    "mean_score", "best_score", "coverage", "share_of_links", "smaller", "larger", "both_stories",
    "hours", "closeness", "size",
)  # fmt: skip

_SAMPLE = 12  # an article that is of a larger group has about this many links to it
_LEAST_BEST = 0.2  # whatever their centroids, two groups need one likely link
_MERGE_MARGIN = 0.3
_NAMES_MARGIN = 8.0
_BOTH_STORIES, _OTHER_NAMES = map(GROUP_MEASURES.index, ("both_stories", "other_names"))
_LARGEST = 200  # beyond this, no labelled stream says what happens


class Groups(NamedTuple):
    """g groups of articles.

    Attributes:
        sums: Those of their articles' meanings, gists and names: (g, 3, WIDTH).
        sizes: How many articles each has.
        times: When its last one came, in seconds.
        is_story: Whether it holds a story from before this batch.
    """

    sums: Floats
    sizes: Floats
    times: Floats
    is_story: Bools


class Edges(NamedTuple):
    """Pairs of groups, with the number, the sum and the highest of the scores between them."""

    one: Ints
    other: Ints
    counts: Floats
    totals: Floats
    bests: Floats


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
    strengths = np.zeros(len(homes))
    for ends in (links.one, links.other):
        strengths += np.bincount(ends, links.totals, len(homes))
    edges = _merged(links, homes)
    while len(edges.one):
        measures = _measure(groups, edges, strengths, density)
        odds = linkage(measures, edges, homes) - _margins(measures)
        targets = _targets(
            edges, odds * (edges.bests >= _LEAST_BEST), groups.sizes, groups.is_story
        )
        moving = np.flatnonzero(targets != np.arange(len(homes)))
        if not len(moving):
            break
        _absorb(groups, strengths, moving, targets)
        homes, edges = targets[homes], _merged(edges, targets)
    return homes


def _margins(measures: Floats) -> Floats:
    """Return the log odds that each edge needs.

    Two stories are asked about in every batch, so a bare majority would come by chance. And their
    links are all of the batch's articles, of which one may tell of both: if each story has kept to
    names of its own, they need far more.
    """
    names = _NAMES_MARGIN * measures[:, _OTHER_NAMES]
    return np.asarray(measures[:, _BOTH_STORIES] * (_MERGE_MARGIN + names))


def _merged(edges: Edges, homes: Ints) -> Edges:
    """Return the edges between the groups that those of `edges` are now in."""
    one, other = homes[edges.one], homes[edges.other]
    keys = np.minimum(one, other) * len(homes) + np.maximum(one, other)
    order = np.flatnonzero(one != other)
    order = order[np.argsort(keys[order], kind="stable")]
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return Edges(
        keys[order[starts]] // len(homes),
        keys[order[starts]] % len(homes),
        np.add.reduceat(edges.counts[order], starts),
        np.add.reduceat(edges.totals[order], starts),
        np.maximum.reduceat(edges.bests[order], starts),
    )


def _measure(groups: Groups, edges: Edges, strengths: Floats, density: Density) -> Floats:
    ends = np.stack([edges.one, edges.other])
    sizes, lengths = groups.sizes[ends], np.sqrt(np.einsum("gpw,gpw->gp", groups.sums, groups.sums))
    smaller, larger = sizes.min(axis=0), sizes.max(axis=0)
    dots = _dots(groups.sums, edges.one, edges.other)
    cosines = dots / (lengths[edges.one] * lengths[edges.other] + 1e-6)
    agreed_names = (lengths[ends, 2] / sizes).min(axis=0)  # 1 if each has the same ones throughout
    columns = [
        *cosines.T,
        *(dots.T / (smaller * larger)),
        agreed_names * (1 - cosines[:, 2].clip(0, 1)) ** 2 * (1 - 1 / (smaller + larger - 1)),
        logit((edges.totals / edges.counts).clip(0.01, 0.99)) / 4,
        logit(edges.bests.clip(0.01, 0.99)) / 4,
        np.minimum(edges.totals / (smaller * np.minimum(larger, _SAMPLE)), 1),
        edges.totals / (strengths[ends[sizes.argmin(axis=0), np.arange(len(smaller))]] + 0.2),
        np.log(np.minimum(smaller, _LARGEST)) / 4,
        np.log(np.minimum(larger, _LARGEST)) / 4,
        groups.is_story[ends].all(axis=0),
        np.log1p(np.abs(groups.times[edges.one] - groups.times[edges.other]) / (6 * 3600)),
        *(np.full(len(smaller), value) for value in density),
    ]
    return np.column_stack(columns).astype(np.float32)


@kernel
def _dots(sums: Floats, one: Ints, other: Ints) -> Floats:
    dots = np.empty((len(one), sums.shape[1]), np.float32)
    for edge, part in np.ndindex(dots.shape):
        a, b, total = sums[one[edge], part], sums[other[edge], part], np.float32(0)
        for at in range(len(a)):
            total += a[at] * b[at]
        dots[edge, part] = total
    return dots


@kernel
def _targets(edges: Edges, odds: Floats, sizes: Floats, is_story: Bools) -> Ints:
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
    return targets


@kernel
def _absorb(groups: Groups, strengths: Floats, moving: Ints, targets: Ints) -> None:
    sums, sizes, times, is_story = groups
    for group in moving:
        home = targets[group]
        sums[home] += sums[group]
        sizes[home] += sizes[group]
        strengths[home] += strengths[group]
        times[home] = max(times[home], times[group])
        is_story[home] |= is_story[group]
