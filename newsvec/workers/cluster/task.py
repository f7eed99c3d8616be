"""A role's processing of its assigned partitions, with commits fenced by the stored checkpoint.

A commit succeeds only while Redis holds the checkpoint that the task last read or wrote. So a
worker that has lost its partitions without knowing it cannot overwrite its successor's state.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Generic, TypeVar

from newsvec.errors import FellBehindError, StorageError
from newsvec.streams.records import Records
from newsvec.streams.slot import Reject
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import (
    INPUTS,
    WORK_FORMAT,
    Checkpoint,
    checkpoint_changes,
    checkpoint_key,
    decode_checkpoint,
    verify_checkpoints,
)
from newsvec.streams.storage.store import Changes
from newsvec.streams.storage.topics import Position, Receipt, fingerprint
from newsvec.workers import metrics
from newsvec.workers.cluster.layout import TRANSIENT
from newsvec.workers.cluster.payloads import Assembler, Payload, UnusableMessageError
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.ingest import reject_record

T = TypeVar("T")

_CHECK_SECONDS = 10


class SupersededError(Exception):
    """The task's checkpoint has changed in Redis: another worker committed, or Redis lost it."""


class Role(Generic[T]):
    """Adapts a stage to its Kafka topics. Each task builds a new one from the stored state."""

    kind: ClassVar[type[Any]]
    """The type of the payloads on its input topic."""

    any_format: ClassVar[bool] = False
    """Whether it can take those of earlier releases."""

    def handle(self, payload: Payload[T]) -> None:
        """Process a payload, and publish the results through the task."""
        raise NotImplementedError

    def changes(self) -> Changes:
        """Return the changes to the state since the last call."""
        return {}

    def buffered_offsets(self, partition: int) -> list[int]:
        """Return the offsets of the payloads that it has received but not yet processed."""
        return []

    def full_partitions(self) -> set[int]:
        """Return the partitions from which it wants no more for now."""
        return set()

    def tick(self) -> None:
        """Do work between payloads: after each fetch's last, and a few times a second."""

    def is_waiting(self) -> bool:
        """Say whether its work waits for another role's commit. It is then ticked more often."""
        return False

    def close(self) -> None:
        """Stop its background threads."""


class Task:
    """Restores a role, gives it messages, and commits its changes with its position.

    Every method may raise `SupersededError` or `UnavailableError`. The task must then be closed.

    Args:
        pause: Called repeatedly while the role waits for another. It may raise.
    """

    def __init__(
        self,
        cluster: Cluster,
        name: str,
        partitions: Iterable[int],
        build: Callable[["Task"], Role[Any]],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self.cluster, self.topics, self.store = cluster, cluster.topics, cluster.store
        self._name, self._topic, self._pause = name, INPUTS[name], pause
        stored = {at: self.store.get(checkpoint_key(name, at)) for at in partitions}
        self._stored: dict[int, bytes | bytearray | None] = dict(stored)
        self._restored = {at: decode_checkpoint(name, at, v) for at, v in stored.items()}
        self._committed = dict(self._restored)
        self._last = {at: checkpoint.last for at, checkpoint in self._restored.items()}
        self.position: Position = self._first_position()
        """The offset of the next message to process, in each partition."""
        with self._unless_superseded():
            self.role = build(self)
        self._check_due = time.monotonic() + _CHECK_SECONDS
        self._assemblers = {
            at: Assembler(self.role.kind, at, any_format=self.role.any_format)
            for at in self.position
        }

    def _first_position(self) -> Position:
        verify_checkpoints(self.topics, self._name, self._restored)
        start = self.topics.start(self._topic)
        for at, checkpoint in self._restored.items():
            self._check_kept(checkpoint.next, start[at])
        return {at: max(start[at], each.first_needed) for at, each in self._restored.items()}

    def _check_kept(self, needed: int, oldest: int) -> None:
        if needed < oldest and self._topic != TRANSIENT:
            raise FellBehindError(
                f"The {self._name}'s state in Redis is missing, or older than what Kafka keeps of "
                f"'{self._topic}'. Restore Redis, or start a new space with another --prefix."
            )

    def take(self, partition: int, offset: int, message: bytes) -> None:
        """Process the partition's next message, and commit."""
        expected, restored = self.position[partition], self._restored[partition]
        if offset > expected:
            self._check_kept(expected, self.topics.start(self._topic)[partition])
        if offset < expected:  # the consumer reset its offset, so the topic may have been recreated
            raise SupersededError
        self.position[partition] = offset + 1
        if is_new := offset >= restored.next:
            self._last[partition] = fingerprint(message)
        with self._unless_superseded():
            try:
                payload = self._assemblers[partition].add(offset, message)
            except UnusableMessageError as error:
                payload = None
                if is_new:
                    self._reject(partition, offset, message, str(error))
            if payload and (is_new or payload.offset in restored.unfinished):
                self.role.handle(payload)
            self.checkpoint()

    def catch_up(self) -> None:
        """Process the topic to its present end, without joining a consumer group."""
        for values, position, at in self.topics.read(self._topic, dict(self.position)):
            if at in self.position:
                for offset, message in enumerate(values, position[at] - len(values)):
                    self.take(at, offset, message)
        self.tick()

    def tick(self) -> None:
        """Run the periodic checks, so that even an idle task notices that it is superseded."""
        self.verify()
        if time.monotonic() > self._check_due:
            self._check_topic()
        with self._unless_superseded():
            self.role.tick()
            self.checkpoint()

    def _check_topic(self) -> None:
        """Detect a recreated topic, on which the consumer would wait at its old offset."""
        self._check_due = time.monotonic() + _CHECK_SECONDS
        reached = {at: Checkpoint(offset) for at, offset in self.position.items()}
        verify_checkpoints(self.topics, self._name, reached)

    def close(self) -> None:
        self.role.close()

    def publish(self, records: Records) -> Receipt:
        """Publish records, unless the task is superseded."""
        self.verify()
        return self.topics.publish(records)

    def forward(self, messages: Iterable[Message]) -> None:
        """Send work to the next role, unless the task is superseded."""
        self.verify()
        self.topics.send(messages)

    def commit(self, changes: Changes) -> None:
        """Commit changes without advancing the checkpoint, unless the task is superseded."""
        key = checkpoint_key(self._name, partition := min(self._stored))
        if not self.store.commit_if(key, self._stored[partition], changes):
            raise SupersededError

    def wait(self) -> None:
        """Pause briefly while another role catches up."""
        self._pause()
        self.verify()

    def verify(self) -> None:
        """Raise `SupersededError` if a checkpoint has changed, as reads may then be torn."""
        keys = [checkpoint_key(self._name, partition) for partition in self._stored]
        if self.store.get_many(keys) != list(self._stored.values()):
            raise SupersededError

    def checkpoint(self) -> None:
        """Commit each checkpoint that has moved, with the role's changes."""
        for partition, committed in self._committed.items():
            next, unfinished = self._reached(partition)
            if (next, unfinished) != (committed.next, sorted(committed.unfinished)):
                last = self._last[partition]
                self._commit(
                    partition, Checkpoint(next, unfinished, "", utc_now(), last, WORK_FORMAT)
                )

    def _reached(self, partition: int) -> tuple[int, list[int]]:
        """Return `next` and `unfinished`. The task may still be reading unfinished ones again."""
        position, restored = self.position[partition], self._restored[partition]
        held = self._assemblers[partition].unfinished() + self.role.buffered_offsets(partition)
        unread = [offset for offset in restored.unfinished if offset >= position]
        unfinished = [n for n in held if n >= restored.next or n in restored.unfinished] + unread
        return max(position, restored.next), sorted(unfinished)

    def _commit(self, partition: int, checkpoint: Checkpoint) -> None:
        key = checkpoint_key(self._name, partition)
        with metrics.STAGE_SECONDS.labels("checkpoint").time():
            changes = self.role.changes() | checkpoint_changes(self._name, {partition: checkpoint})
            if not self.store.commit_if(key, self._stored[partition], changes):
                raise SupersededError
        self._stored[partition], self._committed[partition] = bytes(changes[key] or b""), checkpoint

    def _reject(self, partition: int, offset: int, message: bytes, reason: str) -> None:
        reject = Reject(
            file=f"{self.topics.brokers.name(self._topic)}/{partition}",
            line=offset,
            reason=reason,
            text=message[:1000].decode(errors="replace"),
        )
        self.publish({"rejects": [reject_record(reject, utc_now(), backfill=False)]})
        metrics.REJECTS.inc()

    @contextmanager
    def _unless_superseded(self) -> Iterator[None]:
        """Report a torn read as `SupersededError`, and not as damaged state."""
        try:
            yield
        except StorageError:
            self.verify()
            raise
