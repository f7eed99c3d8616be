"""Sagas: the stories of one running affair (Hanley and Durumeric, 2025).

An article votes for the saga of each neighbour that is in another story and shares a name with it.
A story is in the saga with most of its articles' votes. This is label propagation, so the saga that
covers most of an affair takes in the rest of it as their stories go on. To keep it from spreading
from affair to affair, a voter must also share names with the story that began the saga. So must
its story as a whole, since a round-up of the day's news has the names of several affairs.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, cosine, kernel
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import NAMES, Directions, Table
from newsvec.models.matching.scorer import PAIR_MEASURES
from newsvec.models.matching.stories import StoryState
from newsvec.models.static import WIDTH

_LEAST_COSINE = 0.2
_LEAST_NAMES = 0.1
_LEAST_SAGA_NAMES = 0.2  # hashing alone gives a cosine of about 0.06
_LEAST_STORY_NAMES = 0.15
_QUORUM = 0.6  # the votes that a story of one needs, which grow as this power of its size
_GROWTH = 0.85
_MOST_STORIES = 6  # that one article votes by way of
_VOTES_KEPT = 4
_SHARED_NAMES = PAIR_MEASURES.index("shared_names")


def update_sagas(
    book: StoryBook, table: Table, own: Ints, pairs: Pairs,
    measures: Floats, may_vote: Bools, directions: Directions,
) -> None:  # fmt: skip
    """Count the votes of a batch, whose articles have the `directions` `own`.

    The pairs that `may_vote` are of a new article and one in another story.
    """
    voting = _voting(table, pairs, measures, may_vote)
    query, other = pairs.query[voting], pairs.other[voting]
    others, firsts, which = np.unique(table.stories[other], return_index=True, return_inverse=True)
    briefs = list(map(book.glance, others.tolist()))
    known = [brief.saga_names or brief.centroid[-WIDTH:] if brief else b"" for brief in briefs]
    is_known, names = (
        np.array(list(map(bool, known)), np.bool_),
        np.empty((len(known), WIDTH), np.int8),
    )
    names[is_known] = np.frombuffer(b"".join(known), np.int8).reshape(-1, WIDTH)
    names[~is_known] = directions(other[firsts[~is_known]])[:, NAMES]

    agrees = _agreeing(own, query - pairs.first, names, which)
    sagas = {at: _saga_of(book, int(others[at])) for at in np.unique(which[agrees]).tolist()}
    votes = (table.stories[query], which, pairs.cosine[voting])
    voters: dict[int, StoryState] = {}
    for voter, at, vote in zip(*(column[agrees].tolist() for column in votes), strict=True):
        if story := book.find(voter):
            voters[story.id] = story
            story.saga_votes[sagas[at]] = story.saga_votes.get(sagas[at], 0) + vote
    names_of = {saga: names[at].tobytes() for at, saga in sagas.items()}
    joined = table.stories[pairs.first :]
    for id in np.unique(joined[joined != table.ids[pairs.first :]]).tolist():
        if (story := book.find(id)) and story.saga and story.saga_votes:  # it may outgrow its votes
            voters.setdefault(story.id, story)
    for story in voters.values():
        _elect(book, story, names_of)


@kernel
def _voting(table: Table, pairs: Pairs, measures: Floats, may_vote: Bools) -> Ints:
    """Return the indices of the pairs that share a name, in each article's closest stories."""
    voting, count, last = np.empty(len(may_vote), np.int64), 0, -1
    stories, size = np.empty(_MOST_STORIES, np.uint64), 0
    for pair, query in enumerate(pairs.query):
        size, last, other = size * (query == last), query, pairs.other[pair]
        is_related = pairs.cosine[pair] >= _LEAST_COSINE and not pairs.same_site[pair]
        is_related &= may_vote[pair] and not table.reprint[other]
        if is_related and measures[pair, _SHARED_NAMES] >= _LEAST_NAMES:
            if table.stories[other] not in stories[:size]:
                if size == _MOST_STORIES:
                    continue
                stories[size], size = table.stories[other], size + 1
            voting[count], count = pair, count + 1
    return voting[:count]


@kernel
def _agreeing(dense: Ints, voters: Ints, names: Ints, which: Ints) -> Bools:
    """Say which voters share names with the saga that they vote for."""
    agrees = np.empty(len(voters), np.bool_)
    for at, voter in enumerate(voters):
        agrees[at] = cosine(dense[voter, NAMES], names[which[at]]) >= _LEAST_SAGA_NAMES
    return agrees


def _saga_of(book: StoryBook, story: int) -> int:
    """Return the saga that a story is in, or would begin."""
    passed = set()
    while story not in passed and (state := book.glance(story)):
        passed.add(story)
        story = state.saga or state.id
    return story


def _elect(book: StoryBook, story: StoryState, names_of: dict[int, bytes]) -> None:
    votes: dict[int, float] = {}
    for voted, count in story.saga_votes.items():
        saga = _saga_of(book, voted)
        votes[saga] = votes.get(saga, 0) + count
    ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:_VOTES_KEPT]
    story.saga_votes, saga = {saga: votes[saga] for saga in ranked}, ranked[0]
    quorum = _QUORUM * story.originals**_GROWTH
    is_elected = votes[saga] >= quorum and saga in names_of
    if is_elected and _agrees(story, names := _saga_names(book, saga, names_of[saga])):
        story.saga, story.saga_names = saga, names
        if (first := book.glance(saga)) and first.saga is None:
            first = book.announce(first.id)
            first.saga, first.saga_names = saga, names
    elif story.saga:
        story.saga_names = _saga_names(book, story.saga, story.saga_names)
        if not _agrees(story, story.saga_names):
            story.saga_votes.pop(_saga_of(book, story.saga), None)
            story.saga, story.saga_names = None, b""
        elif votes[saga] < quorum / 2 and story.saga != story.id:
            story.saga, story.saga_names = None, b""


def _saga_names(book: StoryBook, saga: int, last_known: bytes) -> bytes:
    """Return the names of the story that began a saga, which change as it grows."""
    first = book.glance(saga)
    return first.centroid[-WIDTH:] if first and first.centroid else last_known


def _agrees(story: StoryState, saga_names: bytes) -> bool:
    """Say whether a story shares names with a saga. One of a single article does, as it voted."""
    if not story.centroid:
        return True
    ours, theirs = (np.frombuffer(each[-WIDTH:], np.int8) for each in (story.centroid, saga_names))
    return bool(cosine(ours, theirs) >= _LEAST_STORY_NAMES)
