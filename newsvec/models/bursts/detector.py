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
from newsvec.models.bursts.scoring import (
    FEWEST_SOURCES,
    Baseline,
    Mentions,
    RecentHour,
    SiteCounts,
    TermScores,
)
from newsvec.models.features.headline import headline_of
from newsvec.models.features.terms import Kind
from newsvec.models.match import Burst
from newsvec.models.model import Features

T = TypeVar("T")

_OPEN_FOR = timedelta(hours=6)
_JOINING_SHARE = 0.5  # of the threshold: such a term can join a burst, but not begin one
_OVERLAP = 0.3
_MOST_KEYS = 64
_MOST_NAMES = 16
_MOST_THEMES = 8
_MOST_STORIES = 5


class OpenBurst(msgspec.Struct):
    """A burst that may continue, and the term hashes that identify it."""

    burst: Burst
    keys: list[int]


class DetectorState(msgspec.Struct):
    """A detector's stored state, apart from its baselines."""

    feeds: dict[str, RecentHour] = {}
    open: list[OpenBurst] = []


class BurstDetector:
    """Each feed is tested against its own baseline, and all add to the same bursts."""

    def __init__(self, state: DetectorState) -> None:
        self.state = state
        self.baselines: dict[str, Baseline] = defaultdict(Baseline)

    def add(
        self, feed: str, slot: datetime, features: Features, reprint: Bools, stories: Ints
    ) -> list[Burst]:
        """Take in a batch that was matched, and return the bursts that it began or went on with."""
        if reprint.all():
            return []
        batch = _Batch(slot, features, ~reprint, stories)
        hour = self.state.feeds.setdefault(feed, RecentHour())
        hour.advance(batch.mentions, self.baselines[feed])
        still_open = [o for o in self.state.open if abs(slot - o.burst.last_seen) <= _OPEN_FOR]
        self.state.open = still_open
        if (scores := hour.score(self.baselines[feed])) is None:
            return []
        threshold = hour.threshold()
        known = np.isin(scores.keys, [key for each in still_open for key in each.keys])
        hour.note_usual_peak(float(scores.surprise[~known].max(initial=0)))
        if scores.surprise[0] < threshold:
            return []
        events = _events(
            batch, hour, scores.where(scores.surprise >= _JOINING_SHARE * threshold), threshold
        )
        return list({burst.id: burst for burst in map(self._continue_or_open, events)}.values())

    def forget(self, headlines: set[str]) -> None:
        """Drop the headlines with these ids. Such a burst takes another if it goes on."""
        for each in self.state.open:
            if stable_id(each.burst.headline) in headlines:
                each.burst = replace(each.burst, headline="")

    def _continue_or_open(self, event: OpenBurst) -> Burst:
        """Continue an open burst that has the event's top term or half its terms, or open one."""
        for known in self.state.open:
            shared = set(event.keys).intersection(known.keys)
            if event.keys[0] in shared or 2 * len(shared) >= len(event.keys):
                known.burst = _continued(known.burst, event.burst)
                known.keys = list(_distinct(known.keys + event.keys, _MOST_KEYS))
                return known.burst
        self.state.open.append(event)
        return event.burst


class _Batch:
    """The newest batch, which has the spellings of its terms. Earlier ones keep only hashes."""

    def __init__(self, slot: datetime, features: Features, original: Bools, stories: Ints) -> None:
        self.slot, self._features = slot, features
        terms = features.terms
        self._originals = np.flatnonzero(original)
        is_watched = terms.is_name | (terms.entries.kinds == Kind.THEME)
        self._entries = np.flatnonzero(is_watched & original[terms.owners])
        keys, sites = terms.entries.keys[self._entries], terms.sources[original]
        owners = (np.cumsum(original, dtype=np.int32) - 1)[terms.owners[self._entries]]
        tally = SiteCounts.of(keys, owners, sites)
        stories = stories[original]
        self.mentions = Mentions(int(slot.timestamp()), keys, owners, sites, stories, tally)

    def is_name(self, keys: Ints) -> Bools:
        themes = self.mentions.keys[~self._features.terms.is_name[self._entries]]
        return np.array([key not in themes for key in keys], np.bool_)

    def names(self, keys: Ints, articles: Bools) -> Iterator[str]:
        """Yield the whole name in which each term most often stands, in some of the articles."""
        within = articles[self.mentions.owners]
        entries, written = self._entries[within], self.mentions.keys[within]
        for key in keys:
            spellings = Counter(self._features.terms.labels(entries[written == key]))
            yield from (name for name, _ in spellings.most_common(1))

    def themes(self, keys: Ints) -> list[str]:
        firsts = (self.mentions.keys == keys[:, None]).argmax(axis=1)
        return self._features.terms.labels(self._entries[firsts])

    def headline(self, article: int) -> str:
        return headline_of(self._features.articles[self._originals[article]])


def _events(
    batch: _Batch, hour: RecentHour, scores: TermScores, threshold: float
) -> Iterator[OpenBurst]:
    incidence, is_name = hour.incidence(scores.keys), batch.is_name(scores.keys)
    sites = np.concatenate([mentions.sites for mentions in hour.recent])
    stories = np.concatenate([mentions.stories for mentions in hour.recent])
    newest = slice(-len(batch.mentions.sites), None)
    for members, articles in _group_terms(incidence, scores.surprise >= threshold, is_name):
        if (sources := len(set(sites[articles].tolist()))) < FEWEST_SOURCES:
            continue
        names, themes = (scores.keys[members[is_name[members] == kind]] for kind in (True, False))
        keys = (names if len(names) else themes)[:_MOST_KEYS]
        fullness = scores.surprise[members] @ incidence[members, newest] * articles[newest]
        commonest = Counter(stories[articles].tolist()).most_common(_MOST_STORIES)
        burst = Burst(
            id=stable_id(f"{batch.slot.isoformat()} {keys[0]}"),
            headline=batch.headline(int(fullness.argmax())),
            names=_distinct(batch.names(names[:_MOST_KEYS], articles[newest]), _MOST_NAMES),
            themes=_distinct(batch.themes(themes[:_MOST_THEMES]), _MOST_THEMES),
            stories=tuple(f"{story:016x}" for story, _ in commonest),
            sources=sources,
            expected=round(float(scores.expected[members[0]]), 1),
            surprise=round(float(scores.surprise[members[0]]) / math.log(10), 1),
            first_seen=batch.slot,
            last_seen=batch.slot,
        )
        yield OpenBurst(burst, keys.tolist())


def _continued(before: Burst, now: Burst) -> Burst:
    peak, other = (now, before) if now.sources > before.sources else (before, now)
    return replace(
        peak,
        id=before.id,
        headline=peak.headline or other.headline,
        names=_distinct(peak.names + other.names, _MOST_NAMES),
        themes=_distinct(peak.themes + other.themes, _MOST_THEMES),
        stories=_distinct(peak.stories + other.stories, _MOST_STORIES),
        first_seen=min(before.first_seen, now.first_seen),
        last_seen=max(before.last_seen, now.last_seen),
    )


def _distinct(items: Iterable[T], limit: int) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))[:limit]


def _group_terms(incidence: Bools, can_lead: Bools, is_name: Bools) -> list[tuple[Ints, Bools]]:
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
