"""The ingest role: writes the feed to the inbox, and turns the inbox into chunks of batches."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

from newsvec.errors import UnavailableError
from newsvec.settings import PipelineSettings, SourceSettings
from newsvec.streams.inputs.live import live_sources
from newsvec.streams.inputs.source import Intake, Position
from newsvec.streams.slot import Slot
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.store import Changes
from newsvec.workers.cluster.downloads import Parsers
from newsvec.workers.cluster.layout import Arrival, load_settings
from newsvec.workers.cluster.messages import chunk_messages
from newsvec.workers.cluster.payloads import Payload, fragments
from newsvec.workers.cluster.submissions import SubmissionsSource
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.cluster.upgrade import take_over_work
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.ingest import Ingest, ingest_records, open_sources, source_changes


def send_to_inbox(topics: KafkaTopics, *slots: Slot) -> int:
    """Hand slots to the cluster for good, and return the offset after the last."""
    now = utc_now()
    receipt = topics.send(each for slot in slots for each in fragments("inbox", Arrival(slot, now)))
    return receipt.offsets["inbox"][0]


class IngestRole(Role[Arrival]):
    """Takes slots in the inbox's order. Its clock is their time of arrival, so a redo agrees."""

    kind = Arrival
    any_format = True

    def __init__(self, task: Task, settings: PipelineSettings) -> None:
        self._task = task
        self._arrived_at = utc_now()
        settings = load_settings(task.cluster, settings)
        take_over_work(task, settings)
        self._ingest = Ingest(task.store, settings, lambda: self._arrived_at)
        self._partitions = len(task.topics.end("chunks"))

    def handle(self, payload: Payload[Arrival]) -> None:
        arrival = payload.value
        self._arrived_at = arrival.at
        self._ingest.settings = stored_settings(self._task.store)  # another process may give one
        with STAGE_SECONDS.labels("ingest").time():
            batch = self._ingest.admit(arrival.slot)
        if batch:
            receipt = self._task.publish(ingest_records(batch, utc_now()))
            self._task.forward(chunk_messages(batch, receipt, self._partitions))

    def changes(self) -> Changes:
        return self._ingest.changes()


class PollingIngestRole(IngestRole):
    """Also follows the feed and the submissions, on a thread of its own.

    Args:
        done: Set once the feed is idle, if the settings ask for that, and all of it is handed on.
    """

    def __init__(
        self,
        task: Task,
        settings: PipelineSettings,
        following: SourceSettings,
        done: threading.Event,
    ) -> None:
        super().__init__(task, settings)
        self._following, self._done = following, done
        self._backlog_end = task.topics.end("inbox")[0]
        self._closed = threading.Event()
        self._polling: Future[int] | None = None

    def tick(self) -> None:
        position = self._task.position[0]
        if self._polling is None:
            # Only with the backlog taken in does the ledger say what is still to be fetched.
            if position >= self._backlog_end:
                live = live_sources(self._following, fetch=Parsers(self._task.cluster).fetch_slot)
                sources = [*live, SubmissionsSource(self._task.topics)]
                intake = open_sources(sources, self._task.store, self._closed)
                self._polling = ThreadPoolExecutor(1, "poller").submit(self._poll, intake)
        elif self._polling.done() and position >= self._polling.result():
            self._done.set()

    def _poll(self, intake: Intake) -> int:
        """Send the sources' slots to the inbox, and return the offset after the last."""
        end = 0
        with closing(intake):
            try:
                for slot in intake:
                    if slot is not None and not self._closed.is_set():
                        end = send_to_inbox(self._task.topics, slot)
                    self._commit(intake.position())
            finally:
                self._commit(intake.position())
        return end

    def _commit(self, position: Position) -> None:
        if self._closed.is_set():  # the next active copy takes over
            return
        position.acknowledge()
        if position.saved:
            with suppress(UnavailableError):
                self._task.store.commit(source_changes(position))

    def close(self) -> None:
        self._closed.set()
