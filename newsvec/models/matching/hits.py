"""Hits: a batch's candidates in one shard, each measured against its query."""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Ints, kernel, lean_kernel, prefetch, sort_falling
from newsvec.models.features.terms import PAGE_PRINT, Kind
from newsvec.models.matching.index import NO_ROW, ROW_BITS
from newsvec.models.matching.rows import DENSE_LENGTH, FULL_WEIGHT, GIST, MEANING, Table, writable
from newsvec.models.static import WIDTH

REPEATS, REPRINT, SAME_SITE = 1, 2, 4
FIRST_WITH_PRINT = 8
"""Bits of `Hits.flags`: the other's `Table.repeats`; the two share a fingerprint and are much
alike; and they have one publisher. From the last on, a bit for each of the query's fingerprints
says that the other is the shard's first with it."""

# Pages that share only a site's standing title, or its sidebar, share a fingerprint too.
_REPRINT_COSINE = 0.6
_SAME_SITE_REPRINT_COSINE = 0.8
_SAME_PAGE_REPRINT_COSINE = 0.4  # some sites tell articles apart by the fragment alone

_LIGHTEST_REASON = round(0.07 * FULL_WEIGHT)
_MOST_REASONS = 32
_BUCKET_SHIFT = 20  # a query's terms are looked up by the bits of their keys above this
_AHEAD = 4  # how many candidates ahead memory is asked for
_KINDS = len(Kind)


class Hits(NamedTuple):
    """h pairs of a query and another article, by query. No pair is there twice.

    Attributes:
        counts: How many each query has: int32.
        other: The other's place in the whole window: int32.
        by_words: Its score in the index, or 0 if it was not found there: int32.
        by_meaning: The nearness of its signature, likewise: uint8.
        flags: uint8.
        cosine: Of their vectors, without the blur of hashing: float32.
        parts: The cosines of their words, of their meanings and of their gists: float32, (h, 3).
        shared: For the query and the other, the squared weight of each `Kind` of term that both
            have, out of `FULL_WEIGHT`: uint16, (h, 2, kinds).
        common: How many terms they share: uint16.
        reasons: A bit for each of the query's `possible_reasons` that the other has: uint32.
    """

    counts: np.ndarray
    other: np.ndarray
    by_words: np.ndarray
    by_meaning: np.ndarray
    flags: np.ndarray
    cosine: np.ndarray
    parts: np.ndarray
    shared: np.ndarray
    common: np.ndarray
    reasons: np.ndarray


def concatenated(parts: list[Hits]) -> Hits:
    """Put hits one after another."""
    if len(parts) == 1:
        return Hits._make(map(writable, parts[0]))
    return Hits._make(map(np.concatenate, zip(*parts, strict=True)))


def measured(
    table: Table, batch: Table, first: int, by_words: Ints, by_meaning: Ints, by_prints: Ints
) -> Hits:
    """Compare each of a batch's rows from `first` on with its candidates among `table`'s.

    Those are what `Index.candidates`, `find_similar` and `Index.first_with_prints` return.
    """
    most = np.count_nonzero(by_words) + np.count_nonzero(by_meaning) + by_prints.size
    hits = Hits(
        counts=np.empty(len(by_prints), np.int32),
        other=np.empty(most, np.int32),
        by_words=np.zeros(most, np.int32),
        by_meaning=np.zeros(most, np.uint8),
        flags=np.zeros(most, np.uint8),
        cosine=np.empty(most, np.float32),
        parts=np.empty((most, 3), np.float32),
        shared=np.empty((most, 2, _KINDS), np.uint16),
        common=np.empty(most, np.uint16),
        reasons=np.empty(most, np.uint32),
    )
    count = _measure(table, batch, first, by_words, by_meaning, by_prints, hits)
    return Hits(hits.counts, *(column[:count] for column in hits[1:]))


@kernel
def _measure(
    table: Table, batch: Table, first: int,
    by_words: Ints, by_meaning: Ints, by_prints: Ints, hits: Hits,
) -> int:  # fmt: skip
    """Fill in `hits`, and return how many there are."""
    others, where, end = np.empty_like(hits.other), np.empty(len(table.ids), np.int32), 0
    buckets = np.zeros(1 << 32 - _BUCKET_SHIFT, np.int16)
    for query in range(len(by_prints)):
        start = end
        for ranked in by_words[query]:
            if ranked:
                at, end = entered(np.int32(ranked), others, start, end, where)
                hits.by_words[at] = ranked >> ROW_BITS
        for ranked in by_meaning[query]:
            if ranked:
                at, end = entered(np.int32(ranked), others, start, end, where)
                hits.by_meaning[at] = ranked >> ROW_BITS
        for column, row in enumerate(by_prints[query]):
            if row != NO_ROW:
                at, end = entered(np.int32(row), others, start, end, where)
                hits.flags[at] |= FIRST_WITH_PRINT << column
        _compare(table, batch, first + query, others[:end], start, buckets, hits)
        hits.counts[query] = end - start
    return end


@lean_kernel
def entered(row: np.int32, rows: Ints, start: int, end: int, where: Ints) -> tuple[int, int]:
    """Add a row to the set `rows[start:end]`, and return its position there and the new end.

    This is a sparse set (Briggs and Torczon, 1993): `where` has room for each row, and may begin
    with any values.
    """
    at = int(where[row])
    if start <= at < end and rows[at] == row:
        return at, end
    where[row], rows[end] = end, row
    return end, end + 1


@kernel
def possible_reasons(table: Table, row: int) -> Ints:
    """Return the entries of a row's terms that may be given as reasons, heaviest first."""
    start, end = table.starts[row], table.starts[row + 1]
    ranked, count = np.empty((2, end - start + 1), np.int64), 0
    for term in range(start, end):
        ranked[0, count] = np.int64(table.weights[term]) << 32 | end - term
        count += table.kinds[term] < Kind.THEME.value and table.weights[term] >= _LIGHTEST_REASON
    sort_falling(ranked[0, :count], ranked[1])
    return np.asarray(end - (ranked[1, : min(count, _MOST_REASONS)] & (1 << 32) - 1))


@kernel
def _compare(
    table: Table, batch: Table, query: int, rows: Ints, first: int, buckets: Ints, hits: Hits
) -> None:
    """Fill in the hits of `rows` from `first` on. `buckets` is left as zeros."""
    starts, keys, weights, kinds = table.starts, table.keys, table.weights, table.kinds
    own = slice(batch.starts[query], batch.starts[query + 1])
    our_keys, our_weights, our_kinds = batch.keys[own], batch.weights[own], batch.kinds[own]
    dense, lengths, prints = batch.dense[query], batch.lengths[query], batch.fingerprints[query]
    bits, longest = np.zeros(len(our_keys), np.uint32), 0
    for bit, term in enumerate(possible_reasons(batch, query)):
        bits[term - own.start] = 1 << bit
    for other in rows[first:]:
        longest = max(longest, starts[other + 1] - starts[other])
    found, shared = np.empty(longest, np.uint64), np.empty((2, _KINDS), np.float32)
    for ours, key in enumerate(our_keys):
        buckets[key >> _BUCKET_SHIFT] = ours + 1
    for hit in range(first - _AHEAD, len(rows)):
        if hit + _AHEAD < len(rows):
            _ask_for(table, rows[hit + _AHEAD])
        if hit < first:
            continue
        other, count = rows[hit], np.uint64(0)
        for theirs in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
            found[count] = theirs
            count += np.uint64(buckets[keys[theirs] >> np.uint32(_BUCKET_SHIFT)] > 0)
        for kind in range(_KINDS):
            shared[0, kind] = shared[1, kind] = 0
        common, words, reasons = 0, np.float32(0), np.uint32(0)
        for at in range(count):
            theirs = found[at]
            ours = buckets[keys[theirs] >> np.uint32(_BUCKET_SHIFT)] - 1
            while ours > 0 and our_keys[ours] > keys[theirs]:
                ours -= 1
            is_shared = our_keys[ours] == keys[theirs]
            scale = np.float32(is_shared) / np.float32(FULL_WEIGHT)
            a, b = scale * np.float32(our_weights[ours]), scale * np.float32(weights[theirs])
            words, common = words + a * b, common + is_shared
            reasons = np.uint32(reasons | bits[ours] * is_shared)
            shared[0, our_kinds[ours]] += a * a
            shared[1, kinds[theirs]] += b * b
        for side in range(2):
            for kind in range(_KINDS):
                mass = min(shared[side, kind], np.float32(1)) * np.float32(FULL_WEIGHT)
                hits.shared[hit, side, kind] = np.int32(mass + np.float32(0.5))
        hits.parts[hit, 0], hits.common[hit], hits.reasons[hit] = words, common, reasons
        cosine = words * lengths[0] * table.lengths[other, 0]
        for part in (MEANING, GIST):
            total = np.int32(0)
            for at in range(WIDTH):
                product = np.int32(dense[part, at]) * np.int32(table.dense[other, part, at])
                total = np.int32(total + product)
            hits.parts[hit, 1 + part] = total / DENSE_LENGTH**2
            cosine += hits.parts[hit, 1 + part] * lengths[1 + part] * table.lengths[other, 1 + part]
        least, same_site = np.inf, batch.sites[query] == table.sites[other]
        for column in range(len(prints)):
            if prints[column] == table.fingerprints[other, column] != 0:
                least = min(least, _reprint_cosine(column, same_site))
        is_reprint = (words + hits.parts[hit, 1]) / 2 >= least
        hits.flags[hit] |= REPEATS * table.repeats[other] | REPRINT * is_reprint
        hits.flags[hit] |= SAME_SITE * same_site
        hits.cosine[hit], hits.other[hit] = cosine, table.places[other]
    for key in our_keys:
        buckets[key >> _BUCKET_SHIFT] = 0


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
    prefetch(table.places, row)
    prefetch(table.repeats, row)
