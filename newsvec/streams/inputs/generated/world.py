"""A generated world: which stories are reported in each slot, and the articles about them.

Slots are numbered from the Unix epoch.
"""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.generated import vocabulary
from newsvec.streams.inputs.generated.stories import (
    Cast,
    Copy,
    draw_cast,
    write_notice,
    write_report,
)
from newsvec.streams.inputs.generated.vocabulary import Place, Site, pick, zipf
from newsvec.streams.slot import SLOT_LENGTH, Event, Slot

BURST = 0
"""The number that a burst has among the stories born in its slot."""

_SLOTS_A_DAY = 96
_LIFE_SLOTS = 96
_TRANSLATED_VOLUME = 2.6
_ARTICLES_PER_BIRTH = 30
_BURST_SHARE = 0.08
_BURST_FADE_SLOTS = 12

EVENTS_PER_SLOT = 1_000_000
"""An event's id, divided by this, is the number of the slot in which it began."""

_SITES = 1200
_TEMPLATE_SHARE = 0.12  # of the stories that are reported once
_EVENT_SHARE = 0.43
_LANGUAGES = list(vocabulary.FOREIGN_FRAMES)
_ACTIONS = (("010", 0.0), ("042", 1.9), ("051", 3.4), ("020", 3.0), ("036", 4.0), ("111", -2.0))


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


class Generated(NamedTuple):
    """A generated article, and the truth about it.

    Attributes:
        story: The same for all reports of one event, in either feed, and for their reprints.
        topic: The story's topic, or a template's section.
        template: The article is one of a site's routine notices, and a story of its own.
        places: `article.locations`, with their coordinates.
    """

    article: Article
    story: str
    topic: str
    reprint: bool
    template: bool
    places: tuple[Place, ...]


class _Original(NamedTuple):
    key: StoryKey
    copy: Copy
    site: int
    events: tuple[int, ...]
    template: bool


class World(Schedule):
    """Generated news with the volume and shape of GDELT's. `Schedule` lists its settings.

    Slots can be asked for in any order, and from any process.
    """

    def slot(self, time: datetime, translated: bool = False) -> list[Generated]:
        """Return the articles of the slot that holds `time`. A reprint follows its original."""
        slot = slot_number(time)
        rng = Random(f"{self.seed}/slot/{slot}/{translated}")
        count = len(self.stories(slot, translated))
        originals = [self._original(slot, translated, n) for n in range(count)]
        places = [rng.random() for _ in originals]
        printed = [(at, each, each.site) for at, each in zip(places, originals, strict=True)]

        volume = self.volume(slot, translated)
        while len(printed) < volume:
            earlier = slot - rng.randint(1, 4)
            if rng.random() < 0.15 and (choices := len(self.stories(earlier, translated))):
                original, after = self._original(earlier, translated, rng.randrange(choices)), 0.0
            else:
                n = rng.randrange(count)
                original, after = originals[n], places[n]
            copies = min(int(rng.paretovariate(1.2)), 200, volume - len(printed))
            printed += [
                (rng.uniform(after, 1), original, _other_site(rng, original.site))
                for _ in range(copies)
            ]

        printed.sort(key=lambda entry: entry[0])
        stamp = slot_time(slot)
        return [
            _print(original, site, stamp, f"{slot}{translated:d}{n}")
            for n, (_, original, site) in enumerate(printed)
        ]

    def read(self, time: datetime, translated: bool = False) -> Slot:
        """Return a slot as it would be read from its files, without writing them."""
        return as_slot(self.slot(time, translated), time, translated)

    def burst(self, time: datetime) -> tuple[str, Cast]:
        """Return the story and the cast of the burst that breaks at `time`."""
        key = StoryKey(slot_number(time), BURST)
        return _story_name(key), _cast(self.seed, key)

    def _original(self, slot: int, translated: bool, n: int) -> _Original:
        key = self.stories(slot, translated)[n]
        rng = Random(f"{self.seed}/article/{slot}/{translated}/{n}")
        one_off = key.number > self.births
        cast = draw_cast(rng) if one_off else _cast(self.seed, key)
        if one_off and not translated and rng.random() < _TEMPLATE_SHARE:
            kind = zipf(rng, len(vocabulary.TEMPLATES))
            notice = write_notice(rng, cast, vocabulary.TEMPLATES[kind])
            return _Original(key, notice, -1 - kind, (), template=True)
        site = zipf(rng, _SITES, flat=1.5)
        language = "eng"
        if translated:
            edition = zipf(rng, len(_LANGUAGES), flat=4)
            site, language = site + _SITES * (1 + edition), _LANGUAGES[edition]
        events = _events(rng, key, slot) if rng.random() < _EVENT_SHARE / 0.93 else ()
        return _Original(key, write_report(rng, cast, language), site, events, template=False)


def as_slot(generated: list[Generated], time: datetime, translated: bool) -> Slot:
    """Gather a slot's articles, with a row of the Events table for each event that begins in it."""
    slot = slot_number(time)
    events: dict[int, Event] = {}
    for each in generated:
        for event in each.article.events:
            if event // EVENTS_PER_SLOT == slot and event not in events:
                events[event] = _event(event, each)
    return Slot(
        origin="translation" if translated else "english",
        time=slot_time(slot),
        articles=[each.article for each in generated],
        events=[events[event] for event in sorted(events)],
    )


@lru_cache(maxsize=4096)
def _cast(seed: int, key: StoryKey) -> Cast:
    rng = Random(f"{seed}/story/{key.born}/{key.number}")
    return draw_cast(rng, known_share=0) if key.number == BURST else draw_cast(rng)


def _story_name(key: StoryKey) -> str:
    return f"{key.born}-{key.number}"


def _other_site(rng: Random, site: int) -> int:
    """Return another site in the same language."""
    first = max(site, 0) // _SITES * _SITES
    other = first + zipf(rng, _SITES - 1, flat=20)
    return other + (other >= site)


def _events(rng: Random, key: StoryKey, slot: int) -> tuple[int, ...]:
    """Draw event ids as GDELT's coder gives them: a weak sign of the story."""

    def of_story() -> int:
        return key.born * EVENTS_PER_SLOT + 1000 + (key.number * 8 + zipf(rng, 8)) % 400_000

    def of_article() -> int:
        return slot * EVENTS_PER_SLOT + rng.randrange(500_000, EVENTS_PER_SLOT)

    def unrelated() -> int:
        return (slot - 1 - zipf(rng, 96, flat=8)) * EVENTS_PER_SLOT + zipf(rng, 1000, flat=4)

    kinds = (of_story, of_story, of_story, of_article, unrelated, unrelated, unrelated, unrelated)
    count = min(1 + int(rng.lognormvariate(1.0, 1.0)), 184)
    return tuple(sorted({pick(rng, kinds)() for _ in range(count)}))


def _event(event: int, first: Generated) -> Event:
    action, goldstein = _ACTIONS[event % len(_ACTIONS)]
    actors = [name.upper() for name in first.article.organizations] + ["", ""]
    place = first.places[0] if first.places else None
    return Event(
        id=event,
        actors=(actors[0], actors[1]),
        action=action,
        goldstein=goldstein,
        place=place.full_name if place else "",
        latitude=place.latitude if place else None,
        longitude=place.longitude if place else None,
        url=first.article.url,
    )


def _print(original: _Original, site_number: int, time: datetime, serial: str) -> Generated:
    copy, site = original.copy, vocabulary.site(site_number)
    url = _url(copy, site, serial)
    article = Article(
        id=stable_id(url),
        url=url,
        time=time,
        page_time=time,
        title=copy.headline + site.suffix,
        source=site.host,
        language=copy.language,
        persons=copy.persons,
        organizations=copy.organizations,
        names=copy.names,
        locations=tuple(place.full_name for place in copy.places),
        countries=tuple(dict.fromkeys(place.country for place in copy.places)),
        themes=copy.themes,
        tone=copy.tone,
        word_count=copy.word_count,
        events=original.events,
    )
    reprint = site_number != original.site
    story = _story_name(original.key)
    return Generated(article, story, copy.section, reprint, original.template, copy.places)


def _url(copy: Copy, site: Site, serial: str) -> str:
    if copy.language != "eng":
        return f"https://www.{site.host}/{copy.language}/article/{serial}.html"
    slug = "-".join(re.findall("[a-z0-9]+", copy.headline.lower().replace("'", ""))[:10])
    return f"https://{site.host}/{copy.section}/{serial}/{slug}"
