"""A cluster's migration to another pretrained model. The learner does it, and the others wait.

1. It marks the state as being migrated.
2. It changes the matcher's checkpoint, so that no running matcher can commit.
3. It replaces the window a segment at a time. Last, it commits the model, removes the mark, and
   sets the embedders' checkpoints back to before the batches in flight.

The model is then at the matcher's last batch. The batches in flight are cut, learned and embedded
again, and the matcher skips the vectors that the old model gave them.
"""

import time
from collections import defaultdict
from typing import NoReturn

import structlog

from newsvec.errors import StorageError
from newsvec.models.pretrained import pretrained
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state.checkpoints import (
    WORK_FORMAT,
    Checkpoint,
    checkpoint_changes,
    checkpoint_key,
    learned,
    matched,
    read_checkpoint,
)
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.store import Changes, Store, load, pack
from newsvec.streams.storage.topics import Position
from newsvec.workers.cluster.layout import LEAD_BATCHES
from newsvec.workers.cluster.messages import Chunk
from newsvec.workers.cluster.payloads import read_payloads
from newsvec.workers.cluster.task import SupersededError, Task
from newsvec.workers.migration import migration_commits

_LOG_SECONDS = 30

log = structlog.get_logger(__name__)


def migrate(task: Task) -> NoReturn:
    """Run the migration's next step, as the learner.

    Raises:
        SupersededError: Always, since the learner's checkpoint has changed.
        StorageError: Kafka no longer has a batch in flight. Nothing was changed.
    """
    store, digest = task.store, pretrained().digest
    rewound = _rewound(task.cluster)
    if load(store, state.MIGRATING, str) != digest:
        task.commit({state.MIGRATING: pack(digest)} | _fenced(store, "learner"))
        raise SupersededError
    key = checkpoint_key("matcher", 0)
    if not store.commit_if(key, store.get(key), _fenced(store, "matcher")):
        raise SupersededError
    logged_at = time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal logged_at
        task.wait()
        if time.monotonic() > logged_at + _LOG_SECONDS:
            logged_at = time.monotonic()
            log.info("migrating", done=done, articles=total)

    for changes in migration_commits(task.cluster, progress):
        if state.MIGRATING in changes:
            changes |= _fenced(store, "learner") | checkpoint_changes("embedder", rewound)
        task.commit(changes)
    raise SupersededError


def await_migration(task: Task) -> None:
    """Wait until the stored state has been migrated to this worker's pretrained model."""
    if needs_migration(task.store):
        why = "another model made the state; a learner with this one will migrate it"
        log.warning("waiting", why=why, model=pretrained().digest)
        while needs_migration(task.store):
            task.wait()


def _fenced(store: Store, role: str) -> Changes:
    return checkpoint_changes(role, {0: read_checkpoint(store, role)})


def _rewound(cluster: Cluster) -> dict[int, Checkpoint]:
    """Return checkpoints from which the embedders read every batch that is not yet matched."""
    store, oldest = cluster.store, cluster.topics.start("chunks")
    reached = {at: read_checkpoint(store, "embedder", at) for at in oldest}
    in_flight = range(matched(store) + 1, learned(store) + 1)
    if not in_flight or read_checkpoint(store, "ingest").format < WORK_FORMAT:
        return reached  # after an upgrade, ingest has yet to send them
    back = LEAD_BATCHES
    while True:
        start = {at: max(each.first_needed - back, oldest[at]) for at, each in reached.items()}
        lacking = _lacking(cluster, in_flight, start)
        if not lacking:
            return {at: Checkpoint(start[at], at=each.at) for at, each in reached.items()}
        if start == oldest:
            raise StorageError(
                f"Kafka no longer has batch {min(lacking)}, which the new model must learn. Let "
                "the workers finish it with the release and the model of before, and then upgrade."
            )
        back *= 4


def _lacking(cluster: Cluster, numbers: range, start: Position) -> set[int]:
    """Return the batches that are not whole after a position in `chunks`."""
    lacking, found = set(numbers), defaultdict(set)
    for payload in read_payloads(cluster.topics, "chunks", Chunk, start):
        chunk = payload.value
        found[chunk.number].add(chunk.index)
        if len(found[chunk.number]) == chunk.count:
            lacking.discard(chunk.number)
        if not lacking:
            break
    return lacking
