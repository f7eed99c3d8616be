"""Which stories are reported in which slot. Slots are numbered from the Unix epoch."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from newsvec.streams.slot import SLOT_LENGTH

BURST = 0
"""The number that a burst has among the stories born in its slot."""

_SLOTS_A_DAY = 96
_LIFE_SLOTS = 96
_TRANSLATED_VOLUME = 2.6
_ARTICLES_PER_BIRTH = 30
_BURST_SHARE = 0.08
_BURST_FADE_SLOTS = 12


class StoryKey(NamedTuple):
    """A story: the slot in which it was born, and its number among those born then."""

    born: int
    number: int


def slot_number(time: datetime) -> int:
    """Return the number of the slot that holds `time`, which must have a time zone."""
    return (time - datetime.fromtimestamp(0, UTC)) // SLOT_LENGTH


def slot_time(slot: int) -> datetime:
    """Return a slot's stamp."""
    return datetime.fromtimestamp(0, UTC) + slot * SLOT_LENGTH


@dataclass(frozen=True)
class Schedule:
    """How much news there is, and how it is shared among stories.

    Attributes:
        seed: Worlds with the same settings and seed have the same news.
        articles_per_slot: The English feed's mean. The translated feed has 2.6 times as many.
        rhythm: How far the volume swings over a day, as a share of the mean.
        reprint_share: The share of articles that repeat another. Raise it for heavy syndication.
        largest_story: The most English reports that a story can expect. Lower it for a quiet day.
        bursts: Times at which a big story breaks, with names that are all new.
    """

    seed: int = 0
    articles_per_slot: int = 1150
    rhythm: float = 0.35
    reprint_share: float = 0.16
    largest_story: int = 600
    bursts: tuple[datetime, ...] = ()

    def volume(self, slot: int, translated: bool) -> int:
        """Return how many articles a slot has. The day peaks at 16:00 UTC."""
        swing = 1 + self.rhythm * math.cos(2 * math.pi * (slot - 64) / _SLOTS_A_DAY)
        return round(self.articles_per_slot * swing * (_TRANSLATED_VOLUME if translated else 1))

    def stories(self, slot: int, translated: bool) -> list[StoryKey]:
        """Return the story of each article in a slot that is not a reprint."""
        return _stories(self, slot, translated)

    @property
    def births(self) -> int:
        """How many running stories begin in each slot. They are numbered from 1."""
        return math.ceil(self.articles_per_slot / _ARTICLES_PER_BIRTH)


@lru_cache(maxsize=16)
def _stories(schedule: Schedule, slot: int, translated: bool) -> list[StoryKey]:
    rng = np.random.default_rng([schedule.seed, slot, 1 + translated])
    volume = schedule.volume(slot, translated)
    originals = math.ceil(volume * (1 - schedule.reprint_share))

    sizes = np.stack([_sizes(schedule, slot - age) for age in range(_LIFE_SLOTS)])
    peak_age = sizes**0.4
    ages = np.arange(_LIFE_SLOTS)[:, None] + 0.5
    rates = sizes * ages / peak_age**2 * np.exp(-ages / peak_age)  # a gamma density
    counts = rng.poisson(rates * originals / (0.84 * schedule.articles_per_slot))
    running = rng.permutation(np.repeat(np.arange(counts.size), counts.ravel())).tolist()

    keys = [
        StoryKey(born, BURST)
        for born in map(slot_number, schedule.bursts)
        if born <= slot
        for _ in range(round(_BURST_SHARE * volume * math.exp((born - slot) / _BURST_FADE_SLOTS)))
    ]
    keys += [StoryKey(slot - at // schedule.births, 1 + at % schedule.births) for at in running]
    # The rest are reported once. The two feeds number theirs apart.
    first = 1 + schedule.births + translated
    keys += [StoryKey(slot, first + 2 * n) for n in range(originals - len(keys))]
    return keys[:originals]


@lru_cache(maxsize=2 * _LIFE_SLOTS)
def _sizes(schedule: Schedule, born: int) -> NDArray[np.float64]:
    """Return how many reports each story born in a slot can expect: a heavy tail."""
    rng = np.random.default_rng([schedule.seed, born, 0])
    return np.minimum(1.5 * (1 + rng.pareto(1.2, schedule.births)), schedule.largest_story)
