"""Feeds a cluster from files."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from newsvec.errors import LostRecordsError
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Slot
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state import read_progress
from newsvec.streams.storage.state.checkpoints import read_checkpoint
from newsvec.workers.cluster.layout import prepare
from newsvec.workers.cluster.roles.ingest import IngestRole, send_to_inbox
from newsvec.workers.cluster.task import SupersededError, Task
from newsvec.workers.cluster.worker import retry_outages


def replay_into(
    cluster: Cluster, settings: PipelineSettings, slots: Iterable[Slot]
) -> tuple[int, int]:
    """Send slots to the inbox. Once they are ingested, return their articles and rejects, counted.

    While no ingest worker is running, this process does that work. Both at once would do no harm.

    Raises:
        UnavailableError: Kafka or Redis is down at the start. A later outage is waited out.
        LostRecordsError: Kafka has lost published records. What was new is still ingested.
    """
    prepare(cluster, settings)
    local, articles, rejects = _LocalIngest(cluster, settings), 0, 0
    end = cluster.topics.end("inbox")[0]
    for slot in slots:
        end = retry_outages(partial(send_to_inbox, cluster.topics, slot))
        articles, rejects = articles + len(slot.articles), rejects + len(slot.rejects)
        retry_outages(local.ingest)
    while retry_outages(local.ingest) < end:
        time.sleep(0.1)
    retry_outages(partial(_check_published, cluster))
    return articles, rejects


def _check_published(cluster: Cluster) -> None:
    """Redis remembers the articles of a deleted topic, so a replay cannot publish them again."""
    counts = read_progress(cluster.store).counts
    for topic in ("articles", "vectors", "matches"):
        if sum(cluster.topics.end(topic).values()) < counts.get(topic, 0):
            raise LostRecordsError(
                f"Kafka has lost records of '{topic}', and articles that were already published "
                "are not published again. Restore Kafka, or replay under another --prefix."
            )


class _LocalIngest:
    """Runs the ingest role in this process while no ingest worker is running."""

    def __init__(self, cluster: Cluster, settings: PipelineSettings) -> None:
        self._cluster = cluster
        self._role = partial(IngestRole, settings=settings)
        self._task: Task | None = None

    def ingest(self) -> int:
        """Process the inbox unless a worker is running, and return the committed offset."""
        task, self._task = self._task, None  # a task that fails is not kept
        if not self._cluster.topics.admin.count_workers("ingest"):
            with suppress(SupersededError):
                task = task or Task(self._cluster, "ingest", [0], self._role)
                task.catch_up()
                self._task = task
        return read_checkpoint(self._cluster.store, "ingest").next
