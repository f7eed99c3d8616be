"""Sends what is in the outbox, and adds the daily digests to it."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import structlog
from msgspec.structs import replace

from newsvec.alerts.digests import Digests
from newsvec.alerts.messages import bundled, without_forgotten
from newsvec.alerts.watches import Receiver, Subjects
from newsvec.alerts.watchlists import Watchlists
from newsvec.errors import StorageError
from newsvec.streams.storage.state import read_forgotten
from newsvec.streams.storage.state.alerts import (
    DELIVERY,
    OUTBOX,
    Delivery,
    FailingReceiver,
    Message,
)
from newsvec.streams.storage.store import Store, load, pack
from newsvec.threads import in_background

_POLL_SECONDS = 0.25
_FIRST_RETRY_SECONDS = 1
_LONGEST_RETRY_SECONDS = 60
_PARTING_SECONDS = 5
_GIVEN_UP_AFTER = timedelta(days=7)
_MOST_ONE_BY_ONE = 10
_MOST_IN_BUNDLE = 50
_TRIES_IN_FRONT = 5

log = structlog.get_logger(__name__)


@dataclass
class _Line:
    """How sending to one receiver goes.

    Attributes:
        failures: Since it last took something.
        tries: The failed tries of each message, by its key.
    """

    thread: threading.Thread | None = None
    failures: int = 0
    tries: Counter[str] = field(default_factory=Counter)
    retry_at: float = 0
    failing_since: datetime | None = None
    cause: str = ""

    @property
    def is_busy(self) -> bool:
        return self.thread is not None and self.thread.is_alive()


class Courier:
    """Delivers at least once: a message leaves the outbox after all its receivers have taken it.

    Each receiver is sent to on a thread of its own, so one that hangs holds up no other.
    """

    def __init__(
        self,
        store: Store,
        watchlists: Watchlists,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._store, self._watchlists, self._clock = store, watchlists, clock
        self._digests = Digests(store)
        self._outbox: dict[str, Message] = {}
        self._lines: dict[Receiver, _Line] = defaultdict(_Line)
        self._lock = threading.Lock()
        self._is_closed = False
        self._subjects = watchlists.current()
        self._delivery: Delivery | None = None

    def step(self) -> bool:
        """Do what is due now, and wait for no receiver. Say whether one is being sent to."""
        subjects, now = self._watchlists.current(), self._clock()
        with self._lock:
            if subjects is not self._subjects:
                self._store.commit(self._watchlists.summary())
                self._subjects, self._delivery = subjects, None
            self._digests.queue(subjects.watches.values(), now)
            waiting = self._waiting(subjects, now)
            for receiver, keys in waiting.items():
                line = self._lines[receiver]
                if not line.is_busy and time.monotonic() >= line.retry_at:
                    arguments = receiver, line, self._as_sent(_next(keys, line))
                    line.thread = threading.Thread(target=self._send, args=arguments, daemon=True)
                    line.thread.start()
            self._report(len(subjects.watches), waiting)
            return any(line.is_busy for line in self._lines.values())

    def run(self, stop: threading.Event) -> None:
        """Step until `stop` is set, and for a few more seconds while receivers take messages."""
        deadline = None
        while deadline is None or time.monotonic() < deadline:
            if stop.is_set():
                deadline = deadline or time.monotonic() + _PARTING_SECONDS
            try:
                is_sending = self.step()
            except StorageError as error:
                is_sending = False
                log.warning("waiting", why=str(error))
            if is_sending:
                time.sleep(_POLL_SECONDS / 5)
            elif deadline:
                break
            else:
                stop.wait(_POLL_SECONDS)
        with self._lock:
            self._is_closed = True

    def _waiting(self, subjects: Subjects, now: datetime) -> dict[Receiver, list[str]]:
        """Read the outbox, clear it of what is done, and return the keys that each has to take."""
        keys = self._store.keys(OUTBOX)
        known = ((key, self._outbox.get(key) or load(self._store, key, Message)) for key in keys)
        self._outbox = {key: message for key, message in known if message}
        waiting, done = defaultdict(list), []
        for key, message in self._outbox.items():
            watch = subjects.watches.get(message.watch)  # one that was edited out may come back
            owed = [r for r in watch.receivers if r.id not in message.delivered] if watch else []
            if watch and not owed:
                done.append(key)
            elif now - message.queued_at > _GIVEN_UP_AFTER:
                log.warning("gave up on a message", watch=message.watch)
                done.append(key)
            else:
                for receiver in owed:
                    waiting[receiver].append(key)
        if done:
            self._store.commit(dict.fromkeys(done))
        return waiting

    def _as_sent(self, keys: list[str]) -> dict[str, Message]:
        forgotten = read_forgotten(self._store)
        return {key: without_forgotten(self._outbox[key], forgotten) for key in keys}

    def _send(self, receiver: Receiver, line: _Line, messages: dict[str, Message]) -> None:
        from newsvec.alerts.sending import send  # Apprise is slow to import

        cause = send(receiver.address, *bundled(list(messages.values())))
        with self._lock:
            if self._is_closed:
                return
            if cause:
                self._note_failure(receiver, line, cause)
                line.tries.update(messages.keys())
                return
            if line.failures:
                log.info("a receiver takes alerts again", receiver=receiver.label)
            line.failures, line.failing_since = 0, None
            taken = {
                key: replace(message, delivered=[*message.delivered, receiver.id])
                for key in messages
                if (message := self._outbox.get(key))
            }
            self._outbox |= taken
            for key in messages:
                del line.tries[key]
            try:
                self._store.commit({key: pack(message) for key, message in taken.items()})
            except StorageError as error:  # then only a restart sends them again
                log.warning("waiting", why=str(error))

    def _note_failure(self, receiver: Receiver, line: _Line, cause: str) -> None:
        if not line.failures:
            log.warning("a receiver fails; retrying", receiver=receiver.label, cause=cause)
        pause = min(_FIRST_RETRY_SECONDS * 2**line.failures, _LONGEST_RETRY_SECONDS)
        line.retry_at, line.cause = time.monotonic() + pause, cause
        line.failing_since = line.failing_since or self._clock()
        line.failures += 1

    def _report(self, watches: int, waiting: dict[Receiver, list[str]]) -> None:
        failing = [
            FailingReceiver(receiver.label, line.failing_since, line.cause, len(keys))
            for receiver, keys in waiting.items()
            if (line := self._lines[receiver]).failing_since
        ]
        delivery = Delivery(watches, failing=failing, problem=self._watchlists.problem)
        if delivery != self._delivery:
            self._store.commit({DELIVERY: pack(delivery)})
            self._delivery = delivery


def _next(keys: list[str], line: _Line) -> list[str]:
    """Choose the oldest message, or a bundle of a backlog.

    One that keeps failing goes to the back, in case the receiver refuses only that one.
    """
    keys = sorted(keys, key=lambda key: line.tries[key] // _TRIES_IN_FRONT)
    is_backlog = len(keys) > _MOST_ONE_BY_ONE and not line.failures
    return keys[: _MOST_IN_BUNDLE if is_backlog else 1]


@contextmanager
def delivering(store: Store, watchlists: Watchlists | None) -> Iterator[None]:
    """Store the list of the watches, if there are any, and run a courier if they are sent."""
    if watchlists:
        store.commit(watchlists.summary())
    courier = Courier(store, watchlists) if watchlists and watchlists.sends else None
    with in_background(courier.run, "courier") if courier else nullcontext():
        yield
