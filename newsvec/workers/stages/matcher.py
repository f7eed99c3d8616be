"""Matcher: publishes each article's matches and story, and then the end of its slot."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import compress, groupby
from typing import Any

from msgspec.structs import asdict

from newsvec.alerts.followed import FollowedStories
from newsvec.alerts.watcher import Watcher
from newsvec.alerts.watchlists import Watchlists
from newsvec.models.features.terms import Features
from newsvec.models.match import Burst, Story
from newsvec.models.matching.hits import Hits
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.reducer import Outcome
from newsvec.models.matching.rows import Rows, hex_ids
from newsvec.models.matching.sharded import ShardedReducer
from newsvec.models.matching.window import block_of
from newsvec.settings import PipelineSettings
from newsvec.streams.records import BurstRecord, MatchesRecord, Records, SlotRecord, StoryRecord
from newsvec.streams.slot import SLOT_LENGTH, Batch
from newsvec.streams.storage import state
from newsvec.streams.storage.state.matcher import (
    detector_changes,
    read_detector,
    read_hidden,
    read_segments,
    segment_firsts,
    segment_key,
)
from newsvec.streams.storage.store import Changes, Store, pack, pack_large
from newsvec.streams.storage.topics import Position
from newsvec.workers.stages import Clock, utc_now

_STORY_TOPICS: tuple[str, ...] = ("stories", "bursts", "alerts")


class Matcher:
    """Holds the window, its stories, and the history that bursts are told from.

    Args:
        sharded: The window's vectors are in other processes, whose hits `match` is given.
    """

    def __init__(
        self,
        store: Store,
        settings: PipelineSettings,
        clock: Clock = utc_now,
        watchlists: Watchlists | None = None,
        *,
        sharded: bool = False,
    ) -> None:
        self._clock = clock
        self.progress = state.read_progress(store)
        self.progress.window_hours = settings.window_hours
        self.progress.threshold = settings.threshold
        self.progress.max_matches = settings.max_matches
        kind = ShardedReducer if sharded else WindowMatcher
        self._matcher = kind(settings.window_hours, settings.threshold, settings.max_matches)
        firsts = segment_firsts(store)
        self._segments = {block: list(some) for block, some in groupby(firsts, block_of)}
        self._matcher.restore(read_segments(store, firsts), self.progress.window)
        self._last_segment = next(read_segments(store, firsts[-1:]), None)
        self._hidden = read_hidden(store)
        if isinstance(self._matcher, WindowMatcher):
            self._matcher.shard.hide(self._hidden)
        self._bursts = read_detector(store)
        self._followed = FollowedStories(store, self._matcher.stories.__contains__)
        self._watcher = Watcher(store, watchlists, self._followed, clock()) if watchlists else None
        self._changes: Changes = dict.fromkeys(store.keys(state.COVERAGE))

    @property
    def end(self) -> int:
        """The number that the next article will get."""
        return self._matcher.window.end

    def search(self, batch: Batch, rows: Rows) -> Callable[[], list[Hits]]:
        """Begin the next batch's search of a window that is not sharded, and return what ends it.

        The batch before may be matched meanwhile.
        """
        assert isinstance(self._matcher, WindowMatcher)
        shard = self._matcher.shard
        end = shard.begin(rows) if len(rows) else None
        shard.hide(each.id for each in batch.forgettings)
        return lambda: [end()] if end else []

    def match(
        self,
        batch: Batch,
        features: Features,
        rows: Rows,
        model: str,
        hits: list[Hits] | None = None,
    ) -> Records:
        """Match the next batch, whole, and return its matches, stories, bursts and alerts.

        Without `hits`, it searches the window itself.
        """
        records: Records = {"matches": [], "stories": [], "bursts": []}
        hits = self.search(batch, rows)() if hits is None else hits
        if batch.articles:
            outcome = self._matcher.reduce(features, rows, hits)
            self._save(outcome)
            stories = outcome.segment.rows.stories
            new, sites = outcome.new, features.terms.sources
            articles = list(compress(batch.articles, new.tolist()))
            bursts = self._bursts.add(
                batch.time, articles, sites[new], stories[new], outcome.stories
            )
            records = _records(batch, outcome, bursts, self._clock())
            if self._watcher:
                each = zip(batch.articles, features.terms.headlines, stories.tolist(), strict=True)
                originals = compress(each, new.tolist())
                records["alerts"] = self._watcher.add(
                    batch, originals, outcome.stories, bursts, self._clock()
                )
        if batch.forgettings:
            records["stories"] = _story_records(batch, self._forget(batch), self._clock())
        self._advance(batch, model, records)
        return records

    def _forget(self, batch: Batch) -> list[Story]:
        """Return the stories that change. With no rows of their own, they join the last segment."""
        self._hidden += [each.id for each in batch.forgettings]
        self._changes[state.HIDDEN] = pack(self._hidden)
        self._bursts.forget({id for each in batch.forgettings for id in each.headlines})
        self._followed.forget(batch.forgettings)
        stories, encoded = self._matcher.forget(batch.forgettings)
        if self._last_segment and encoded:
            self._last_segment.stories |= encoded
            self._changes[segment_key(self._last_segment.first)] = pack(self._last_segment)
        return stories

    def window_changes(self) -> Changes:
        """Hand over the largest of `changes` early. They must be committed with the rest."""
        keys = [key for key in self._changes if key.startswith(state.WINDOW)]
        return {key: self._changes.pop(key) for key in keys}

    def changes(self) -> Changes:
        changes, self._changes = self._changes, {}
        if changes and self._watcher:
            changes |= self._watcher.changes()
        changes |= self._followed.changes(self.progress.batch)
        return changes and changes | detector_changes(self._bursts)

    def close(self) -> None:
        """Delete a sharded matcher's temporary files."""
        if isinstance(self._matcher, ShardedReducer):
            self._matcher.close()

    def _save(self, outcome: Outcome) -> None:
        self._last_segment, first = outcome.segment, outcome.segment.first
        self._segments.setdefault(block_of(first), []).append(first)
        self._changes[segment_key(first)] = pack_large(outcome.segment)
        kept = self._matcher.window.blocks
        for block in self._segments.keys() - kept:
            self._changes |= dict.fromkeys(map(segment_key, self._segments.pop(block)))

    def _advance(self, batch: Batch, model: str, records: Records) -> None:
        progress = self.progress
        now = self._clock()
        progress.first_updated_at = progress.first_updated_at or progress.updated_at or now
        progress.batch, progress.model, progress.updated_at = batch.number, model, now
        progress.window = len(self._matcher.window)
        # A date in the future must not hide that the feed has stopped.
        if not batch.missing and batch.time <= progress.updated_at + 2 * SLOT_LENGTH:
            progress.last_slot = max(progress.last_slot or batch.time, batch.time)
        for topic, count in record_counts(batch, records).items():
            progress.counts[topic] = progress.counts.get(topic, 0) + count
        self._changes[state.PROGRESS] = pack(progress)


class _MatchesRecords(Sequence[MatchesRecord]):
    """A batch's records of `matches`. They are made when read, off the matcher's busy thread."""

    def __init__(self, batch: Batch, outcome: Outcome, now: datetime) -> None:
        self._batch, self._matches, self._now = batch, outcome.matches, now
        self._stories, self._reprint = outcome.segment.rows.stories, outcome.segment.rows.reprint

    def __len__(self) -> int:
        return len(self._batch.articles)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    @cached_property
    def _records(self) -> list[MatchesRecord]:
        columns = self._reprint.tolist(), self._matches.published, self._matches.joined
        verdicts = zip(self._batch.articles, hex_ids(self._stories), *columns, strict=True)
        return [
            MatchesRecord(
                id=article.id,
                url=article.url,
                title=article.title,
                source=article.source,
                time=article.time,
                revision=article.revision,
                story=story,
                reprint=reprint,
                matches=matches,
                joined=joined,
                published_at=self._now,
                backfill=self._batch.backfill,
            )
            for article, story, reprint, matches, joined in verdicts
        ]


def _records(batch: Batch, outcome: Outcome, bursts: list[Burst], now: datetime) -> Records:
    return {
        "matches": _MatchesRecords(batch, outcome, now),
        "stories": _story_records(batch, outcome.stories, now),
        "bursts": [
            BurstRecord(
                **asdict(burst), revision=batch.number, published_at=now, backfill=batch.backfill
            )
            for burst in bursts
        ],
    }


def _story_records(batch: Batch, stories: list[Story], now: datetime) -> list[StoryRecord]:
    number, backfill = batch.number, batch.backfill
    return [
        StoryRecord(**asdict(story), revision=number, published_at=now, backfill=backfill)
        for story in stories
    ]


def record_counts(batch: Batch, records: Records) -> dict[str, int]:
    """Return how many records a batch adds to each topic, given those that the matcher made."""
    events = {event.id for event in batch.events} | {mention.event for mention in batch.mentions}
    counts = dict.fromkeys(("articles", "vectors", "matches"), len(batch.articles))
    changed = {topic: len(records[topic]) for topic in _STORY_TOPICS if topic in records}
    counts |= {"events": len(events), **changed, "rejects": len(batch.rejects)}
    return counts | ({"removals": len(batch.forgettings)} if batch.forgettings else {})


def slot_record(
    batch: Batch, model: str, records: Records, offsets: dict[str, Position], now: datetime
) -> SlotRecord:
    """Make the record that ends a batch, once all of its others are published at `offsets`."""
    return SlotRecord(
        id=f"{batch.origin}/{batch.time:%Y%m%d%H%M%S}",
        revision=batch.number,
        feed=batch.origin,
        slot=batch.time,
        status="missing" if batch.missing else "complete",
        counts=record_counts(batch, records),
        offsets=offsets,
        model=model,
        published_at=now,
        backfill=batch.backfill,
    )
