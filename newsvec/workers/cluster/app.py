"""The Faust app that brings a worker its messages.

Faust manages the consumer group, and so chooses the active copy and shares out the embedders'
partitions. It does not manage offsets, since it commits a message even when the agent raises:
acknowledgements are off, and the consumer seeks to the positions that are stored with the state.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import faust
import structlog
from aiokafka.errors import KafkaError
from faust.app import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message, StreamT

from newsvec.streams.storage.cluster.brokers import Brokers
from newsvec.workers.cluster.worker import Member

T = TypeVar("T")

SESSION_SECONDS = 10.0
"""How long a copy may be silent before its standby takes over."""

_TICK_SECONDS = 0.25
_WAITING_TICK_SECONDS = 0.02

log = structlog.get_logger(__name__)


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False  # the worker publishes from its own thread


class _App(faust.App):
    """Runs a worker on its own thread, off the event loop, one call at a time.

    Attributes:
        needs_seek: The consumer must seek to the worker's position before it fetches.
        pending: The messages that were fetched since the last seek, and are not yet processed.
        processed: Set while none is pending.
        tick_due: Set when the role should have its tick at once.
    """

    logger = logging.getLogger("faust.app")
    BootStrategy = _ConsumerOnly

    def __init__(self, worker: Member, thread: ThreadPoolExecutor) -> None:
        brokers = worker.cluster.topics.brokers
        super().__init__(brokers.name(worker.name), **_settings(brokers))
        self.transport = _Transport(self.conf.broker_consumer, self)
        self.worker, self._work_thread = worker, thread
        self.needs_seek = True
        self.pending: set[Message] = set()
        self.processed, self.tick_due = asyncio.Event(), asyncio.Event()
        self.processed.set()
        source = brokers.name(worker.topic)
        topic = self.topic(source, key_serializer="raw", value_serializer="raw", acks=False)
        self.agent(topic, name=worker.name)(self._take_messages)

    async def on_first_start(self) -> None:
        """Make no data directory: there are no tables."""

    async def _take_messages(self, stream: StreamT[Any]) -> None:
        async for event in stream.events():
            if (message := event.message) in self.pending:
                value = message.value or b""
                if not await self.call(self.worker.take, message.partition, message.offset, value):
                    self.request_seek()
                self.pending.discard(message)
                if not self.pending:
                    self.tick_due.set()
                    self.processed.set()

    def request_seek(self) -> None:
        """Discard the fetched messages, and have the consumer seek to the worker's position."""
        self.needs_seek = True
        self.pending.clear()
        self.processed.set()

    async def call(self, method: Callable[..., T], *arguments: Any) -> T | None:
        """Call one of the worker's methods on its thread. Return None if it is stopping."""
        call = self._work_thread.submit(self.worker.attempt, partial(method, *arguments))
        return await asyncio.wrap_future(call)


class _Consumer(driver.Consumer):
    """Fetches from the worker's position, one round of messages at a time."""

    app: _App
    logger = logging.getLogger("faust.consumer")  # keeps its INFO lines out of newsvec's log

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.app.request_seek()  # a worker left with no partitions must close its task
        await super().on_partitions_assigned(assigned, generation_id)

    async def perform_seek(self) -> None:
        """Faust calls this after a rebalance, to go to the group's offsets, which we never use."""
        self.app.request_seek()

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        app = self.app
        await self.wait(app.processed.wait())
        if app.needs_seek:
            await self._seek_to_worker()
        full = {tp for tp in self.assignment() if tp.partition in app.worker.full_partitions}
        self.pause_partitions(full)
        self.resume_partitions(self.assignment() - full)
        async for partition, message in super().getmany(_TICK_SECONDS if full else timeout):
            if not app.needs_seek:
                app.pending.add(message)
                app.processed.clear()
                yield partition, message

    async def _seek_to_worker(self) -> None:
        app, assigned = self.app, self.assignment()
        app.needs_seek = False
        position = await app.call(app.worker.resume, {tp.partition for tp in assigned})
        if position is not None:
            with suppress(KafkaError, TimeoutError):  # a rebalance or an outage came first
                await self.seek_wait({tp: position[tp.partition] for tp in assigned})
                return
        app.request_seek()
        await asyncio.sleep(_TICK_SECONDS)


class _Transport(driver.Transport):
    Consumer = _Consumer


def _settings(brokers: Brokers) -> dict[str, Any]:
    settings, credentials = brokers.settings, None
    if settings.kafka_username:
        credentials = faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password,
            mechanism=settings.kafka_mechanism,
            ssl_context=brokers.tls,
        )
    return {
        "broker": [f"kafka://{address}" for address in brokers.addresses],
        "broker_credentials": credentials or brokers.tls,
        "broker_session_timeout": SESSION_SECONDS,
        "broker_heartbeat_interval": 1.0,
        "broker_rebalance_timeout": 2 * SESSION_SECONDS,
        "broker_request_timeout": 3 * SESSION_SECONDS,
        "broker_max_poll_interval": 86_400.0,  # a role may wait long; /healthz finds a stuck one
        "broker_max_poll_records": 500,
        "consumer_max_fetch_size": 4 << 20,
        "consumer_metadata_max_age_ms": 10_000,  # a starting broker can hide a topic from the group
        "stream_wait_empty": False,
        "stream_recovery_delay": 0.0,
        "topic_allow_declare": False,
        "topic_disable_leader": True,
        "web_enabled": False,
    }


async def consume(worker: Member) -> None:
    """Run the worker until it is stopped, or until Faust gives up on Kafka."""
    with ThreadPoolExecutor(1, worker.name) as thread:
        await _run(_App(worker, thread))
    worker.close_task()


async def _run(app: _App) -> None:
    starting = asyncio.ensure_future(app.start())
    while not (app.worker.stop.is_set() or app.should_stop):
        if starting.done() and starting.exception():
            log.warning("waiting", why=f"Faust could not start: {starting.exception()!r}")
            break
        app.tick_due.clear()
        if not await app.call(app.worker.tick):
            app.request_seek()
        with suppress(TimeoutError):
            seconds = _WAITING_TICK_SECONDS if app.worker.is_waiting else _TICK_SECONDS
            await asyncio.wait_for(app.tick_due.wait(), seconds)
    app.request_seek()
    await app.stop()
    starting.cancel()
