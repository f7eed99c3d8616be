"""One role's work loop, which outlasts outages. `app.py` delivers its messages."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import structlog

from newsvec.errors import UnavailableError
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state.checkpoints import INPUTS
from newsvec.streams.storage.topics import Position
from newsvec.workers.cluster.task import Role, SupersededError, Task
from newsvec.workers.health import Heartbeat

T = TypeVar("T")

_PAUSE_SECONDS = 0.03

RETRY_SECONDS = 1.0

log = structlog.get_logger(__name__)


class Member:
    """A process in a role's consumer group, as `app.py` drives it, from one thread.

    Attributes:
        topic: The one whose partitions the group shares.
        failure: The error that stopped it: a bug, or stored state that is unsafe to resume.
        full_partitions: What the role last said, for any thread to read.
        is_waiting: Likewise.
    """

    def __init__(self, cluster: Cluster, name: str, topic: str, stop: threading.Event) -> None:
        self.cluster, self.name, self.topic, self.stop = cluster, name, topic, stop
        self.heartbeat = Heartbeat()
        self.failure: Exception | None = None
        self.full_partitions: set[int] = set()
        self.is_waiting = False

    def attempt(self, action: Callable[[], T]) -> T | None:
        """Do `action` unless stopping. If it raises, stop, so that nothing more is committed."""
        try:
            return None if self.stop.is_set() else action()
        except StoppedError:
            return None
        except Exception as error:
            self.failure = error
            self.stop.set()
            return None

    def sleep(self, seconds: float) -> None:
        """Sleep, and stay healthy: a restart would not shorten the wait."""
        self.heartbeat.beat()
        sleep_or_stop(self.stop, seconds)

    def resume(self, partitions: set[int]) -> Position:
        """Have a task for exactly these partitions, and return the offsets to read from."""
        raise NotImplementedError

    def take(self, partition: int, offset: int, message: bytes) -> bool:
        """Process a message. Return False if the task has ended, and `resume` must be called."""
        raise NotImplementedError

    def tick(self) -> bool:
        """Do periodic work. Return False if the task has ended."""
        raise NotImplementedError

    def close_task(self) -> None:
        """Close the task. Its uncommitted work is redone from the checkpoint."""
        raise NotImplementedError


class Worker(Member):
    """Runs a role's current task, and replaces it when it fails."""

    def __init__(
        self, cluster: Cluster, name: str, build: Callable[[Task], Role[Any]], stop: threading.Event
    ) -> None:
        super().__init__(cluster, name, INPUTS[name], stop)
        self._build = build
        self._task: Task | None = None

    def resume(self, partitions: set[int]) -> Position:
        if self._task is None or self._task.position.keys() != partitions:
            self.close_task()
            if not partitions:
                log.info("standing by")
                return {}
            self._task = retry_outages(lambda: self._begin(partitions), self.sleep)
            log.info("active", position=self._task.position)
        return dict(self._task.position)

    def _begin(self, partitions: set[int]) -> Task:
        while True:
            try:
                return Task(self.cluster, self.name, sorted(partitions), self._build, self._pause)
            except SupersededError:
                self._pause()

    def take(self, partition: int, offset: int, message: bytes) -> bool:
        return self._in_task(lambda task: task.take(partition, offset, message))

    def tick(self) -> bool:
        self.heartbeat.beat()
        return self._task is None or self._in_task(Task.tick)

    def _in_task(self, action: Callable[[Task], None]) -> bool:
        if self._task is None:
            return False
        try:
            action(self._task)
        except SupersededError:
            log.warning("the stored checkpoint has changed; resuming from it")
        except UnavailableError as error:
            log.warning("waiting", why=str(error))
        else:
            self.heartbeat.beat()
            role = self._task.role
            self.full_partitions, self.is_waiting = role.full_partitions(), role.is_waiting()
            return True
        self.close_task()
        self.sleep(RETRY_SECONDS)
        return False

    def close_task(self) -> None:
        if self._task:
            self._task.close()
        self._task, self.full_partitions, self.is_waiting = None, set(), False

    def _pause(self) -> None:
        self.sleep(_PAUSE_SECONDS)


class StoppedError(Exception):
    """The worker was asked to stop while it waited."""


def sleep_or_stop(stop: threading.Event, seconds: float) -> None:
    """Sleep, but raise `StoppedError` as soon as `stop` is set."""
    if stop.wait(seconds):
        raise StoppedError


def retry_outages(action: Callable[[], T], sleep: Callable[[float], None] = time.sleep) -> T:
    """Retry `action` for as long as Kafka or Redis is unavailable."""
    while True:
        try:
            return action()
        except UnavailableError as error:
            log.warning("waiting", why=str(error))
            sleep(RETRY_SECONDS)
