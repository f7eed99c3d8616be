"""How widely each name and theme is usually covered, and how surprising more would be."""

from collections.abc import Iterable

import msgspec
import numpy as np

from newsvec.models.arrays import Floats, Ints

DAYS_KEPT = 7

# Sites follow each other, so counts vary more than independent ones would.
_CLUMPING = 1.5
_DRIFT = 0.25
_UNRECORDED_AN_HOUR = 0.3  # A finished hour forgets the terms that it saw once.


class Tally(msgspec.Struct):
    """How many sites had each term, of the `sites` that ran anything. Slots' tallies add up.

    Attributes:
        keys: The terms' hashes, ascending: uint32.
        counts: uint32.
    """

    sites: int
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: Ints, owners: Ints, sites: Ints) -> "Tally":
        """Count the terms `keys` of the articles `owners`, given each article's site."""
        pairs = np.sort(keys.astype(np.uint64) << np.uint64(32) | sites[owners])
        terms = (pairs[_firsts(pairs)] >> np.uint64(32)).astype(np.uint32)
        firsts = _firsts(terms)
        counts = np.diff(firsts, append=len(terms)).astype(np.uint32)
        return cls(len(set(sites.tolist())), terms[firsts], counts)

    def __add__(self, other: "Tally") -> "Tally":
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys.astype(np.int64), kind="stable")  # merges the two sorted runs
        keys, counts = keys[order], np.concatenate([self.counts, other.counts])[order]
        firsts = _firsts(keys)
        totals = np.add.reduceat(counts, firsts, dtype=np.uint32)
        return Tally(self.sites + other.sites, keys[firsts], totals)

    def at(self, keys: Ints) -> Ints:
        """Return the counts of some terms."""
        if not len(self.keys):
            return np.zeros(len(keys), np.uint32)
        places = self.keys.searchsorted(keys)
        found: Ints = self.counts.take(places, mode="clip")
        found[self.keys.take(places, mode="clip") != keys] = 0
        return found


def _firsts(ordered: Ints) -> Ints:
    """Return where each run of equal values starts."""
    starts = np.ones(len(ordered), np.bool_)
    starts[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(starts)


class History:
    """One feed's tallies, by the hour since 1970.

    Coverage is a share of the sites that ran anything. So a quiet night lowers what is expected,
    and a slot that never came counts for nothing.

    Attributes:
        changed: The hours that were changed or dropped since the caller last cleared this.
    """

    def __init__(self) -> None:
        self.hours: dict[int, Tally] = {}
        self.changed: set[int] = set()

    def add(self, hour: int, tally: Tally) -> None:
        self.changed.add(hour)
        if hour in self.hours:
            self.hours[hour] += tally
            return
        if earlier := [other for other in self.hours if other < hour]:
            self._finish(max(earlier))
        self.hours[hour] = tally
        if len(self.hours) > DAYS_KEPT * 24 + 2:
            # By distance, so that a slot with a wrong date costs one hour and not all of them.
            farthest = max(sorted(self.hours), key=lambda other: abs(other - hour))
            del self.hours[farthest]
            self.changed.add(farthest)

    def _finish(self, hour: int) -> None:
        tally = self.hours[hour]
        kept = tally.counts > 1
        self.hours[hour] = Tally(tally.sites, tally.keys[kept], tally.counts[kept])
        self.changed.add(hour)

    def last_day(self, keys: Ints, hour: int) -> tuple[Floats, Floats] | None:
        """Return the terms' shares over the day up to `hour`, and the counts that they rest on."""
        return self._shares(keys, range(hour - 24, hour + 1))

    def same_time_of_day(self, keys: Ints, hour: int) -> Floats:
        """Return the terms' shares on earlier days at this hour, or at the next or last if more."""
        highest = np.zeros(len(keys))
        for near in (hour - 1, hour, hour + 1):
            if found := self._shares(keys, range(near - DAYS_KEPT * 24, near, 24)):
                highest = np.maximum(highest, found[0])
        return highest

    def _shares(self, keys: Ints, hours: Iterable[int]) -> tuple[Floats, Floats] | None:
        tallies = [self.hours[hour] for hour in hours if hour in self.hours]
        if not tallies:
            return None
        counts = np.full(len(keys), 0.5 + _UNRECORDED_AN_HOUR * len(tallies))
        for tally in tallies:
            counts += tally.at(keys)
        return counts / sum(tally.sites for tally in tallies), counts


def surprise(seen: Floats, expected: Floats, evidence: Floats) -> Floats:
    """Return minus the log of Chernoff's bound on the chance of a count as high as `seen`.

    Counts are negative binomial. Their variance grows as the count behind `expected`, which is
    `evidence`, shrinks: a short history makes little surprising.
    """
    seen = np.maximum(seen, expected)
    shape = 1 / ((_CLUMPING - 1) / expected + _DRIFT**2 + 1 / evidence)
    spread = (seen + shape) * np.log((seen + shape) / (expected + shape))
    return np.asarray(seen * np.log(seen / expected) - spread)
