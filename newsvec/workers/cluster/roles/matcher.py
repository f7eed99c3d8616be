"""The matcher's role: reassembles each batch, matches it, and publishes its slot's record."""

import math
import time
from contextlib import ExitStack

from newsvec.alerts.courier import delivering
from newsvec.alerts.watchlists import Watchlists
from newsvec.models.matching.rows import Rows
from newsvec.settings import PipelineSettings
from newsvec.streams.storage.cluster.brokers import unless_refused
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.state.shards import PLAN
from newsvec.streams.storage.store import Changes
from newsvec.workers import metrics
from newsvec.workers.cluster.batches import Batches
from newsvec.workers.cluster.hits import Answers
from newsvec.workers.cluster.layout import load_settings, trim_records, trim_work
from newsvec.workers.cluster.messages import Embedded, batch_of
from newsvec.workers.cluster.migration import await_migration
from newsvec.workers.cluster.payloads import Payload
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.logs import log_slot
from newsvec.workers.retention import Retention
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.matcher import Matcher, slot_record

_TRIM_WORK_SECONDS = 3600


class MatcherRole(Role[Embedded]):
    """Takes chunks in any order and any number of times, and matches batches in order, once.

    Args:
        sharded: Shards search the window for it. The stored state is the same either way.
    """

    kind = Embedded

    def __init__(
        self,
        task: Task,
        settings: PipelineSettings,
        watchlists: Watchlists | None = None,
        *,
        sharded: bool = False,
    ) -> None:
        self._task = task
        await_migration(task)
        settings = load_settings(task.cluster, settings)
        # First, so that the shards load their lanes while it loads the stories.
        self._answers = Answers(task, settings.window_hours) if sharded else None
        if not sharded and task.store.get(PLAN):
            task.commit({PLAN: None})
        self._matcher = Matcher(task.store, settings, watchlists=watchlists, sharded=sharded)
        self._batches = Batches(task.store, self._matcher.progress)
        self._retention = Retention(task.store, task.topics)
        self._work_trimmed_at = -math.inf
        self._opened = ExitStack()
        self._opened.callback(self._matcher.close)
        if self._answers:
            self._opened.callback(self._answers.close)
        self._opened.enter_context(delivering(task.store, watchlists))

    def close(self) -> None:
        self._opened.close()

    def tick(self) -> None:
        if self._answers:
            self._answers.verify()

    def handle(self, payload: Payload[Embedded]) -> None:
        await_migration(self._task)
        for parts in self._batches.add(payload):
            self._match(parts)

    def _match(self, parts: list[Embedded]) -> None:
        (batch, features), model = batch_of(parts), parts[0].model
        rows, hits = Rows.concatenate([part.rows() for part in parts]), None
        if self._answers:
            hits = self._answers.gather(batch.number, self._matcher.end, model) if len(rows) else []
        with metrics.STAGE_SECONDS.labels("matcher").time():
            records = self._matcher.match(batch, features, rows, model, hits)
        receipt = sum((part.receipt for part in parts), self._task.publish(records))
        end = slot_record(batch, model, records, receipt.offsets, utc_now())
        # A record that was too large for Kafka counts as the reject that it became.
        end.counts = {topic: receipt.counts.get(topic, 0) for topic in end.counts}
        self._retention.note(batch, end, receipt + self._task.publish({"slots": [end]}))
        self._trim()
        metrics.count_slot(end)
        log_slot(end)

    def _trim(self) -> None:
        """Apply the retention that is stored now, which another process may have given."""
        cluster, now = self._task.cluster, utc_now()
        settings = stored_settings(cluster.store)
        self._task.verify()
        with unless_refused("remove expired records"):
            trim_records(cluster, self._retention, settings, now)
            if time.monotonic() > self._work_trimmed_at + _TRIM_WORK_SECONDS:
                trim_work(cluster, settings, now)
                self._work_trimmed_at = time.monotonic()
        if self._answers:
            self._answers.trim()

    def buffered_offsets(self, partition: int) -> list[int]:
        return self._batches.offsets()

    def changes(self) -> Changes:
        return self._matcher.changes() | self._retention.changes()
