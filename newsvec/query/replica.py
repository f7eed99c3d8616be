"""A read-only copy of a deployment's model and window, for embedding and searching."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np
import structlog
from threadpoolctl import threadpool_limits

from newsvec.errors import InputError, MissingStateError, StorageError
from newsvec.models.arrays import Floats
from newsvec.models.article import Article, stable_id
from newsvec.models.features.terms import Features
from newsvec.models.match import Match
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import Rows, Segment, hex_ids
from newsvec.models.model import Model
from newsvec.query.rebuild import Migration
from newsvec.query.results import Hit
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.state.matcher import read_segments, segment_firsts
from newsvec.streams.storage.state.model import (
    EntityVectors,
    ModelVersions,
    learned_space,
    needs_migration,
)
from newsvec.streams.storage.store import Store, load, require
from newsvec.streams.storage.topics import Topics

T = TypeVar("T")

_RETRIES = 4

# Through `logging`, so that warnings never land in a caller's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class Replica:
    """The model and the window as last committed. `News` documents the queries on them.

    The model is read at once and the window on first use. Both stay as they are until `refresh`.
    Threads may share it.

    Args:
        topics: With them, state that another pretrained model made is migrated in memory on first
            use, just as a writer will migrate it.
    """

    def __init__(self, store: Store, topics: Topics | None = None) -> None:
        self._store, self._topics = store, topics
        self._space: str | None = None
        self._unmigrated: str | None = None  # the stored version, while it is of another model
        self._lock = threading.RLock()
        self._versions = ModelVersions(store)
        self._model: Model | None = None
        self._matcher: WindowMatcher | None = None
        self._matching = self._stored_matching()
        self.refresh()

    def refresh(self) -> None:
        """Catch up with the store, reading only what is new."""
        with self._lock:
            _retried(self._catch_up)
            if self._matcher:
                self._matcher.shard.hide(state.read_forgotten(self._store).articles)

    def _catch_up(self) -> None:
        space, unmigrated = learned_space(self._store), None
        if needs_migration(self._store):
            unmigrated = state.read_progress(self._store).model or ""
        if (space, unmigrated) != (self._space, self._unmigrated):
            self._model = self._matcher = None
            self._space, self._unmigrated = space, unmigrated
        if unmigrated is not None:
            return
        self._model = self._versions.at()
        if self._matcher and self._matching != self._stored_matching():
            self._matcher = None
        if self._matcher:
            end = self._matcher.window.end
            firsts = [first for first in segment_firsts(self._store) if first >= end]
            if firsts and firsts[0] != end:  # so far behind that the window has moved on
                self._matcher = None
                return
            self._matcher.restore(read_segments(self._store, firsts))

    @property
    def model(self) -> Model:
        self._migrate_if_needed()
        if self._model is None:
            raise StorageError("There is no model yet. Wait for the first slot to be published.")
        return self._model

    def embed(self, articles: list[Article]) -> Floats:
        features = Features(articles)
        with self._lock:
            return self.model.embed(features).vectors.astype(np.float32)

    def match(self, article: Article) -> list[Match]:
        with self._lock:
            matcher, features = self._window(), Features([article])
            if not matcher.window:
                return []
            [matches] = matcher.match(self._query(features), features.terms)
            return matches

    def search(self, text: str, limit: int) -> list[Hit]:
        article = Article(id=stable_id(text), url="", time=datetime.now(UTC), title=text)
        with self._lock:
            window = self._window().window
            return self._closest(self._query(Features([article])), limit) if window else []

    def similar(self, article_id: str, limit: int) -> list[Hit]:
        with self._lock:
            row = self._window().row_of(article_id)
            return self._closest(row, limit) if row else []

    def slots_of(self, article_ids: Iterable[str]) -> set[datetime]:
        """Return the slots in which some articles last came, if the window has been read."""
        with self._lock:
            if not (self._matcher and (window := self._matcher.window)):
                return set()
            ids = np.array([int(id, 16) for id in set(article_ids)], np.uint64)
            slots = window.table.slots[list(window.holding(ids, len(window)).values())]
            return {datetime.fromtimestamp(slot, UTC) for slot in slots.tolist()}

    def entity_vectors(self, period: str | None) -> EntityVectors:
        learning = require(self._store, state.LEARNING, state.Learning)
        if period in (None, learning.period):
            with self._lock:
                return EntityVectors.of(self.model)
        if saved := load(self._store, f"{state.PERIODS}{period}", EntityVectors):
            saved.space = saved.space or learning.space
            return saved
        known = ", ".join([*learning.saved_periods, learning.period or ""][-8:])
        raise InputError(f"There are no vectors for the period {period!r}. The latest: {known}.")

    def _migrate_if_needed(self) -> None:
        with self._lock:
            if self._unmigrated is not None and self._matcher is None:
                _retried(self._migrate)

    def _migrate(self) -> None:
        self._catch_up()  # a writer may have done it since
        if self._unmigrated is None:
            return
        if self._topics is None:
            raise StorageError(
                "Another model made this state. Start the cluster's learner with this release "
                "and model, and it will migrate it."
            )
        log.warning(
            "another model made this data, so its window is embedded again in memory; "
            "`newsvec run` or `newsvec reembed` does that once and for all"
        )
        migration = Migration(Connection(self._topics, self._store))
        with threadpool_limits(1, "blas"):  # as in a writer, so that sums come out the same
            self._matcher = self._restored(migration.segments())
        self._model = migration.trainer.model

    def _window(self) -> WindowMatcher:
        self._migrate_if_needed()
        self._matcher = self._matcher or _retried(self._read_window)
        return self._matcher

    def _read_window(self) -> WindowMatcher:
        matcher = self._restored(read_segments(self._store, segment_firsts(self._store)))
        space = learned_space(self._store)
        if self._space not in (None, space) or needs_migration(self._store):
            raise StorageError("The data has moved to another model. Load it again.")
        return matcher

    def _restored(self, segments: Iterable[Segment]) -> WindowMatcher:
        self._matching = self._stored_matching()
        matcher = WindowMatcher(*self._matching)
        matcher.restore(segments, state.read_progress(self._store).window)
        matcher.shard.hide(state.read_forgotten(self._store).articles)
        return matcher

    def _stored_matching(self) -> tuple[float, float, int]:
        """Return the matcher's settings. They are zeros until it has published a slot."""
        progress = state.read_progress(self._store)
        return progress.window_hours, progress.threshold, progress.max_matches

    def _query(self, features: Features) -> Rows:
        """Return an article's row, as if it came with the newest slot."""
        newest = datetime.fromtimestamp(self._window().window.table.slots[-1], UTC)
        return Rows.of(features, self.model.embed(features), newest)

    def _closest(self, query: Rows, limit: int) -> list[Hit]:
        matcher = self._window()
        rows, cosines = matcher.closest(query, limit)
        table = matcher.window.table
        return [
            Hit(id, url, f"{story:016x}", round(closeness, 3), reprint)
            for id, (url, _), story, closeness, reprint in zip(
                hex_ids(table.ids[rows]),
                matcher.window.links(rows),
                matcher.stories.current_ids(table.stories[rows].tolist()),
                cosines.clip(0, 1).tolist(),
                table.reprint[rows].tolist(),
                strict=True,
            )
        ]


def _retried(read: Callable[[], T]) -> T:
    """Read again if the writer replaced a key between two of our reads."""
    for _ in range(_RETRIES):
        with suppress(MissingStateError):
            return read()
    return read()
