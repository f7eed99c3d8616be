"""What the stages keep in the store, and under which keys.

Readers such as `status` use these too, so this module imports nothing heavy.
"""

from datetime import datetime
from typing import Any

import msgspec

from newsvec.models.features.urls import page_key
from newsvec.models.gist.report import GistReport
from newsvec.settings import PipelineSettings, declared
from newsvec.streams.storage.store import Changes, Store, load, pack

SETTINGS = "settings/"
SOURCES = "ingest/"  # before the key of whatever a source saves or loads
LEDGER = "ingest/ledger"
ORIGINS = "ingest/origins"
HEALTH = "ingest/health/"
CLOCKS = "ingest/clocks"
BATCHES = "ingest/batches"
SEEN = "ingest/seen/"
SURNAMES = "ingest/surnames/"
FORGOTTEN = "ingest/forgotten"
LEARNING = "learner/learning"
MODEL = "learner/model/"
TRAINING = "learner/training/"
PERIODS = "learner/periods/"
PERIOD_INGEST_TIMES = "learner/period-births"
MIGRATING = "learner/renewing"
PROGRESS = "matcher/progress"
WINDOW = "matcher/window/"
HIDDEN = "matcher/hidden"
BURSTS = "matcher/bursts"
COVERAGE = "matcher/coverage/"  # no longer written; the matcher deletes any that it finds
KEPT_BATCHES = "retention/batches/"
KEPT_ARTICLES = "retention/articles"
PARQUET = "parquet/"


class Learning(GistReport, kw_only=True):
    """The learner's status.

    Attributes:
        version: The last batch that it learned from.
        period_length: The `--period` that shaped the space.
        saved_periods: When the vectors of each finished period were saved, by label.
    """

    version: int
    space: str
    period_length: str
    saved_periods: dict[str, datetime]
    updated_at: datetime


class Progress(msgspec.Struct, kw_only=True):
    """The matcher's progress. It is the last stage, so this is the pipeline's too.

    Attributes:
        batch: The last batch that it finished.
        last_slot: The latest slot that was complete.
        counts: The records published since the start, by topic.
        window: The articles in the window.
        window_hours: With `threshold` and `max_matches`, so that readers match as it does.
        first_updated_at: The earliest `updated_at` that is known. It tells deployments apart.
    """

    batch: int = 0
    last_slot: datetime | None = None
    model: str | None = None
    counts: dict[str, int] = {}
    window: int = 0
    window_hours: float = 0
    threshold: float = 0
    max_matches: int = 0
    updated_at: datetime | None = None
    first_updated_at: datetime | None = None


class Forgotten(msgspec.Struct):
    """The articles that were forgotten, for good.

    Attributes:
        articles: By id, the batch that removed each.
        pages: The `page_key` of each.
        headlines: By its hash, the batch that removed each headline that was theirs alone.
    """

    articles: dict[str, int] = {}
    pages: set[str] = set()
    headlines: dict[str, int] = {}

    def has(self, url: str) -> bool:
        """Say whether a URL, or a variant of it, was forgotten."""
        return bool(self.pages) and page_key(url) in self.pages


def read_forgotten(store: Store) -> Forgotten:
    """Return the articles that were forgotten."""
    return load(store, FORGOTTEN, Forgotten) or Forgotten()


def read_progress(store: Store) -> Progress:
    """Return the pipeline's progress, which is empty until it has published a slot."""
    return load(store, PROGRESS, Progress) or Progress()


def stored_settings(store: Store, settings: PipelineSettings | None = None) -> PipelineSettings:
    """Return the settings in force: those given in `settings`, else the stored, else defaults."""
    values: dict[str, Any] = {}
    if window_hours := read_progress(store).window_hours:
        values["window_hours"] = window_hours
    for field in declared(PipelineSettings):
        if (value := load(store, SETTINGS + field.name, type(field.default))) is not None:
            values[field.name] = value
    if learning := load(store, LEARNING, Learning):
        values["period"] = learning.period_length
    values |= settings.given() if settings else {}
    return PipelineSettings(**values, explicit=frozenset(values))


def settings_changes(store: Store, settings: PipelineSettings) -> Changes:
    """Return changes that store the given settings. The period is fixed once there is a model."""
    given = settings.given()
    if store.get(LEARNING):
        given.pop("period", None)
    return {SETTINGS + name: pack(value) for name, value in given.items()}
