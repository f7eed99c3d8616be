"""A cluster's migration to another pretrained model. The learner does it, and the others wait.

1. It marks the state as being migrated, and rewinds `batches` to before those in flight.
2. It changes the matcher's checkpoint, so that no running matcher can commit.
3. It replaces the window a segment at a time, and last the model and the mark together.

The model is then at the matcher's last batch. The batches in flight are learned and embedded
again, and the matcher skips the vectors that the old model gave them.
"""

import secrets
import time
from contextlib import suppress
from typing import NoReturn

import structlog
from msgspec.structs import replace

from newsvec.errors import StorageError
from newsvec.models.pretrained import pretrained
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state.checkpoints import (
    Checkpoint,
    checkpoint_key,
    matched,
    read_checkpoint,
)
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.store import Changes, load, pack
from newsvec.workers.cluster.layout import LEAD_BATCHES, Chunk
from newsvec.workers.cluster.payloads import Assembler, UnusableMessageError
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
    if load(store, state.MIGRATING, str) != digest:
        task.commit({state.MIGRATING: pack(digest)} | _fenced("learner", _rewound(task.cluster)))
        raise SupersededError
    key = checkpoint_key("matcher", 0)
    if not store.commit_if(
        key, store.get(key), _fenced("matcher", read_checkpoint(store, "matcher"))
    ):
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
            changes |= _fenced("learner", read_checkpoint(store, "learner"))
        task.commit(changes)
    raise SupersededError


def await_migration(task: Task) -> None:
    """Wait until the stored state has been migrated to this worker's pretrained model."""
    if needs_migration(task.store):
        why = "another model made the state; a learner with this one will migrate it"
        log.warning("waiting", why=why, model=pretrained().digest)
        while needs_migration(task.store):
            task.wait()


def _fenced(role: str, checkpoint: Checkpoint) -> Changes:
    """Return changes that store a checkpoint with a new token, which fences the role's tasks."""
    return {checkpoint_key(role, 0): pack(replace(checkpoint, token=secrets.token_hex(8)))}


def _rewound(cluster: Cluster) -> Checkpoint:
    """Return a checkpoint from which the learner reads every batch that is not yet matched."""
    checkpoint, done = read_checkpoint(cluster.store, "learner"), matched(cluster.store)
    learning = load(cluster.store, state.LEARNING, state.Learning)
    if not learning or learning.version <= done:
        return checkpoint
    oldest, back = cluster.topics.start("batches")[0], LEAD_BATCHES
    while True:
        start = max(checkpoint.first_needed - back, oldest)
        if _holds(cluster, start, done + 1, learning.version):
            return Checkpoint(start, at=checkpoint.at)
        if start == oldest:
            raise StorageError(
                f"Kafka no longer has batch {done + 1}, which the new model must learn. Let the "
                "workers finish it with the release and the model of before, and then upgrade."
            )
        back *= 4


def _holds(cluster: Cluster, start: int, first: int, last: int) -> bool:
    """Say whether the batches from `first` to `last` come in order after an offset."""
    assembler = Assembler(Chunk)
    for page in cluster.topics.read("batches", {0: start}):
        for message in page.values:
            with suppress(UnusableMessageError):
                payload = assembler.add(0, message)
                if payload and payload.value.batch.number > first:
                    return False
                first += bool(payload and payload.value.batch.number == first)
            if first > last:
                return True
    return False
