"""Trains the gist space online, a slot at a time, with exponential decay of past counts."""

from datetime import datetime

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Ints, lean_kernel, nested, part_of
from newsvec.models.features.fields import Field
from newsvec.models.features.terms import Entries, Kind, Terms
from newsvec.models.gist import glove
from newsvec.models.gist.periods import LATE_DAYS, Calendar, Period
from newsvec.models.gist.space import NAME_BYTES, GistSpace
from newsvec.models.static import StaticTable
from newsvec.models.tally import KEY, empty_tally
from newsvec.models.verbatim import Weights

_DAY = 86_400
HALF_LIFE_SECONDS = {"day": _DAY / 2, "week": 7 * _DAY / 2, "month": 30 * _DAY / 2}
_LONGEST_GAP = 2.0  # in half-lives, so that neither a pause nor a wrong date forgets everything
_FIELDS = tuple(map(int, (Field.PERSON, Field.ORGANIZATION, Field.PLACE, Field.THEME)))
_PREFIXES = ("person", "organization", "place", "theme", "phrase", "word")


class GistLearner:
    """Trains a `GistSpace` in place. It is deterministic, bit for bit.

    Old news needs counts of its own, and would fade the current ones away. So those are set aside
    while the calendar is away, and the stream goes on from them.

    Attributes:
        loss: GloVe's mean loss on the cells last trained.
    """

    def __init__(self, period: Period, space: GistSpace, arrays: Arrays) -> None:
        """Resume from the state that `arrays` returned, without copying it, or start empty."""
        self.space = space
        self.calendar = Calendar(period, part_of(arrays, "calendar"))
        self._half_life = HALF_LIFE_SECONDS[period]
        self._cells = arrays["cells"] if arrays else empty_tally(glove.CELLS)
        self.loss, self._latest = map(float, arrays.get("last", (0, np.inf)))
        self._newest = float(arrays.get("newest", [-np.inf])[0])
        self._aside = part_of(arrays, "aside")

    def arrays(self) -> Arrays:
        """Return the state that only training needs, without copying. The space has the rest."""
        own = {"cells": self._cells, "last": np.array([self.loss, self._latest])}
        own["newest"] = np.array([self._newest])
        return own | nested(calendar=self.calendar.arrays(), aside=self._aside)

    def learn(
        self, terms: Terms, weights: Weights, table: StaticTable, original: Bools, time: datetime
    ) -> None:
        """Take in a slot. Reprints, for which `original` is False, are left out."""
        self.resume(time)
        if self.calendar.leaves(time):
            self._aside = {name: array.copy() for name, array in self._tables().items()}
            self._aside["clocks"] = np.array([self.space.clock, self.space.articles, self._latest])
        self.calendar.advance(time)
        if not self.calendar.is_away:
            self._aside = {}
        if not self.calendar.is_straying_back:
            self._advance_clock(time.timestamp())
        if original.any():
            space = self.space
            space.articles += int(original.sum())
            self.loss, admitted = glove.train(
                terms, weights, table, original, space.vocabulary, self._cells, space.clock
            )
            names = np.array(_names(terms, admitted[:, 1]), f"S{NAME_BYTES}")
            space.names[admitted[:, 0]] = names.view(np.uint8).reshape(-1, NAME_BYTES)

    def resume(self, time: datetime) -> None:
        """Put back what was set aside, if a slot at `time` goes on from there."""
        if self._aside and self.calendar.returns(time):
            aside, self._aside = self._aside, {}
            for name, array in self._tables().items():
                array[:] = aside[name]
            self.space.clock, self.space.articles, self._latest = aside["clocks"].tolist()

    def sizes(self) -> tuple[int, int]:
        """Return how many terms have a vector, and how many cells a count."""
        tallies = (self.space.vocabulary.tally, self._cells)
        terms, cells = (int(np.count_nonzero(tally[:, KEY])) for tally in tallies)
        return terms, cells

    def _tables(self) -> Arrays:
        return self.space.vocabulary._asdict() | {"names": self.space.names, "cells": self._cells}

    def _advance_clock(self, now: float) -> None:
        """A late slot leaves the clock alone, but the clock resumes from one that is far older.

        When the stream then comes back, only the time since its newest slot has passed.
        """
        is_leap = now - self._latest > LATE_DAYS * _DAY
        since = max(self._latest, self._newest) if is_leap else self._latest
        self._newest = max(self._newest, now)
        if now > since:
            passed = min((now - since) / self._half_life, _LONGEST_GAP)
            self.space.clock += passed
            self.space.articles *= 0.5**passed
        if not 0 <= self._latest - now <= LATE_DAYS * _DAY:
            self._latest = now


def _names(terms: Terms, entries: Ints) -> list[bytes]:
    """Name terms as "person:ada lovelace", "word:flood" or "phrase:flash flood"."""
    found, text = np.empty((len(entries), 3), np.int64), terms.text
    _describe(terms.entries, np.ascontiguousarray(entries), found)
    return [
        f"{_PREFIXES[prefix]}:{text[start:end].lower()}".encode(errors="replace")
        for prefix, start, end in zip(*found.T.tolist(), strict=True)
    ]


@lean_kernel
def _describe(all_entries: Entries, entries: Ints, found: Ints) -> None:
    """Fill in each entry's place in `_PREFIXES`, and its span."""
    _, kinds, ranks, _, _, _, spans = all_entries
    for row, entry in enumerate(entries):
        is_whole = spans[entry, 1] - spans[entry, 0] == spans[entry, 3] - spans[entry, 2]
        prefix = 0
        while prefix < len(_FIELDS) and not (is_whole and ranks[entry, _FIELDS[prefix]]):
            prefix += 1
        found[row, 0] = prefix + (prefix == len(_FIELDS) and kinds[entry] != Kind.PHRASE.value)
        found[row, 1], found[row, 2] = spans[entry, 0], spans[entry, 1]
