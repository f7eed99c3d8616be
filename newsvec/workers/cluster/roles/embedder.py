"""The embedder's role: cuts a chunk into terms, and embeds it once the learner has counted them.

It holds the chunk in between, so the terms are cut once. Its checkpoint lists what it holds, and
a successor cuts those chunks and sends their terms again.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

from newsvec.errors import MissingStateError
from newsvec.models.features.terms import Features
from newsvec.models.model import Model
from newsvec.streams.slot import Batch
from newsvec.streams.storage import state
from newsvec.streams.storage.state.checkpoints import learned, matched
from newsvec.streams.storage.state.model import ModelVersions
from newsvec.streams.storage.state.snapshots import newest_version
from newsvec.workers.cluster.layout import LEAD_BATCHES
from newsvec.workers.cluster.messages import Chunk, ChunkTerms, Embedded
from newsvec.workers.cluster.migration import await_migration
from newsvec.workers.cluster.payloads import Payload, decompress, fragments
from newsvec.workers.cluster.task import Role, SupersededError, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.embedder import embed


@dataclass
class _Held:
    """A chunk, which is decoded and cut when that is first needed."""

    partition: int
    offset: int
    chunk: Chunk
    terms_sent: bool = False
    embedded: bool = False

    @cached_property
    def batch(self) -> Batch:
        return decompress(self.chunk.compressed_batch, Batch)

    @cached_property
    def features(self) -> Features:
        return Features(self.batch.articles)


class EmbedderRole(Role[Chunk]):
    """Takes chunks in any order, and works on those within `LEAD_BATCHES` of the slowest role.

    It never blocks on one chunk, since the batch may need another from one of its own partitions.
    """

    kind = Chunk

    def __init__(self, task: Task) -> None:
        self._task = task
        await_migration(task)
        self._model_at = lru_cache(1)(ModelVersions(task.store).at)
        self._held: dict[tuple[int, int], _Held] = {}
        self._learned = self._last_in_lead = 0

    def handle(self, payload: Payload[Chunk]) -> None:
        chunk = payload.value
        held = _Held(payload.partition, payload.offset, chunk)
        self._held.setdefault((chunk.number, chunk.index), held)

    def tick(self) -> None:
        if not self._held:
            self._follow_model()
            return
        store = self._task.store
        before, self._learned = self._learned, learned(store)
        if self._learned < before:  # the state was set back, so the terms must be sent again
            raise SupersededError
        last_matched = matched(store)
        stored = newest_version(store, state.MODEL)  # it comes before the learner's commit
        self._last_in_lead = min(self._learned, last_matched) + LEAD_BATCHES
        for key, held in sorted(self._held.items()):
            number = held.chunk.number
            if number > self._last_in_lead:
                break
            if number > self._learned and not held.terms_sent:
                self._send_terms(held)
            if last_matched < number <= stored and not held.embedded:
                self._embed(held)
            if number <= self._learned and (held.embedded or number <= last_matched):
                del self._held[key]

    def _follow_model(self) -> None:
        """Keep up with the learner while no batch is under way, so that the next need not wait."""
        store = self._task.store
        if (version := matched(store)) and version == learned(store):
            try:
                self._model_at(version)
            except MissingStateError:  # a newer one has come, or a migration has begun
                self._model_at.cache_clear()

    def _send_terms(self, held: _Held) -> None:
        with STAGE_SECONDS.labels("terms").time():
            terms = ChunkTerms.of(held.chunk, held.batch, held.features.terms)
        self._task.forward(fragments("terms", terms))
        held.terms_sent = True

    def _embed(self, held: _Held) -> None:
        try:
            model = cast(Model, self._model_at(held.chunk.number))
        except MissingStateError:  # the batch was matched meanwhile, or a migration has begun
            self._model_at.cache_clear()
            await_migration(self._task)
            return
        batch, features = held.batch, held.features
        with STAGE_SECONDS.labels("embedder").time():
            embedding, records = embed(model, features, utc_now(), backfill=batch.backfill)
        embedded = Embedded.of(held.chunk, batch, features, embedding, self._task.publish(records))
        self._task.forward(fragments("embedded", embedded, compressed=False))
        held.embedded = True

    def buffered_offsets(self, partition: int) -> list[int]:
        return [held.offset for held in self._held.values() if held.partition == partition]

    def is_waiting(self) -> bool:
        return bool(self._held)

    def full_partitions(self) -> set[int]:
        ahead = (held for held in self._held.values() if held.chunk.number > self._last_in_lead)
        return {held.partition for held in ahead}
