"""An inverted index over consecutive articles, and the search for each article's candidates.

What is found depends on the articles and their order alone, never on how they are split into runs.
So a window that was read back from a store matches exactly as the one that wrote it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel
from newsvec.models.matching.rows import Rows

POSTINGS_AN_ARTICLE = 30_000
STRONG_WORDS = 0.15
"""The cosine of the words parts that makes a strong candidate. Most articles have none."""
FEWEST_CANDIDATES = 16
"""Weak candidates fill up to this many."""

# Where each query's three heaps begin and end: strong originals, strong reprints, and the weak.
# Reprints compete only with each other, so that a wire story on 200 sites crowds out nothing.
_HEAPS = (0, 160, 288, 288 + FEWEST_CANDIDATES)

_LIGHTEST_INDEXED = round(0.06 * 65535)  # lighter terms are many, and find nobody
_ROW_BITS = 20
_WEIGHT_BITS = 12
ORDINAL_BITS = 39
_HIGHEST_SCORE = 4**_WEIGHT_BITS - 1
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
        self.link_starts = np.concatenate([[0], np.cumsum(rows.link_sizes)])
        self.slots = np.unique(rows.slots)
        numbers = np.arange(len(rows), dtype=np.uint64)
        kept = np.flatnonzero(rows.weights >= _LIGHTEST_INDEXED)
        owners = np.repeat(numbers, rows.sizes)[kept]
        self.terms = _postings(rows.keys[kept], owners, rows.weights[kept])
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


def find_repeats(runs: Sequence[Run], queries: Run, reach: tuple[int, int]) -> Ints:
    """Return, for each fingerprint of each query, the first earlier article with it, or -1.

    Only articles whose slot is within `reach`, both ends included, count.
    """
    found = np.full(queries.rows.fingerprints.shape, -1)
    for run in runs:
        _find_repeats(
            run.fingerprints, run.rows.fingerprints, run.rows.slots, run.first,
            queries.rows.fingerprints, queries.first, reach, found,
        )  # fmt: skip
    return found


def find_candidates(
    runs: Sequence[Run], queries: Run, reach: tuple[int, int], strong: float = STRONG_WORDS
) -> tuple[Ints, Ints]:
    """Return pairs (row of `queries`, number of an article) that share the most weight of words.

    Each article may visit `POSTINGS_AN_ARTICLE` postings, shared among its terms by their weight
    and spent on the newest articles first. So a common word costs no more in a larger window.
    """
    weights = queries.rows.weights.astype(np.int64) >> (16 - _WEIGHT_BITS)
    budgets = POSTINGS_AN_ARTICLE * weights**2 >> 2 * _WEIGHT_BITS
    budgets[queries.rows.weights < _LIGHTEST_INDEXED] = 0
    best = np.zeros((len(queries.rows), _HEAPS[-1]), np.int64)
    for run in reversed(runs):
        if run.slots[-1] >= reach[0] and run.slots[0] <= reach[1]:
            in_reach = (reach[0] <= run.rows.slots) & (run.rows.slots <= reach[1])
            _search(
                run.terms, in_reach, run.rows.reprint, run.first,
                queries.starts, queries.rows.keys, weights, queries.first,
                int(strong * 4**_WEIGHT_BITS), budgets, best,
            )  # fmt: skip
    best.sort(axis=1)
    strong_ones = np.count_nonzero(best >= int(strong * 4**_WEIGHT_BITS) << ORDINAL_BITS, axis=1)
    wanted = np.arange(_HEAPS[-1], 0, -1) <= np.maximum(strong_ones, FEWEST_CANDIDATES)[:, None]
    query, place = np.nonzero(wanted & (best > 0))
    return query, best[query, place] & ((1 << ORDINAL_BITS) - 1)


@kernel
def _fill_directory(entries: Ints, shift: int, directory: Ints) -> None:
    for entry in entries:
        directory[np.int64(entry >> np.uint64(32 + shift)) + 1] += 1
    for bucket in range(1, len(directory)):
        directory[bucket] += directory[bucket - 1]


@kernel
def _end_of(entries: Ints, start: int, end: int, key: np.uint64) -> int:
    """Return the first place from `start` to `end` whose key is above `key`."""
    while start < end:
        middle = (start + end) // 2
        if entries[middle] >> np.uint64(32) > key:
            end = middle
        else:
            start = middle + 1
    return start


@kernel
def _row_of(entry: np.uint64) -> int:
    return int(np.int64(entry >> np.uint64(_WEIGHT_BITS)) & (MAX_RUN_ROWS - 1))


@kernel
def _find_repeats(
    postings: Postings, prints: Ints, slots: Ints, first: int,
    query_prints: Ints, query_first: int, reach: tuple[int, int], found: Ints,
) -> None:  # fmt: skip
    for query in range(len(query_prints)):
        for column in range(query_prints.shape[1]):
            fingerprint = query_prints[query, column]
            if fingerprint == 0 or found[query, column] >= 0:
                continue
            bucket = np.int64(fingerprint >> np.uint64(32)) >> postings.shift
            for at in range(postings.directory[bucket], postings.directory[bucket + 1]):
                row = _row_of(postings.entries[at])
                if prints[row, column] == fingerprint and reach[0] <= slots[row] <= reach[1]:
                    found[query, column] = first + row if first + row < query_first + query else -1
                    break


@kernel
def _search(
    postings: Postings, in_reach: Bools, reprint: Bools, first: int,
    starts: Ints, keys: Ints, weights: Ints, query_first: int,
    strong: int, budgets: Ints, best: Ints,
) -> None:  # fmt: skip
    """Add one run's articles to the heaps in `best`, ranked by score and then by number."""
    entries, directory, shift = postings
    scores = np.zeros(len(in_reach), np.int32)
    touched = np.empty(len(in_reach) + 1, np.uint32)
    lows, highs, last_keys = np.zeros((3, np.diff(starts).max()), np.int64)
    terms = np.zeros(len(lows), np.int64)
    for query in range(len(starts) - 1):
        live = count = 0
        for term in range(starts[query], starts[query + 1]):
            terms[live] = term
            live += budgets[term] > 0
        # Loops without branches let the processor wait for the memory of all the terms at once.
        for place in range(live):
            bucket = np.int64(keys[terms[place]]) >> shift
            lows[place], highs[place] = directory[bucket], directory[bucket + 1]
        for place in range(live if len(entries) else 0):
            last_keys[place] = entries[highs[place] - 1] >> np.uint64(32)
        for place in range(live):
            term, at = terms[place], highs[place]
            if at == lows[place] or last_keys[place] < keys[term]:
                continue
            key, budget, weight = np.uint64(keys[term]), budgets[term], weights[term]
            if last_keys[place] > keys[term]:
                at = _end_of(entries, lows[place], at, key)
            for newest in range(at - 1, lows[place] - 1, -1):
                entry = entries[np.uint64(newest)]
                if entry >> np.uint64(32) != key or budget == 0:
                    break
                row = np.uint64(_row_of(entry))
                if in_reach[row]:
                    budget -= 1
                    touched[np.uint64(count)] = row
                    count += scores[row] == 0
                    scores[row] += weight * (np.int64(entry) & ((1 << _WEIGHT_BITS) - 1)) + 1
            budgets[term] = budget
        hopeless = min(strong, best[query, _HEAPS[2]] >> ORDINAL_BITS)
        for at in range(count):
            other = touched[np.uint64(at)]
            score, scores[other] = scores[other], 0
            if score < hopeless:
                continue
            ranked = np.int64(min(score, _HIGHEST_SCORE)) << ORDINAL_BITS | (first + other)
            heap = 2 if score < strong else 1 if reprint[other] else 0
            if ranked > best[query, _HEAPS[heap]] and first + other != query_first + query:
                replace_least(best, query, _HEAPS[heap], _HEAPS[heap + 1] - _HEAPS[heap], ranked)


@kernel
def replace_least(heaps: Ints, row: int, root: int, size: int, value: np.int64) -> None:
    """Put `value` in place of the least of the heap `heaps[row, root : root + size]`."""
    at, child = 0, 1
    while child < size:
        if child + 1 < size and heaps[row, root + child + 1] < heaps[row, root + child]:
            child += 1
        if heaps[row, root + child] >= value:
            break
        heaps[row, root + at] = heaps[row, root + child]
        at, child = child, 2 * child + 1
    heaps[row, root + at] = value
