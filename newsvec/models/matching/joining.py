"""Carries out what clustering decided: articles join stories, and stories merge."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, dot, kernel, length_of
from newsvec.models.features.terms import Features
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import Groups
from newsvec.models.matching.linking import Graph
from newsvec.models.matching.rows import DENSE_LENGTH, in_bytes
from newsvec.models.matching.stories import Member, StoryState


def join_stories(
    features: Features, reprint: Bools, graph: Graph, homes: Ints,
    book: StoryBook, returned: Mapping[int, int],
) -> Ints:  # fmt: skip
    """Put articles into stories, as their groups' `homes` say, and return the stories' ids.

    `returned` gives the story that already counts an article, by its index. It stays there.
    """
    articles, terms, dense = features.articles, features.terms, graph.directions
    stories, merged = _merge_stories(graph, homes, book)
    homes = homes.copy()
    for follower in np.flatnonzero(graph.follows != np.arange(len(articles))):  # they may chain
        homes[follower] = homes[graph.follows[follower]]
    centralities = _centralities(dense[: len(articles)], graph.groups.sums, homes).tolist()
    columns = (terms.headlines, terms.publishers, reprint.tolist(), centralities)
    members, ids = list(map(Member, articles, *columns)), []
    updates = [
        _update(book.announce(story), members[at], dense[at])
        for at, story in returned.items()
        if articles[at].revision
    ]
    for at, (member, home) in enumerate(zip(members, homes.tolist(), strict=False)):
        if at in returned:
            book.announce(returned[at])
            ids.append(returned[at])  # before any merge, which may yet be undone
        else:
            stories[home] = book.join(stories.get(home), member)
            ids.append(stories[home].id)
    for update in updates:
        update()
    for home, centroid in _new_centroids(graph.groups, homes):
        stories[home].centroid = centroid.tobytes()
        if stories[home].merges and home not in merged:
            book.undo_merges(stories[home])
    return np.array(ids, np.uint64)


def _update(story: StoryState, member: Member, dense: Ints) -> Callable[[], None]:
    """Weigh an article's new headline against its story as it stands. Return what applies it."""
    centre = np.frombuffer(story.centroid, np.int8) if story.centroid else dense.ravel()
    member.centrality = 0 if member.reprint else _centrality(centre.astype(np.float32), dense)
    return partial(story.update, member, heads=story.is_headed_by(member.article))


def remember_conflicts(graph: Graph, joined: Ints, book: StoryBook) -> None:
    """Note in a batch's stories which others they must stay apart from, given each row's story."""
    for our_id, their_id in joined[graph.conflicts].tolist():
        ours, theirs = book.announce(our_id), book.glance(their_id)
        if theirs and theirs.id != ours.id:
            ours.add_rivals(theirs.id)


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
