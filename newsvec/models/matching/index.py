"""An inverted index of the window's terms and fingerprints, and the search for candidates in it.

A row's score depends on that row and the query alone, never on how the rows are split into runs or
shards. So a window that was read back from a store matches exactly as the one that wrote it.
"""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel, lean_kernel, prefetch
from newsvec.models.matching.rows import FULL_WEIGHT, Table

STRONG_WORDS = 0.15
"""The cosine of the words parts that makes a strong candidate. Most articles have none."""
FEWEST_CANDIDATES = 16
"""Weak candidates fill up to this many."""
RUN_ROWS = 65_536
"""A run grows to this many rows, whose scores fit in a processor's cache."""
NO_ROW = -1
ROW_BITS = 32
STRONG_CANDIDATES = (160, 128)
"""How many strong ones are kept: of the rows that repeat none, and of those that do. The two do not
compete, so that a wire story on 200 sites crowds out nothing. `pairs` applies these again."""
LIGHTEST_INDEXED = round(0.06 * FULL_WEIGHT)
"""Lighter terms are many, and find nobody."""

# Where each query's three heaps begin and end: the two of strong candidates, and the weak.
_HEAPS = (0, *accumulate((*STRONG_CANDIDATES, FEWEST_CANDIDATES)))
_SCORE_BITS = 25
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


Map = Callable[[Callable[[int], Run], Iterable[int]], Iterable[Run]]


class Index:
    """Runs of falling size, so that adding a batch sorts little again."""

    def __init__(self) -> None:
        self.runs: list[Run] = []

    def update(self, table: Table, map: Map = map) -> None:
        """Take in the rows that it lacks. A parallel `map` makes several runs at once."""
        runs, end = self.runs, len(table.ids)
        first = runs[-1].first + runs[-1].size if runs else 0
        whole = range(first, end - RUN_ROWS + 1, RUN_ROWS)
        runs += map(lambda at: _run_of(at, RUN_ROWS, _postings(table, at, RUN_ROWS)), whole)
        first += len(whole) * RUN_ROWS
        if size := end - first:
            postings = _postings(table, first, size)
            while runs and 2 * size > runs[-1].size and runs[-1].size + size <= RUN_ROWS:
                before = runs.pop()
                postings += np.uint64(before.size << _WEIGHT_BITS)
                postings = np.concatenate([before.postings, postings])
                first, size = before.first, before.size + size
            runs.append(_run_of(first, size, postings))

    def remove(self, start: int, end: int) -> None:
        """Follow the removal of some rows. Unless they were the first, later runs are made anew."""
        if start == 0:
            moved = (run._replace(first=run.first - end) for run in self.runs)
            self.runs = [run for run in moved if run.first + run.size > 0]
        else:
            self.runs = [run for run in self.runs if run.first + run.size <= start]

    def first_with_prints(
        self, table: Table, batch: Table, queries: range, in_reach: Bools
    ) -> Ints:
        """Return, for each fingerprint of some of a batch's rows, the first earlier row with it."""
        chosen = slice(queries.start, queries.stop)
        prints, places = batch.fingerprints[chosen], batch.places[chosen]
        found = np.full(prints.shape, NO_ROW)
        for run in self.runs:
            _find_prints(run, table, prints, places, in_reach, found)
        return found

    def candidates(
        self, table: Table, batch: Table, queries: range, oldest: Ints, in_reach: Bools, strong: int
    ) -> Ints:
        """Return, for some of a batch's rows, the rows that share the most weight of words.

        Each term of the batch is looked for from its row in `oldest` on. `strong` is the
        `words_score` of a strong candidate.

        Returns:
            For each query, `score << ROW_BITS | row`, and then zeros.
        """
        heaps = np.zeros((len(queries), _HEAPS[-1]), np.int64)
        for run in reversed(self.runs):
            _search(run, table, batch, queries.start, oldest, in_reach, strong, heaps)
        _fill_up(heaps)
        return heaps


def words_score(cosine: float) -> int:
    """Return the score that the index gives a row whose words have this cosine with a query's."""
    return int(cosine * 4**_WEIGHT_BITS)


def _run_of(first: int, size: int, postings: Ints) -> Run:
    postings.sort()
    shift = 32 - max(len(postings).bit_length() - 3, 1)
    return Run(first, size, postings, _directory(postings, shift), shift)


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
            count += weights[term] >= LIGHTEST_INDEXED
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
def _find_prints(
    run: Run, table: Table, prints: Ints, places: Ints, in_reach: Bools, found: Ints
) -> None:
    for query, column in np.ndindex(found.shape):
        fingerprint = np.uint64(prints[query, column])
        if fingerprint == 0 or found[query, column] != NO_ROW:
            continue
        bucket = _key_of(fingerprint) >> run.shift
        start, end = run.directory[bucket], run.directory[bucket + 1]
        start, end = _span_of(run.postings, start, end, _key_of(fingerprint))
        for posting in run.postings[start:end]:
            row = run.first + _row_of(posting)
            if row >= 0 and table.fingerprints[row, column] == fingerprint and in_reach[row]:
                found[query, column] = row if table.places[row] < places[query] else NO_ROW
                break


@kernel
def _search(
    run: Run, table: Table, batch: Table, first: int,
    oldest: Ints, in_reach: Bools, strong: int, heaps: Ints,
) -> None:  # fmt: skip
    """Add one run's rows to the heaps of the queries from `first` on."""
    run_first, size, postings, directory, shift = run
    starts, keys, weights = batch.starts[first : first + len(heaps) + 1], batch.keys, batch.weights
    # A query's scores count from a base above the last one's, so they seldom need clearing.
    scores, base = np.zeros(size, np.uint32), np.uint32(0)
    hopeful = np.empty(size + 1, np.uint32)
    terms, lows, highs = np.zeros((3, np.diff(starts).max() + 1), np.int64)
    for query in range(len(heaps)):
        live = 0
        for term in range(starts[query], starts[query + 1]):
            terms[live] = term
            live += oldest[term] < run_first + size
        # In loops of their own, the processor waits for the memory of all the terms at once.
        for at in range(live):
            bucket = np.int64(keys[terms[at]]) >> shift
            lows[at], highs[at] = directory[bucket], directory[bucket + 1]
            prefetch(postings, lows[at])
            prefetch(postings, highs[at] - 1)
        for at in range(live):
            key, skipped = np.int64(keys[terms[at]]), oldest[terms[at]] - run_first
            low, high = _span_of(postings, lows[at], highs[at], key)
            if skipped > 0:
                least = np.uint64(key) << np.uint64(32) | np.uint64(skipped << _WEIGHT_BITS)
                low += int(np.searchsorted(postings[low:high], least))
            lows[at], highs[at] = low, high
            prefetch(postings, low)
        base = np.uint32(base + np.uint32(1 << _SCORE_BITS))
        if base == 0:
            scores[:] = 0
        bar = np.uint32(base + max(min(strong, heaps[query, _HEAPS[2]] >> ROW_BITS), 1))
        count = np.uint64(0)
        for at in range(live):
            weight = np.uint32(weights[terms[at]] >> 16 - _WEIGHT_BITS)
            for place in range(np.uint64(lows[at]), np.uint64(highs[at])):
                posting = postings[place]
                row, theirs = _row_of(posting), np.uint32(posting) & np.uint32(_WEIGHT_MASK)
                before = max(scores[row], base)
                scores[row] = after = np.uint32(before + weight * theirs + np.uint32(1))
                hopeful[count] = row
                count += np.uint64((before < bar) & (after >= bar))
        for row in hopeful[:count]:
            score, other = np.int64(scores[row] - base), run_first + row
            heap = 2 if score < strong else int(table.repeats[other])
            root, ranked = _HEAPS[heap], score << ROW_BITS | other
            is_better = ranked > heaps[query, root] and in_reach[other]
            if is_better and table.places[other] != batch.places[first + query]:
                replace_least(heaps, query, root, _HEAPS[heap + 1] - root, ranked)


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
