"""The embedder's role: publishes a chunk's vectors, and passes the chunk on to the matcher."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from newsvec.errors import MissingStateError
from newsvec.models.features.terms import Features
from newsvec.models.model import Embedding, Model
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.model import ModelVersions
from newsvec.workers.cluster.layout import Chunk
from newsvec.workers.cluster.migration import await_migration
from newsvec.workers.cluster.payloads import Payload, fragments
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.embedder import embed


class Embedded(msgspec.Struct):
    """A chunk whose vectors are published."""

    chunk: Chunk
    embedding: Embedding


class EmbedderRole(Role[Chunk]):
    """Takes chunks in any order, each with the version of the model that has its number."""

    kind = Chunk

    def __init__(self, task: Task) -> None:
        self._task = task
        self._model_at = lru_cache(1)(ModelVersions(task.store).at)

    def handle(self, payload: Payload[Chunk]) -> None:
        chunk = payload.value
        if model := self._await_model(chunk.batch.number):
            with STAGE_SECONDS.labels("embedder").time():
                features, backfill = Features(chunk.batch.articles), chunk.batch.backfill
                embedding, records = embed(model, features, utc_now(), backfill=backfill)
            chunk = replace(chunk, receipt=chunk.receipt + self._task.publish(records))
            self._task.forward(fragments("embedded", Embedded(chunk, embedding)))

    def _await_model(self, version: int) -> Model | None:
        """Return None if the batch is already matched, since its model may then be gone."""
        while matched(self._task.store) < version:
            try:
                return self._model_at(version)
            except MissingStateError:  # the learner commits it just after it sends the chunks
                self._model_at.cache_clear()
                await_migration(self._task)
                self._task.wait()
        return None
