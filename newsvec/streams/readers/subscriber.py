"""The client for programs that follow a topic. It loads neither Numba nor torch."""

import logging
import os
import time
from collections.abc import Generator, Hashable
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

import structlog

from newsvec.errors import InputError, UnavailableError
from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.records import (
    TOPICS,
    ArticleRecord,
    BurstRecord,
    EventRecord,
    MatchesRecord,
    Record,
    RejectRecord,
    SlotRecord,
    StoryRecord,
    VectorRecord,
)
from newsvec.streams.storage.connect import connect
from newsvec.streams.storage.topics.base import Position, Topics
from newsvec.streams.storage.topics.decoding import RecordDecoder

_REMEMBERED = 250_000
_SAVE_SECONDS = 1.0

# Through `logging`, so that warnings never land in a subscriber's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class Options(TypedDict, total=False):
    """The keywords of `subscribe`. Those for Kafka are as in `ClusterSettings`."""

    data: str | os.PathLike[str]
    kafka: str
    group: str
    follow: bool
    prefix: str
    kafka_tls: bool
    kafka_ca: str | os.PathLike[str]
    kafka_cert: str | os.PathLike[str]
    kafka_username: str
    kafka_password: str
    kafka_mechanism: str


R = TypeVar("R")
Stream = Generator[R, None, None]


@overload
def subscribe(topic: Literal["articles"], **options: Unpack[Options]) -> Stream[ArticleRecord]: ...
@overload
def subscribe(topic: Literal["events"], **options: Unpack[Options]) -> Stream[EventRecord]: ...
@overload
def subscribe(topic: Literal["vectors"], **options: Unpack[Options]) -> Stream[VectorRecord]: ...
@overload
def subscribe(topic: Literal["matches"], **options: Unpack[Options]) -> Stream[MatchesRecord]: ...
@overload
def subscribe(topic: Literal["stories"], **options: Unpack[Options]) -> Stream[StoryRecord]: ...
@overload
def subscribe(topic: Literal["bursts"], **options: Unpack[Options]) -> Stream[BurstRecord]: ...
@overload
def subscribe(topic: Literal["slots"], **options: Unpack[Options]) -> Stream[SlotRecord]: ...
@overload
def subscribe(topic: Literal["rejects"], **options: Unpack[Options]) -> Stream[RejectRecord]: ...
@overload
def subscribe(topic: str, **options: Unpack[Options]) -> Stream[Record]: ...
def subscribe(
    topic: str,
    *,
    data: str | os.PathLike[str] | None = None,
    group: str | None = None,
    follow: bool = True,
    **cluster: Any,
) -> Stream[Record]:
    """Yield a topic's records, from Kafka (`kafka="HOST:PORT"`) or from a data folder (`data=`).

    Repeats, and revisions older than one already yielded, are dropped.

    Args:
        topic: One of `newsvec.streams.records.TOPICS`.
        data: The data folder.
        group: Resume where this group stopped, rather than at the oldest record. A record counts as
            handled when the next is asked for. Give each process a group of its own.
        follow: Wait for new records. Otherwise stop at the present end.
        cluster: `kafka`, `prefix`, and the `kafka_*` settings for TLS and SASL.

    Raises:
        NewsvecError: An argument is wrong, the source cannot be opened, or retention has removed
            records that the group had not read.
    """
    if topic not in TOPICS:
        raise InputError(f"There is no topic {topic!r}. Choose from {', '.join(TOPICS)}.")
    settings = ClusterSettings(**cluster)
    if (data is None) != bool(settings.kafka):
        raise InputError("Give either kafka= or data=.")

    def stream() -> Stream[Record]:
        with connect(FolderSettings(data=Path(data or "")), settings) as connection:
            yield from read_records(connection.topics, topic, group=group, follow=follow)

    return stream()


def read_records(
    topics: Topics, topic: str, *, group: str | None = None, follow: bool = False
) -> Stream[Record]:
    """Do what `subscribe` does, on topics that are already open."""
    decode, seen = RecordDecoder(topic), Seen()
    bookmark = _Bookmark(topics, topic, group)
    try:
        for values, position, partition in topics.read(topic, bookmark.position, follow=follow):
            for offset, value in enumerate(values, position[partition] - len(values)):
                if (record := decode(value)) and seen.is_new(record):
                    bookmark.move(position | {partition: offset})
                    yield record
            bookmark.move(position)
    finally:
        bookmark.save()


class Seen:
    """The highest revision of each recent id: at least the last `size`, at most twice as many."""

    def __init__(self, size: int = _REMEMBERED) -> None:
        self._size = size
        self._recent: dict[Hashable, int] = {}
        self._older: dict[Hashable, int] = {}

    def is_new(self, record: Record) -> bool:
        """Remember the record, and say whether it is ahead of all seen with its id."""
        revision = getattr(record, "revision", 0)
        if revision <= self._recent.get(record.id, self._older.get(record.id, -1)):
            return False
        if len(self._recent) >= self._size:
            self._older, self._recent = self._recent, {}
        self._recent[record.id] = revision
        return True


class _Bookmark:
    """A group's position, which is saved every second. With no group, nothing is."""

    def __init__(self, topics: Topics, topic: str, group: str | None) -> None:
        self._topics, self._topic, self._group = topics, topic, group
        self.position = self._saved = topics.load_position(group, topic) if group else None
        self._saved_at = time.monotonic()

    def move(self, position: Position) -> None:
        self.position = position
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._group and self.position and self.position != self._saved:
            try:
                self._topics.save_position(self._group, self._topic, self.position)
                self._saved = self.position
            except UnavailableError as error:
                log.warning("could not save the group's position", why=str(error))
        self._saved_at = time.monotonic()
