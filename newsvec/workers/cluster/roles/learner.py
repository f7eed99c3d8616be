"""The learner's role: counts each batch's terms, and stores the version that embeds the batch."""

from collections import defaultdict

import structlog

from newsvec.models.pretrained import pretrained
from newsvec.settings import PipelineSettings
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.store import Changes
from newsvec.workers.cluster.layout import LEAD_BATCHES, load_settings
from newsvec.workers.cluster.messages import ChunkTerms, joined
from newsvec.workers.cluster.migration import migrate
from newsvec.workers.cluster.payloads import Payload
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages.learner import Learner

log = structlog.get_logger(__name__)


class LearnerRole(Role[ChunkTerms]):
    """Takes chunks' terms in any order and any number of times, and learns batches in order, once.

    Terms that another pretrained model cut are kept too, for a successor that has that model.
    """

    kind = ChunkTerms

    def __init__(self, task: Task, settings: PipelineSettings) -> None:
        self._task = task
        settings = load_settings(task.cluster, settings)
        if needs_migration(task.store):
            migrate(task)
        self._learner = Learner(task.store, settings)
        self._buffered: dict[int, dict[tuple[str, int], Payload[ChunkTerms]]] = defaultdict(dict)
        self._unneeded_versions: Changes = {}

    def handle(self, payload: Payload[ChunkTerms]) -> None:
        terms = payload.value
        # Terms are further ahead only while Redis is rebuilt, and those will be sent again.
        if 0 < terms.number - self._learner.model.version <= LEAD_BATCHES:
            self._buffered[terms.number].setdefault((terms.digest, terms.index), payload)
            if terms.digest != pretrained().digest:
                log.warning("waiting", why="an embedder has another model", model=terms.digest)
        while parts := self._pop_next_batch():
            self._learn(parts)

    def _pop_next_batch(self) -> list[ChunkTerms]:
        number, digest = self._learner.model.version + 1, pretrained().digest
        held = sorted(self._buffered.get(number, {}).items())
        parts = [payload.value for _, payload in held if payload.value.digest == digest]
        if not parts or len(parts) < parts[0].count:
            return []
        del self._buffered[number]
        return parts

    def _learn(self, parts: list[ChunkTerms]) -> None:
        """The embedders wait for the version, so it is stored before what only training needs."""
        batch, features = joined([part.batch for part in parts], [part.terms for part in parts])
        while (done := matched(self._task.store)) < batch.number - LEAD_BATCHES:
            self._task.wait()
        with STAGE_SECONDS.labels("learner").time():
            self._learner.learn(batch, features)
            changes = self._learner.model_changes(keep_from=done + 1)
        self._task.commit({key: value for key, value in changes.items() if value})
        self._unneeded_versions = {key: None for key, value in changes.items() if not value}
        self._task.checkpoint()

    def buffered_offsets(self, partition: int) -> list[int]:
        return [payload.offset for parts in self._buffered.values() for payload in parts.values()]

    def changes(self) -> Changes:
        unneeded, self._unneeded_versions = self._unneeded_versions, {}
        return self._learner.changes() | unneeded
