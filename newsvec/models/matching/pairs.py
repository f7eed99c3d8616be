"""Measures how alike each article and each of its candidates are."""

from dataclasses import dataclass

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.matching.index import Run
from newsvec.models.matching.window import Selection


@dataclass(frozen=True)
class Pairs:
    """p pairs of a query and another article, sorted by query. Each array has p rows.

    Attributes:
        query: The query's row in its batch.
        other: The other articles.
        words: The exact cosine of their terms.
        meaning: The cosine of their static embeddings.
        gist: The cosine of their gist vectors.
        shared_terms: How many terms they share.
        hours_apart: Between their slots.
        reprint: They share a fingerprint.
    """

    query: Ints
    other: Selection
    words: Floats
    meaning: Floats
    gist: Floats
    shared_terms: Floats
    same_site: Bools
    hours_apart: Floats
    reprint: Bools


def compare(queries: Run, query: Ints, other: Selection) -> Pairs:
    """Measure the pairs of `queries`' rows `query` with the articles `other`."""
    ours = queries.rows
    words, shared, meaning, gist = np.zeros((4, len(query)), np.float32)
    for run, places, rows in other.by_run():
        theirs = run.rows
        _sparse_dots(
            queries.starts, ours.keys, ours.weights, run.starts, theirs.keys, theirs.weights,
            query, rows, places, words, shared,
        )  # fmt: skip
        _dense_dots(ours.meaning, theirs.meaning, query, rows, places, meaning)
        _dense_dots(ours.gist, theirs.gist, query, rows, places, gist)
    prints = ours.fingerprints[query]
    return Pairs(
        query=query,
        other=other,
        words=words,
        meaning=meaning * ours.meaning_scale[query] * other.column("meaning_scale"),
        gist=gist * ours.gist_scale[query] * other.column("gist_scale"),
        shared_terms=shared,
        same_site=ours.sites[query] == other.column("sites"),
        hours_apart=np.abs(ours.slots[query] - other.column("slots")) / 3600,
        reprint=((prints == other.column("fingerprints")) & (prints != 0)).any(axis=1),
    )


@kernel
def _sparse_dots(
    our_starts: Ints, our_keys: Ints, our_weights: Ints,
    their_starts: Ints, their_keys: Ints, their_weights: Ints,
    query: Ints, rows: Ints, places: Ints, dots: Floats, shared: Floats,
) -> None:  # fmt: skip
    for pair, place in enumerate(places):
        ours, our_end = our_starts[query[place]], our_starts[query[place] + 1]
        theirs, their_end = their_starts[rows[pair]], their_starts[rows[pair] + 1]
        total, count = np.float32(0), 0
        while ours < our_end and theirs < their_end:
            our_key, their_key = our_keys[ours], their_keys[theirs]
            if our_key == their_key:
                total += np.float32(our_weights[ours]) * np.float32(their_weights[theirs])
                count += 1
            ours += our_key <= their_key
            theirs += their_key <= our_key
        dots[place], shared[place] = total / 65535**2, count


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
