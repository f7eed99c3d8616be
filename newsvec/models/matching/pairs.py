"""Merges the shards' hits into each article's closest pairs.

A shard keeps the best of each list of candidates among its own rows, so it keeps all that are among
the best of the whole window. Cutting the lists again here gives what one shard would have found.
"""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel, lean_kernel, prefetch, sort_falling
from newsvec.models.matching.hits import (
    FIRST_WITH_PRINT,
    REPEATS,
    REPRINT,
    SAME_SITE,
    Hits,
    concatenated,
    entered,
)
from newsvec.models.matching.index import (
    FEWEST_CANDIDATES,
    ROW_BITS,
    STRONG_CANDIDATES,
    STRONG_WORDS,
    replace_least,
    words_score,
)
from newsvec.models.matching.rows import FULL_WEIGHT, Table
from newsvec.models.matching.signatures import MOST_SIMILAR, NEAREST, SCANNED, similar_limits

_INDEX_BITS = 12  # for a candidate's index among its query's
_NEVER = 1 << 62

# The lists of candidates: strong ones that repeat none, or some; weak ones; those near in meaning;
# and from there on one for each fingerprint.
_STRONG, _STRONG_REPEATING, _WEAK, _SIMILAR, _BY_PRINT = range(5)


class SearchLimits(NamedTuple):
    """How widely to look, and what to keep.

    Attributes:
        strong: The cosine of the words parts that makes a strong candidate.
        scanned: How many articles' signatures are compared with a query's.
        least_cosine: Of a pair that is kept.
        least_far_cosine: The same, for one that only the signatures found, beyond the `NEAREST`.
        most: How many originals are kept for a query, and how many reprints beside them.
    """

    strong: float = STRONG_WORDS
    scanned: int = SCANNED
    least_cosine: float = 0.12
    least_far_cosine: float = 0.23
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
        reasons: A bit for each of the query's `possible_reasons` that the other has.
        reprint: They share a fingerprint, and are much alike.
    """

    first: int
    query: Ints
    other: Ints
    cosine: Floats
    parts: Floats
    shared: Floats
    common: Ints
    reasons: Ints
    same_site: Bools
    reprint: Bools


class Candidates(NamedTuple):
    """Those of a batch's hits that are considered.

    Attributes:
        starts: Where each query's begin in `hits`, and then where the last one's end.
        hits: Their indices in `Hits`.
        is_far: A long shot, which is kept only if it proves to be close.
    """

    starts: Ints
    hits: Ints
    is_far: Bools


def merged_pairs(table: Table, batch: Table, found: list[Hits], search: SearchLimits) -> Pairs:
    """Return the pairs of the batch that ends `table`, given hits from all of the window."""
    first, hits = int(batch.places[0]), concatenated(found)
    # Until the pairs settle it, an article that shares a fingerprint is taken for a reprint.
    candidates, table.reprint[first:] = _cut(
        hits, similar_limits(batch), words_score(search.strong), batch.fingerprints.shape[1],
        np.empty(len(table.ids), np.int32),
    )  # fmt: skip
    return closest_pairs(table, first, hits, candidates, search)


@kernel
def _cut(
    hits: Hits, similar_limits: Ints, strong: int, prints: int, where: Ints
) -> tuple[Candidates, Bools]:
    """Return the best of each list, and which queries share an earlier row's fingerprint.

    `hits` has those of all the queries from one shard, then from the next.
    """
    counts = hits.counts.reshape(-1, len(similar_limits))
    ends, most = np.cumsum(hits.counts).reshape(counts.shape), counts.sum(axis=0).max()
    starts, is_suspect = (
        np.zeros(len(similar_limits) + 1, np.int64),
        np.zeros(len(similar_limits), np.bool_),
    )
    kept, is_far = np.empty(len(hits.other) + 1, np.int64), np.empty(len(hits.other) + 1, np.bool_)
    others, own = np.empty(most, np.int32), np.empty(most, np.int64)
    lists = np.empty((_BY_PRINT + prints, most), np.int64)
    heap, count = np.empty((1, max(MOST_SIMILAR, *STRONG_CANDIDATES)), np.int64), 0
    bars = np.empty(len(lists), np.int64)
    for query in range(len(similar_limits)):
        size = 0
        for shard in range(len(counts)):
            for hit in range(ends[shard, query] - counts[shard, query], ends[shard, query]):
                at, size = entered(hits.other[hit], others, 0, size, where)
                own[at] = hit
        lists[:, :size], strong_ones = 0, 0
        for at, hit in enumerate(own[:size]):
            other, score = np.int64(others[at]), np.int64(hits.by_words[hit])
            which = _WEAK if score < strong else int(hits.flags[hit] & REPEATS > 0)
            lists[which, at] = (score << ROW_BITS | other) * (score > 0)
            strong_ones += int(which != _WEAK and score > 0)
            nearness = np.int64(hits.by_meaning[hit])
            lists[_SIMILAR, at] = (nearness << ROW_BITS | other) * (nearness > 0)
            for column in range(prints):
                is_first = hits.flags[hit] & FIRST_WITH_PRINT << column > 0
                lists[_BY_PRINT + column, at] = ((1 << ROW_BITS) - other) * is_first
                is_suspect[query] |= is_first
        rooms = (*STRONG_CANDIDATES, FEWEST_CANDIDATES - strong_ones, NEAREST)
        for which in range(len(lists)):
            room = rooms[which] if which < _BY_PRINT else 1
            bars[which] = _least_kept(lists[which, :size], room, heap)
        far_bar = _least_kept(lists[_SIMILAR, :size], similar_limits[query], heap)
        for at in range(size):
            is_near = False
            for which in range(len(lists)):
                is_near |= lists[which, at] >= bars[which]
            kept[count], is_far[count] = own[at], not is_near
            count += is_near or lists[_SIMILAR, at] >= far_bar
        starts[query + 1] = count
    return Candidates(starts, kept[:count], is_far[:count]), is_suspect


@lean_kernel
def _least_kept(ranks: Ints, room: int, heap: Ints) -> int:
    """Return the least rank that is kept in a list with so much room. Zeros are not in the list."""
    size = 0
    for rank in ranks:
        size += rank > 0
    if size <= room or room <= 0:
        return 1 if room > 0 else _NEVER
    for at in range(room):
        heap[0, at] = 0
    for rank in ranks:
        if rank > heap[0, 0]:
            replace_least(heap, 0, 0, room, rank)
    return int(heap[0, 0])


def closest_pairs(
    table: Table, first: int, hits: Hits, candidates: Candidates, search: SearchLimits
) -> Pairs:
    """Keep the closest candidates of each row from `first` on."""
    query, kept = _closest(table, first, hits, candidates, search)
    flags, shared = hits.flags[kept], hits.shared.take(kept, axis=0)
    return Pairs(
        first=first,
        query=query,
        other=hits.other[kept].astype(np.int64),
        cosine=hits.cosine[kept],
        parts=hits.parts.take(kept, axis=0),
        shared=np.multiply(shared, np.float32(1 / FULL_WEIGHT), dtype=np.float32),
        common=hits.common[kept],
        reasons=hits.reasons[kept],
        same_site=flags & SAME_SITE > 0,
        reprint=flags & REPRINT > 0,
    )


@kernel
def _closest(
    table: Table, first: int, hits: Hits, candidates: Candidates, search: SearchLimits
) -> tuple[Ints, Ints]:
    """Return the query of each hit that is kept, and its index."""
    ids, is_reprint, count = table.ids, table.reprint, 0
    queries, kept = np.empty((2, len(candidates.hits)), np.int64)
    ranked, ordered = np.empty((2, 1 << _INDEX_BITS), np.int64)
    kept_ids, sizes = np.empty(1 << _INDEX_BITS, np.uint64), np.zeros(2, np.int64)
    for query in range(first, first + len(candidates.starts) - 1):
        start, end = candidates.starts[query - first : query - first + 2]
        worthy = 0
        for at, hit in enumerate(candidates.hits[start:end]):
            other, cosine = int(hits.other[hit]), hits.cosine[hit]
            prefetch(ids, other)
            ranked[worthy] = _ranked(cosine, other, at)
            least = (
                search.least_far_cosine if candidates.is_far[start + at] else search.least_cosine
            )
            worthy += int(cosine >= least or (hits.flags[hit] & REPRINT > 0 and other < query))
        sort_falling(ranked[:worthy], ordered)
        sizes[:], own = 0, 0
        for rank in ordered[:worthy]:
            hit = candidates.hits[start + (rank & (1 << _INDEX_BITS) - 1)]
            other, reprints = hits.other[hit], hits.flags[hit] & REPRINT > 0
            found = ids[other] == ids[query]  # an article has a row for each of its headlines
            for earlier in range(own):
                found |= kept_ids[earlier] == ids[other]
            is_copy = int(reprints or is_reprint[other])  # copies crowd out no original
            if not found and (sizes[is_copy] < search.most or (reprints and other < query)):
                kept_ids[own], own, sizes[is_copy] = ids[other], own + 1, sizes[is_copy] + 1
                queries[count], kept[count], count = query, hit, count + 1
    return queries[:count], kept[:count]


@kernel
def _ranked(value: float, row: int, index: int) -> np.int64:
    """Return a number that sorts by a value from 0 to 3, then by row, and ends with an index."""
    steps = np.int64(max(value, 0) * (1 << 61 - ROW_BITS - _INDEX_BITS))
    return (steps << ROW_BITS | np.int64(row)) << _INDEX_BITS | index


@kernel
def strongest(pairs: Pairs, scores: Floats, threshold: float, limit: int) -> Ints:
    """Return the indices of each query's best pairs, by query, score (up to 3) and lateness."""
    chosen, count, start, size = np.empty(len(scores), np.int64), 0, 0, 0
    ranked, ordered = np.empty((2, 1 << _INDEX_BITS), np.int64)
    for pair, query in enumerate(pairs.query):
        ranked[size] = _ranked(scores[pair], pairs.other[pair], pair - start)
        size += scores[pair] >= threshold
        if pair + 1 == len(scores) or pairs.query[pair + 1] != query:
            sort_falling(ranked[:size], ordered)
            for rank in range(min(size, limit)):
                chosen[count], count = start + (ordered[rank] & (1 << _INDEX_BITS) - 1), count + 1
            start, size = pair + 1, 0
    return chosen[:count]
