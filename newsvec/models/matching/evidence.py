"""Turns scored pairs into matches that say why."""

from itertools import pairwise, repeat
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.features.terms import Terms
from newsvec.models.match import Evidence, Match
from newsvec.models.matching.hits import possible_reasons
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import Table, hex_ids
from newsvec.models.matching.window import Window

_TERMS_SHOWN = 10
_EVENTS_SHOWN = 10
_KINDS = np.array(["same-event", "reprint"], object)


def explained_matches(
    window: Window, batch: Table, terms: Terms, pairs: Pairs, scores: Floats, chosen: Ints
) -> list[Match]:
    """Return a match for the pairs with some indices. `batch` and `terms` are the queries'."""
    query, other = pairs.query[chosen] - pairs.first, pairs.other[chosen]
    # An article's matches often share the same terms with it, and then have one `Evidence`.
    shared, which = np.unique(query << 32 | pairs.reasons[chosen], return_inverse=True)
    reasons = _reasons(batch, terms, shared >> 32, shared & (1 << 32) - 1)
    distinct = list(map(Evidence, reasons[0::2], reasons[1::2], repeat(())))
    links = window.links(other)
    matches = list(
        map(
            Match,
            hex_ids(window.table.ids[other]),
            map(itemgetter(0), links),
            scores[chosen].astype(np.float64).round(3).tolist(),
            _KINDS[pairs.reprint[chosen].view(np.uint8)].tolist(),
            map(distinct.__getitem__, which.tolist()),
        )
    )
    events = [frozenset(own) for _, own in window.links(batch.places)]
    for at in np.flatnonzero(np.array(list(map(bool, events)))[query]).tolist():
        if links[at][1] and (common := events[query[at]].intersection(links[at][1])):
            shown = tuple(sorted(common)[:_EVENTS_SHOWN])
            matches[at].evidence = replace(matches[at].evidence, events=shown)
    return matches


def _reasons(batch: Table, terms: Terms, query: Ints, shared: Ints) -> list[tuple[str, ...]]:
    """Return the names that each pair shares, and after each the words."""
    entries, ends = _shared(
        batch, query, shared, terms.is_light, terms.is_name, terms.entries.spans
    )
    labels = np.empty(len(batch.keys), object)
    used = np.flatnonzero(np.bincount(entries))
    labels[used] = terms.labels(used)
    worded = tuple(labels[entries].tolist())
    return [worded[start:end] for start, end in pairwise(ends.tolist())]


@kernel
def _shared(
    batch: Table, query: Ints, shared: Ints, is_light: Bools, is_name: Bools, spans: Ints
) -> tuple[Ints, Ints]:
    """Return the heaviest entries that pairs share, and where each one's names and words end.

    The words of one listed name have one label, so only the heaviest of them is returned.
    """
    entries = np.empty(len(query) * _TERMS_SHOWN, np.int64)
    ends, top, count = np.zeros(2 * len(query) + 1, np.int64), np.empty(_TERMS_SHOWN, np.int64), 0
    for pair, row in enumerate(query):
        if pair == 0 or row != query[pair - 1]:
            own = possible_reasons(batch, row)
        size = 0
        for bit in range(len(own)):
            if shared[pair] >> bit & 1 and size < _TERMS_SHOWN and not is_light[own[bit]]:
                top[size], size = own[bit], size + 1
        for part in range(2):
            for entry in top[:size]:
                is_new = is_name[entry] == (part == 0)
                for shown in entries[ends[2 * pair + part] : count]:
                    is_new &= spans[shown, 2] != spans[entry, 2]
                if is_new:
                    entries[count], count = entry, count + 1
            ends[2 * pair + part + 1] = count
    return entries[:count], ends
