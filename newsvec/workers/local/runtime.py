"""The runtime for one machine: the pipeline, committed to a data folder.

The order of commits is one step. Everything between two checkpoints (records, model changes, the
window and the ledger) is one SQLite transaction, so after a crash the folder is at a checkpoint,
and the slots since then are done again with the same result. Expired records are removed in a
transaction of their own, once their stories are in the archive.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from threading import Event

import structlog

from newsvec.alerts.courier import delivering
from newsvec.alerts.watchlists import Watchlists
from newsvec.errors import StorageError
from newsvec.query.catalog.catalog import Catalog
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.source import Source
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage.folder import Folder
from newsvec.streams.storage.folder.inbox import Inbox
from newsvec.streams.storage.parquet import ParquetParts
from newsvec.streams.storage.state import settings_changes, stored_settings
from newsvec.streams.storage.topics import Receipt
from newsvec.workers import metrics
from newsvec.workers.health import Heartbeat
from newsvec.workers.local.inbox import InboxSource
from newsvec.workers.local.pipeline import Checkpoint, Pipeline, Step
from newsvec.workers.migration import migrate_folder
from newsvec.workers.retention import KeptBatch, Retention
from newsvec.workers.stages import Clock, utc_now
from newsvec.workers.stages.matcher import slot_record

log = structlog.wrap_logger(logging.getLogger(__name__))


class LocalRuntime:
    """Drives the stages, and publishes to an open data folder.

    Args:
        settings: Those that are given are stored. The others are taken from the folder.
        parts: Takes the articles' records instead of the topics, for a long backfill.
        inbox: The folder's inbox, which is then drained beside any other sources.
        watchlists: Raise alerts, which are sent while it runs if their addresses were read.
    """

    def __init__(
        self,
        folder: Folder,
        settings: PipelineSettings,
        parts: ParquetParts | None = None,
        clock: Clock = utc_now,
        inbox: Inbox | None = None,
        watchlists: Watchlists | None = None,
    ) -> None:
        self._inbox = inbox
        self._watchlists = watchlists
        self._folder = folder
        self._settings = stored_settings(folder.store, settings)
        self._parts = parts
        self._clock = clock
        migrate_folder(folder)
        self.pipeline = Pipeline(folder.store, self._settings, clock, watchlists)
        self._retention = Retention(folder.store, folder.topics)
        folder.store.commit(settings_changes(folder.store, settings))
        if parts:
            parts.restore(folder.store)
        self.heartbeat = Heartbeat()
        metrics.show_state(folder.store)

    def run(
        self,
        sources: Sequence[Source],
        *,
        stop: Event | None = None,
        on_slot: Callable[[SlotRecord], None] = lambda _: None,
    ) -> None:
        """Publish the sources' slots until all end. `on_slot` hears of each once it is committed.

        Setting `stop` asks the sources to end.
        """
        sources = [*sources, InboxSource(self._inbox)] if self._inbox else sources
        with (
            delivering(self._folder.store, self._watchlists),
            closing(self.pipeline.run(sources, stop)) as items,
        ):
            for first in items:
                with self._folder.database.transaction():
                    published, checkpoint = self._write_to_checkpoint(chain([first], items))
                checkpoint.position.acknowledge()
                self._remove_expired()
                self._folder.database.release_space()
                self.heartbeat.beat()
                metrics.CONSUMER_LAG.labels("local").set(self._slots_in_flight(published))
                metrics.show_state(self._folder.store)
                for record in published:
                    metrics.count_slot(record)
                    on_slot(record)

    def _write_to_checkpoint(
        self, items: Iterator[Step | Checkpoint]
    ) -> tuple[list[SlotRecord], Checkpoint]:
        published = []
        while isinstance(item := next(items), Step):
            with metrics.STAGE_SECONDS.labels("publish").time():
                published.append(self._publish(item))
        with metrics.STAGE_SECONDS.labels("checkpoint").time():
            files = self._parts.finish() if self._parts else {}
            self._folder.store.commit(item.changes | files | self._retention.changes())
        return published, item

    def _remove_expired(self) -> None:
        expired = self._retention.expired(self._settings, self._clock())
        receipts = {batch: self._retention.receipt(batch) for batch in expired}
        if expired and _archive(self._folder, receipts, self.heartbeat.beat):
            with self._folder.database.transaction():
                for receipt in receipts.values():
                    self._folder.topics.remove(receipt)
                self._retention.forget(expired)
                self._folder.store.commit(self._retention.changes())

    def _publish(self, step: Step) -> SlotRecord:
        records = self._parts.take(step.records) if self._parts else step.records
        receipt = self._folder.topics.publish(records)
        record = slot_record(step.batch, step.model, records, receipt.offsets, self._clock())
        receipt += self._folder.topics.publish({"slots": [record]})
        self._folder.store.commit(step.changes)
        self._retention.note(step.batch, record, receipt)
        return record

    def _slots_in_flight(self, published: list[SlotRecord]) -> int:
        return self.pipeline.ingest.batches - published[-1].revision if published else 0


def _archive(
    folder: Folder, expired: Mapping[KeptBatch, Receipt], on_step: Callable[[], None]
) -> bool:
    """Archive the stories of batches that have expired, and say whether those may be removed."""
    home = folder.database.path.with_name("catalog")
    if not (stored_settings(folder.store).history_days or home.exists()):
        return True
    # All that format 1 published is registered under the number of its last batch.
    numbers = [
        range(batch.number + 1 - receipt.counts.get("slots", 0), batch.number + 1)
        for batch, receipt in expired.items()
    ]
    try:
        with closing(Catalog(home, folder.topics, folder.store)) as catalog:
            catalog.release(numbers, on_step)
    except (StorageError, sqlite3.Error) as error:
        log.warning("expired records are kept, since they cannot be archived", reason=str(error))
        return False
    return True
