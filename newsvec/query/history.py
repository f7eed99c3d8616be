"""Reads the records of chosen batches, quickly, by decoding only the few that are wanted."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import accumulate
from typing import TypeVar, cast

import msgspec

from newsvec.errors import FellBehindError
from newsvec.models.article import Article
from newsvec.models.match import Merges, Story
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.topics import Page, Position
from newsvec.streams.subscriber import read_records

T = TypeVar("T")

ID = slice(7, 23)
"""Where an article's or a story's id stands in its JSON, which starts with `{"id":"`."""

_MOST_ARTICLES = 400_000


class _Standing(msgspec.Struct, gc=False):
    id: str
    revision: int
    sources: int
    articles: int
    merged_into: str | None


class Archive:
    """The batches that were whole when it was made, in order of arrival."""

    def __init__(self, connection: Connection) -> None:
        self._topics = connection.topics
        progress = state.read_progress(connection.store)
        self._window = timedelta(hours=progress.window_hours)
        slots = cast(Iterator[SlotRecord], read_records(self._topics, "slots"))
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
        for start, end in self._stretches(topic, {batch.revision for batch in batches}):
            reached = dict(start)
            for values, position, partition in self._from(topic, start):
                first = position[partition] - len(values)
                skipped = max(start.get(partition, 0) - first, 0)
                yield values[skipped : max(end.get(partition, 0) - first, 0)]
                reached |= position
                if all(reached.get(partition, 0) >= offset for partition, offset in end.items()):
                    break

    def _stretches(self, topic: str, revisions: set[int]) -> list[tuple[Position, Position]]:
        stretches: list[tuple[Position, Position]] = []
        end: Position = {}
        for slot in self._all:
            start, end = end, end | slot.offsets.get(topic, {})
            if slot.revision in revisions and start != end:
                joins = stretches and stretches[-1][1] == start
                stretches.append((stretches.pop()[0] if joins else start, end))
        return stretches

    def _from(self, topic: str, start: Position) -> Iterator[Page]:
        try:
            yield from self._topics.read(topic, start or None)
        except FellBehindError:
            yield from self._topics.read(topic)

    def articles(self, ids: Iterable[str]) -> dict[str, Article]:
        """Find articles of the window."""
        wanted = {id.encode() for id in ids}
        pages = self.pages("articles", self.window())
        found = decoded(Article, (v for page in pages for v in page if v[ID] in wanted))
        return {article.id: article for article in found}

    def leading_stories(
        self, limit: int, wanted: Callable[[bytes], bool] = lambda _: True
    ) -> list[Story]:
        """Return the window's stories with the most sources, of those that were ever `wanted`."""
        decode = msgspec.json.Decoder(_Standing).decode
        kept: dict[bytes, tuple[int, int, bytes]] = {}
        merges = Merges[str]()
        for page in self.pages("stories", self.window()):
            for value in page:
                if value[ID] not in kept and not wanted(value):
                    continue
                story = decode(value)
                if not merges.note(story.id, story.merged_into, story.revision):
                    continue
                kept[value[ID]] = story.sources, story.articles, value
                if story.merged_into:
                    del kept[value[ID]]
            if len(kept) > 16 * limit:  # A story that grows later comes back in.
                kept = {each[2][ID]: each for each in heapq.nlargest(2 * limit, kept.values())}
        return decoded(Story, (value for *_, value in heapq.nlargest(limit, kept.values())))


class Sampler:
    """Keeps the `size` articles with the lowest ids. Ids are hashes, so that is a fair sample.

    It also changes little when the stream moves on a little.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: list[bytes] = []
        self._highest = b"\xff"
        self.offered = 0

    def offer(self, values: list[bytes]) -> None:
        self.offered += len(values)
        self._values += [value for value in values if value < self._highest]
        if len(self._values) > 2 * self._size:
            self._values = sorted(self._values)[: self._size]
            self._highest = self._values[-1]

    def articles(self) -> list[Article]:
        return decoded(Article, sorted(self._values)[: self._size])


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
