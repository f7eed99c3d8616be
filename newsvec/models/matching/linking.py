"""Decides which story each article joins, and when two stories are one.

A batch's articles and the open stories that they match are clustered together. There, an article's
group is its row in the batch, and the stories' groups follow those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from newsvec.models.arrays import Floats, Ints
from newsvec.models.article import Article
from newsvec.models.matching.clustering import Edges, Groups
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs, strongest
from newsvec.models.matching.rows import DENSE_LENGTH, in_bytes
from newsvec.models.matching.stories import StoryBook, StoryState

_MOST_LINKS = 24
_FAINTEST_LINK = 0.04
_CLOSE_COSINE = 0.3  # so close a pair is a link whatever its score: a low one tells against a story
_NONE = -1


@dataclass(frozen=True)
class Graph:
    """What is to be clustered for a batch of n articles.

    Attributes:
        stories: The story of each group from n on.
        follows: For each article, the group that it goes with whatever happens, or its own. A
            reprint follows its original and counts for nothing else, so syndication moves no story.
    """

    groups: Groups
    links: Edges
    stories: list[StoryState]
    follows: Ints


def graph_of(
    batch: Run, pairs: Pairs, scores: Floats, book: StoryBook, returned: Mapping[int, int]
) -> Graph:
    """Link a batch's articles to each other and to open stories.

    `returned` gives the story that already counts an article, by its row. It stays there.
    """
    rows, time = batch.rows, float(batch.rows.slots[0])
    is_new = np.ones(len(rows), np.bool_)
    is_new[list(returned)] = False
    is_link = ~(rows.reprint[pairs.query] | pairs.other.column("reprint"))
    is_link, repeats = (
        is_new[pairs.query] & kind for kind in (is_link, pairs.reprint & pairs.earlier)
    )
    is_link &= (scores >= _FAINTEST_LINK) | (pairs.cosine >= _CLOSE_COSINE)
    linked = strongest(pairs, (1 + pairs.cosine + scores / 2) * is_link, 1, _MOST_LINKS)
    originals = strongest(pairs, (1 + pairs.cosine) * repeats, 1, 1)
    used = pairs.take(np.concatenate([linked, originals]))

    ends, ids = used.other.numbers - batch.first, used.other.column("stories")
    in_story = (ends < 0) | ~is_new[ends.clip(0)]
    ids[in_story & (ends >= 0)] = [returned[row] for row in ends[in_story & (ends >= 0)].tolist()]
    stories, places, members = _open_stories(book, ids[in_story], time)
    ends[in_story] = np.where(places == _NONE, _NONE, len(rows) + places)

    follows, (link_ends, original_ends) = np.arange(len(rows)), np.split(ends, [len(linked)])
    follows[pairs.query[originals][original_ends != _NONE]] = original_ends[original_ends != _NONE]
    dense = np.concatenate(
        [rows.dense, used.other.take(np.flatnonzero(in_story)[members]).column("dense")]
    )
    links = _links(pairs.query[linked], link_ends, scores[linked], len(rows))
    return Graph(_groups(dense, stories, time), links, stories, follows)


def _open_stories(book: StoryBook, ids: Ints, time: float) -> tuple[list[StoryState], Ints, Ints]:
    """Return the open stories that `ids` now are, which each id is, and where each is first met."""
    distinct, firsts, which = np.unique(ids, return_index=True, return_inverse=True)
    places: dict[int, int] = {}
    stories: list[StoryState] = []
    members, found = [], np.full(len(distinct), _NONE)
    for at, story in enumerate(map(book.find, distinct.tolist())):
        if story and story.is_open_at(time):
            found[at] = places.setdefault(story.id, len(stories))
            if found[at] == len(stories):
                stories.append(story)
                members.append(firsts[at])
    return stories, found[which], np.array(members, np.int64)


def _groups(dense: Ints, stories: Sequence[StoryState], time: float) -> Groups:
    """Make a group of each row of `dense`. The last are stories, for which a member can stand."""
    first = len(dense) - len(stories)
    sizes, times = np.ones(len(dense), np.float32), np.full(len(dense), time)
    for group, story in enumerate(stories, first):
        sizes[group], times[group] = story.originals, story.last_seen
        if story.centroid:
            dense[group].flat = np.frombuffer(story.centroid, np.int8)
        else:
            story.centroid = dense[group].tobytes()
    sums = dense * (sizes / np.float32(DENSE_LENGTH))[:, None, None]
    return Groups(sums, sizes, times, np.arange(len(dense)) >= first)


def _links(one: Ints, other: Ints, scores: Floats, articles: int) -> Edges:
    """Return an edge for each link. Two articles that found each other have only one."""
    keys = np.minimum(one, other) * articles + np.maximum(one, other)
    in_batch = np.flatnonzero((other != _NONE) & (other < articles))
    distinct = in_batch[np.unique(keys[in_batch], return_index=True)[1]]
    kept = np.concatenate([distinct, np.flatnonzero(other >= articles)])
    return Edges(one[kept], other[kept], np.ones(len(kept), np.float32), scores[kept], scores[kept])


def assign(
    articles: Sequence[Article], batch: Run, graph: Graph, homes: Ints, book: StoryBook,
    returned: Mapping[int, int],
) -> Ints:  # fmt: skip
    """Put articles into stories, as their groups' `homes` say, and return the stories' ids."""
    count, (sums, sizes, *_) = len(articles), graph.groups
    stories: dict[int, StoryState] = {}
    for home, story in zip(homes[count:].tolist(), graph.stories, strict=True):
        stories[home] = book.merge(stories[home], story) if home in stories else story
    merged = set(np.flatnonzero(np.bincount(homes[count:], minlength=1) > 1).tolist())
    homes = homes.copy()
    for follower in np.flatnonzero(graph.follows != np.arange(count)):  # in order: they may chain
        homes[follower] = homes[graph.follows[follower]]

    centres = sums[homes[:count]].reshape(count, -1)
    updates = {row: book.announce(id) for row, id in returned.items() if articles[row].revision}
    heading = {row for row, story in updates.items() if story.is_headed_by(articles[row])}
    for row, story in updates.items():
        if story.centroid:
            centres[row] = np.frombuffer(story.centroid, np.int8)
    along = np.einsum("ij,ij->i", centres, batch.rows.dense.reshape(count, -1)) / DENSE_LENGTH
    centralities = along / (np.linalg.norm(centres, axis=1) * np.sqrt(sums.shape[1]) + 1e-6)
    ids = []
    for row, (home, reprint, centrality) in enumerate(
        zip(homes[:count].tolist(), batch.rows.reprint.tolist(), centralities.tolist(), strict=True)
    ):
        if row in returned:
            book.announce(returned[row])
            ids.append(returned[row])  # before any merge, which may yet be undone
            continue
        story = book.join(stories.get(home), articles[row], reprint=reprint, centrality=centrality)
        stories[home] = story
        ids.append(story.id)
    for row, story in updates.items():
        centrality = 0 if batch.rows.reprint[row] else float(centralities[row])
        story.update(articles[row], centrality, heads=row in heading)
    grown = np.flatnonzero((np.bincount(homes, minlength=len(homes)) > 1) & (sizes > 1))
    centroids = in_bytes(sums[grown] / sizes[grown, None, None])
    for home, centroid in zip(grown.tolist(), centroids, strict=True):
        stories[home].centroid = centroid.tobytes()
        if home not in merged:
            book.undo_merges(stories[home])
    return np.array(ids, np.uint64)
