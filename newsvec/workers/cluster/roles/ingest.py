"""The ingest role: writes the feed to the inbox, and turns the inbox into numbered batches."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from newsvec.errors import UnavailableError
from newsvec.settings import FeedSettings, PipelineSettings
from newsvec.streams.inputs.gdelt.ledger import RETRY_FOR, Ledger, Polls
from newsvec.streams.inputs.gdelt.source import follow
from newsvec.streams.slot import Slot
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.store import Changes, load, pack
from newsvec.workers.cluster.layout import Arrival, Chunk, load_settings
from newsvec.workers.cluster.payloads import Payload, fragments
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.ingest import Ingest, ingest_records


def send_to_inbox(topics: KafkaTopics, slot: Slot, *, from_feed: bool) -> int:
    """Hand a slot to the cluster for good, and return the offset after it."""
    receipt = topics.send(fragments("inbox", Arrival(slot, utc_now(), from_feed)))
    return receipt.offsets["inbox"][0]


class IngestRole(Role[Arrival]):
    """Takes slots in the inbox's order. Its clock is their time of arrival, so a redo agrees."""

    kind = Arrival

    def __init__(self, task: Task, settings: PipelineSettings) -> None:
        self._task = task
        self._arrived_at = utc_now()
        self._ingest = Ingest(
            task.store, load_settings(task.cluster, settings), lambda: self._arrived_at
        )

    def handle(self, payload: Payload[Arrival]) -> None:
        arrival = payload.value
        self._arrived_at = arrival.at
        self._ingest.settings = stored_settings(self._task.store)  # another process may give one
        self._close_overdue_holes()
        with STAGE_SECONDS.labels("ingest").time():
            batch = self._ingest.admit(arrival.slot, from_feed=arrival.from_feed)
        if batch:
            receipt = self._task.publish(ingest_records(batch, utc_now()))
            self._task.forward(fragments("batches", Chunk(batch, receipt)))

    def _close_overdue_holes(self) -> None:
        """The poller gives up on holes in its own copy of the ledger. Do the same in this one."""
        for coverage in self._ingest.ledger.feeds.values():
            for hole in list(coverage.holes):
                if hole.first_tried and hole.first_tried + RETRY_FOR <= self._arrived_at:
                    for time in hole.times():
                        coverage.give_up_if_overdue(time, self._arrived_at)

    def changes(self) -> Changes:
        return self._ingest.changes()


class PollingIngestRole(IngestRole):
    """Also follows the feed, on a thread of its own.

    Args:
        done: Set once the feed is idle, if the settings ask for that, and all of it is handed on.
    """

    def __init__(
        self, task: Task, settings: PipelineSettings, feed: FeedSettings, done: threading.Event
    ) -> None:
        super().__init__(task, settings)
        self._feed, self._done = feed, done
        self._backlog_end = task.topics.end("inbox")[0]
        self._closed = threading.Event()
        self._polling: Future[int] | None = None

    def tick(self) -> None:
        position = self._task.position[0]
        if self._polling is None:
            # Only with the backlog taken in does the ledger say what is still to be fetched.
            if position >= self._backlog_end:
                ledger = load(self._task.store, state.LEDGER, Ledger) or Ledger()
                self._polling = ThreadPoolExecutor(1, "poller").submit(self._poll, ledger)
        elif self._polling.done() and position >= self._polling.result():
            self._done.set()

    def _poll(self, ledger: Ledger) -> int:
        """Return the offset after the last slot sent. `ledger` is the poller's own copy."""
        end = 0
        for slot in follow(self._feed, ledger, self._closed, report=self._store_polls):
            if slot is not None:
                end = send_to_inbox(self._task.topics, slot, from_feed=True)
                ledger.note(slot)
        return end

    def _store_polls(self, polls: Polls) -> None:
        if not self._closed.is_set():  # after that, it is for the next active copy to say
            with suppress(UnavailableError):
                self._task.store.commit({state.POLLS: pack(polls)})

    def close(self) -> None:
        self._closed.set()
