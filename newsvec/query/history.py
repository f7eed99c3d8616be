"""Queries on the topics themselves, by a scan of chosen batches. They need no catalog."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import accumulate, chain
from typing import TypeVar, cast

import msgspec
from msgspec.structs import asdict, replace

from newsvec.errors import FellBehindError
from newsvec.models.article import short_name
from newsvec.models.features.urls import page_key
from newsvec.models.insights.names import Label, place_label, theme_label
from newsvec.models.match import Merges
from newsvec.query.cache import Cache
from newsvec.query.results import CurrentArticle, Trend, Trends
from newsvec.streams.inputs.parsing.validation import site_of
from newsvec.streams.records import BurstRecord, RecordKey, SlotRecord, key_of
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.store import load
from newsvec.streams.storage.topics import Page, Position, Topics
from newsvec.streams.subscriber import read_records

T = TypeVar("T")

_MOST_ARTICLES = 400_000
_BATCHES_A_READ = 48
_BURSTS_SHOWN_FOR = timedelta(days=1)
_BURSTS_ACTIVE_FOR = timedelta(hours=1)
_MOST_BURSTS = 100


class StorySize(msgspec.Struct, gc=False):
    """The fields of a `StoryRecord` that say how large the story is, and whether it stands."""

    id: str
    revision: int
    sources: int
    articles: int
    merged_into: str | None


class Member(RecordKey, kw_only=True):
    """The fields of a `MatchesRecord` that place an article in a story."""

    story: str
    reprint: bool


class _Detector(msgspec.Struct):
    has_history: bool = False


class _Address(msgspec.Struct, gc=False):
    id: str
    url: str


class History:
    """The batches that were fully published when it was made, in order of arrival.

    Attributes:
        cache: Where the indexes of those batches are kept.
    """

    def __init__(self, connection: Connection, cache: Cache | None = None) -> None:
        self.cache = cache or Cache(None, connection.store)
        self.topics, self.store = connection.topics, connection.store
        progress = state.read_progress(connection.store)
        self._window = timedelta(hours=progress.window_hours)
        slots = cast(Iterator[SlotRecord], read_records(self.topics, "slots"))
        self._all = sorted(slots, key=lambda slot: slot.revision)
        self.batches = [slot for slot in self._all if article_count([slot])]

    def window(self) -> list[SlotRecord]:
        """Return the batches of the stream's last `--window-hours`."""
        if not self.batches:
            return []
        latest = max(batch.slot for batch in self.batches)
        return newest([b for b in self.batches if latest - b.slot < self._window], _MOST_ARTICLES)

    def pages(self, topic: str, batches: Sequence[SlotRecord]) -> Iterator[list[bytes]]:
        """Yield what some batches added to a topic, as far as it is still kept."""
        for start, end in self._ranges(topic, {batch.revision for batch in batches}):
            reached = dict(start)
            for values, position, partition in self._from(topic, start):
                first = position[partition] - len(values)
                skipped = max(start.get(partition, 0) - first, 0)
                yield values[skipped : max(end.get(partition, 0) - first, 0)]
                reached |= position
                if all(reached.get(partition, 0) >= offset for partition, offset in end.items()):
                    break

    def records(self, topic: str, batches: Sequence[SlotRecord]) -> Iterator[bytes]:
        """Yield the records of `pages` one at a time, as JSON."""
        return chain.from_iterable(self.pages(topic, batches))

    def _ranges(self, topic: str, revisions: set[int]) -> list[tuple[Position, Position]]:
        ranges: list[tuple[Position, Position]] = []
        end: Position = {}
        for slot in self._all:
            start, end = end, end | slot.offsets.get(topic, {})
            if slot.revision in revisions and start != end:
                joins = ranges and ranges[-1][1] == start
                ranges.append((ranges.pop()[0] if joins else start, end))
        return ranges

    def _from(self, topic: str, start: Position) -> Iterator[Page]:
        try:
            yield from self.topics.read(topic, start or None)
        except FellBehindError:
            yield from self.topics.read(topic)

    def articles(
        self, ids: Iterable[str], slots: Container[datetime] = ()
    ) -> dict[str, CurrentArticle]:
        """Return those of the articles that are kept.

        The batches of `slots`, in which they last came, are read first, and then the newest.
        """
        wanted, batches = set(ids), self.batches
        revisions: list[CurrentArticle] = []
        some = [batch for batch in batches if batch.slot in slots]
        while wanted and (some or batches):
            values = self.records("articles", some)
            read = decoded(CurrentArticle, (each for each in values if key_of(each).id in wanted))
            wanted -= {article.id for article in read if not article.revision}
            revisions += read
            some, batches = batches[-_BATCHES_A_READ:], batches[:-_BATCHES_A_READ]
        found: dict[str, CurrentArticle] = {}
        for each in sorted(revisions, key=lambda article: article.revision):
            first = found.setdefault(each.id, each)
            if each.revision > first.revision:
                times = {"time": first.time, "page_time": first.page_time, "updated": each.time}
                found[each.id] = replace(each, **times)
        return found

    def ids_at(self, url: str) -> list[str]:
        """Return the ids of the window's articles at a URL or a variant of it, earliest first."""
        key, decode = page_key(url), msgspec.json.Decoder(_Address).decode
        site = ".".join(site_of(url).split(".")[-2:]).encode()  # which every variant has
        likely = (
            value for value in self.records("matches", self.window()) if site in value.lower()
        )
        return [article.id for article in map(decode, likely) if page_key(article.url) == key]


def read_merges(topics: Topics) -> Merges[str]:
    """Return the merges that are in force after all the records of `stories`."""
    merges = Merges[str]()
    for page in topics.read("stories"):
        for story in decoded(StorySize, page.values):
            if story.merged_into or story.id in merges:
                merges.note(story.id, story.merged_into, story.revision)
    return merges


def read_trends(connection: Connection) -> Trends:
    """Return the bursts of the stream's last day."""
    if (now := state.read_progress(connection.store).last_slot) is None:
        return Trends(None, has_history=False, bursts=[])
    records = cast(Iterator[BurstRecord], read_records(connection.topics, "bursts"))
    latest = {burst.id: burst for burst in records if now - burst.last_seen < _BURSTS_SHOWN_FOR}
    found = [
        Trend(
            **asdict(burst),
            active=now - burst.last_seen < _BURSTS_ACTIVE_FOR,
            name_labels=[Label(short_name(name), place_label(name)) for name in burst.names],
            theme_labels=[Label(theme, theme_label(theme)) for theme in burst.themes],
        )
        for burst in latest.values()
    ]
    found.sort(key=lambda trend: (not trend.active, -trend.sources, trend.id))
    detector = load(connection.store, state.BURSTS, _Detector) or _Detector()
    return Trends(now, detector.has_history, found[:_MOST_BURSTS])


def article_count(batches: Iterable[SlotRecord]) -> int:
    """Return how many articles some batches have."""
    return sum(batch.counts.get("articles", 0) for batch in batches)


def newest(batches: Sequence[SlotRecord], articles: int) -> list[SlotRecord]:
    """Return the latest batches that it takes to hold so many articles."""
    latest = sorted(batches, key=lambda batch: batch.slot, reverse=True)
    totals = list(accumulate((article_count([batch]) for batch in latest), initial=0))
    return latest[: bisect_left(totals, articles)]


def decoded(kind: type[T], values: Iterable[bytes]) -> list[T]:
    """Decode records, as a type that has some or all of their fields."""
    return list(map(msgspec.json.Decoder(kind).decode, values))
