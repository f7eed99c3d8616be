"""GloVe (Pennington, Socher and Manning, 2014), trained an article at a time.

A cell x is the decayed, weighted co-occurrence count of two terms. Its loss is
f(x) (w . c - log(1 + x))^2 / 2, with f(x) = min(x / X_MAX, 1)^0.75, for one term's vector w and
the other's context vector c. It departs from the paper in two ways:

- Context vectors are fixed, at each term's own verbatim vector. So the space cannot rotate, a new
  name needs no training to be matched, and synonyms and translations share what they teach.
- There are no biases. They would explain away the commonest co-occurrences, which mark an event.
"""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import (
    CACHE_LINE,
    Bools,
    Floats,
    Ints,
    aligned_zeros,
    dot,
    kernel,
    lean_kernel,
    prefetch,
)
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
    """The terms that have a vector. New terms evict those with the lowest decayed counts.

    Attributes:
        tally: The key of each row, and the decayed sum of the strengths that it was counted with.
        directions: Its vector, quantised by `steps`: int8, (rows, WIDTH).
        steps: The quantisation scale, and the clock when that was written: (rows, 2).
    """

    tally: Floats
    directions: Ints
    steps: Floats

    @classmethod
    def empty(cls) -> "Vocabulary":
        directions = aligned_zeros((VOCABULARY, WIDTH), np.int8)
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
    shape = (len(terms), TERMS_AN_ARTICLE)
    leading = Leading(np.empty(shape, np.int64), np.empty(shape, np.float32))
    _choose(terms.starts, terms.entries.pieces, weights, table.lengths, leading)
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
        vocabulary, cells, clock, RATE, _Work.empty(), admitted,
    )  # fmt: skip
    return loss, admitted[:count]


@kernel
def _choose(
    starts: Ints, pieces: Ints, weights: Weights, lengths: Floats, leading: Leading
) -> None:
    strengths = np.empty(len(pieces), np.float32)
    for entry in range(len(pieces)):
        in_meaning = np.float32(0)
        for piece in range(pieces.shape[1]):
            in_meaning += weights.pieces[entry, piece] * lengths[pieces[entry, piece]]
        strengths[entry] = np.sqrt(float(weights.words[entry]) ** 2 + float(in_meaning) ** 2)
    leading.entries[:], leading.strengths[:] = -1, 0
    _rank(starts, strengths, leading)


@lean_kernel
def _rank(starts: Ints, strengths: Floats, leading: Leading) -> None:
    """A rank sort, which vectorises. Ties keep their order."""
    for article in range(len(starts) - 1):
        own = strengths[starts[article] : starts[article + 1]]
        length = np.sqrt(dot(own, own))
        for entry, strength in enumerate(own):
            place = np.int32(0)
            for other in range(len(own)):
                place = np.int32(place + (own[other] > strength))
            while place < TERMS_AN_ARTICLE and leading.entries[article, place] >= 0:
                place += 1
            if place < TERMS_AN_ARTICLE:
                leading.entries[article, place] = starts[article] + entry
                leading.strengths[article, place] = strength / length


class _Work(NamedTuple):
    """Scratch arrays for the leading terms of one article. A cell is a pair of them.

    Attributes:
        votes: The weight of each term's counts, discounted by its source's earlier uses of it.
        targets: Each cell's log(1 + x), and `emphases` its f(x).
        rows: Each term's row of the vocabulary, and `vectors` what that holds.
    """

    contexts: Floats
    votes: Floats
    targets: Floats
    emphases: Floats
    rows: Ints
    vectors: Floats

    @classmethod
    def empty(cls) -> "_Work":
        size = TERMS_AN_ARTICLE
        contexts, vectors = aligned_zeros((2, size, WIDTH), np.float32)
        targets, emphases = np.empty((2, size, size), np.float32)
        return cls(contexts, np.empty(size), targets, emphases, np.empty(size, np.int64), vectors)


@lean_kernel
def _train(
    leading: Leading, chosen: Bools, sources: Ints, keys: Ints, pieces: Ints, weights: Weights,
    table: StaticTable, vocabulary: Vocabulary, cells: Floats, clock: float, rate: float,
    work: _Work, admitted: Ints,
) -> tuple[float, int]:  # fmt: skip
    loss, trained, newcomers = 0.0, 0, 0
    for article in range(len(chosen)):
        size = 0
        while chosen[article] and size < TERMS_AN_ARTICLE and leading.entries[article, size] >= 0:
            size += 1
        entries, strengths = leading.entries[article, :size], leading.strengths[article]
        _prefetch(entries, keys, pieces, sources[article], table, vocabulary, cells)
        _fill_contexts(entries, keys, pieces, weights, table, vocabulary, work)
        _count(entries, keys, strengths, sources[article], cells, clock, work)
        newcomers += _fetch(entries, keys, strengths, vocabulary, clock, work, admitted[newcomers:])
        loss += _descend(size, rate, work)
        for term in range(size):
            _write_vector(vocabulary, work.rows[term], clock, work.vectors[term])
        trained += size**2
    return loss / max(trained, 1), newcomers


@lean_kernel
def _prefetch(
    entries: Ints, keys: Ints, pieces: Ints, source: int,
    table: StaticTable, vocabulary: Vocabulary, cells: Floats,
) -> None:  # fmt: skip
    """Prefetch the scattered rows that an article trains."""
    for i, entry in enumerate(entries):
        prefetch_word(table, pieces[entry, 0])
        prefetch_row(vocabulary.tally, keys[entry])
        prefetch_row(cells, keys[entry] ^ source)
        for other in entries[: i + 1]:
            prefetch_row(cells, _cell(keys[entry], keys[other]))


@lean_kernel
def prefetch_vector(vocabulary: Vocabulary, row: int) -> None:
    """Prefetch a row's vector."""
    prefetch(vocabulary.steps, 2 * row)
    for at in range(0, WIDTH, CACHE_LINE):
        prefetch(vocabulary.directions, row * WIDTH + at)


@lean_kernel
def _cell(one: np.uint32, other: np.uint32) -> np.uint32:
    return np.uint32(mix(mix(np.uint64(min(one, other)), 1), max(one, other)) >> np.uint64(32))


@lean_kernel
def _fill_contexts(
    entries: Ints, keys: Ints, pieces: Ints, weights: Weights,
    table: StaticTable, vocabulary: Vocabulary, work: _Work,
) -> None:  # fmt: skip
    for term, entry in enumerate(entries):
        prefetch_vector(vocabulary, find_row(vocabulary.tally, keys[entry]))
        _context(keys[entry], pieces[entry], entry, weights, table, work.contexts[term])


@lean_kernel
def _count(
    entries: Ints, keys: Ints, strengths: Floats, source: int,
    cells: Floats, clock: float, work: _Work,
) -> None:  # fmt: skip
    """Add an article to its cells."""
    _, votes, targets, emphases, _, _ = work
    for i, entry in enumerate(entries):
        # A source's second use of a term counts a third, and all of its uses under three.
        votes[i] = add_count(cells, keys[entry] ^ source, 1.0, clock) ** -1.5
        for j in range(i + 1):
            amount = CELL_SCALE * strengths[i] * strengths[j] * np.sqrt(votes[i] * votes[j])
            targets[i, j] = add_count(cells, _cell(keys[entry], keys[entries[j]]), amount, clock)
    for i in range(len(entries)):
        for j in range(i + 1):
            root = np.sqrt(min(targets[i, j] / np.float32(X_MAX), np.float32(1)))
            emphases[i, j] = emphases[j, i] = root * np.sqrt(root)
            targets[i, j] = targets[j, i] = np.log(1 + float(targets[i, j]))


@lean_kernel
def _fetch(
    entries: Ints, keys: Ints, strengths: Floats, vocabulary: Vocabulary, clock: float,
    work: _Work, admitted: Ints,
) -> int:  # fmt: skip
    """Count an article's terms and read their vectors. Return how many were given a row."""
    newcomers = 0
    for term, entry in enumerate(entries):
        row = find_row(vocabulary.tally, keys[entry])
        if row < 0:
            row = claim_row(vocabulary.tally, keys[entry])
            vocabulary.steps[row, 0] = 0
            admitted[newcomers, 0], admitted[newcomers, 1] = row, entry
            newcomers += 1
        add_at(vocabulary.tally, row, work.votes[term] * strengths[term], clock)
        read_vector(vocabulary, row, clock, work.vectors[term])
        work.rows[term] = row
    return newcomers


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
def _descend(size: int, rate: float, work: _Work) -> float:
    """Take a step on each cell, and return the sum of their losses.

    One term's steps depend on each other, so the terms are interleaved to hide the latency.
    """
    contexts, _, targets, emphases, _, vectors = work
    loss = 0.0
    for cell in range(size):
        for term in range(size):
            error = -targets[cell, term]
            for at in range(WIDTH):
                error += vectors[term, at] * contexts[cell, at]
            emphases[cell, term] *= error
            loss += emphases[cell, term] * error / 2
        for term in range(size):
            step = np.float32(rate) * emphases[cell, term]
            for at in range(WIDTH):
                vectors[term, at] -= step * contexts[cell, at]
    return loss


@lean_kernel
def step_of(vocabulary: Vocabulary, row: int, clock: float) -> np.float32:
    """Return a row's quantisation scale, decayed since it was trained as its counts are."""
    return np.float32(vocabulary.steps[row, 0] * np.exp2(vocabulary.steps[row, 1] - clock))


@lean_kernel
def read_vector(vocabulary: Vocabulary, row: int, clock: float, vector: Floats) -> None:
    """Fill in a row's vector."""
    step = step_of(vocabulary, row, clock)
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
