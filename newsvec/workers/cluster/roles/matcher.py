"""The matcher's role: reassembles each batch, matches it, and publishes its slot's record."""

import math
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from newsvec.alerts.courier import delivering
from newsvec.alerts.watchlists import Watchlists
from newsvec.errors import StorageError
from newsvec.models.matching.rows import Rows
from newsvec.settings import PipelineSettings
from newsvec.streams.records import space_of
from newsvec.streams.storage.cluster.brokers import unless_refused
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.state.model import is_usable, learned_space
from newsvec.streams.storage.store import Changes
from newsvec.workers import metrics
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
    """Takes chunks in any order and any number of times, and matches batches in order, once."""

    kind = Embedded

    def __init__(
        self, task: Task, settings: PipelineSettings, watchlists: Watchlists | None = None
    ) -> None:
        self._task = task
        await_migration(task)
        self._matcher = Matcher(
            task.store, load_settings(task.cluster, settings), watchlists=watchlists
        )
        self._retention = Retention(task.store, task.topics)
        self._work_trimmed_at = -math.inf
        self._buffered: dict[int, dict[int, Payload[Embedded]]] = defaultdict(dict)
        self._courier = ExitStack()
        self._courier.enter_context(delivering(task.store, watchlists))

    def close(self) -> None:
        self._courier.close()

    def handle(self, payload: Payload[Embedded]) -> None:
        chunk = payload.value
        await_migration(self._task)
        is_wanted = partial(self._is_wanted, learned_space(self._task.store))
        for held in self._buffered.values():
            for index in [index for index, each in held.items() if not is_wanted(each)]:
                del held[index]
        if chunk.number > self._matcher.progress.batch and is_wanted(payload):
            self._buffered[chunk.number].setdefault(chunk.index, payload)
        while parts := self._pop_next_batch():
            self._match(parts)

    def _is_wanted(self, learning_in: str | None, payload: Payload[Embedded]) -> bool:
        """Reject a chunk that was embedded before a migration. It will be sent again."""
        space, ours = space_of(payload.value.model), self._matcher.progress.model
        if learning_in and space_of(ours or learning_in) == learning_in:
            return space == learning_in
        return is_usable(space)

    def _pop_next_batch(self) -> list[Embedded]:
        number = self._matcher.progress.batch + 1
        parts = [payload.value for _, payload in sorted(self._buffered.get(number, {}).items())]
        if not parts or len(parts) < parts[0].count:
            return []
        del self._buffered[number]
        return parts

    def _match(self, parts: list[Embedded]) -> None:
        batch, features = batch_of(parts)
        model = self._model_of(parts)
        with metrics.STAGE_SECONDS.labels("matcher").time():
            rows = Rows.concatenate([part.rows() for part in parts])
            records = self._matcher.match(batch, features, rows, model)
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

    def _model_of(self, parts: list[Embedded]) -> str:
        models = [self._matcher.progress.model, *(part.model for part in parts)]
        if len({space_of(model) for model in models if model}) > 1:
            raise StorageError(
                "The learner has begun a new vector space, which cannot be matched with the old. "
                "Restore Redis and the --period of before, or use another --prefix."
            )
        return parts[0].model

    def buffered_offsets(self, partition: int) -> list[int]:
        return [payload.offset for parts in self._buffered.values() for payload in parts.values()]

    def changes(self) -> Changes:
        return self._matcher.changes() | self._retention.changes()
