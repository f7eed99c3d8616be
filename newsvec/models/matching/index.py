"""An inverted index over consecutive articles, and the search for each article's candidates.

What is found depends on the articles and their order alone, never on how they are split into runs.
So a window that was read back from a store matches exactly as the one that wrote it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel
from newsvec.models.matching.rows import Rows

# Reprints compete only with each other, so that a wire story on 200 sites crowds out nothing.
ORIGINAL_CANDIDATES = 48
REPRINT_CANDIDATES = 16
POSTINGS_AN_ARTICLE = 12_000

_ROW_BITS = 20
_WEIGHT_BITS = 12
_ORDINAL_BITS = 39
MAX_RUN_ROWS = 1 << _ROW_BITS


class Postings(NamedTuple):
    """Sorted entries of 32 bits of key, then the row, then the weight; and where keys begin.

    The keys whose top bits, `key >> shift`, are b lie from `directory[b]` to `directory[b + 1]`.
    """

    entries: Ints
    directory: Ints
    shift: int


class Run:
    """Rows with their index. Rows are numbered through the whole stream, from `first`."""

    def __init__(self, first: int, rows: Rows) -> None:
        self.first = first
        self.rows = rows
        self.starts = np.concatenate([[0], np.cumsum(rows.sizes)])
        self.slots = np.unique(rows.slots)
        numbers = np.arange(len(rows), dtype=np.uint64)
        self.terms = _postings(rows.keys, np.repeat(numbers, rows.sizes), rows.weights)
        holders, columns = np.nonzero(rows.fingerprints)
        tops = rows.fingerprints[holders, columns] >> np.uint64(32)
        self.fingerprints = _postings(tops, numbers[holders], np.zeros(len(tops), np.uint16))


def _postings(keys: Ints, rows: Ints, weights: Ints) -> Postings:
    entries = keys.astype(np.uint64) << np.uint64(32)
    entries |= rows << np.uint64(_WEIGHT_BITS)
    entries |= weights >> np.uint16(16 - _WEIGHT_BITS)
    entries.sort()
    bits = max(len(entries).bit_length() - 2, 1)
    directory = np.zeros((1 << bits) + 1, np.int32)
    _fill_directory(entries, 32 - bits, directory)
    return Postings(entries, directory, 32 - bits)


def find_originals(runs: Sequence[Run], queries: Run, reach: tuple[int, int]) -> Ints:
    """Return the number of the first earlier article that each query repeats, or -1.

    Only articles whose slot is within `reach`, both ends included, count.
    """
    found = np.full(len(queries.rows), -1, np.int64)
    for run in runs:
        _find_originals(
            run.fingerprints, run.rows.fingerprints, run.rows.slots, run.first,
            queries.rows.fingerprints, queries.first, reach, found,
        )  # fmt: skip
    return found


def find_candidates(runs: Sequence[Run], queries: Run, reach: tuple[int, int]) -> tuple[Ints, Ints]:
    """Return pairs (row of `queries`, number of an article) that share the most weight of words.

    Each article may visit `POSTINGS_AN_ARTICLE` postings, shared among its terms by their weight
    and spent on the newest articles first. So a common word costs no more in a larger window.
    """
    weights = queries.rows.weights.astype(np.int64) >> (16 - _WEIGHT_BITS)
    budgets = POSTINGS_AN_ARTICLE * weights**2 >> 2 * _WEIGHT_BITS
    best = np.zeros((len(queries.rows), ORIGINAL_CANDIDATES + REPRINT_CANDIDATES), np.int64)
    for run in reversed(runs):
        if run.slots[-1] >= reach[0] and run.slots[0] <= reach[1]:
            _search(
                run.terms, run.rows.slots, run.rows.reprint, run.first,
                queries.starts, queries.rows.keys, weights, queries.first, reach, budgets, best,
            )  # fmt: skip
    best.sort(axis=1)
    query, place = np.nonzero(best)
    return query, best[query, place] & ((1 << _ORDINAL_BITS) - 1)


@kernel
def _fill_directory(entries: Ints, shift: int, directory: Ints) -> None:
    for entry in entries:
        directory[np.int64(entry >> np.uint64(32 + shift)) + 1] += 1
    for bucket in range(1, len(directory)):
        directory[bucket] += directory[bucket - 1]


@kernel
def _span(postings: Postings, key: np.int64) -> tuple[int, int]:
    """Return where the entries of a key start and end."""
    entries, bucket = postings.entries, key >> postings.shift
    start, end = int(postings.directory[bucket]), int(postings.directory[bucket + 1])
    low = np.uint64(key) << np.uint64(32)
    high = low | np.uint64(0xFFFFFFFF)
    if start < end and entries[start] < low:
        start += int(np.searchsorted(entries[start:end], low))
    if start < end and entries[end - 1] > high:
        end = start + int(np.searchsorted(entries[start:end], high))
    return start, end


@kernel
def _row_of(entry: np.uint64) -> int:
    return int(np.int64(entry >> np.uint64(_WEIGHT_BITS)) & (MAX_RUN_ROWS - 1))


@kernel
def _find_originals(
    postings: Postings, prints: Ints, slots: Ints, first: int,
    query_prints: Ints, query_first: int, reach: tuple[int, int], found: Ints,
) -> None:  # fmt: skip
    for query in range(len(query_prints)):
        for column in range(query_prints.shape[1]):
            fingerprint = query_prints[query, column]
            start, end = _span(postings, np.int64(fingerprint >> np.uint64(32)))
            for at in range(start, end):
                row = _row_of(postings.entries[at])
                if first + row >= (found[query] if found[query] >= 0 else query_first + query):
                    break
                same = fingerprint != 0 and prints[row, column] == fingerprint
                if same and reach[0] <= slots[row] <= reach[1]:
                    found[query] = first + row


@kernel
def _search(
    postings: Postings, slots: Ints, reprint: Bools, first: int,
    starts: Ints, keys: Ints, weights: Ints, query_first: int, reach: tuple[int, int],
    budgets: Ints, best: Ints,
) -> None:  # fmt: skip
    """Add one run's articles to `best`: two heaps a query, of score and then article number."""
    scores = np.zeros(len(slots), np.int32)
    touched = np.empty(len(slots) + 1, np.int32)
    for query in range(len(starts) - 1):
        count = 0
        for term in range(starts[query], starts[query + 1]):
            budget, weight = budgets[term], weights[term]
            if budget == 0:
                continue
            start, at = _span(postings, np.int64(keys[term]))
            while at > start and budget > 0:
                at -= 1
                row = _row_of(postings.entries[at])
                if reach[0] <= slots[row] <= reach[1]:
                    budget -= 1
                    touched[count] = row
                    count += scores[row] == 0
                    theirs = np.int64(postings.entries[at]) & ((1 << _WEIGHT_BITS) - 1)
                    scores[row] += weight * theirs + 1
            budgets[term] = budget
        heaps = best[query]
        for row in touched[:count]:
            ranked = np.int64(scores[row] >> 2) << _ORDINAL_BITS | (first + row)
            scores[row] = 0
            root = ORIGINAL_CANDIDATES if reprint[row] else 0
            if ranked > heaps[root] and first + row != query_first + query:
                size = REPRINT_CANDIDATES if reprint[row] else ORIGINAL_CANDIDATES
                _replace_least(heaps, root, size, ranked)


@kernel
def _replace_least(heaps: Ints, root: int, size: int, value: np.int64) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size and heaps[root + child + 1] < heaps[root + child]:
            child += 1
        if heaps[root + child] >= value:
            break
        heaps[root + at] = heaps[root + child]
        at, child = child, 2 * child + 1
    heaps[root + at] = value
