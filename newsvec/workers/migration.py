"""The commits that move stored state to the pretrained model in use."""

from collections.abc import Iterator

import structlog
from threadpoolctl import threadpool_limits

from newsvec.models.trainer import Trainer
from newsvec.query.rebuild import Migration, Progress
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import Folder
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.state.matcher import detector_removal, segment_key
from newsvec.streams.storage.state.model import EntityVectors, learned_space, needs_migration
from newsvec.streams.storage.state.snapshots import SnapshotWriter
from newsvec.streams.storage.store import Changes, EmptyStore, Store, load, pack, require
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.learner import learning_of

log = structlog.get_logger(__name__)


def migrate_folder(folder: Folder, progress: Progress = lambda *_: None) -> None:
    """Migrate a data folder, if it needs that, in one transaction."""
    if needs_migration(folder.store):
        with threadpool_limits(1, "blas"), folder.database.transaction():
            for changes in migration_commits(folder, progress):
                folder.store.commit(changes)
        folder.database.release_space()


def migration_commits(connection: Connection, progress: Progress) -> Iterator[Changes]:
    """Yield the commits of a migration, in order. Only the last switches to the new space.

    The others change nothing that a migration reads, so an interrupted one can be run again.
    """
    store, migration = connection.store, Migration(connection)
    before, space = learned_space(store), migration.trainer.model.space
    articles = state.read_progress(store).window
    log.info("migrating the window for another model", before=before, articles=articles)
    for key in store.keys(state.PERIODS):
        if before and not (period := require(store, key, EntityVectors)).space:
            period.space = before
            yield {key: pack(period)}
    for segment in migration.segments(progress):
        yield {segment_key(segment.first): pack(segment)}
    yield _new_space(store, migration.trainer) | detector_removal(store) | {state.MIGRATING: None}
    log.info(
        "migrated; `newsvec reembed` gives earlier articles vectors of the new space",
        space=space,
        articles_without_a_record=migration.stand_ins,
    )


def _new_space(store: Store, trainer: Trainer) -> Changes:
    model, progress = trainer.model, state.read_progress(store)
    old = [state.LEARNING, *store.keys(state.MODEL), *store.keys(state.TRAINING)]
    changes: Changes = dict.fromkeys(old)
    if not model.version:  # nothing was matched, so the learner simply begins again
        return changes
    for prefix, arrays in ((state.MODEL, model.arrays()), (state.TRAINING, trainer.arrays())):
        changes |= SnapshotWriter(EmptyStore(), prefix).changes(model.version, arrays, 0)
    saved = load(store, state.LEARNING, state.Learning)
    periods = saved.saved_periods if saved else {}
    learning = learning_of(trainer, stored_settings(store).period, periods, utc_now())
    progress.model = model.name
    return changes | {state.LEARNING: pack(learning), state.PROGRESS: pack(progress)}
