"""Sagas: the stories of one running affair (Hanley and Durumeric, 2025).

An article votes for the saga of each neighbour that is in another story and shares a name with it.
A story is in the saga with most of its articles' votes. This is label propagation, so the saga that
covers most of an affair takes in the rest of it as their stories go on. To keep it from spreading
from affair to affair, a voter must also share names with the story that began the saga.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.scorer import PAIR_MEASURES
from newsvec.models.matching.stories import StoryBook, StoryState
from newsvec.models.static import WIDTH

_LEAST_COSINE = 0.2
_LEAST_NAMES = 0.1
_LEAST_SAGA_NAMES = 0.2  # hashing alone gives a cosine of about 0.06
_QUORUM = 0.6  # the votes that a story of one needs, which grow as this power of its size
_GROWTH = 0.85
_VOTES_KEPT = 4
_NAMES = PAIR_MEASURES.index("shared_names")


def update_sagas(
    book: StoryBook, rows: Rows, pairs: Pairs, measures: Floats, theirs: Ints, voting: Bools
) -> None:
    """Count the votes of a batch's `voting` pairs, whose other articles are in stories `theirs`."""
    related = voting & (rows.stories[pairs.query] != theirs) & (pairs.cosine >= _LEAST_COSINE)
    places = np.flatnonzero(related & (measures[:, _NAMES] >= _LEAST_NAMES) & ~pairs.same_site)
    others, firsts, which = np.unique(theirs[places], return_index=True, return_inverse=True)
    sagas = [_saga_of(book, story) for story in others.tolist()]
    names = pairs.other.take(places[firsts]).column("dense")[:, 2]
    for row, story in enumerate(map(book.find, others.tolist())):
        if story and (known := story.saga_names or story.centroid[-WIDTH:]):
            names[row] = np.frombuffer(known, np.int8)

    query = pairs.query[places]
    agrees = _cosines(rows.dense[query, 2], names[which]) >= _LEAST_SAGA_NAMES
    voters: dict[int, StoryState] = {}
    for voter, other, vote in zip(
        *(column[agrees].tolist() for column in (rows.stories[query], which, pairs.cosine[places])),
        strict=True,
    ):
        if story := book.find(voter):
            voters[story.id] = story
            story.saga_votes[sagas[other]] = story.saga_votes.get(sagas[other], 0) + vote
    names_of = dict(zip(sagas, names, strict=True))
    for story in voters.values():
        _elect(book, story, names_of)


def _cosines(one: Ints, other: Ints) -> Floats:
    a, b = one.astype(np.float32), other.astype(np.float32)
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return np.asarray(np.einsum("ij,ij->i", a, b) / (lengths + 1e-6))


def _saga_of(book: StoryBook, story: int) -> int:
    """Return the saga that a story is in, or would begin."""
    passed = set()
    while story not in passed and (state := book.find(story)):
        passed.add(story)
        story = state.saga or state.id
    return story


def _elect(book: StoryBook, story: StoryState, names_of: dict[int, Ints]) -> None:
    votes: dict[int, float] = {}
    for voted, count in story.saga_votes.items():
        saga = _saga_of(book, voted)
        votes[saga] = votes.get(saga, 0) + count
    ranked = sorted(votes, key=votes.__getitem__, reverse=True)[:_VOTES_KEPT]
    story.saga_votes, saga = {saga: votes[saga] for saga in ranked}, ranked[0]
    quorum = _QUORUM * story.originals**_GROWTH
    if votes[saga] < quorum / 2 and story.saga not in (None, story.id):
        story.saga, story.saga_names = None, b""
    elif votes[saga] >= quorum and saga in names_of:
        story.saga, story.saga_names = saga, names_of[saga].tobytes()
        if (first := book.find(saga)) and first.saga is None:
            first = book.announce(first.id)
            first.saga, first.saga_names = saga, story.saga_names
