"""GloVe (Pennington, Socher and Manning, 2014), trained an article at a time.

A cell x counts how strongly two terms have stood together lately. Its loss is
f(x) (w . c - log(1 + x))^2 / 2, with f(x) = min(x / X_MAX, 1)^0.75, for one term's vector w and
the other's context vector c. It departs from the paper in two ways:

- Context vectors are fixed, at each term's own verbatim vector. So the space cannot rotate, a new
  name needs no training to be matched, and synonyms and translations share what they teach.
- There are no biases. They would explain away a term's commonest company, which is its event.
"""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel, lean_kernel
from newsvec.models.features.lexicon import mix
from newsvec.models.features.terms import Terms
from newsvec.models.static import WIDTH, StaticTable, add_word, prefetch_word
from newsvec.models.tally import add_at, add_count, claim_row, empty_tally, find_row, prefetch_row
from newsvec.models.verbatim import PLACES_A_TERM, Weights, hashed_place

TERMS_AN_ARTICLE = 16
VOCABULARY = 1 << 17
CELLS = 1 << 20

CELL_SCALE = 8.0
"""What an article adds to its diagonal cells, all together."""
X_MAX = 0.5
RATE = 0.5


class Vocabulary(NamedTuple):
    """The terms that have a vector. The rarest of late give way to newcomers.

    Attributes:
        tally: The key of each row, and the fading sum of the strengths that it was counted with.
        directions: Its vector, in steps of `steps`: int8, (rows, WIDTH).
        steps: The size of a step, and the clock when that was written: (rows, 2).
    """

    tally: Floats
    directions: Ints
    steps: Floats

    @classmethod
    def empty(cls) -> "Vocabulary":
        directions = np.zeros((VOCABULARY, WIDTH), np.int8)
        return cls(empty_tally(VOCABULARY), directions, np.zeros((VOCABULARY, 2)))


class Leading(NamedTuple):
    """The heaviest terms of n articles, heaviest first. Each array is (n, TERMS_AN_ARTICLE).

    Attributes:
        entries: Their entries in `Terms`, or -1 where an article has fewer.
        strengths: The length of each one's verbatim vector, where all of an article's have 1.
    """

    entries: Ints
    strengths: Floats


def leading_terms(terms: Terms, weights: Weights, table: StaticTable) -> Leading:
    """Choose the terms of each article that GloVe counts, and whose vectors make its gist."""
    in_meaning = np.einsum("ij,ij->i", weights.pieces, table.lengths[terms.entries.pieces])
    shape = (len(terms), TERMS_AN_ARTICLE)
    leading = Leading(np.full(shape, -1), np.zeros(shape, np.float32))
    _choose(terms.starts, np.hypot(weights.words, in_meaning), leading)
    return leading


def train(
    terms: Terms, weights: Weights, table: StaticTable, chosen: Bools,
    vocabulary: Vocabulary, cells: Floats, clock: float,
) -> tuple[float, Ints]:  # fmt: skip
    """Count the `chosen` articles' cells, and take a step on each.

    Returns:
        The mean loss met on the way, and the (row, entry) of each term that was given a row.
    """
    leading = leading_terms(terms, weights, table)
    admitted = np.empty((leading.entries.size, 2), np.int64)
    loss, count = _train(
        leading, chosen, terms.sources, terms.entries.keys, terms.entries.pieces, weights, table,
        vocabulary, cells, clock, RATE, admitted,
    )  # fmt: skip
    return loss, admitted[:count]


@kernel
def _choose(starts: Ints, strengths: Floats, leading: Leading) -> None:
    for article in range(len(starts) - 1):
        own = strengths[starts[article] : starts[article + 1]]
        length = np.sqrt(np.sum(own * own))
        for place, entry in enumerate(np.argsort(-own, kind="mergesort")[:TERMS_AN_ARTICLE]):
            leading.entries[article, place] = starts[article] + entry
            leading.strengths[article, place] = own[entry] / length


@kernel
def _train(
    leading: Leading, chosen: Bools, sources: Ints, keys: Ints, pieces: Ints, weights: Weights,
    table: StaticTable, vocabulary: Vocabulary, cells: Floats, clock: float, rate: float,
    admitted: Ints,
) -> tuple[float, int]:  # fmt: skip
    contexts = np.empty((TERMS_AN_ARTICLE, WIDTH), np.float32)
    counts = np.empty((TERMS_AN_ARTICLE, TERMS_AN_ARTICLE), np.float32)
    votes, vector = np.empty(TERMS_AN_ARTICLE), np.empty(WIDTH, np.float32)
    loss, trained, newcomers = 0.0, 0, 0
    for article in np.flatnonzero(chosen):
        entries = leading.entries[article][leading.entries[article] >= 0]
        strengths = leading.strengths[article]
        _prefetch(entries, keys, pieces, sources[article], table, vocabulary, cells)
        for i, entry in enumerate(entries):
            _context(keys[entry], pieces[entry], entry, weights, table, contexts[i])
            # A source's second use of a term counts a third, and all of its uses under three.
            votes[i] = add_count(cells, keys[entry] ^ sources[article], 1.0, clock) ** -1.5
            for j in range(i + 1):
                amount = CELL_SCALE * strengths[i] * strengths[j] * np.sqrt(votes[i] * votes[j])
                cell = _cell(keys[entry], keys[entries[j]])
                counts[i, j] = counts[j, i] = add_count(cells, cell, amount, clock)
        for i, entry in enumerate(entries):
            row = find_row(vocabulary.tally, keys[entry])
            if row < 0:
                row = claim_row(vocabulary.tally, keys[entry])
                vocabulary.steps[row, 0] = 0
                admitted[newcomers, 0], admitted[newcomers, 1] = row, entry
                newcomers += 1
            add_at(vocabulary.tally, row, votes[i] * strengths[i], clock)
            read_vector(vocabulary, row, clock, vector)
            loss += _descend(vector, contexts, counts[i, : len(entries)], rate)
            _write_vector(vocabulary, row, clock, vector)
        trained += len(entries) ** 2
    return loss / max(trained, 1), newcomers


@lean_kernel
def _prefetch(
    entries: Ints, keys: Ints, pieces: Ints, source: int,
    table: StaticTable, vocabulary: Vocabulary, cells: Floats,
) -> None:  # fmt: skip
    """Begin to load all that an article trains, which lies scattered in memory."""
    for i, entry in enumerate(entries):
        prefetch_word(table, pieces[entry, 0])
        prefetch_row(vocabulary.tally, keys[entry])
        prefetch_row(cells, keys[entry] ^ source)
        for other in entries[: i + 1]:
            prefetch_row(cells, _cell(keys[entry], keys[other]))


@kernel
def _cell(one: np.uint32, other: np.uint32) -> np.uint32:
    return np.uint32(mix(mix(np.uint64(min(one, other)), 1), max(one, other)) >> np.uint64(32))


@lean_kernel
def _context(
    key: np.uint32, pieces: Ints, entry: int, weights: Weights, table: StaticTable, context: Floats
) -> None:
    """Fill in a term's context vector: its verbatim vector, folded to WIDTH, at unit length."""
    context[:] = 0
    for piece in range(len(pieces)):
        add_word(table, pieces[piece], weights.pieces[entry, piece], context)
    for which in range(PLACES_A_TERM):
        place, value = hashed_place(key, which)
        context[place % WIDTH] += value * weights.words[entry]
    squares = np.float32(1e-12)
    for at in range(WIDTH):
        squares += context[at] * context[at]
    scale = 1 / np.sqrt(squares)
    for at in range(WIDTH):
        context[at] *= scale


@lean_kernel
def _descend(vector: Floats, contexts: Floats, counts: Floats, rate: float) -> float:
    """Take a step on each of a term's cells, and return the sum of their losses."""
    loss = 0.0
    for cell in range(len(counts)):
        error = -np.log1p(counts[cell])
        for at in range(WIDTH):
            error += vector[at] * contexts[cell, at]
        root = np.sqrt(min(counts[cell] / np.float32(X_MAX), np.float32(1)))
        slope = root * np.sqrt(root) * error
        loss += slope * error / 2
        step = np.float32(rate) * slope
        for at in range(WIDTH):
            vector[at] -= step * contexts[cell, at]
    return loss


@lean_kernel
def read_vector(vocabulary: Vocabulary, row: int, clock: float, vector: Floats) -> None:
    """Fill in a row's vector. It has faded since it was trained, as its counts have."""
    step = np.float32(vocabulary.steps[row, 0] * np.exp2(vocabulary.steps[row, 1] - clock))
    for at in range(WIDTH):
        vector[at] = step * np.float32(vocabulary.directions[row, at])


@lean_kernel
def _write_vector(vocabulary: Vocabulary, row: int, clock: float, vector: Floats) -> None:
    largest = np.int32(1 << 23)  # the bits of positive floats sort as integers, which vectorise
    for bits in vector.view(np.int32):
        largest = max(largest, np.int32(bits & 0x7FFFFFFF))
    step = np.int32(largest).view(np.float32) / np.float32(127)
    if not step < np.inf:  # damaged state must not spread, so the term starts again
        vector[:], step = 0, np.float32(1)
    vocabulary.steps[row, 0], vocabulary.steps[row, 1] = step, clock
    for at in range(WIDTH):
        vocabulary.directions[row, at] = np.int8(np.rint(vector[at] / step))
