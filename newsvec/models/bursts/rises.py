"""Finds the names and themes of one feed whose coverage has just risen, and groups them."""

import math
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.bursts.history import History, Tally, surprise

HOUR_SECONDS = 3600
FEWEST_SOURCES = 5

_SLOTS_A_DAY = 96
_MOST_RECENT_BATCHES = 16
_MOST_TERMS = 256
_ABOVE_ROUTINE = 1.5
_OVERLAP = 0.3


class Coverage(msgspec.Struct):
    """The names and themes of a batch's articles, reprints left out.

    Attributes:
        slot: Its time, in seconds since 1970.
        keys: Each mention's term: uint32.
        owners: Each mention's article: int32.
        sites: Each article's site: uint32.
        stories: Each article's story: uint64.
    """

    slot: int
    keys: np.ndarray
    owners: np.ndarray
    sites: np.ndarray
    stories: np.ndarray
    tally: Tally


class Rises(NamedTuple):
    """Terms, the most surprising first, with the sites that an hour was expected to give each."""

    keys: Ints
    surprise: Floats
    expected: Floats

    def where(self, chosen: Bools | Ints) -> "Rises":
        return Rises(self.keys[chosen], self.surprise[chosen], self.expected[chosen])


class Watch(msgspec.Struct):
    """One feed's last hour, which is not yet part of its history.

    Attributes:
        routine: For a day of batches, the highest surprise of a term that was in no burst.
    """

    recent: list[Coverage] = []
    routine: list[float] = []

    def advance(self, coverage: Coverage, history: History) -> None:
        """Take in a batch, and hand those that are not of the hour up to it to the history."""
        kept = []
        for age, earlier in zip(range(len(self.recent), 0, -1), self.recent, strict=True):
            if 0 <= coverage.slot - earlier.slot < HOUR_SECONDS and age < _MOST_RECENT_BATCHES:
                kept.append(earlier)
            else:
                history.add(earlier.slot // HOUR_SECONDS, earlier.tally)
        self.recent = [*kept, coverage]

    def rises(self, history: History) -> Rises | None:
        """Test the newest batch's terms over that batch, the last two, and so on up to an hour."""
        tallies = [coverage.tally for coverage in reversed(self.recent)]
        keys, hour = tallies[0].keys, self.recent[-1].slot // HOUR_SECONDS
        seen = np.cumsum([tally.at(keys) for tally in tallies], axis=0, dtype=np.float64)
        sites = np.cumsum([tally.sites for tally in tallies])[:, None]
        enough = seen[-1] >= FEWEST_SOURCES
        keys, seen = keys[enough], seen[:, enough]
        if not len(keys) or not (usual := history.last_day(keys, hour)):
            return None
        shares, evidence = usual
        first_look = surprise(seen, sites * shares, evidence).max(axis=0)
        top = np.argsort(-first_look, kind="stable")[:_MOST_TERMS]
        expected = sites * np.maximum(shares[top], history.same_time_of_day(keys[top], hour))
        surprises = surprise(seen[:, top], expected, evidence[top]).max(axis=0)
        rises = Rises(keys[top], surprises, expected[-1])
        return rises.where(np.argsort(-surprises, kind="stable"))

    def bar(self) -> float:
        """Return the surprise that makes a burst.

        Chance would reach it less than once a day, over all the terms that are tested. It is
        higher in a stream where some term comes close in most slots.
        """
        chance = math.log(_SLOTS_A_DAY * len(self.recent[-1].tally.keys))
        return max(chance, _ABOVE_ROUTINE * median(self.routine or [0]))

    def note_routine(self, highest: float) -> None:
        self.routine = [*self.routine[1 - _SLOTS_A_DAY :], highest]

    def incidence(self, keys: Ints) -> Bools:
        """Say which of the hour's articles have each term: (len(keys), articles)."""
        order = np.argsort(keys)
        blocks = []
        for coverage in self.recent:
            block = np.zeros((len(keys), len(coverage.sites)), np.bool_)
            # The low bits rule out nearly every mention, at a tenth of the cost of a search.
            near = np.flatnonzero(np.isin(coverage.keys & 0xFFFF, keys & 0xFFFF, kind="table"))
            terms = order.take(keys[order].searchsorted(coverage.keys[near]), mode="clip")
            found = keys[terms] == coverage.keys[near]
            block[terms[found], coverage.owners[near[found]]] = True
            blocks.append(block)
        return np.hstack(blocks)


def group(incidence: Bools, can_lead: Bools, is_name: Bools) -> list[tuple[Ints, Bools]]:
    """Gather terms that stand in the same articles. Return each group's terms and articles.

    A group grows from its most surprising name. Themes join but bring no articles with them,
    or two fires on one day would be one event.
    """
    sizes, free = incidence.sum(axis=1), np.ones(len(incidence), np.bool_)
    groups: list[tuple[Ints, Bools]] = []
    for leader in [*np.flatnonzero(can_lead & is_name), *np.flatnonzero(can_lead & ~is_name)]:
        if not free[leader]:
            continue
        members, articles = np.zeros_like(free), incidence[leader]
        while (new := free & (incidence[:, articles].sum(axis=1) >= _OVERLAP * sizes)).any():
            members, free = members | new, free & ~new
            articles = articles | incidence[new & is_name & can_lead].any(axis=0)
        groups.append((np.flatnonzero(members), articles))
    return groups
