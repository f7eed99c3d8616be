"""Finds each article's candidates, and measures how alike it and each of them are."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel, lean_kernel, prefetch, sort_falling
from newsvec.models.features.terms import PAGE_PRINT
from newsvec.models.matching.index import NO_ROW, ROW_BITS, STRONG_WORDS
from newsvec.models.matching.rows import DENSE_LENGTH, FULL_WEIGHT, GIST, MEANING, Table
from newsvec.models.matching.signatures import NEAREST, SCANNED, find_similar
from newsvec.models.matching.window import Window
from newsvec.models.static import WIDTH

# Pages that share only a site's standing title, or its sidebar, share a fingerprint too.
_REPRINT_COSINE = 0.6
_SAME_SITE_REPRINT_COSINE = 0.8
_SAME_PAGE_REPRINT_COSINE = 0.4  # some sites tell articles apart by the fragment alone

_FAR_COSINE = 0.3
_QUERIES_A_TASK = 320
_PLACE_BITS = 12  # for a candidate's place among its query's
_BUCKET_SHIFT = 20  # a query's terms are looked up by the bits of their keys above this
_AHEAD = 4  # how many candidates ahead memory is asked for


class Search(NamedTuple):
    """How widely to look, and what to keep.

    Attributes:
        strong: The cosine of the words parts that makes a strong candidate.
        scanned: How many articles' signatures are compared with a query's.
        least_cosine: Of a pair that is kept.
        most: How many originals are kept for a query, and how many reprints beside them.
    """

    strong: float = STRONG_WORDS
    scanned: int = SCANNED
    least_cosine: float = 0.12
    most: int = 64


class Pairs(NamedTuple):
    """p pairs of a query and another article, by query and then by falling cosine.

    Attributes:
        first: The first query's row in the window. The others follow it.
        query: Each pair's query, as a row of the window.
        other: The other's row. Within a batch, most pairs are there both ways round.
        cosine: Of their vectors, without the blur of hashing.
        parts: The cosines of their words, of their meanings and of their gists: (p, 3).
        shared: For the query and the other, the squared weight of each `Kind` of term that both
            have: (p, 2, kinds).
        common: How many terms they share.
        reprint: They share a fingerprint, and are much alike.
    """

    first: int
    query: Ints
    other: Ints
    cosine: Floats
    parts: Floats
    shared: Floats
    common: Ints
    same_site: Bools
    reprint: Bools


def find_pairs(window: Window, first: int, in_reach: Bools, search: Search) -> Pairs:
    """Pair the rows from `first` on with those that share their words, meaning or fingerprints.

    No query's pairs depend on another's, so the cores share the queries.
    """
    table, index = window.table, window.index
    index.update(table, len(window))
    batch = range(first, len(table.ids))
    repeats = index.repeats(table, batch, in_reach)
    table.reprint[first:] = (repeats != NO_ROW).any(axis=1)  # a suspicion, which the pairs settle

    def pairs_of(queries: range) -> Pairs:
        by_words = index.candidates(table, queries, in_reach, search.strong)
        by_meaning = find_similar(table, queries, in_reach, search.scanned)
        repeated = repeats[queries.start - first : queries.stop - first]
        candidates = np.hstack([by_words, repeated, by_meaning])
        return closest_pairs(
            table, queries.start, candidates, search, by_meaning.shape[1] - NEAREST
        )

    if len(batch) <= _QUERIES_A_TASK:
        return pairs_of(batch)
    tasks = (batch[at : at + _QUERIES_A_TASK] for at in range(0, len(batch), _QUERIES_A_TASK))
    with ThreadPoolExecutor(os.cpu_count(), "pairs") as pool:
        _, *columns = zip(*pool.map(pairs_of, tasks), strict=True)
    return Pairs._make([first, *map(np.concatenate, columns)])


def closest_pairs(
    table: Table, first: int, candidates: Ints, search: Search, far: int = 0
) -> Pairs:
    """Compare each row from `first` on with its row of `candidates`, and keep the closest.

    The last `far` columns are long shots, which are kept only if they prove to be close.
    """
    most = int(np.count_nonzero(candidates != NO_ROW))
    pairs, compared = (_empty(first, size, table) for size in (most, candidates.shape[1]))
    count = _closest_pairs(table, candidates, search, far, compared, pairs)
    return Pairs._make([first, *(column[:count] for column in pairs[1:])])


def _empty(first: int, size: int, table: Table) -> Pairs:
    return Pairs(
        first=first,
        query=np.empty(size, np.int64),
        other=np.empty(size, np.int64),
        cosine=np.empty(size, np.float32),
        parts=np.empty((size, 3), np.float32),
        shared=np.empty((size, 2, table.masses.shape[1]), np.float32),
        common=np.empty(size, np.int32),
        same_site=np.empty(size, np.bool_),
        reprint=np.empty(size, np.bool_),
    )


@kernel
def _closest_pairs(
    table: Table, candidates: Ints, search: Search, far: int, compared: Pairs, pairs: Pairs
) -> int:
    """Fill in `pairs`, and return how many there are. `compared` is for one query's at a time."""
    ids, is_reprint, count = table.ids, table.reprint, 0
    ranked, ordered = np.empty((2, candidates.shape[1]), np.int64)
    kept_ids, kept = np.empty(candidates.shape[1], np.uint64), np.zeros(2, np.int64)
    buckets = np.zeros(1 << 32 - _BUCKET_SHIFT, np.int16)
    for query in range(pairs.first, pairs.first + len(candidates)):
        size = near = 0
        for column, other in enumerate(candidates[query - pairs.first]):
            compared.other[size] = other
            size += other != NO_ROW
            near = size if column < candidates.shape[1] - far else near
        _compare(table, query, size, buckets, compared)
        worthy = 0
        for at in range(size):
            repeats = compared.reprint[at] and compared.other[at] < query
            ranked[worthy] = _ranked(compared.cosine[at], compared.other[at], at)
            least = search.least_cosine if at < near else _FAR_COSINE
            worthy += compared.cosine[at] >= least or repeats
        sort_falling(ranked[:worthy], ordered)
        kept[:], own = 0, 0
        for at in ordered[:worthy] & (1 << _PLACE_BITS) - 1:
            # An article may be found twice, or have a row for each headline. It is kept once.
            other, found = compared.other[at], 0
            for earlier in range(own):
                found += kept_ids[earlier] == ids[other]
            is_copy = int(compared.reprint[at] or is_reprint[other])  # copies crowd out no original
            has_room = kept[is_copy] < search.most or (compared.reprint[at] and other < query)
            if has_room and not found and ids[other] != ids[query]:
                kept_ids[own], own, kept[is_copy] = ids[other], own + 1, kept[is_copy] + 1
                _copy_pair(compared, at, pairs, count)
                pairs.query[count], count = query, count + 1
    return count


@kernel
def _ranked(value: float, row: int, place: int) -> np.int64:
    """Return a number that sorts by a value from 0 to 3, then by row, and ends with a place."""
    steps = np.int64(max(value, 0) * (1 << 61 - ROW_BITS - _PLACE_BITS))
    return (steps << ROW_BITS | row) << _PLACE_BITS | place


@kernel
def _compare(table: Table, query: int, size: int, buckets: Ints, pairs: Pairs) -> None:
    """Measure a query with the first `size` of `pairs.other`. `buckets` is left as zeros."""
    starts, keys, weights, kinds = table.starts, table.keys, table.weights, table.kinds
    dense, lengths, prints, sites = table.dense, table.lengths, table.fingerprints, table.sites
    others, parts, shared, own = pairs.other[:size], pairs.parts, pairs.shared, starts[query]
    longest = 0
    for other in others:
        longest = max(longest, starts[other + 1] - starts[other])
    hits = np.empty(longest, np.uint64)
    for ours in range(own, starts[query + 1]):
        buckets[keys[ours] >> _BUCKET_SHIFT] = ours - own + 1
    for pair in range(-_AHEAD, size):
        if pair + _AHEAD < size:
            _ask_for(table, others[pair + _AHEAD])
        if pair < 0:
            continue
        other, count, common, words = others[pair], np.uint64(0), 0, np.float32(0)
        for theirs in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
            hits[count] = theirs
            count += np.uint64(buckets[keys[theirs] >> np.uint32(_BUCKET_SHIFT)] > 0)
        for kind in range(shared.shape[2]):
            shared[pair, 0, kind] = shared[pair, 1, kind] = 0
        for hit in range(count):
            theirs = hits[hit]
            ours = own + buckets[keys[theirs] >> np.uint32(_BUCKET_SHIFT)] - 1
            while ours > own and keys[ours] > keys[theirs]:
                ours -= 1
            scale = np.float32(keys[ours] == keys[theirs]) / np.float32(FULL_WEIGHT)
            a, b = scale * np.float32(weights[ours]), scale * np.float32(weights[theirs])
            words, common = words + a * b, common + int(scale > 0)
            shared[pair, 0, kinds[ours]] += a * a
            shared[pair, 1, kinds[theirs]] += b * b
        parts[pair, 0], pairs.common[pair] = words, common
        cosine = words * lengths[query, 0] * lengths[other, 0]
        for part in (MEANING, GIST):
            total = np.int32(0)
            for at in range(WIDTH):
                product = np.int32(dense[query, part, at]) * np.int32(dense[other, part, at])
                total = np.int32(total + product)
            parts[pair, 1 + part] = total / DENSE_LENGTH**2
            cosine += parts[pair, 1 + part] * lengths[query, 1 + part] * lengths[other, 1 + part]
        pairs.cosine[pair], pairs.same_site[pair] = cosine, sites[query] == sites[other]
        least, verbatim = np.inf, (words + parts[pair, 1]) / 2
        for column in range(prints.shape[1]):
            if prints[query, column] == prints[other, column] != 0:
                least = min(least, _reprint_cosine(column, pairs.same_site[pair]))
        pairs.reprint[pair] = verbatim >= least
    for ours in range(own, starts[query + 1]):
        buckets[keys[ours] >> _BUCKET_SHIFT] = 0


@kernel
def _reprint_cosine(fingerprint: int, same_site: bool) -> float:
    if fingerprint == PAGE_PRINT:
        return _SAME_PAGE_REPRINT_COSINE
    return _SAME_SITE_REPRINT_COSINE if same_site else _REPRINT_COSINE


@lean_kernel
def _ask_for(table: Table, row: int) -> None:
    """Begin to load what is compared of a row. A line of the cache is 64 bytes."""
    start, end = table.starts[row], table.starts[row + 1]
    for term in range(start, end + 15, 16):
        prefetch(table.keys, term)
    for term in (start, (start + end) // 2, end):
        prefetch(table.weights, term)
        prefetch(table.kinds, term)
    for at in range(0, 2 * WIDTH + 1, 64):
        prefetch(table.dense, 2 * WIDTH * row + at)
    prefetch(table.lengths, 3 * row)
    prefetch(table.fingerprints, 3 * row)
    prefetch(table.sites, row)
    prefetch(table.ids, row)


@lean_kernel
def _copy_pair(pairs: Pairs, at: int, into: Pairs, place: int) -> None:
    into.other[place], into.cosine[place] = pairs.other[at], pairs.cosine[at]
    into.same_site[place], into.reprint[place] = pairs.same_site[at], pairs.reprint[at]
    into.common[place] = pairs.common[at]
    for part in range(3):
        into.parts[place, part] = pairs.parts[at, part]
    for side, kind in np.ndindex(pairs.shared.shape[1:]):
        into.shared[place, side, kind] = pairs.shared[at, side, kind]


@kernel
def strongest(pairs: Pairs, scores: Floats, threshold: float, limit: int) -> Ints:
    """Return the places of each query's best pairs, by query, score (up to 3) and lateness."""
    places, count, start, size = np.empty(len(scores), np.int64), 0, 0, 0
    ranked, ordered = np.empty((2, 1 << _PLACE_BITS), np.int64)
    for pair, query in enumerate(pairs.query):
        ranked[size] = _ranked(scores[pair], pairs.other[pair], pair - start)
        size += scores[pair] >= threshold
        if pair + 1 == len(scores) or pairs.query[pair + 1] != query:
            sort_falling(ranked[:size], ordered)
            for rank in range(min(size, limit)):
                places[count], count = start + (ordered[rank] & (1 << _PLACE_BITS) - 1), count + 1
            start, size = pair + 1, 0
    return places[:count]
