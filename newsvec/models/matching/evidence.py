"""Turns scored pairs into matches that say why."""

from itertools import pairwise

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.features.terms import Kind, Terms
from newsvec.models.match import Evidence, Match
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import FULL_WEIGHT, Table, hex_ids
from newsvec.models.matching.window import Window

_TERMS_SHOWN = 10
_LIGHTEST_SHOWN = round(0.07 * FULL_WEIGHT)  # a lighter term is no reason
_EVENTS_SHOWN = 10
_KINDS = np.array(["same-event", "reprint"], object)


def explained_matches(
    window: Window, terms: Terms, pairs: Pairs, scores: Floats, places: Ints
) -> list[Match]:
    """Return a match for the pairs at some places. `terms` are those of the queries."""
    table, query, other = window.table, pairs.query[places], pairs.other[places]
    rows, which = np.unique(np.concatenate([query, other]), return_inverse=True)
    links, ours, theirs = window.links(rows), which[: len(query)], which[len(query) :].tolist()
    events = (
        _shared_events(links[a][1], links[b][1]) if links[a][1] else ()
        for a, b in zip(ours.tolist(), theirs, strict=True)
    )
    reasons = _reasons(table, terms, pairs.first, query, other)
    return list(
        map(
            Match,
            hex_ids(table.ids[other]),
            [links[row][0] for row in theirs],
            scores[places].astype(np.float64).round(3).tolist(),
            _KINDS[pairs.reprint[places].view(np.uint8)].tolist(),
            map(Evidence, reasons[0::2], reasons[1::2], events),
        )
    )


def _reasons(
    table: Table, terms: Terms, first: int, query: Ints, other: Ints
) -> list[tuple[str, ...]]:
    """Return the names that each pair shares, and after each the words."""
    telling = (terms.entries.kinds < Kind.THEME) & ~terms.is_light
    entries, ends = _shared(table, first, query, other, telling, terms.is_name, terms.entries.spans)
    labels = np.empty(len(telling), object)
    used = np.flatnonzero(np.bincount(entries))
    labels[used] = terms.labels(used)
    worded = tuple(labels[entries].tolist())
    return [worded[start:end] for start, end in pairwise(ends.tolist())]


def _shared_events(ours: tuple[int, ...], theirs: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(ours).intersection(theirs))[:_EVENTS_SHOWN]) if theirs else ()


@kernel
def _shared(
    table: Table, first: int, query: Ints, other: Ints, telling: Bools, is_name: Bools, spans: Ints
) -> tuple[Ints, Ints]:
    """Return the heaviest entries that pairs share, and where each one's names and words end.

    The words of one listed name have one label, so only the heaviest of them is returned.
    """
    starts, keys, weights = table.starts, table.keys, table.weights
    entries = np.empty(len(query) * _TERMS_SHOWN, np.int64)
    ends, top, count = np.zeros(2 * len(query) + 1, np.int64), np.empty(_TERMS_SHOWN, np.int64), 0
    for pair, row in enumerate(query):
        if pair == 0 or row != query[pair - 1]:
            own = np.arange(starts[row], starts[row + 1])
            own = own[telling[own - starts[first]] & (weights[own] >= _LIGHTEST_SHOWN)]
            own = own[np.argsort(FULL_WEIGHT - weights[own], kind="mergesort")]
        theirs, size = keys[starts[other[pair]] : starts[other[pair] + 1]], 0
        for ours in own:
            found = False
            for at in range(len(theirs)):
                found |= theirs[at] == keys[ours]
            if found and size < _TERMS_SHOWN:
                top[size], size = ours - starts[first], size + 1
        for part in range(2):
            for entry in top[:size]:
                is_new = is_name[entry] == (part == 0)
                for shown in entries[ends[2 * pair + part] : count]:
                    is_new &= spans[shown, 2] != spans[entry, 2]
                if is_new:
                    entries[count], count = entry, count + 1
            ends[2 * pair + part + 1] = count
    return entries[:count], ends
