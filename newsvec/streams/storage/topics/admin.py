"""What is asked of Kafka apart from messages: topics, offsets and groups."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition, errors
from kafka.net.compat import KafkaNetClient

from newsvec.errors import StorageError, UnavailableError
from newsvec.streams.storage.topics.base import Position
from newsvec.streams.storage.topics.brokers import Brokers

T = TypeVar("T")

_PATIENCE_SECONDS = 10


class Admin:
    """Connects on first use. Threads may share it."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._lock = threading.Lock()
        self._client: KafkaAdminClient | None = None

    def create(self, topics: Mapping[str, tuple[int, dict[str, str]]]) -> None:
        """Create the topics that do not exist, from each one's partitions and configuration."""
        wanted = {
            self._brokers.name(topic): {"num_partitions": partitions, "configs": configs}
            for topic, (partitions, configs) in topics.items()
        }

        def create(client: KafkaAdminClient) -> None:
            for name in wanted.keys() - set(client.list_topics()):
                with suppress(errors.TopicAlreadyExistsError):
                    client.create_topics({name: wanted[name]})
            client.wait_for_topics(wanted)

        self._ask(create)

    def offsets(self, topic: str, which: OffsetSpec) -> Position:
        """Return the earliest or the latest offset of each partition."""
        wanted = dict.fromkeys(self._partitions(topic), which)
        found = self._ask(lambda client: client.list_partition_offsets(wanted))
        return {key.partition: found[key].offset for key in wanted}

    def _partitions(self, topic: str) -> list[TopicPartition]:
        name = self._brokers.name(topic)

        def count(client: KafkaAdminClient) -> int:
            [described] = client.describe_topics([name])
            error = errors.for_code(described["error_code"])
            if error is errors.UnknownTopicOrPartitionError:  # so a worker waits for it
                raise UnavailableError(
                    f"Kafka has no topic '{name}'. Start a worker first, or check --prefix."
                )
            if error is not errors.NoError:
                raise error(name)
            return len(described["partitions"])

        return [TopicPartition(name, partition) for partition in range(self._ask(count))]

    def load_position(self, group: str, topic: str) -> Position | None:
        partitions = self._partitions(topic)
        saved = self._ask(lambda client: client.list_group_offsets({group: partitions}))[group]
        return {key.partition: at.offset for key, at in saved.items() if at.offset >= 0} or None

    def save_position(self, group: str, topic: str, position: Position) -> None:
        name = self._brokers.name(topic)
        offsets = {TopicPartition(name, at): OffsetAndMetadata(n) for at, n in position.items()}

        def save(client: KafkaAdminClient) -> None:
            for error in client.alter_group_offsets(group, offsets).values():
                if error is errors.UnknownMemberIdError:
                    raise StorageError(f"Other consumers use the group '{group}'. Choose another.")
                if error is not errors.NoError:
                    raise error(group)

        self._ask(save)

    def count_workers(self, role: str) -> int:
        """Return how many workers are in a role's consumer group."""
        name = self._brokers.name(role)

        def count(client: KafkaAdminClient) -> int:
            # Describing a group that never was would wait for Kafka to set up its group storage.
            exists = any(group["group_id"] == name for group in client.list_groups())
            return len(client.describe_groups([name])[name]["members"]) if exists else 0

        return self._ask(count)

    def _ask(self, question: Callable[[KafkaAdminClient], T]) -> T:
        """Ask again for a while if Kafka says to, as it does while it elects a leader."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._brokers.errors():
            while True:
                try:
                    return question(self._connected())
                except errors.RetriableError:
                    if time.monotonic() > deadline:
                        raise
                time.sleep(0.2)

    def _connected(self) -> KafkaAdminClient:
        with self._lock, ExitStack() as on_failure:
            # A client that cannot connect would leave its network thread running.
            def network(**options: Any) -> KafkaNetClient:
                return on_failure.enter_context(closing(KafkaNetClient(**options)))

            self._client = self._client or KafkaAdminClient(
                **self._brokers.client_options(), kafka_client=network
            )
            on_failure.pop_all()
            return self._client

    def close(self) -> None:
        if self._client:
            self._client.close()
