"""Learner: makes the version of the model that embeds each batch."""

from datetime import datetime

from msgspec.structs import asdict

from newsvec.errors import InputError, StorageError
from newsvec.models.article import stable_id
from newsvec.models.features.terms import Features
from newsvec.models.model import Model
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Batch, IngestTime
from newsvec.streams.storage import state
from newsvec.streams.storage.state.clocks import Clocks
from newsvec.streams.storage.state.model import EntityVectors
from newsvec.streams.storage.state.snapshots import SnapshotWriter
from newsvec.streams.storage.store import Changes, Store, load, pack, pack_large
from newsvec.workers.stages import Clock, utc_now

FEWEST_PERIODS_KEPT = 12
MOST_PERIODS_KEPT = 100


class Learner:
    """Trains the model, and publishes each version as the rows that changed."""

    def __init__(self, store: Store, settings: PipelineSettings, clock: Clock = utc_now) -> None:
        self._settings = settings
        self._clock = clock
        saved = load(store, state.LEARNING, state.Learning)
        if saved and saved.period_length != settings.period:
            raise InputError(
                f"These vectors were made with --period {saved.period_length}, which cannot "
                "change. Keep it, or start a new space with another --data or --prefix."
            )
        self._saved_version = saved.version if saved else 0
        self._model = SnapshotWriter(store, state.MODEL, newest=self._saved_version)
        self._training = SnapshotWriter(store, state.TRAINING)
        if {self._model.version, self._training.version} != {self._saved_version}:
            raise StorageError("The stored model is incomplete. Restore the state from a backup.")
        self._saved_periods = saved.saved_periods if saved else {}
        self._period_ingest_times = (
            load(store, state.PERIOD_INGEST_TIMES, dict[str, IngestTime]) or {}
        )
        self._clocks = Clocks()
        self._finished_periods: Changes = {}
        if saved:
            model = Model.from_arrays(self._model.restored(), saved.version)
            self._trainer = Trainer.from_arrays(model, settings.period, self._training.restored())
        else:
            self._trainer = Trainer.untrained("", settings.period)

    @property
    def model(self) -> Model:
        """The newest version. It changes in place with the next batch."""
        return self._trainer.model

    def learn(self, batch: Batch, features: Features) -> None:
        """Take in the next batch, and so make version `batch.number`."""
        if not self.model.space:
            self.model.space = _space_name(batch, self._settings, self.model.pretrained.digest)
        if batch.articles:
            self._save_period_before(batch.time)
        if batch.ingest_time:
            ingest_times = self._period_ingest_times
            self._period_ingest_times = {
                p: ingest_times.get(p, batch.ingest_time) for p in self._saved_periods
            }
            self._clocks = Clocks(batch.clocks)
        self._trainer.learn(features, batch.time, batch.number)

    def model_changes(self, keep_from: int) -> Changes:
        """Return the new version, once. Those from `keep_from` on stay, for slower embedders."""
        if self.model.version == self._model.version:
            return {}
        return self._model.changes(self.model.version, self.model.arrays(), keep_from)

    def changes(self) -> Changes:
        """Return what training needs, and the new version if `model_changes` has not."""
        version = self.model.version
        if version == self._saved_version:
            return {}
        self._saved_version = version
        changes, self._finished_periods = self._finished_periods, {}
        return {
            **changes,
            **self._expired_periods(),
            **self.model_changes(keep_from=version),
            **self._training.changes(version, self._trainer.arrays(), version),
            state.PERIOD_INGEST_TIMES: pack(self._period_ingest_times),
            state.LEARNING: pack(
                learning_of(
                    self._trainer, self._settings.period, self._saved_periods, self._clock()
                )
            ),
        }

    def _save_period_before(self, time: datetime) -> None:
        """Save the period that a slot ends, or interrupts with old news.

        Filling an old gap ends saved periods again, so only the latest may be saved anew.
        """
        gist, saved = self._trainer.gist, self._saved_periods
        gist.resume(time)
        label = gist.calendar.label if gist.calendar.leaves(time) else gist.calendar.closes(time)
        if label and (label not in saved or label == max(saved)):
            self._finished_periods[state.PERIODS + label] = pack_large(EntityVectors.of(self.model))
            self._saved_periods = dict(sorted((saved | {label: self._clock()}).items()))
            self._period_ingest_times.pop(label, None)

    def _expired_periods(self) -> Changes:
        """A period ages as the records of the batch that ended it do. The earliest go first."""

        def is_old(label: str) -> bool:
            ingest_time = self._period_ingest_times.get(label)
            return ingest_time is not None and self._clocks.has_expired(
                ingest_time, self._settings, now
            )

        now = self._clock()
        expired = [
            label
            for newer, label in enumerate(reversed(self._saved_periods))
            if newer >= (FEWEST_PERIODS_KEPT if is_old(label) else MOST_PERIODS_KEPT)
        ]
        for label in expired:
            del self._saved_periods[label]
        return dict.fromkeys(state.PERIODS + label for label in expired)


def learning_of(
    trainer: Trainer, period: str, saved_periods: dict[str, datetime], now: datetime
) -> state.Learning:
    """Return what is stored beside a version of the model."""
    return state.Learning(
        **asdict(trainer.report()),
        version=trainer.model.version,
        space=trainer.model.space,
        period_length=period,
        saved_periods=saved_periods,
        updated_at=now,
    )


def _space_name(first: Batch, settings: PipelineSettings, digest: str) -> str:
    """Name a space by its pretrained model and by the news that it began with."""
    beginning = (settings.period, first.time.isoformat(), [a.id for a in first.articles])
    return digest + stable_id(repr(beginning))[:6]
