"""Measures how alike each article and each of its candidates are."""

from dataclasses import dataclass

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.matching.index import Run
from newsvec.models.matching.window import Selection
from newsvec.models.verbatim.terms import Kind

# Pages that share only a site's standing title, or its sidebar, share a fingerprint too.
_REPRINT_COSINE = 0.65
_SAME_SITE_REPRINT_COSINE = 0.85

_Terms = tuple[Ints, Ints, Ints, Ints]


@dataclass(frozen=True)
class Pairs:
    """p pairs of a query and another article, sorted by query. Each array has p rows.

    Attributes:
        query: The query's row in its batch.
        other: The other articles.
        cosine: Of their vectors, without the blur of hashing.
        words: The part of that which comes from shared terms.
        masses: For the query and the other, the squared weight of each `Kind` of term: (p, 2, 4).
        shared: How much of that is in terms that both have.
        sizes: How many terms each of the two has: (p, 2).
        common: How many they share.
        earlier: The other came first. Within a batch, most pairs are there both ways round.
        hours_apart: Between their slots.
        reprint: They share a fingerprint, and are much alike.
    """

    query: Ints
    other: Selection
    cosine: Floats
    words: Floats
    masses: Floats
    shared: Floats
    sizes: Ints
    common: Floats
    earlier: Bools
    same_site: Bools
    hours_apart: Floats
    reprint: Bools


def compare(queries: Run, query: Ints, other: Selection) -> Pairs:
    """Measure the pairs of `queries`' rows `query` with the articles `other`."""
    ours, directory = queries.rows, _directory(queries)
    words, common, meaning, gist = np.zeros((4, len(query)), np.float32)
    shared = np.zeros((len(query), 2, len(Kind)), np.float32)
    for run, places, rows in other.by_run():
        _sparse_dots(
            _terms(queries), directory, _terms(run), query, rows, places, words, common, shared
        )
        _dense_dots(ours.meaning, run.rows.meaning, query, rows, places, meaning)
        _dense_dots(ours.gist, run.rows.gist, query, rows, places, gist)
    meaning *= ours.meaning_scale[query] * other.column("meaning_scale")
    gist *= ours.gist_scale[query] * other.column("gist_scale")
    cosine = words + meaning + gist
    prints = ours.fingerprints[query]
    same_print = ((prints == other.column("fingerprints")) & (prints != 0)).any(axis=1)
    same_site = ours.sites[query] == other.column("sites")
    alike = cosine >= np.where(same_site, _SAME_SITE_REPRINT_COSINE, _REPRINT_COSINE)
    return Pairs(
        query=query,
        other=other,
        cosine=cosine,
        words=words,
        masses=np.stack([ours.masses[query], other.column("masses")], axis=1),
        shared=shared,
        sizes=np.column_stack([ours.sizes[query], other.column("sizes")]),
        common=common,
        earlier=other.numbers < queries.first + query,
        same_site=same_site,
        hours_apart=np.abs(ours.slots[query] - other.column("slots")) / 3600,
        reprint=same_print & alike,
    )


def strongest(pairs: Pairs, scores: Floats, threshold: float, limit: int) -> Ints:
    """Return the places of each query's best pairs above the threshold, by query and then score."""
    above = np.flatnonzero(scores >= threshold)
    order = above[np.lexsort((-pairs.other.numbers[above], -scores[above], pairs.query[above]))]
    query = pairs.query[order]
    return order[np.arange(len(order)) - np.searchsorted(query, query) < limit]


def _terms(run: Run) -> _Terms:
    return run.starts, run.rows.keys, run.rows.weights, run.rows.kinds


def _directory(run: Run) -> Ints:
    """Return, for each row and each top byte of a key, the last entry with that byte, or -1."""
    directory = np.full(len(run.rows) << 8, -1, np.int32)
    places = np.repeat(np.arange(len(run.rows)) << 8, run.rows.sizes) + (run.rows.keys >> 24)
    np.maximum.at(directory, places, np.arange(len(places), dtype=np.int32))
    return directory.reshape(-1, 256)


@kernel
def _sparse_dots(
    our_terms: _Terms, directory: Ints, their_terms: _Terms,
    query: Ints, rows: Ints, places: Ints, dots: Floats, common: Floats, shared: Floats,
) -> None:  # fmt: skip
    our_starts, our_keys, our_weights, our_kinds = our_terms
    their_starts, their_keys, their_weights, their_kinds = their_terms
    for pair, place in enumerate(places):
        row = query[place]
        for theirs in range(their_starts[rows[pair]], their_starts[rows[pair] + 1]):
            key = their_keys[theirs]
            ours = directory[row, key >> 24]
            if ours < 0:
                continue
            while ours > our_starts[row] and our_keys[ours] > key:
                ours -= 1
            if our_keys[ours] == key:
                a, b = our_weights[ours] / 65535, their_weights[theirs] / 65535
                dots[place] += a * b
                common[place] += 1
                shared[place, 0, our_kinds[ours]] += a * a
                shared[place, 1, their_kinds[theirs]] += b * b


@kernel
def _dense_dots(
    ours: Ints, theirs: Ints, query: Ints, rows: Ints, places: Ints, dots: Floats
) -> None:
    for pair, place in enumerate(places):
        a, b = ours[query[place]], theirs[rows[pair]]
        total = np.int32(0)
        for at in range(len(a)):
            total = np.int32(total + np.int32(a[at]) * np.int32(b[at]))
        dots[place] = total
