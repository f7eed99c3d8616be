"""A shard: a share of the window's vectors, with their index. One machine's has them all.

It is given every batch, and needs nothing back from the reducer. What it finds for a row depends
on the whole stream, never on its share, so any number of shards give the same pairs.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel, lean_kernel
from newsvec.models.matching.hits import Hits, concatenated, measured
from newsvec.models.matching.index import LIGHTEST_INDEXED, Index, words_score
from newsvec.models.matching.pairs import SearchLimits
from newsvec.models.matching.rows import (
    FULL_WEIGHT,
    Rows,
    Segment,
    Table,
    directions,
    table_of,
    writable,
)
from newsvec.models.matching.signatures import find_similar
from newsvec.models.matching.window import WHOLE, Share, Window, block_of

__all__ = ["Shard", "Share"]

POSTINGS_AN_ARTICLE = 30_000

_COLUMNS = (
    "sites", "keys", "weights", "kinds", "dense", "lengths", "signatures", "fingerprints",
    "places", "repeats",
)  # fmt: skip
_QUERIES_A_TASK = 320
_COUNTERS = 1 << 19
_REMEMBERED_PRINTS = 1 << 17


class Shard:
    """Finds each batch's candidates among the articles of its `share`."""

    def __init__(self, window_hours: float, share: Share = WHOLE) -> None:
        self.window, self.index = Window(window_hours, _COLUMNS, share), Index()
        # Over all shares: term counts of the two newest blocks, and the newest one's fingerprints.
        self._counts = np.zeros((_COUNTERS, 2), np.int32)
        self._prints = np.zeros(_REMEMBERED_PRINTS, np.uint64)

    @property
    def end(self) -> int:
        """The number that the next article will get."""
        return self.window.end

    def restore(self, segments: Iterable[Segment], articles: int = 0) -> None:
        """Take in stored segments, in order. It helps to know how many `articles` they hold."""
        self.window.expected = articles
        for segment in segments:
            self.add(segment.first, segment.rows)
        self.finish_restoring()

    def finish_restoring(self) -> None:
        """Drop the blocks that are outdated, and index the rest."""
        if self.window.blocks:
            self._expire()
            with ThreadPoolExecutor(os.cpu_count(), "index") as pool:
                self.index.update(self.window.table, pool.map)

    def hide(self, ids: Iterable[str]) -> None:
        """Never find these articles again."""
        self.window.hide(ids)

    def search(self, rows: Rows) -> Hits:
        """Keep its share of the next batch, and return the batch's hits."""
        return self.begin(rows)()

    def begin(self, rows: Rows) -> Callable[[], Hits]:
        """Begin a `search`, and return what ends it. Until then, add no rows."""
        batch = self.add(self.end, rows)
        in_reach = self.window.in_reach(int(rows.slots[0]))
        wait: Callable[[], Hits] = partial(self.find, batch, in_reach, SearchLimits())
        if len(rows) > _QUERIES_A_TASK:
            thread = ThreadPoolExecutor(1, "search")
            wait = thread.submit(wait).result
            thread.shutdown(wait=False)

        def end() -> Hits:
            hits = wait()
            self._expire()
            return hits

        return end

    def directions(self, numbers: Ints) -> Ints:
        """Return the `directions` of some of its articles."""
        table = self.window.table
        return directions(table, np.searchsorted(table.places, self.window.places(numbers)))

    def add(self, first: int, rows: Rows) -> Table:
        """Count a batch and keep its share, unindexed. Return all of the batch as a table."""
        if block_of(first) not in self.window.blocks and self.window.blocks:
            self._counts[:, 1], self._counts[:, 0], self._prints[:] = self._counts[:, 0], 0, 0
        batch = table_of(rows, len(self.window))
        keys, weights, prints = map(writable, (rows.keys, rows.weights, rows.fingerprints))
        _count(keys, weights, self._counts)
        _note_repeats(prints, self._prints, batch.repeats)
        self.window.add(first, batch)
        return batch

    def find(self, batch: Table, in_reach: Bools, search: SearchLimits) -> Hits:
        """Return the hits, among some rows, of the batch that was added last or of one not kept.

        No query's hits depend on another's, so the cores share the queries.
        """
        table, index, size = self.window.table, self.index, len(batch.ids)
        index.update(table)
        counted = sum(block.size for block in list(self.window.blocks.values())[-2:])
        oldest = _oldest_rows(batch, self._counts, POSTINGS_AN_ARTICLE * counted, table.places)

        def hits_of(queries: range) -> Hits:
            strong = words_score(search.strong)
            by_words = index.candidates(table, batch, queries, oldest, in_reach, strong)
            by_meaning = find_similar(table, batch, queries, in_reach, search.scanned)
            by_prints = index.first_with_prints(table, batch, queries, in_reach)
            return measured(table, batch, queries.start, by_words, by_meaning, by_prints)

        if size <= _QUERIES_A_TASK:
            return hits_of(range(size))
        starts = range(0, size, _QUERIES_A_TASK)
        with ThreadPoolExecutor(os.cpu_count(), "search") as pool:
            return concatenated(list(pool.map(hits_of, map(range, starts, [*starts[1:], size]))))

    def _expire(self) -> None:
        for _, start, end in self.window.expire():
            self.index.remove(start, end)


@lean_kernel
def _count(keys: Ints, weights: Ints, counts: Ints) -> None:
    for term, key in enumerate(keys):
        counts[key % _COUNTERS, 0] += weights[term] >= LIGHTEST_INDEXED


@lean_kernel
def _note_repeats(prints: Ints, remembered: Ints, repeats: Bools) -> None:
    for row in range(len(prints)):
        for fingerprint in prints[row]:
            if fingerprint:
                at = fingerprint % np.uint64(_REMEMBERED_PRINTS)
                repeats[row] |= remembered[at] == fingerprint
                remembered[at] = fingerprint


@kernel
def _oldest_rows(batch: Table, counts: Ints, budget: int, places: Ints) -> Ints:
    """Return, for each term of a batch, the first row in which it is looked for.

    An article may visit about `POSTINGS_AN_ARTICLE` postings, shared among its terms by their
    squared weights. Each term looks as far back as its share lasts, at the rate at which it has
    been used lately. So a common word costs no more in a larger window. `budget` is those postings
    times the articles that were counted.
    """
    oldest = np.zeros(len(batch.keys), np.int64)
    for term, key in enumerate(batch.keys):
        uses = max(counts[key % _COUNTERS, 0] + counts[key % _COUNTERS, 1], 1)
        reach = budget * (batch.weights[term] / FULL_WEIGHT) ** 2 / uses
        if batch.weights[term] < LIGHTEST_INDEXED:
            oldest[term] = len(places)
        elif reach <= batch.places[-1]:
            oldest[term] = np.searchsorted(places, batch.places[-1] + 1 - int(reach))
    return oldest
