"""Topics in Kafka: one JSON record a message, keyed by its id."""

import re
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import msgspec
from kafka import KafkaConsumer, OffsetSpec, TopicPartition, errors

from newsvec.errors import LostRecordsError
from newsvec.models.article import stable_id
from newsvec.settings import ClusterSettings
from newsvec.streams.records import TOPICS, Record, Records, RejectRecord
from newsvec.streams.storage.cluster.admin import Admin
from newsvec.streams.storage.cluster.brokers import Brokers, unless_refused
from newsvec.streams.storage.cluster.producer import MAX_MESSAGE_BYTES, Message, Producer
from newsvec.streams.storage.removals import RemovalFilter
from newsvec.streams.storage.store import pack, unpack
from newsvec.streams.storage.topics import (
    Bookmark,
    Page,
    Position,
    Receipt,
    RecordDecoder,
    fell_behind,
    fingerprint,
)

BOOKMARKS = "bookmarks"
"""The compacted topic that holds subscribers' positions, since Kafka forgets an idle group's."""

_LAST = re.compile(r"newsvec-1:(\d+):(\d+)")  # a bookmark's `last`, as the metadata of an offset
_TIMEOUT_SECONDS = 30


class KafkaTopics:
    """`Topics` named `PREFIX.TOPIC`. Every method raises `UnavailableError` while Kafka is down."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.brokers = Brokers(settings)
        self.admin = Admin(self.brokers)
        self._removals = RemovalFilter(self, self._end_of_removals)
        self._zstd, self._plain = Producer(self.brokers, "zstd"), Producer(self.brokers, "none")

    def publish(self, records: Records) -> Receipt:
        """A record that is too large for Kafka becomes a reject."""
        return self.send(_message(topic, one) for topic, some in records.items() for one in some)

    def send(self, messages: Iterable[Message]) -> Receipt:
        """Return once every in-sync replica has all of the messages.

        Records are compressed in batches. Work is not: it is already, and Faust has no zstd.
        """
        messages = list(messages)
        are_records = all(message.topic in TOPICS for message in messages)
        return (self._zstd if are_records else self._plain).send(messages)

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Generator[Page, None, None]:
        yield from self._removals.apply(topic, self._read(topic, start, follow))

    def _read(self, topic: str, start: Position | None, follow: bool) -> Iterator[Page]:
        position, end = self.start(topic) | (start or {}), self.end(topic)
        is_record = RecordDecoder(topic) if topic in TOPICS else lambda _: True
        for partition, messages in self._fetch(topic, position, None if follow else end):
            kept = [message for message in messages if is_record(message.value or b"")]
            # A gap in the offsets ends a page.
            for _, run in groupby(enumerate(kept), lambda item: item[1].offset - item[0]):
                page = [message for _, message in run]
                position = position | {partition: page[-1].offset + 1}
                yield Page([message.value or b"" for message in page], position, partition)
            if not messages:
                yield Page([], position)
            elif position[partition] <= messages[-1].offset:
                position = position | {partition: messages[-1].offset + 1}
                yield Page([], position, partition)

    def _end_of_removals(self) -> Position:
        with unless_refused("read 'removals', so forgotten articles may be among these records"):
            if self.admin.exists("removals"):
                return self.end("removals")
        return {}

    def fingerprints(self, topic: str, offsets: Position) -> dict[int, int]:
        if not offsets:
            return {}
        start, end = self.start(topic), self.end(topic)
        kept = {at: n for at, n in offsets.items() if start.get(at, 0) <= n < end.get(at, 0)}
        fetched = self._fetch(topic, kept, {at: offset + 1 for at, offset in kept.items()})
        return {
            at: fingerprint(first.value or b"")
            for at, (first, *_) in fetched
            if first.offset == kept[at]
        }

    def latest(self, topic: str) -> dict[str, bytes]:
        """Return the last value of each key on a compacted topic."""
        fetched = self._fetch(topic, self.start(topic), self.end(topic))
        return {
            message.key.decode(errors="replace"): message.value
            for _, messages in fetched
            for message in messages
            if message.key and message.value
        }

    def _fetch(
        self, topic: str, start: Position, end: Position | None
    ) -> Iterator[tuple[int, list[Any]]]:
        """Yield a partition's next messages. With no `end`, go on, and yield none while waiting."""
        position = dict(start)
        if end is not None and all(position[at] >= end[at] for at in end):
            return
        with self.brokers.errors(), _closing(self._consumer(topic, position)) as consumer:
            heard_at = time.monotonic()
            while end is None or any(position[at] < end[at] for at in end):
                try:
                    fetched = consumer.poll(timeout_ms=200)
                except errors.LogTruncationError:
                    raise _lost(topic) from None
                except errors.OffsetOutOfRangeError:
                    kept = self.start(topic)
                    behind = any(offset < kept.get(at, 0) for at, offset in position.items())
                    raise (fell_behind(topic) if behind else _lost(topic)) from None
                for (_, partition), messages in fetched.items():
                    position[partition] = messages[-1].offset + 1
                    yield partition, messages
                if fetched:
                    heard_at = time.monotonic()
                elif end is None:
                    yield 0, []
                elif time.monotonic() - heard_at > _TIMEOUT_SECONDS:
                    raise errors.KafkaTimeoutError("it stopped answering")

    def _consumer(self, topic: str, position: Position) -> KafkaConsumer:
        consumer = KafkaConsumer(
            **self.brokers.client_options(),
            auto_offset_reset="none",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            fetch_max_wait_ms=200,
            max_poll_records=2_000,
            metrics_enabled=False,
        )
        offsets = {TopicPartition(self.brokers.name(topic), at): n for at, n in position.items()}
        consumer.assign(list(offsets))
        for partition, offset in offsets.items():
            consumer.seek(partition, offset)
        return consumer

    def start(self, topic: str) -> Position:
        """Return the position of the oldest records kept."""
        return self.admin.offsets(topic, OffsetSpec.EARLIEST)

    def end(self, topic: str) -> Position:
        return self.admin.offsets(topic, OffsetSpec.LATEST)

    def removed(self, topic: str) -> Position:
        return self.start(topic)

    def load_bookmark(self, group: str, topic: str) -> Bookmark | None:
        """Kafka's own offsets come first while it has them, since its tools may have moved them."""
        committed = self.admin.load_offsets(group, topic)
        if not committed:
            with unless_refused("look for a position of this group that Kafka has forgotten"):
                bookmarks = self.latest(BOOKMARKS) if self.admin.exists(BOOKMARKS) else {}
                if saved := bookmarks.get(f"{topic}/{group}"):
                    return unpack(saved, Bookmark, f"The position of the group '{group}'")
            return None
        notes = {at: _LAST.fullmatch(note or "") for at, (_, note) in committed.items()}
        return Bookmark(
            {at: offset for at, (offset, _) in committed.items()},
            {at: (int(note[1]), int(note[2])) for at, note in notes.items() if note},
        )

    def save_bookmark(self, group: str, topic: str, bookmark: Bookmark) -> None:
        notes = {at: f"newsvec-1:{offset}:{hash}" for at, (offset, hash) in bookmark.last.items()}
        offsets = {at: (offset, notes.get(at, "")) for at, offset in bookmark.position.items()}
        self.admin.save_offsets(group, topic, offsets)
        with unless_refused("keep this group's position beyond Kafka's offsets.retention.minutes"):
            if self.admin.exists(BOOKMARKS):
                self.send([Message(BOOKMARKS, f"{topic}/{group}".encode(), pack(bookmark))])

    def close(self) -> None:
        self._zstd.close()
        self._plain.close()
        self.admin.close()


@contextmanager
def _closing(consumer: KafkaConsumer) -> Iterator[KafkaConsumer]:
    """Close a consumer, but not as Python exits: it would wait for a thread that has ended."""
    try:
        yield consumer
    finally:
        if not sys.is_finalizing():
            consumer.close()


def _message(topic: str, record: Record) -> Message:
    value = msgspec.json.encode(record)
    if len(value) <= MAX_MESSAGE_BYTES:
        return Message(topic, str(record.id).encode(), value)
    reject = RejectRecord(
        id=stable_id(f"{topic}/{record.id}"),
        file=topic,
        line=0,
        reason=f"record {record.id} has {len(value):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}",
        text=value[:1000].decode(errors="replace"),
        published_at=record.published_at,
        backfill=record.backfill,
    )
    return _message("rejects", reject)


def _lost(topic: str) -> LostRecordsError:
    return LostRecordsError(
        f"Kafka has lost records of '{topic}' while it was being read. "
        "Restore Kafka, or start again to read what it now holds."
    )
