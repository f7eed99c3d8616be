"""Decides which story each article joins, and when two stories are one.

A batch's articles and the open stories that they match are clustered together. There, an article's
group is its place in the batch, and the stories' groups follow those.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, dot, kernel, length_of, look_up
from newsvec.models.matching import rules
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import LIKELY_LINK, Edges, Groups
from newsvec.models.matching.pairs import Pairs, strongest
from newsvec.models.matching.rows import DENSE_LENGTH, Table, directions, in_bytes
from newsvec.models.matching.stories import Member, StoryState
from newsvec.models.model import Features

_MOST_LINKS = 24
_FAINTEST_LINK = 0.04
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
        conflicts: The place of an article, and the row of one that must be of another event.
    """

    directions: Ints
    groups: Groups
    links: Edges
    stories: list[StoryState]
    follows: Ints
    conflicts: Sequence[tuple[int, int]] = ()


def graph_of(
    table: Table, pairs: Pairs, measures: Floats, scores: Floats, book: StoryBook, is_new: Bools
) -> Graph:
    """Link a batch's articles to each other and to open stories.

    An article that is not new stays in the story that its row names.
    """
    count, time = len(is_new), float(table.slots[-1])
    as_links, as_originals = _preferences(pairs, scores, table.reprint, is_new)
    linked = strongest(pairs, as_links, 1, _MOST_LINKS)
    used = np.concatenate([linked, strongest(pairs, as_originals, 1, 1)])
    one, other, scores = pairs.query[used] - pairs.first, pairs.other[used], scores[used]
    of_links = measures[linked]
    scores[np.flatnonzero(rules.coincidences(of_links))] = _FAINTEST_LINK

    ends = other - pairs.first
    in_story = (ends < 0) | ~is_new[ends.clip(0)]
    likely = other[in_story & (scores >= LIKELY_LINK)]
    stories, members, places = _open_stories(book, table.stories[likely], time)
    ids = np.fromiter(places, np.uint64, len(places))
    homes = np.array([*(count + place for place in places.values()), _NONE])
    ends[in_story] = homes[look_up(ids, table.stories[other[in_story]])]

    follows, originals = np.arange(count), len(linked) + np.flatnonzero(ends[len(linked) :] >= 0)
    follows[one[originals]] = ends[originals]
    dense = directions(table, np.concatenate([pairs.first + np.arange(count), likely[members]]))
    kept, strengths = _distinct_links(one[: len(linked)], ends, scores, count, len(dense))
    conflicts = rules.conflicts(of_links)
    links = Edges.of(one[kept], ends[kept], scores[kept], conflicts[kept])
    links = Edges._make(
        map(np.concatenate, zip(links, _rivalries(stories, places, count), strict=True))
    )
    against = np.flatnonzero(conflicts)
    groups = groups_of(dense, stories, time, strengths)
    return Graph(
        dense,
        groups,
        links,
        stories,
        follows,
        list(zip(one[against], other[against], strict=True)),
    )


def _rivalries(stories: Sequence[StoryState], places: Mapping[int, int], first: int) -> Edges:
    """Return an edge for each earlier conflict between stories, whose groups begin at `first`."""
    ends = [(places[s.id], places[id]) for s in stories for id in s.rivals if id in places]
    one, other = first + np.array(ends, np.int64).reshape(-1, 2).T
    return Edges.of(one, other, np.zeros(len(one), np.float32), np.ones(len(one), np.bool_))


def note_rivals(graph: Graph, joined: Ints, book: StoryBook) -> None:
    """Have the stories of a batch remember its conflicts. `joined` gives each row's story."""
    first = len(joined) - len(graph.follows)
    for place, row in graph.conflicts:
        ours, theirs = book.announce(int(joined[first + place])), book.glance(int(joined[row]))
        if theirs and theirs.id != ours.id:
            ours.add_rivals(theirs.id)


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
    """Find the open stories that `ids` now are.

    Returns:
        The stories; where each is first met; and each one's place, by every id that it has had.
    """
    distinct, firsts = np.unique(ids, return_index=True)
    places: dict[int, int] = {}
    stories: list[StoryState] = []
    members = []
    for id, first in zip(distinct.tolist(), firsts.tolist(), strict=True):
        if id not in places and (story := book.find(id)) and story.is_open_at(time):
            if story.id not in places:
                places |= dict.fromkeys((story.id, *story.merges), len(stories))
                stories.append(story)
                members.append(first)
            places[id] = places[story.id]
    return stories, members, places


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


def assign(
    features: Features, reprint: Bools, graph: Graph, homes: Ints,
    book: StoryBook, returned: Mapping[int, int],
) -> Ints:  # fmt: skip
    """Put articles into stories, as their groups' `homes` say, and return the stories' ids.

    `returned` gives the story that already counts an article, by its place. It stays there.
    """
    articles, terms, dense = features.articles, features.terms, graph.directions
    stories, merged = _merge_stories(graph, homes, book)
    homes = homes.copy()
    for follower in np.flatnonzero(graph.follows != np.arange(len(articles))):  # they may chain
        homes[follower] = homes[graph.follows[follower]]
    updated = {at: book.announce(id) for at, id in returned.items() if articles[at].revision}
    heading = {at for at, story in updated.items() if story.is_headed_by(articles[at])}
    centralities = _centralities(dense[: len(articles)], graph.groups.sums, homes).tolist()
    for at, story in updated.items():
        centre = np.frombuffer(story.centroid, np.int8) if story.centroid else dense[at].ravel()
        centralities[at] = 0 if reprint[at] else _centrality(centre, dense[at])
    columns = (terms.headlines, terms.publishers, reprint.tolist(), centralities)
    members, ids = list(map(Member, articles, *columns)), []
    for at, (member, home) in enumerate(zip(members, homes.tolist(), strict=False)):
        if at in returned:
            book.announce(returned[at])
            ids.append(returned[at])  # before any merge, which may yet be undone
        else:
            stories[home] = book.join(stories.get(home), member)
            ids.append(stories[home].id)
    for at, story in updated.items():
        story.update(members[at], heads=at in heading)
    for home, centroid in _new_centroids(graph.groups, homes):
        stories[home].centroid = centroid.tobytes()
        if stories[home].merges and home not in merged:
            book.undo_merges(stories[home])
    return np.array(ids, np.uint64)


def _merge_stories(
    graph: Graph, homes: Ints, book: StoryBook
) -> tuple[dict[int, StoryState], set[int]]:
    """Merge the stories that share a home. Return each home's story, and the homes that merged."""
    first, stories = len(graph.follows), dict[int, StoryState]()
    merged = set(np.flatnonzero(np.bincount(homes[first:]) > 1).tolist())
    for group, (home, story) in enumerate(
        zip(homes[first:].tolist(), graph.stories, strict=True), first
    ):
        if home in merged:  # the centroids say later whether to undo it
            story.centroid = graph.directions[group].tobytes()
        stories[home] = book.merge(stories[home], story) if home in stories else story
    return stories, merged


def _new_centroids(groups: Groups, homes: Ints) -> Iterable[tuple[int, Ints]]:
    """Return the groups that others joined, with their centroids."""
    grown = np.flatnonzero((np.bincount(homes, minlength=len(homes)) > 1) & (groups.sizes > 1))
    return zip(grown.tolist(), _centroids(groups, grown), strict=True)


@kernel
def _centroids(groups: Groups, chosen: Ints) -> Ints:
    centroids = np.empty((len(chosen), groups.sums[0].size), np.int8)
    for at, group in enumerate(chosen):
        in_bytes(groups.sums[group].ravel(), groups.sizes[group], centroids[at])
    return centroids


@kernel
def _centralities(dense: Ints, sums: Floats, homes: Ints) -> Floats:
    centralities = np.empty(len(dense))
    for at in range(len(dense)):
        centralities[at] = _centrality(sums[homes[at]].ravel(), dense[at])
    return centralities


@kernel
def _centrality(centre: Floats | Ints, dense: Ints) -> float:
    """Return an article's cosine with a story's centre, as if none of its parts were empty."""
    along = dot(centre, dense.ravel()) / length_of(centre)
    return float(along / DENSE_LENGTH / np.sqrt(len(dense)))
