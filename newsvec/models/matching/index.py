"""An inverted index of the window's terms and fingerprints, and the search for candidates in it.

What is found depends on the articles and their order alone, never on how they are split into runs.
So a window that was read back from a store matches exactly as the one that wrote it.
"""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel, lean_kernel, prefetch
from newsvec.models.matching.rows import FULL_WEIGHT, Table

POSTINGS_AN_ARTICLE = 30_000
STRONG_WORDS = 0.15
"""The cosine of the words parts that makes a strong candidate. Most articles have none."""
FEWEST_CANDIDATES = 16
"""Weak candidates fill up to this many."""
RUN_ROWS = 65_536
"""A run grows to this many rows, whose scores fit in a processor's cache."""
NO_ROW = -1
ROW_BITS = 32

# Where each query's three heaps begin and end: strong originals, strong reprints, and the weak.
# Reprints compete only with each other, so that a wire story on 200 sites crowds out nothing.
_HEAPS = (0, 160, 288, 288 + FEWEST_CANDIDATES)

_LIGHTEST_INDEXED = round(0.06 * FULL_WEIGHT)  # lighter terms are many, and find nobody
_WEIGHT_BITS = 12
_WEIGHT_MASK = (1 << _WEIGHT_BITS) - 1


class Run(NamedTuple):
    """The postings of `size` rows from `first` on. Rows below zero have left the window.

    Attributes:
        postings: Sorted: 32 bits of key, then the row within the run, then the weight. A
            fingerprint is posted under its top bits, with no weight.
        directory: The keys whose top bits, `key >> shift`, are b lie from its value b to the next.
    """

    first: int
    size: int
    postings: Ints
    directory: Ints
    shift: int


class Index:
    """Runs of falling size, so that adding a batch sorts little again."""

    def __init__(self) -> None:
        self.runs: list[Run] = []

    def update(self, table: Table, end: int) -> None:
        """Take in the rows before `end` that it lacks."""
        runs = self.runs
        for first in range(runs[-1].first + runs[-1].size if runs else 0, end, RUN_ROWS):
            size = min(end - first, RUN_ROWS)
            postings = _postings(table, first, size)
            while runs and 2 * size > runs[-1].size and runs[-1].size + size <= RUN_ROWS:
                before = runs.pop()
                postings += np.uint64(before.size << _WEIGHT_BITS)
                postings = np.concatenate([before.postings, postings])
                first, size = before.first, before.size + size
            postings.sort()
            shift = 32 - max(len(postings).bit_length() - 3, 1)
            runs.append(Run(first, size, postings, _directory(postings, shift), shift))

    def remove(self, start: int, end: int) -> None:
        """Follow the removal of some rows. Unless they were the first, later runs are made anew."""
        if start == 0:
            moved = (run._replace(first=run.first - end) for run in self.runs)
            self.runs = [run for run in moved if run.first + run.size > 0]
        else:
            self.runs = [run for run in self.runs if run.first + run.size <= start]

    def repeats(self, table: Table, queries: range, in_reach: Bools) -> Ints:
        """Return, for each fingerprint of some rows, the first earlier row that had it."""
        found = np.full((len(queries), table.fingerprints.shape[1]), NO_ROW)
        for run in self.runs:
            _find_repeats(run, table.fingerprints, queries.start, in_reach, found)
        return found

    def candidates(
        self, table: Table, queries: range, in_reach: Bools, strong: float = STRONG_WORDS
    ) -> Ints:
        """Return, for each of some rows, the rows that share the most weight of words.

        Each may visit `POSTINGS_AN_ARTICLE` postings, shared among its terms by their weight and
        spent on the newest articles first. So a common word costs no more in a larger window.
        """
        first = queries.start
        weights = table.weights[table.starts[first] : table.starts[queries.stop]]
        budgets = (POSTINGS_AN_ARTICLE * (weights / FULL_WEIGHT) ** 2).astype(np.int64)
        budgets[weights < _LIGHTEST_INDEXED] = 0
        heaps = np.zeros((len(queries), _HEAPS[-1]), np.int64)
        for run in reversed(self.runs):
            _search(run, table, first, in_reach, int(strong * 4**_WEIGHT_BITS), budgets, heaps)
        _fill_up(heaps)
        return rows_in(heaps)


def rows_in(heaps: Ints) -> Ints:
    """Turn heaps of `score << ROW_BITS | row`, in which 0 is an empty place, into their rows."""
    return np.where(heaps, heaps & (1 << ROW_BITS) - 1, NO_ROW)


@kernel
def _postings(table: Table, first: int, size: int) -> Ints:
    starts, keys, weights, prints = table.starts, table.keys, table.weights, table.fingerprints
    most = starts[first + size] - starts[first] + size * prints.shape[1]
    postings, count = np.empty(most, np.uint64), 0
    for row in range(first, first + size):
        place = (row - first) << _WEIGHT_BITS
        for term in range(starts[row], starts[row + 1]):
            postings[count] = (
                np.int64(keys[term]) << 32 | place | weights[term] >> 16 - _WEIGHT_BITS
            )
            count += weights[term] >= _LIGHTEST_INDEXED
        for fingerprint in prints[row]:
            postings[count] = _key_of(fingerprint) << 32 | place
            count += fingerprint != 0
    return postings[:count].copy()


@kernel
def _directory(postings: Ints, shift: int) -> Ints:
    directory = np.zeros((1 << 32 - shift) + 1, np.int32)
    for posting in postings:
        directory[(_key_of(posting) >> shift) + 1] += 1
    for bucket in range(1, len(directory)):
        directory[bucket] += directory[bucket - 1]
    return directory


@kernel
def _key_of(posting: np.uint64) -> np.int64:
    return np.int64(posting >> np.uint64(32))


@kernel
def _row_of(posting: np.uint64) -> np.uint32:
    return np.uint32(np.uint32(posting) >> np.uint32(_WEIGHT_BITS))


@lean_kernel
def _span_of(postings: Ints, start: int, end: int, key: np.int64) -> tuple[int, int]:
    """Return where a key's postings lie, between `start` and `end`.

    A common key is most of its stretch, so a few steps from each end usually find its own.
    """
    while start < end and _key_of(postings[np.uint64(start)]) < key:
        is_far = start + 16 < end and _key_of(postings[np.uint64(start + 16)]) < key
        start += 1 if not is_far else _count_below(postings[start:end], key)
    while start < end and _key_of(postings[np.uint64(end - 1)]) > key:
        is_far = start + 16 < end and _key_of(postings[np.uint64(end - 16)]) > key
        end = end - 1 if not is_far else start + _count_below(postings[start:end], key + 1)
    return start, end


@lean_kernel
def _count_below(postings: Ints, key: np.int64) -> int:
    return int(np.searchsorted(postings, np.uint64(key) << np.uint64(32)))


@lean_kernel
def _find_repeats(run: Run, prints: Ints, first: int, in_reach: Bools, found: Ints) -> None:
    for query, column in np.ndindex(found.shape):
        fingerprint = prints[first + query, column]
        if fingerprint == 0 or found[query, column] != NO_ROW:
            continue
        bucket = _key_of(fingerprint) >> run.shift
        start, end = run.directory[bucket], run.directory[bucket + 1]
        start, end = _span_of(run.postings, start, end, _key_of(fingerprint))
        for posting in run.postings[start:end]:
            row = run.first + _row_of(posting)
            if row >= first + query:
                break
            if row >= 0 and prints[row, column] == fingerprint and in_reach[row]:
                found[query, column] = row
                break


@kernel
def _search(
    run: Run, table: Table, first: int, in_reach: Bools, strong: int, budgets: Ints, heaps: Ints
) -> None:
    """Add one run's rows to the heaps, ranked by score and then by row."""
    run_first, size, postings, directory, shift = run
    starts, reprint = table.starts[first : first + len(heaps) + 1], table.reprint
    keys, weights = table.keys[starts[0] :], table.weights[starts[0] :]
    reached = np.zeros(size, np.bool_)
    reached[max(-run_first, 0) :] = in_reach[max(run_first, 0) : run_first + size]
    is_whole, scores = reached.all(), np.zeros(size, np.int32)
    terms, lows, highs = np.zeros((3, np.diff(starts).max() + 1), np.int64)
    for query in range(len(heaps)):
        live = 0
        for term in range(starts[query] - starts[0], starts[query + 1] - starts[0]):
            terms[live] = term
            live += budgets[term] > 0
        # In loops of their own, the processor waits for the memory of all the terms at once.
        for at in range(live):
            bucket = np.int64(keys[terms[at]]) >> shift
            lows[at], highs[at] = directory[bucket], directory[bucket + 1]
            prefetch(postings, lows[at])
            prefetch(postings, highs[at] - 1)
        for at in range(live):
            term, key = terms[at], np.int64(keys[terms[at]])
            low, high = _span_of(postings, lows[at], highs[at], key)
            lows[at], spent = _newest(postings, low, high, budgets[term], reached, is_whole)
            highs[at], budgets[term] = high, budgets[term] - spent
            prefetch(postings, lows[at])
        for at in range(live):
            weight = np.int32(weights[terms[at]] >> 16 - _WEIGHT_BITS)
            for place in range(np.uint64(lows[at]), np.uint64(highs[at])):
                posting = postings[place]
                scores[_row_of(posting)] += weight * (np.int32(posting) & _WEIGHT_MASK) + 1
        hopeless = max(min(strong, heaps[query, _HEAPS[2]] >> ROW_BITS), 1)
        for at in range(live):
            for place in range(np.uint64(lows[at]), np.uint64(highs[at])):
                row = _row_of(postings[place])
                score, scores[row] = scores[row], 0
                if score >= hopeless and reached[row] and run_first + row != first + query:
                    heap = 2 if score < strong else 1 if reprint[run_first + row] else 0
                    root, end = _HEAPS[heap], _HEAPS[heap + 1]
                    ranked = np.int64(score) << ROW_BITS | run_first + row
                    if ranked > heaps[query, root]:
                        replace_least(heaps, query, root, end - root, ranked)
                        hopeless = max(min(strong, heaps[query, _HEAPS[2]] >> ROW_BITS), 1)


@lean_kernel
def _newest(
    postings: Ints, start: int, end: int, budget: int, reached: Bools, all_reached: np.bool_
) -> tuple[int, int]:
    """Return where the last `budget` postings of rows in reach begin, and how many there are."""
    if all_reached:
        return max(start, end - budget), min(budget, end - start)
    spent = 0
    while end > start and spent < budget:
        end -= 1
        spent += reached[_row_of(postings[np.uint64(end)])]
    return end, spent


@kernel
def _fill_up(heaps: Ints) -> None:
    """Keep only as many weak candidates as the strong ones leave room for."""
    for query in range(len(heaps)):
        for _ in range(min(int(np.count_nonzero(heaps[query, : _HEAPS[2]])), FEWEST_CANDIDATES)):
            replace_least(heaps, query, _HEAPS[2], FEWEST_CANDIDATES, np.int64(1 << 62))
        for at in range(_HEAPS[2], _HEAPS[3]):
            heaps[query, at] *= heaps[query, at] != 1 << 62


@lean_kernel
def replace_least(heaps: Ints, row: int, root: int, size: int, value: np.int64) -> None:
    """Put `value` in place of the least of the heap `heaps[row, root : root + size]`."""
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heaps[row, root + child + 1] < heaps[row, root + child]
        if heaps[row, root + child] >= value:
            break
        heaps[row, root + at] = heaps[row, root + child]
        at, child = child, 2 * child + 1
    heaps[row, root + at] = value
