"""Bursts: terms whose coverage is improbably high, gathered into events (Fung et al. 2005)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Bools, Ints
from newsvec.models.article import stable_id
from newsvec.models.burst import Burst
from newsvec.models.bursts.history import History, Tally
from newsvec.models.bursts.rises import FEWEST_SOURCES, Coverage, Rises, Watch, group
from newsvec.models.features.headline import headline_of
from newsvec.models.features.terms import Kind
from newsvec.models.model import Features

T = TypeVar("T")

_OPEN_FOR = timedelta(hours=6)
_JOINING_SHARE = 0.5  # of the bar: such a term can join a burst, but not begin one
_MOST_KEYS = 64
_MOST_NAMES = 16
_MOST_THEMES = 8
_MOST_STORIES = 5


class OpenBurst(msgspec.Struct):
    """A burst that may go on, and the terms by which it is known again."""

    burst: Burst
    keys: list[int]


class Watching(msgspec.Struct):
    """All that a detector holds, but for its histories."""

    feeds: dict[str, Watch] = {}
    open: list[OpenBurst] = []


class BurstDetector:
    """Each feed is tested against its own history, and all add to the same bursts."""

    def __init__(self, watching: Watching) -> None:
        self.watching = watching
        self.histories: dict[str, History] = defaultdict(History)

    def add(
        self, feed: str, slot: datetime, features: Features, reprint: Bools, stories: Ints
    ) -> list[Burst]:
        """Take in a batch that was matched, and return the bursts that it began or went on with."""
        if reprint.all():
            return []
        batch = _Batch(slot, features, ~reprint, stories)
        watch = self.watching.feeds.setdefault(feed, Watch())
        watch.advance(batch.coverage, self.histories[feed])
        still_open = [o for o in self.watching.open if abs(slot - o.burst.last_seen) <= _OPEN_FOR]
        self.watching.open = still_open
        if (rises := watch.rises(self.histories[feed])) is None:
            return []
        bar = watch.bar()
        known = np.isin(rises.keys, [key for each in still_open for key in each.keys])
        watch.note_routine(float(rises.surprise[~known].max(initial=0)))
        if rises.surprise[0] < bar:
            return []
        events = _events(batch, watch, rises.where(rises.surprise >= _JOINING_SHARE * bar), bar)
        return list({burst.id: burst for burst in map(self._file, events)}.values())

    def _file(self, event: OpenBurst) -> Burst:
        """Go on with the open burst that has the event's leading term or half its terms, if any."""
        for known in self.watching.open:
            shared = set(event.keys).intersection(known.keys)
            if event.keys[0] in shared or 2 * len(shared) >= len(event.keys):
                known.burst = _continued(known.burst, event.burst)
                known.keys = list(_distinct(known.keys + event.keys, _MOST_KEYS))
                return known.burst
        self.watching.open.append(event)
        return event.burst


class _Batch:
    """The newest batch, which alone can say how a term is written."""

    def __init__(self, slot: datetime, features: Features, original: Bools, stories: Ints) -> None:
        self.slot, self._features = slot, features
        terms = features.terms
        self._originals = np.flatnonzero(original)
        is_watched = terms.is_name | (terms.entries.kinds == Kind.THEME)
        self._entries = np.flatnonzero(is_watched & original[terms.owners])
        keys, sites = terms.entries.keys[self._entries], terms.sources[original]
        owners = (np.cumsum(original, dtype=np.int32) - 1)[terms.owners[self._entries]]
        tally = Tally.of(keys, owners, sites)
        stories = stories[original]
        self.coverage = Coverage(int(slot.timestamp()), keys, owners, sites, stories, tally)

    def is_name(self, keys: Ints) -> Bools:
        themes = self.coverage.keys[~self._features.terms.is_name[self._entries]]
        return np.array([key not in themes for key in keys], np.bool_)

    def names(self, keys: Ints, articles: Bools) -> Iterator[str]:
        """Yield the whole name in which each term most often stands, in some of the articles."""
        within = articles[self.coverage.owners]
        entries, written = self._entries[within], self.coverage.keys[within]
        for key in keys:
            spellings = Counter(self._features.terms.labels(entries[written == key]))
            yield from (name for name, _ in spellings.most_common(1))

    def themes(self, keys: Ints) -> list[str]:
        firsts = (self.coverage.keys == keys[:, None]).argmax(axis=1)
        return self._features.terms.labels(self._entries[firsts])

    def headline(self, article: int) -> str:
        return headline_of(self._features.articles[self._originals[article]])


def _events(batch: _Batch, watch: Watch, rises: Rises, bar: float) -> Iterator[OpenBurst]:
    incidence, is_name = watch.incidence(rises.keys), batch.is_name(rises.keys)
    sites = np.concatenate([coverage.sites for coverage in watch.recent])
    stories = np.concatenate([coverage.stories for coverage in watch.recent])
    newest = slice(-len(batch.coverage.sites), None)
    for members, articles in group(incidence, rises.surprise >= bar, is_name):
        if (sources := len(set(sites[articles].tolist()))) < FEWEST_SOURCES:
            continue
        names, themes = (rises.keys[members[is_name[members] == kind]] for kind in (True, False))
        keys = (names if len(names) else themes)[:_MOST_KEYS]
        fullness = rises.surprise[members] @ incidence[members, newest] * articles[newest]
        commonest = Counter(stories[articles].tolist()).most_common(_MOST_STORIES)
        burst = Burst(
            id=stable_id(f"{batch.slot.isoformat()} {keys[0]}"),
            headline=batch.headline(int(fullness.argmax())),
            names=_distinct(batch.names(names[:_MOST_KEYS], articles[newest]), _MOST_NAMES),
            themes=_distinct(batch.themes(themes[:_MOST_THEMES]), _MOST_THEMES),
            stories=tuple(f"{story:016x}" for story, _ in commonest),
            sources=sources,
            expected=round(float(rises.expected[members[0]]), 1),
            surprise=round(float(rises.surprise[members[0]]) / math.log(10), 1),
            first_seen=batch.slot,
            last_seen=batch.slot,
        )
        yield OpenBurst(burst, keys.tolist())


def _continued(before: Burst, now: Burst) -> Burst:
    peak, other = (now, before) if now.sources > before.sources else (before, now)
    return replace(
        peak,
        id=before.id,
        names=_distinct(peak.names + other.names, _MOST_NAMES),
        themes=_distinct(peak.themes + other.themes, _MOST_THEMES),
        stories=_distinct(peak.stories + other.stories, _MOST_STORIES),
        first_seen=min(before.first_seen, now.first_seen),
        last_seen=max(before.last_seen, now.last_seen),
    )


def _distinct(items: Iterable[T], limit: int) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))[:limit]
