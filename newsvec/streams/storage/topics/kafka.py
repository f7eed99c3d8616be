"""Topics in Kafka: one JSON record a message, keyed by its id."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition, errors

from newsvec.errors import FellBehindError
from newsvec.models.article import stable_id
from newsvec.settings import ClusterSettings
from newsvec.streams.records import TOPICS, Record, Records, RejectRecord
from newsvec.streams.storage.topics.admin import Admin
from newsvec.streams.storage.topics.base import Page, Position, Receipt
from newsvec.streams.storage.topics.brokers import Brokers
from newsvec.streams.storage.topics.decoding import RecordDecoder

MAX_MESSAGE_BYTES = 1_000_000
"""Under Kafka's default limit of 1 MiB, with room for the key and the headers."""

_PATIENCE_SECONDS = 30


class Message(NamedTuple):
    """What is sent. Without a `partition`, the key's murmur2 hash picks one, as in Java."""

    topic: str
    key: bytes
    value: bytes
    partition: int | None = None


class KafkaTopics:
    """`Topics` named `PREFIX.TOPIC`. Every method raises `UnavailableError` while Kafka is down."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.brokers = Brokers(settings)
        self.admin = Admin(self.brokers)
        self._lock = threading.Lock()
        self._producer: KafkaProducer | None = None

    def publish(self, records: Records) -> Receipt:
        """A record that is too large for Kafka becomes a reject."""
        return self.send(_message(topic, one) for topic, some in records.items() for one in some)

    def send(self, messages: Iterable[Message]) -> Receipt:
        """Return once every in-sync replica has all of the messages."""
        with self._lock, self.brokers.errors():
            producer = self._producer or self._new_producer()
            self._producer = None  # one that failed may hold messages, and is not used again
            try:
                receipt = self._deliver(producer, messages)
            except BaseException:
                with suppress(errors.KafkaError):
                    producer.close(timeout=0)
                raise
            self._producer = producer
            return receipt

    def _new_producer(self) -> KafkaProducer:
        return KafkaProducer(
            **self.brokers.client_options(),
            enable_idempotence=True,
            allow_auto_create_topics=False,
            batch_size=500_000,
            linger_ms=1_000,  # every send ends with a flush
            max_block_ms=_PATIENCE_SECONDS * 1_000,
            metrics_enabled=False,
        )

    def _deliver(self, producer: KafkaProducer, messages: Iterable[Message]) -> Receipt:
        sent = [
            (topic, producer.send(self.brokers.name(topic), value, key, partition=partition))
            for topic, key, value, partition in messages
        ]
        producer.flush(timeout=4 * _PATIENCE_SECONDS)
        offsets: dict[str, Position] = {}
        for topic, future in sent:
            stored = future.get(timeout=_PATIENCE_SECONDS)
            offsets.setdefault(topic, {})[stored.partition] = stored.offset + 1
        return Receipt(dict(Counter(topic for topic, _ in sent)), offsets)

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Iterator[Page]:
        position, end = self.start(topic) | (start or {}), self.end(topic)
        with self.brokers.errors(), closing(self._consumer(topic, position)) as consumer:
            heard_at = time.monotonic()
            while follow or any(position[partition] < end[partition] for partition in end):
                before = position
                for page in _poll(consumer, topic, position):
                    position = page.position
                    yield page
                if position != before:
                    heard_at = time.monotonic()
                elif follow:
                    yield Page([], position)
                elif time.monotonic() - heard_at > _PATIENCE_SECONDS:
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

    def load_position(self, group: str, topic: str) -> Position | None:
        return self.admin.load_position(group, topic)

    def save_position(self, group: str, topic: str, position: Position) -> None:
        self.admin.save_position(group, topic, position)

    def close(self) -> None:
        if self._producer:
            self._producer.close()
        self.admin.close()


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


def _poll(consumer: KafkaConsumer, topic: str, position: Position) -> Iterator[Page]:
    """Yield what one fetch brings, less what is no record. A gap in the offsets ends a page."""
    is_record = RecordDecoder(topic) if topic in TOPICS else lambda _: True
    try:
        fetched: dict[TopicPartition, list[Any]] = consumer.poll(timeout_ms=200)
    except (errors.OffsetOutOfRangeError, errors.LogTruncationError):
        raise FellBehindError(
            f"Retention removed records of '{topic}' before they were read. "
            "Read from the start or under a new group, and raise the topic's retention.ms."
        ) from None
    for (_, partition), messages in fetched.items():
        kept = [message for message in messages if is_record(message.value or b"")]
        for _, run in groupby(enumerate(kept), lambda item: item[1].offset - item[0]):
            page = [message for _, message in run]
            position = position | {partition: page[-1].offset + 1}
            yield Page([message.value or b"" for message in page], position, partition)
        if position[partition] <= messages[-1].offset:
            position = position | {partition: messages[-1].offset + 1}
            yield Page([], position, partition)
