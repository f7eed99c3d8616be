"""The parser's role: downloads and parses the slots that ingest orders. It has no state."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import structlog

from newsvec.errors import StorageError, UnavailableError
from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.download import fetch_slot
from newsvec.streams.inputs.gdelt.source import mirrors_of
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.store import unpack
from newsvec.streams.storage.topics import Position
from newsvec.workers.cluster.downloads import ANSWER_SECONDS, Order, PackedDownload, mirrors_id
from newsvec.workers.cluster.layout import DOWNLOADS
from newsvec.workers.cluster.payloads import compress
from newsvec.workers.cluster.worker import Member, retry_outages
from newsvec.workers.metrics import STAGE_SECONDS

_MOST_ORDERS = 8  # that ingest has open at once

log = structlog.get_logger(__name__)


class ParserWorker(Member):
    """Takes each order whose ticket is still there, and carries it out on a thread."""

    def __init__(self, cluster: Cluster, stop: threading.Event, following: SourceSettings) -> None:
        super().__init__(cluster, "parser", DOWNLOADS, stop)
        self._mirrors = mirrors_of(following)
        self._threads = ThreadPoolExecutor(_MOST_ORDERS, "parser")

    def resume(self, partitions: set[int]) -> Position:
        topics = self.cluster.topics
        start, end = retry_outages(
            lambda: (topics.start(DOWNLOADS), topics.end(DOWNLOADS)), self.sleep
        )
        log.info("active" if partitions else "standing by", partitions=sorted(partitions))
        return {at: max(start[at], end[at] - _MOST_ORDERS) for at in partitions}

    def take(self, partition: int, offset: int, message: bytes) -> bool:
        try:
            order = unpack(message, Order, "The order")
        except (StorageError, ValueError) as error:
            log.warning("skipped a message", topic=DOWNLOADS, offset=offset, why=str(error))
            return True
        if order.mirrors != mirrors_id(self._mirrors):
            log.warning("waiting", why="ingest has another --feed than this parser")
            return True
        with suppress(UnavailableError):
            if self.cluster.store.pop(order.ticket_key):
                self._threads.submit(self.attempt, partial(self._carry_out, order))
        return True

    def _carry_out(self, order: Order) -> None:
        with STAGE_SECONDS.labels("parser").time():
            download = fetch_slot(
                self._mirrors, order.feed, order.time, order.tables,
                order.checksums, order.first_pause_seconds,
            )  # fmt: skip
        with suppress(UnavailableError):
            self.cluster.store.push(
                order.answer_key, compress(PackedDownload.of(download)), ANSWER_SECONDS
            )

    def tick(self) -> bool:
        self.heartbeat.beat()
        return True

    def close_task(self) -> None:
        """On a stop, end the downloads, whose answers then tell ingest to do them."""
        if self.stop.is_set():
            self._mirrors.close()
            self._threads.shutdown()
