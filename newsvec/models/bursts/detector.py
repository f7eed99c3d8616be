"""Bursts: the dozen or so stories a day whose sources come most improbably fast."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import msgspec
import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Ints
from newsvec.models.article import Article, stable_id
from newsvec.models.bursts.scoring import FEWEST_SOURCES, HOUR_SECONDS, KEPT_SECONDS, Arrivals
from newsvec.models.match import Burst, Story, after_merges

_LEAST_SURPRISE = 10.5
_QUOTA = 15  # for a day in UTC
_RANKS = 20
_RANKS_A_BURST = 3
_FIRST_RANKS = 4
_MOST_SURGES = 128

_DAY = timedelta(days=1)
_OPEN_FOR = timedelta(hours=6)
_TOGETHER = timedelta(hours=1)
_MOST_NAMES = 16
_MOST_THEMES = 8
_MOST_STORIES = 5
_THEME_SAMPLE = 100


class Surge(msgspec.Struct):
    """An interval in which a story's coverage was improbable. The day's highest are bursts.

    Attributes:
        stories: That story, and any that are the same event.
        peak: Its highest surprise.
    """

    stories: list[str]
    saga: str | None
    peak: float
    last_seen: datetime
    burst: Burst | None = None


class DetectorState(msgspec.Struct):
    """A detector's stored state. One with other fields opens as an empty one.

    Attributes:
        surges: Those of the last day.
    """

    has_history: bool = False
    arrivals: Arrivals = msgspec.field(default_factory=Arrivals)
    surges: list[Surge] = []


class BurstDetector:
    """Finds bursts among the matcher's stories. It ranks them, so it suits a stream of any size."""

    def __init__(self, state: DetectorState) -> None:
        self.state = state

    def add(
        self,
        slot: datetime,
        articles: Sequence[Article],
        sites: Ints,
        joined: Ints,
        changed: list[Story],
    ) -> list[Burst]:
        """Take in a batch that was matched, and return the bursts that it began or went on with.

        `articles` are those that are new and no reprints, with their `sites` and the stories that
        they `joined`. `changed` are the stories that the batch changed.
        """
        state, seconds = self.state, int(slot.timestamp())
        state.arrivals.add(seconds, joined, sites)
        self._merge({story.id: story.merged_into for story in changed if story.merged_into})
        history = state.arrivals.history_seconds(seconds)
        if not articles or history < HOUR_SECONDS:  # at first, every story seems to be breaking
            return []
        state.has_history = True
        state.surges = [each for each in state.surges if slot - each.last_seen < _DAY]

        joined = state.arrivals.stories[-len(articles) :]
        grown = set(joined.tolist())
        stories = [s for s in changed if s.sources >= FEWEST_SOURCES and int(s.id, 16) in grown]
        scores = state.arrivals.score(
            np.array([int(s.id, 16) for s in stories], np.uint64), seconds
        )
        bursts: dict[str, Burst] = {}
        for at in np.argsort(-scores.surprise, kind="stable").tolist():
            if (surprise := float(scores.surprise[at])) < _LEAST_SURPRISE:
                break
            story = stories[at]
            surge = self._note(story, surprise, slot)
            if surge.burst or surprise >= self._threshold(surge, slot, history):
                own = np.flatnonzero(joined == np.uint64(int(story.id, 16))).tolist()
                burst = Burst(
                    id=stable_id(f"{slot.isoformat()} {story.id}"),
                    headline=story.headline,
                    names=_distinct(story.entities + story.places, _MOST_NAMES),
                    themes=_own_themes([articles[place] for place in own], articles),
                    stories=(story.id,),
                    sources=int(scores.sources[at]),
                    expected=round(float(scores.expected[at]), 1),
                    surprise=round(surprise / math.log(10), 1),
                    first_seen=slot,
                    last_seen=slot,
                )
                surge.burst = _continued(surge.burst, burst) if surge.burst else burst
                bursts[surge.burst.id] = surge.burst
        state.surges.sort(key=lambda each: (each.burst is None, -each.peak))
        del state.surges[_MOST_SURGES:]
        return list(bursts.values())

    def forget(self, headlines: set[str]) -> None:
        """Drop the headlines with these ids. Such a burst gets a new one if it continues."""
        for surge in self.state.surges:
            if surge.burst and stable_id(surge.burst.headline) in headlines:
                surge.burst = replace(surge.burst, headline="")

    def _merge(self, merges: dict[str, str]) -> None:
        if merges:
            wholes = {part: after_merges(part, merges) for part in merges}
            self.state.arrivals.merge({int(a, 16): int(b, 16) for a, b in wholes.items()})
            for surge in self.state.surges:
                surge.stories = list(dict.fromkeys(wholes.get(id, id) for id in surge.stories))

    def _note(self, story: Story, surprise: float, slot: datetime) -> Surge:
        """Extend the surge that a story is part of, or begin one."""
        surge = next((each for each in self.state.surges if _is_part(story, each, slot)), None)
        if surge is None:
            self.state.surges.append(surge := Surge([], story.saga, surprise, slot))
        if story.id not in surge.stories:
            surge.stories.append(story.id)
        surge.saga, surge.peak = surge.saga or story.saga, max(surge.peak, surprise)
        surge.last_seen = max(surge.last_seen, slot)
        return surge

    def _threshold(self, surge: Surge, slot: datetime, history: int) -> float:
        """Return the surprise at which a surge is among the last day's greatest, and so a burst.

        Fewer count as that while the history is short, and as the day's bursts near their quota.
        The greatest of all is a burst even past that.
        """
        others = [s for s in self.state.surges if s is not surge and abs(slot - s.last_seen) < _DAY]
        left = _QUOTA - sum(s.burst.first_seen.date() == slot.date() for s in others if s.burst)
        trusted = max(math.ceil(_RANKS * (history / KEPT_SECONDS) ** 2), _FIRST_RANKS)
        rank = max(min(trusted, _RANKS_A_BURST * left), 1)
        peaks = sorted((each.peak for each in others), reverse=True)
        return peaks[rank - 1] if rank <= len(peaks) else 0


def _is_part(story: Story, surge: Surge, slot: datetime) -> bool:
    """Two stories of one saga that surge together are one event."""
    apart = abs(slot - surge.last_seen)
    if story.id in surge.stories:
        return apart <= _OPEN_FOR
    return (
        apart <= _TOGETHER and story.saga is not None and story.saga in (surge.saga, *surge.stories)
    )


def _own_themes(own: list[Article], batch: Sequence[Article]) -> tuple[str, ...]:
    """Return the themes that most of a story's new articles have, the rarest in the batch first."""
    counts = Counter(theme for article in own[:_THEME_SAMPLE] for theme in article.themes)
    shared = {theme for theme in counts if 2 * counts[theme] > min(len(own), _THEME_SAMPLE)}
    sample = batch[:: len(batch) // _THEME_SAMPLE + 1] if shared else ()
    common = Counter(theme for article in sample for theme in shared.intersection(article.themes))
    return tuple(sorted(shared, key=lambda theme: (common[theme], theme)))[:_MOST_THEMES]


def _continued(before: Burst, now: Burst) -> Burst:
    peak, other = (now, before) if now.sources > before.sources else (before, now)
    return replace(
        peak,
        id=before.id,
        headline=peak.headline or other.headline,
        stories=_distinct(peak.stories + other.stories, _MOST_STORIES),
        first_seen=min(before.first_seen, now.first_seen),
        last_seen=max(before.last_seen, now.last_seen),
    )


def _distinct(items: Iterable[str], limit: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))[:limit]
