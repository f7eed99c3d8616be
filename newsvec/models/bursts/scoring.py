"""Scores how far a feed's recent coverage of each name and theme is above its baseline."""

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints

DAYS_KEPT = 7

# Sites follow each other, so counts vary more than independent ones would.
_CLUMPING = 1.5
_DRIFT = 0.25
_UNRECORDED_AN_HOUR = 0.3  # A finished hour forgets the terms that it saw once.

HOUR_SECONDS = 3600
FEWEST_SOURCES = 5

_SLOTS_A_DAY = 96
_MOST_RECENT_BATCHES = 16
_MOST_TERMS = 256
_ABOVE_ROUTINE = 1.5


class SiteCounts(msgspec.Struct):
    """How many sites mentioned each term, out of `sites` that published. Counts can be added.

    Attributes:
        keys: The terms' hashes, ascending: uint32.
        counts: uint32.
    """

    sites: int
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: Ints, owners: Ints, sites: Ints) -> "SiteCounts":
        """Count the terms `keys` of the articles `owners`, given each article's site."""
        pairs = np.sort(keys.astype(np.uint64) << np.uint64(32) | sites[owners])
        terms = (pairs[_firsts(pairs)] >> np.uint64(32)).astype(np.uint32)
        firsts = _firsts(terms)
        counts = np.diff(firsts, append=len(terms)).astype(np.uint32)
        return cls(len(set(sites.tolist())), terms[firsts], counts)

    def __add__(self, other: "SiteCounts") -> "SiteCounts":
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys.astype(np.int64), kind="stable")  # merges the two sorted runs
        keys, counts = keys[order], np.concatenate([self.counts, other.counts])[order]
        firsts = _firsts(keys)
        totals = np.add.reduceat(counts, firsts, dtype=np.uint32)
        return SiteCounts(self.sites + other.sites, keys[firsts], totals)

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


class Baseline:
    """One feed's site counts, by hour since 1970.

    Coverage is a share of the sites that published. So a quiet night lowers what is expected,
    and a slot that never came counts for nothing.

    Attributes:
        changed: The hours that were changed or dropped since the caller last cleared this.
    """

    def __init__(self) -> None:
        self.hours: dict[int, SiteCounts] = {}
        self.changed: set[int] = set()

    def add(self, hour: int, tally: SiteCounts) -> None:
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
        self.hours[hour] = SiteCounts(tally.sites, tally.keys[kept], tally.counts[kept])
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
    `evidence`, shrinks: a short baseline makes little surprising.
    """
    seen = np.maximum(seen, expected)
    shape = 1 / ((_CLUMPING - 1) / expected + _DRIFT**2 + 1 / evidence)
    spread = (seen + shape) * np.log((seen + shape) / (expected + shape))
    return np.asarray(seen * np.log(seen / expected) - spread)


class Mentions(msgspec.Struct):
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
    tally: SiteCounts


class TermScores(NamedTuple):
    """Terms by descending surprise, each with the number of sites expected in an hour."""

    keys: Ints
    surprise: Floats
    expected: Floats

    def where(self, chosen: Bools | Ints) -> "TermScores":
        return TermScores(self.keys[chosen], self.surprise[chosen], self.expected[chosen])


class RecentHour(msgspec.Struct):
    """One feed's last hour, which is not yet part of its baseline.

    Attributes:
        routine: For a day of batches, the highest surprise of a term that was in no burst.
    """

    recent: list[Mentions] = []
    routine: list[float] = []

    def advance(self, mentions: Mentions, baseline: Baseline) -> None:
        """Take in a batch, and move those from over an hour before it to the baseline."""
        kept = []
        for age, earlier in zip(range(len(self.recent), 0, -1), self.recent, strict=True):
            if 0 <= mentions.slot - earlier.slot < HOUR_SECONDS and age < _MOST_RECENT_BATCHES:
                kept.append(earlier)
            else:
                baseline.add(earlier.slot // HOUR_SECONDS, earlier.tally)
        self.recent = [*kept, mentions]

    def score(self, baseline: Baseline) -> TermScores | None:
        """Test the newest batch's terms over that batch, the last two, and so on up to an hour."""
        tallies = [mentions.tally for mentions in reversed(self.recent)]
        keys, hour = tallies[0].keys, self.recent[-1].slot // HOUR_SECONDS
        seen = np.cumsum([tally.at(keys) for tally in tallies], axis=0, dtype=np.float64)
        sites = np.cumsum([tally.sites for tally in tallies])[:, None]
        enough = seen[-1] >= FEWEST_SOURCES
        keys, seen = keys[enough], seen[:, enough]
        if not len(keys) or not (usual := baseline.last_day(keys, hour)):
            return None
        shares, evidence = usual
        first_look = surprise(seen, sites * shares, evidence).max(axis=0)
        top = np.argsort(-first_look, kind="stable")[:_MOST_TERMS]
        expected = sites * np.maximum(shares[top], baseline.same_time_of_day(keys[top], hour))
        surprises = surprise(seen[:, top], expected, evidence[top]).max(axis=0)
        scores = TermScores(keys[top], surprises, expected[-1])
        return scores.where(np.argsort(-surprises, kind="stable"))

    def threshold(self) -> float:
        """Return the surprise at which a burst begins.

        Chance would reach it less than once a day, over all the terms that are tested. It is
        higher in a stream where some term comes close in most slots.
        """
        chance = math.log(_SLOTS_A_DAY * len(self.recent[-1].tally.keys))
        return max(chance, _ABOVE_ROUTINE * median(self.routine or [0]))

    def note_usual_peak(self, highest: float) -> None:
        self.routine = [*self.routine[1 - _SLOTS_A_DAY :], highest]

    def incidence(self, keys: Ints) -> Bools:
        """Say which of the hour's articles have each term: (len(keys), articles)."""
        order = np.argsort(keys)
        blocks = []
        for mentions in self.recent:
            block = np.zeros((len(keys), len(mentions.sites)), np.bool_)
            # The low bits rule out nearly every mention, at a tenth of the cost of a search.
            near = np.flatnonzero(np.isin(mentions.keys & 0xFFFF, keys & 0xFFFF, kind="table"))
            terms = order.take(keys[order].searchsorted(mentions.keys[near]), mode="clip")
            found = keys[terms] == mentions.keys[near]
            block[terms[found], mentions.owners[near[found]]] = True
            blocks.append(block)
        return np.hstack(blocks)
