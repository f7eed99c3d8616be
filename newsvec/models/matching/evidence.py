"""Turns scored pairs into matches that say why."""

from collections.abc import Sequence

import numpy as np

from newsvec.models.arrays import Floats, Ints, kernel
from newsvec.models.features.terms import Kind, Terms
from newsvec.models.match import Evidence, Match
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.window import Selection

_TERMS_SHOWN = 10
_LIGHTEST_SHOWN = round(0.07 * 65535)  # a lighter term is no reason
_EVENTS_SHOWN = 10


def explained_matches(
    queries: Run, terms: Terms, pairs: Pairs, scores: Floats
) -> list[list[Match]]:
    """Return the matches of each row of `queries`, in the order in which the pairs are given."""
    ours, query, other = queries.rows, pairs.query, pairs.other
    shared = np.full((len(query), _TERMS_SHOWN), -1, np.int32)
    telling = np.where((ours.kinds < Kind.THEME) & ~terms.is_light, ours.weights, 0)
    for run, places, rows in other.by_run():
        _heaviest_shared(
            queries.starts, ours.keys, telling, run.starts, run.rows.keys,
            query, rows, places, shared,
        )  # fmt: skip
    # An article's matches often share the same terms with it, so each set is worded once.
    packed = shared.view(f"V{shared.itemsize * _TERMS_SHOWN}").ravel().tolist()
    used = np.unique(shared[shared >= 0])
    labels = dict(zip(used.tolist(), terms.labels(used), strict=True))
    names = set(used[terms.is_name[used]].tolist())
    worded = {
        key: _names_and_words(memoryview(key).cast("i"), labels, names) for key in set(packed)
    }
    matches: list[list[Match]] = [[] for _ in range(len(ours))]
    own = Selection([queries], queries.first + np.arange(len(ours))).links()
    for row, number, (url, events), probability, is_reprint, key in zip(
        query.tolist(), other.column("ids").tolist(), other.links(),
        scores.astype(np.float64).round(3).tolist(), pairs.reprint.tolist(), packed, strict=True,
    ):  # fmt: skip
        both = _shared_events(own[row][1], events) if events and own[row][1] else ()
        evidence = Evidence(*worded[key], both)
        match = Match(
            f"{number:016x}", url, probability, "reprint" if is_reprint else "same-event", evidence
        )
        matches[row].append(match)
    return matches


def _names_and_words(
    entries: Sequence[int], labels: dict[int, str], named: set[int]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names: dict[str, None] = {}
    words: dict[str, None] = {}
    for entry in entries:
        if entry < 0:
            break
        (names if entry in named else words)[labels[entry]] = None
    return tuple(names), tuple(words)


def _shared_events(ours: tuple[int, ...], theirs: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(ours).intersection(theirs))[:_EVENTS_SHOWN])


@kernel
def _heaviest_shared(
    our_starts: Ints, our_keys: Ints, our_weights: Ints, their_starts: Ints, their_keys: Ints,
    query: Ints, rows: Ints, places: Ints, shared: Ints,
) -> None:  # fmt: skip
    """Fill each pair's row of `shared` with our entries that they have too, heaviest first."""
    for pair, place in enumerate(places):
        theirs, their_end = their_starts[rows[pair]], their_starts[rows[pair] + 1]
        top = shared[place]
        for ours in range(our_starts[query[place]], our_starts[query[place] + 1]):
            while theirs < their_end and their_keys[theirs] < our_keys[ours]:
                theirs += 1
            is_shared = theirs < their_end and their_keys[theirs] == our_keys[ours]
            if is_shared and our_weights[ours] >= _LIGHTEST_SHOWN:
                entry = ours
                for at in range(len(top)):
                    if entry >= 0 and (top[at] < 0 or our_weights[top[at]] < our_weights[entry]):
                        top[at], entry = entry, top[at]
