"""Scores how far a story's last few hours are above what is expected of it."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from newsvec.models.arrays import Floats, Ints, look_up

HOUR_SECONDS = 3600
FEWEST_SOURCES = 4

_SPAN_HOURS = np.array([1, 2, 3])
KEPT_SECONDS = 12 * HOUR_SECONDS
_SHARE_OF_STREAM = 1 / 2400  # the sources of a story with no past, in an hour, for each article
_FEWEST_AN_HOUR = 60  # a thinner stream does not make a few sources more surprising
_THIN_AN_HOUR = 100  # the sources that a burst needs grow with the root of the articles beyond
_MOMENTUM = 0.3  # the share of its earlier pace that a story is expected to keep
_SHAPE = 5  # sites follow each other, so counts vary far more than independent ones would


class Scores(NamedTuple):
    """For each story, its most surprising span: the sources in it, and how many were expected."""

    surprise: Floats
    sources: Ints
    expected: Floats


class Arrivals(msgspec.Struct):
    """The last twelve hours' articles, reprints left out, in order of arrival.

    Attributes:
        slots: In seconds since 1970: uint32.
        stories: After merges: uint64.
        sites: The hashes of their publishers: uint32.
    """

    slots: np.ndarray = msgspec.field(default_factory=lambda: np.empty(0, np.uint32))
    stories: np.ndarray = msgspec.field(default_factory=lambda: np.empty(0, np.uint64))
    sites: np.ndarray = msgspec.field(default_factory=lambda: np.empty(0, np.uint32))

    def add(self, slot: int, stories: Ints, sites: Ints) -> None:
        """Add a batch. The time advances only when two agree, since one may have a wrong date."""
        now = min([slot, *self.slots[-1:].tolist()])
        kept = self.slots > now - KEPT_SECONDS
        self.slots = np.concatenate([self.slots[kept], np.full(len(sites), slot, np.uint32)])
        self.stories = np.concatenate([self.stories[kept], stories.astype(np.uint64)])
        self.sites = np.concatenate([self.sites[kept], sites.astype(np.uint32)])

    def merge(self, merges: dict[int, int]) -> None:
        """Count the articles of some stories in those that they were merged into."""
        parts, wholes = (np.fromiter(some, np.uint64) for some in (merges, merges.values()))
        places = look_up(parts, self.stories)
        self.stories = np.where(places >= 0, wholes[places], self.stories)

    def history_seconds(self, slot: int) -> int:
        """Return how long before a slot the earliest article of its last twelve hours came."""
        ages = slot - self.slots.astype(np.int64)
        return int(ages[ages < KEPT_SECONDS].max(initial=0))

    def score(self, stories: Ints, slot: int) -> Scores:
        """Test some stories over the last hour, the last two, and the last three."""
        ages = slot - self.slots.astype(np.int64)
        is_past = (ages >= 0) & (ages < KEPT_SECONDS)
        hours = ages[is_past] // HOUR_SECONDS
        volume = np.bincount(hours, minlength=_SPAN_HOURS[-1]).cumsum()[_SPAN_HOURS - 1]

        places = look_up(stories, self.stories[is_past])
        ours = np.flatnonzero(places >= 0)
        ours = ours[np.argsort(hours[ours], kind="stable")]
        pairs = places[ours].astype(np.int64) << 32 | self.sites[is_past][ours]
        latest = ours[np.unique(pairs, return_index=True)[1]]

        def count(rows: Ints) -> Ints:
            return np.bincount(places[rows], minlength=len(stories))

        seen = np.stack([count(latest[hours[latest] < span]) for span in _SPAN_HOURS], axis=1)
        before = np.stack([count(ours[hours[ours] >= span]) for span in _SPAN_HOURS], axis=1)
        usual = np.maximum(volume, _FEWEST_AN_HOUR * _SPAN_HOURS) / np.sqrt(_SPAN_HOURS)
        pace = before * volume / np.maximum(len(hours) - volume, np.maximum(volume, 1))
        expected = _SHARE_OF_STREAM * usual + _MOMENTUM * pace
        hourly = len(hours) / (hours.max(initial=0) + 1)
        fewest = max(FEWEST_SOURCES, int(math.sqrt(max(hourly - _THIN_AN_HOUR, 0)) / 2))
        surprises = surprise(seen, expected) * (seen >= fewest)
        best = np.arange(len(stories)), surprises.argmax(axis=1)
        return Scores(surprises[best], seen[best], expected[best])


def surprise(seen: Floats | Ints, expected: Floats) -> Floats:
    """Return minus the log of Chernoff's bound on the chance of a negative binomial count."""
    seen = np.maximum(seen, expected)
    spread = (seen + _SHAPE) * np.log((seen + _SHAPE) / (expected + _SHAPE))
    return np.asarray(seen * np.log(seen / expected) - spread)
