"""Decides, batch by batch, which stories to raise an alert for."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from newsvec.alerts.followed import FollowedStories
from newsvec.alerts.messages import alert_message
from newsvec.alerts.watches import Watch, facets_met
from newsvec.alerts.watchlists import Watchlists
from newsvec.models.article import Article, stable_id
from newsvec.models.features.publisher import count_publishers, publisher_of
from newsvec.models.match import Burst, Story
from newsvec.streams.records import AlertRecord
from newsvec.streams.slot import Batch
from newsvec.streams.storage.state.alerts import OUTBOX, SENDING_SINCE, Followed, Interest
from newsvec.streams.storage.store import Changes, Store, load, pack

_ABOUT = 0.4  # the share of a story's sources that must count for a watch
_JUMP_FACTOR = 3
_JUMP_SOURCES = 5
_REVIVAL_SECONDS = 12 * 3600  # a large story cannot treble, but it can burst again
_SAGA_SECONDS = 24 * 3600
_FREE_IN_SAGA = 3  # one name can put unrelated stories in one saga
_STILL_NEWS = timedelta(days=1)
_EXPIRE_EVERY = 96  # batches


class Watcher:
    """The matcher's part that follows watches. It never writes, but hands over its changes."""

    def __init__(
        self, store: Store, watchlists: Watchlists, followed: FollowedStories, now: datetime
    ) -> None:
        self._watchlists, self._followed = watchlists, followed
        self._sending_since = load(store, SENDING_SINCE, datetime) or now
        self._changes: Changes = (
            {SENDING_SINCE: pack(self._sending_since)} if watchlists.sends else {}
        )
        self._alerted: dict[str, set[str]] = defaultdict(set)
        self._index_alerted()

    def add(
        self,
        batch: Batch,
        originals: Iterable[tuple[Article, str, int]],
        changed: list[Story],
        bursts: list[Burst],
        now: datetime,
    ) -> list[AlertRecord]:
        """Take in a batch that was matched, and return its alerts.

        `originals` are its articles that are new and no reprints, each with its headline and its
        story. `changed` and `bursts` are the stories and the bursts that it changed.
        """
        subjects, followed = self._watchlists.current(), self._followed
        for article, headline, id in originals:
            for subject in subjects.of(article, headline):
                _count(followed.edit(f"{id:016x}"), subject, article, headline)
        followed.note_merges(changed)
        ours = [each for each in changed if each.id in followed.stories and not each.merged_into]
        bursting = {burst.stories[0] for burst in bursts if burst.first_seen == batch.time}
        grown = [s for s in ours if s.sources > followed.stories[s.id].sources or s.id in bursting]
        for story in ours:
            state = followed.edit(story.id)
            state.sources, state.saga = story.sources, story.saga
            for name in (name for name, each in state.interests.items() if each.alert_times):
                self._alerted[name].add(story.id)
        alerts = [
            alert
            for story in sorted(grown, key=lambda story: (-story.sources, story.id))
            for name, interest in followed.stories[story.id].interests.items()
            if (watch := subjects.watches.get(name)) and _is_about(story, watch, interest)
            if (alert := self._consider(batch, story, watch, interest, story.id in bursting, now))
        ]
        if batch.number % _EXPIRE_EVERY == 0:
            followed.expire(now)
            self._index_alerted()
        return alerts

    def changes(self) -> Changes:
        """Return the messages for the outbox since the last call."""
        changes, self._changes = self._changes, {}
        return changes

    def _consider(
        self,
        batch: Batch,
        story: Story,
        watch: Watch,
        interest: Interest,
        bursts: bool,
        now: datetime,
    ) -> AlertRecord | None:
        is_sent = bool(watch.receivers) and self._is_news(batch, now)
        if is_sent and not interest.due_at:
            interest.due_at = now
        if not (reason := self._reason(story, watch, interest, bursts, batch.time.timestamp())):
            return None
        is_named = watch.name in self._watchlists.current().named_in(story.headline)
        alert = AlertRecord(
            id=stable_id(f"{watch.name}/{story.id}/{len(interest.alert_times)}/{reason}"),
            watch=watch.name,
            story=story.id,
            saga=story.saga,
            reason=reason,
            headline=story.headline if is_named else interest.headline or story.headline,
            url=interest.url,
            sources=story.sources,
            time=batch.time,
            revision=batch.number,
            published_at=now,
            backfill=batch.backfill,
        )
        interest.alerted = story.sources
        interest.alert_times.append(batch.time.timestamp())
        self._alerted[watch.name].add(story.id)
        if is_sent and watch.instant:
            self._changes[f"{OUTBOX}{now:%Y%m%d%H%M%S%f}-{alert.id}"] = pack(alert_message(alert))
        return alert

    def _is_news(self, batch: Batch, now: datetime) -> bool:
        """Replayed files are not, and nor is a backfill, unless it fills a recent outage."""
        was_missed = batch.time > max(self._sending_since, now - _STILL_NEWS)
        return batch.live and (not batch.backfill or was_missed)

    def _reason(
        self, story: Story, watch: Watch, interest: Interest, bursts: bool, time: float
    ) -> Literal["new", "growing"] | None:
        if interest.alerted:
            jump = max(_JUMP_FACTOR * interest.alerted, interest.alerted + _JUMP_SOURCES)
            is_revived = (
                bursts and time - max(interest.alert_times, default=time) >= _REVIVAL_SECONDS
            )
            return "growing" if story.sources >= jump or is_revived else None
        beyond = max(self._saga_alerts(story, watch, time) + 1 - _FREE_IN_SAGA, 0)
        needed = watch.min_sources * 2**beyond
        return "new" if story.sources >= needed else None

    def _saga_alerts(self, story: Story, watch: Watch, time: float) -> int:
        """Count the other stories of a story's saga that the watch alerted for in the last day."""
        stories, saga = self._followed.stories, self._root(story.id)
        return sum(
            any(
                abs(time - at) < _SAGA_SECONDS
                for at in stories[id].interests[watch.name].alert_times
            )
            and not stories[id].merged_into
            and self._root(id) == saga
            for id in self._alerted[watch.name]
        )

    def _root(self, id: str) -> str:
        """Follow merges and sagas, as far as they are known, to the story that began the affair."""
        passed = set()
        while id not in passed and (story := self._followed.stories.get(id)):
            passed.add(id)
            id = story.merged_into or story.saga or id
        return id

    def _index_alerted(self) -> None:
        self._alerted.clear()
        for id, story in self._followed.stories.items():
            for name in (name for name, each in story.interests.items() if each.alert_times):
                self._alerted[name].add(id)


def _count(story: Followed, watch: Watch, article: Article, headline: str) -> None:
    interest = story.interests.setdefault(watch.name, Interest(headline, article.url))
    if not interest.url:
        interest.headline, interest.url = headline, article.url
    if (publisher := publisher_of(article)) not in interest.publishers:
        interest.publishers.append(publisher)
    interest.facets += [f for f in facets_met(watch.include, article) if f not in interest.facets]


def _is_about(story: Story, watch: Watch, interest: Interest) -> bool:
    """Say whether a story is about a watch's subject, passes its filters and has its sources."""
    if story.sources < watch.min_sources or not watch.include.keys() <= set(interest.facets):
        return False
    return count_publishers(interest.publishers) >= max(
        min(2, story.sources), _ABOUT * story.sources
    )
