"""Kafka's admin operations on topics, offsets and groups, with retries."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.net.compat import KafkaNetClient

from newsvec.errors import RefusedError, StorageError, UnavailableError
from newsvec.streams.storage.cluster.brokers import Brokers
from newsvec.streams.storage.topics import Position

T = TypeVar("T")

REPLICAS = 3
"""The copies of each partition, where there are that many brokers."""

_TIMEOUT_SECONDS = 10


class Admin:
    """Connects on first use. Threads may share it."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._lock = threading.Lock()
        self._client: KafkaAdminClient | None = None

    def create(self, topics: Mapping[str, tuple[int, dict[str, str]]]) -> None:
        """Create the topics that do not exist, from each one's partitions and configuration."""

        def create(client: KafkaAdminClient) -> None:
            replicas, existing = min(REPLICAS, len(_broker_ids(client))), client.list_topics()
            for topic, (partitions, configs) in topics.items():
                if (name := self._brokers.name(topic)) not in existing:
                    wanted = {
                        "num_partitions": partitions,
                        "replication_factor": replicas,
                        "configs": configs | _min_in_sync(replicas),
                    }
                    with suppress(errors.TopicAlreadyExistsError):
                        client.create_topics({name: wanted})
            client.wait_for_topics(list(map(self._brokers.name, topics)))

        self._request(create)

    def replicate(self, topics: Iterable[str]) -> None:
        """Add replicas to partitions that have too few, as when they were made on fewer brokers."""
        names = {self._brokers.name(topic): topic for topic in topics}

        def replicate(client: KafkaAdminClient) -> set[str]:
            brokers, moves = _broker_ids(client), {}
            replicas = min(REPLICAS, len(brokers))
            for topic in client.describe_topics(list(names)):
                for partition in topic["partitions"]:
                    held = partition["replica_nodes"]
                    if len(held) < replicas:
                        spare = random.sample(sorted(brokers - set(held)), replicas - len(held))
                        key = TopicPartition(topic["name"], partition["partition_index"])
                        moves[key] = held + spare
            for key, error in (
                client.alter_partition_reassignments(moves) if moves else {}
            ).items():
                if error:
                    raise error(key.topic)
            return {key.topic for key, held in moves.items() if len(held) == REPLICAS}

        for name in self._request(replicate):
            self.configure(names[name], _min_in_sync(REPLICAS))

    def configuration(self, topic: str) -> dict[str, str]:
        """Return a topic's configuration, defaults included."""
        resource = ConfigResource("TOPIC", name := self._brokers.name(topic))
        found = self._request(
            lambda client: client.describe_configs([resource], config_filter="all")
        )
        return {key: entry["value"] for key, entry in found["topic"][name].items()}

    def configure(self, topic: str, configs: dict[str, str]) -> None:
        """Change some of a topic's configuration."""
        resource = ConfigResource("TOPIC", name := self._brokers.name(topic), configs)
        found = self._request(
            lambda client: client.alter_configs([resource], raise_on_unknown=False)
        )
        if (result := found["topic"][name]) != "OK":
            raise RefusedError(f"Kafka refused to configure '{name}': {result}.")

    def remove_before(self, topic: str, position: Position) -> None:
        """Remove a topic's messages up to a position."""
        name, end = self._brokers.name(topic), self.offsets(topic, OffsetSpec.LATEST)
        wanted = {TopicPartition(name, at): n for at, n in position.items() if n <= end.get(at, -1)}
        self._request(lambda client: client.delete_records(wanted))

    def offsets(self, topic: str, which: OffsetSpec | int) -> Position:
        """Return each partition's earliest or latest offset, or its first since a time in ms.

        A partition with no message since that time gives -1.
        """
        wanted = dict.fromkeys(self._partitions(topic), which)
        found = self._request(lambda client: client.list_partition_offsets(wanted))
        return {key.partition: found[key].offset for key in wanted}

    def exists(self, topic: str) -> bool:
        return self._count_partitions(self._brokers.name(topic)) > 0

    def _partitions(self, topic: str) -> list[TopicPartition]:
        name = self._brokers.name(topic)
        if count := self._count_partitions(name):
            return [TopicPartition(name, partition) for partition in range(count)]
        raise UnavailableError(  # so a worker waits for it
            f"Kafka has no topic '{name}'. Start a worker first, or check --prefix."
        )

    def _count_partitions(self, name: str) -> int:
        def count(client: KafkaAdminClient) -> int:
            [described] = client.describe_topics([name])
            error = errors.for_code(described["error_code"])
            if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
                raise error(name)
            return len(described["partitions"])

        return self._request(count)

    def load_offsets(self, group: str, topic: str) -> dict[int, tuple[int, str | None]]:
        """Return a group's committed offset in each partition, with its metadata."""
        partitions = self._partitions(topic)
        saved = self._request(lambda client: client.list_group_offsets({group: partitions}))[group]
        return {
            key.partition: (at.offset, at.metadata) for key, at in saved.items() if at.offset >= 0
        }

    def save_offsets(self, group: str, topic: str, offsets: dict[int, tuple[int, str]]) -> None:
        """Commit a group's offsets, each with its metadata."""
        name = self._brokers.name(topic)
        wanted = {TopicPartition(name, at): OffsetAndMetadata(*n) for at, n in offsets.items()}

        def save(client: KafkaAdminClient) -> None:
            for error in client.alter_group_offsets(group, wanted).values():
                if error is errors.UnknownMemberIdError:
                    raise StorageError(f"Other consumers use the group '{group}'. Choose another.")
                if error is not errors.NoError:
                    raise error(group)

        self._request(save)

    def count_workers(self, role: str) -> int:
        """Return how many workers are in a role's consumer group."""
        name = self._brokers.name(role)

        def count(client: KafkaAdminClient) -> int:
            # Describing a group that never was would wait for Kafka to set up its group storage.
            if all(group["group_id"] != name for group in client.list_groups()):
                return 0
            described = client.describe_groups([name])[name]
            if described["error"]:
                raise errors.CoordinatorNotAvailableError(described["error"])
            return len(described["members"])

        return self._request(count)

    def _request(self, operation: Callable[[KafkaAdminClient], T]) -> T:
        """Run a request, retrying for a while on retriable errors such as a leader election."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        with self._brokers.errors():
            while True:
                try:
                    return self._request_once(operation)
                except (errors.RetriableError, errors.UnknownBrokerIdError):
                    if time.monotonic() > deadline:
                        raise
                time.sleep(0.2)

    def _request_once(self, operation: Callable[[KafkaAdminClient], T]) -> T:
        with self._lock:
            client = self._client = self._client or self._connect()
            try:
                return operation(client)
            except errors.KafkaError:
                # A client never forgets a group's coordinator, even one that has died.
                self._client = None
                client.close()
                raise

    def _connect(self) -> KafkaAdminClient:
        with ExitStack() as on_failure:
            # A client that cannot connect would leave its network thread running.
            def network(**options: Any) -> KafkaNetClient:
                return on_failure.enter_context(closing(KafkaNetClient(**options)))

            client = KafkaAdminClient(**self._brokers.client_options(), kafka_client=network)
            on_failure.pop_all()
            return client

    def close(self) -> None:
        if self._client:
            self._client.close()


def _broker_ids(client: KafkaAdminClient) -> set[int]:
    """Return the brokers that are up."""
    brokers = client.describe_cluster()["brokers"]
    return {broker["broker_id"] for broker in brokers if not broker.get("is_fenced")}


def _min_in_sync(replicas: int) -> dict[str, str]:
    """Tolerate one broker being down: with three replicas, a write needs two."""
    return {"min.insync.replicas": str(max(replicas - 1, 1))}
