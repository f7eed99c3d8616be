"""The learner's role: makes each batch's model, and splits the batch among the embedders."""

import math

from msgspec.structs import replace

from newsvec.errors import StorageError
from newsvec.models.features.terms import Features
from newsvec.settings import PipelineSettings
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.store import Changes
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.cluster.layout import LEAD_BATCHES, Chunk, load_settings
from newsvec.workers.cluster.migration import migrate
from newsvec.workers.cluster.payloads import Payload, fragments
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages.learner import Learner

CHUNK_ARTICLES = 600


class LearnerRole(Role[Chunk]):
    """Takes whole batches, in order of number."""

    kind = Chunk

    def __init__(self, task: Task, settings: PipelineSettings) -> None:
        self._task = task
        settings = load_settings(task.cluster, settings)
        if needs_migration(task.store):
            migrate(task)
        self._learner = Learner(task.store, settings)
        self._partitions = len(task.topics.end("chunks"))
        self._matched = 0

    def handle(self, payload: Payload[Chunk]) -> None:
        batch, wanted = payload.value.batch, self._learner.model.version + 1
        if batch.number < wanted:
            return
        if batch.number > wanted:
            raise StorageError(
                f"Kafka has lost batch {wanted}. Restore it, or start anew with another --prefix."
            )
        with STAGE_SECONDS.labels("learner").time():
            self._learner.learn(batch, Features(batch.articles))
        while (done := matched(self._task.store)) < batch.number - LEAD_BATCHES:
            self._task.wait()
        self._matched = done
        if batch.number > done:  # the matcher can be ahead while Redis is rebuilt
            self._task.forward(
                message
                for chunk in split(payload.value)
                for message in fragments("chunks", chunk, self._partition_of(chunk))
            )

    def _partition_of(self, chunk: Chunk) -> int:
        return (chunk.batch.number + chunk.index) % self._partitions

    def changes(self) -> Changes:
        return self._learner.changes(keep_from=self._matched + 1)


def split(whole: Chunk) -> list[Chunk]:
    """Cut a batch into even chunks. Even an empty batch makes one."""
    articles = whole.batch.articles
    count = max(1, math.ceil(len(articles) / CHUNK_ARTICLES))
    size = math.ceil(len(articles) / count)
    bare = Chunk(replace(whole.batch, events=[], mentions=[], rejects=[]), Receipt())
    return [
        Chunk(
            replace(base.batch, articles=articles[n * size : (n + 1) * size]),
            base.receipt,
            n,
            count,
        )
        for n, base in enumerate([whole] + [bare] * (count - 1))
    ]
