"""Sagas: the stories of one running affair (Hanley and Durumeric, 2025).

An article votes for the saga of each neighbour that is in another story and shares a name with it.
A story is in the saga with most of its articles' votes. This is label propagation, so the saga that
covers most of an affair takes in the rest of it as their stories go on.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.scorer import PAIR_MEASURES
from newsvec.models.matching.stories import StoryBook, StoryState

_LEAST_COSINE = 0.2
_LEAST_NAMES = 0.1
_QUORUM = 0.6  # the votes that a story of one needs, which grow as this power of its size
_GROWTH = 0.85
_VOTES_KEPT = 4
_NAMES = PAIR_MEASURES.index("shared_names")


def update_sagas(
    book: StoryBook, pairs: Pairs, measures: Floats, ours: Ints, theirs: Ints, voting: Bools
) -> None:
    """Count the votes of the `voting` pairs, whose articles' stories are `ours` and `theirs`."""
    related = voting & (ours != theirs) & (pairs.cosine >= _LEAST_COSINE)
    related &= (measures[:, _NAMES] >= _LEAST_NAMES) & ~pairs.same_site
    ends, which = np.unique(
        np.column_stack([ours[related], theirs[related]]).view("u8,u8"), return_inverse=True
    )
    voters: dict[int, StoryState] = {}
    for (voter, other), votes in zip(
        ends.tolist(), np.bincount(which.ravel(), pairs.cosine[related]).tolist(), strict=True
    ):
        if story := book.find(voter):
            voters[story.id], saga = story, _saga_of(book, other)
            story.saga_votes[saga] = story.saga_votes.get(saga, 0) + votes
    for story in voters.values():
        _elect(book, story)


def _saga_of(book: StoryBook, story: int) -> int:
    """Return the saga that a story is in, or would begin."""
    passed = set()
    while story not in passed and (state := book.find(story)):
        passed.add(story)
        story = state.saga or state.id
    return story


def _elect(book: StoryBook, story: StoryState) -> None:
    votes: dict[int, float] = {}
    for voted, count in story.saga_votes.items():
        saga = _saga_of(book, voted)
        votes[saga] = votes.get(saga, 0) + count
    ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:_VOTES_KEPT]
    story.saga_votes = {saga: votes[saga] for saga in ranked}
    quorum = _QUORUM * story.originals**_GROWTH
    if votes[ranked[0]] < quorum / 2 and story.saga not in (None, story.id):
        story.saga = None
    elif votes[ranked[0]] >= quorum:
        story.saga = ranked[0]
        if (first := book.find(story.saga)) and first.saga is None:
            book.announce(first.id).saga = story.saga
