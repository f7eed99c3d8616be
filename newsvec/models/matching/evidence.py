"""Chooses the pairs that are published, and turns them into matches that say why."""

from functools import cached_property
from itertools import pairwise, repeat
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.features.terms import Terms
from newsvec.models.match import Evidence, Match
from newsvec.models.matching.hits import possible_reasons
from newsvec.models.matching.pairs import Pairs, strongest
from newsvec.models.matching.rows import Table, decode_links, encoded_links, hex_ids

_TERMS_SHOWN = 10
_EVENTS_SHOWN = 10
_KINDS = np.array(["same-event", "reprint"], object)


class Matches:
    """A batch's matches. They stay columns until they are read, which any thread may do later.

    Args:
        table: The window, which ends with `batch`. It may change afterwards.
        same_story: Which pairs are in one story.
        limit: How many are published for an article.
    """

    def __init__(
        self, table: Table, batch: Table, terms: Terms, pairs: Pairs,
        scores: Floats, same_story: Bools, threshold: float, limit: int,
    ) -> None:  # fmt: skip
        scores = scores.round(5)  # `strongest` tells no finer ones apart
        published = strongest(pairs, scores, threshold, limit)
        within = strongest(pairs, np.where(same_story, scores, np.float32(-1)), 0, 1)
        chosen, which = np.unique(np.concatenate([published, within]), return_inverse=True)
        self._published, self._within = np.split(which, [len(published)])
        self._batch, self._terms, self._query = batch, terms, pairs.query[chosen] - pairs.first
        self._ids = table.ids[pairs.other[chosen]]
        self._links = encoded_links(table.links, table.link_starts, pairs.other[chosen])
        self._scores, self._reprint = scores[chosen], pairs.reprint[chosen]
        self._reasons = pairs.reasons[chosen]

    @property
    def published(self) -> list[list[Match]]:
        """For each article, those above the threshold, best first."""
        matches = list(map(self._explained.__getitem__, self._published.tolist()))
        ends = np.searchsorted(self._query[self._published], np.arange(len(self._terms) + 1))
        return [matches[start:end] for start, end in pairwise(ends.tolist())]

    @property
    def joined(self) -> list[Match | None]:
        """For each article, its best within its story, whatever the threshold."""
        matches = map(self._explained.__getitem__, self._within.tolist())
        by_query = dict(zip(self._query[self._within].tolist(), matches, strict=True))
        return list(map(by_query.get, range(len(self._terms))))

    @cached_property
    def _explained(self) -> list[Match]:
        batch, query, links = self._batch, self._query, decode_links(self._links)
        # An article's matches often share the same terms with it, and then have one `Evidence`.
        shared, which = np.unique(query << 32 | self._reasons, return_inverse=True)
        reasons = _reasons(batch, self._terms, shared >> 32, shared & (1 << 32) - 1)
        distinct = list(map(Evidence, reasons[0::2], reasons[1::2], repeat(())))
        matches = list(
            map(
                Match,
                hex_ids(self._ids),
                map(itemgetter(0), links),
                self._scores.astype(np.float64).round(3).tolist(),
                _KINDS[self._reprint.view(np.uint8)].tolist(),
                map(distinct.__getitem__, which.tolist()),
            )
        )
        own = encoded_links(batch.links, batch.link_starts, np.arange(len(batch.ids)))
        events = [frozenset(each) for _, each in decode_links(own)]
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
