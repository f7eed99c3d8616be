"""Sends messages to Kafka with librdkafka, for a ninth of what each costs with kafka-python."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException

from newsvec.streams.storage.cluster.brokers import Brokers
from newsvec.streams.storage.topics import Position, Receipt

MAX_MESSAGE_BYTES = 1_000_000
"""Under Kafka's default limit of 1 MiB, with room for the key and the headers."""

_OPTIONS = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",
    "allow.auto.create.topics": False,
    "message.max.bytes": 1 << 20,
    "compression.level": 1,
    "batch.size": 500_000,
    "linger.ms": 1_000,  # every send ends with a flush
    # The caller already holds all the messages, so the queue needs no limits.
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 2**31 - 1,
    "delivery.timeout.ms": 120_000,
    "log_level": 0,  # its errors are raised instead
}
_BY_KEY = -1
_CONNECT_SECONDS = 10
_FLUSH_SECONDS = 0.2

# Waiting does not mend these.
_REFUSALS = (
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
)


class Message(NamedTuple):
    """A message to produce. Without a `partition`, the key's murmur2 hash picks one, as in Java."""

    topic: str
    key: bytes
    value: bytes
    partition: int | None = None


class Producer:
    """Connects on first use. Threads may share it."""

    def __init__(self, brokers: Brokers, compression: str) -> None:
        self._brokers = brokers
        self._options = brokers.librdkafka_options() | _OPTIONS | {"compression.type": compression}
        self._lock = threading.Lock()
        self._client: confluent_kafka.Producer | None = None

    def send(self, messages: Iterable[Message]) -> Receipt:
        """Return once every in-sync replica has all of the messages."""
        with self._lock:
            try:
                return self._deliver(self._connected(), messages)
            except BaseException as failure:
                self.close()  # or it would send what it still holds, after a successor's messages
                if not isinstance(failure, KafkaException):
                    raise
                [error] = failure.args
                raise self._brokers.error(error.str(), refused=error.code() in _REFUSALS) from None

    def _connected(self) -> confluent_kafka.Producer:
        if self._client is None:
            self._client = confluent_kafka.Producer(self._options)
            self._client.list_topics(timeout=_CONNECT_SECONDS)
        return self._client

    def _deliver(self, client: confluent_kafka.Producer, messages: Iterable[Message]) -> Receipt:
        counts, offsets, errors = Counter[str](), defaultdict[str, Position](dict), []

        def note(topic: str, error: KafkaError | None, stored: Any) -> None:
            if error:
                errors.append(error)
            else:
                counts[topic] += 1
                offsets[topic][stored.partition()] = stored.offset() + 1

        for topic, key, value, partition in messages:
            name, at = self._brokers.name(topic), _BY_KEY if partition is None else partition
            client.produce(name, value, key, at, on_delivery=partial(note, topic))
        while client.flush(_FLUSH_SECONDS) and not errors:
            pass
        if errors:
            raise KafkaException(errors[0])
        return Receipt(dict(counts), dict(offsets))

    def close(self) -> None:
        """Drop whatever was not sent. The client disconnects once no thread is using it."""
        client, self._client = self._client, None
        if client is not None:
            client.purge()
            client.poll(0)  # frees the messages
