"""The embedder's role: publishes a chunk's vectors, and passes the chunk on to the matcher."""

from functools import lru_cache

from newsvec.errors import MissingStateError
from newsvec.models.features.terms import Features
from newsvec.models.matching.rows import Rows
from newsvec.models.model import Model
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.model import ModelVersions
from newsvec.workers.cluster.layout import Chunk
from newsvec.workers.cluster.messages import Embedded
from newsvec.workers.cluster.migration import await_migration
from newsvec.workers.cluster.payloads import Payload, compress, fragments
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.embedder import embed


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
            batch = chunk.batch
            embedded = Embedded(
                number=batch.number,
                index=chunk.index,
                count=chunk.count,
                time=batch.time,
                model=embedding.model,
                forgotten=[each.id for each in batch.forgettings],
                receipt=chunk.receipt + self._task.publish(records),
                compressed_rows=compress(Rows.of(features, embedding, batch.time)),
                compressed_batch=compress(batch),
                compressed_terms=compress(features.terms),
                embedding=embedding,
            )
            self._task.forward(fragments("embedded", embedded, compressed=False))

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
