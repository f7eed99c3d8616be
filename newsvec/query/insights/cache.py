"""Keeps the last result of each slow question, as plain data, for whoever asks next."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

import msgspec

from newsvec.errors import StorageError
from newsvec.streams.records import space_of
from newsvec.streams.storage import state
from newsvec.streams.storage.store import Store, pack, unpack

T = TypeVar("T")

FOLDER = "insights"
"""Where a data folder keeps these results."""

VERSION = 3


class _Entry(msgspec.Struct, Generic[T]):
    space: str
    stream_at: datetime | None
    question: str
    made_at: float
    result: T


class Cache:
    """Results in `folder`, which processes may share and anyone may delete.

    Args:
        folder: With None, nothing is kept.
        store: Says how far the stream is.
        patience_seconds: How long a result serves after it was made, even if more news has come.
    """

    def __init__(self, folder: Path | None, store: Store, patience_seconds: float = 0) -> None:
        self._folder = folder
        self._store = store
        self._patience_seconds = patience_seconds

    def get(self, name: str, kind: type[T], make: Callable[[T | None], T], question: str = "") -> T:
        """Return the current result, or have `make` go on from the last one.

        Each `name` keeps the result for one `question`.
        """
        if self._folder is None:
            return make(None)
        progress = state.read_progress(self._store)
        path, space = self._folder / f"{name}.v{VERSION}", space_of(progress.model or "")
        entry: _Entry[T] | None = None
        with suppress(OSError, StorageError, msgspec.DecodeError):
            entry = unpack(path.read_bytes(), _Entry[kind], name)  # type: ignore[valid-type]
        if entry and (entry.space, entry.question) != (space, question):
            entry = None
        if entry and (entry.stream_at == progress.updated_at or self._is_young(entry.made_at)):
            return entry.result
        result = make(entry.result if entry else None)
        _write(path, pack(_Entry(space, progress.updated_at, question, time.time(), result)))
        return result

    def impatient(self) -> "Cache":
        """Return a cache of the same results that serves none from before the latest news."""
        return Cache(self._folder, self._store)

    def _is_young(self, made_at: float) -> bool:
        return 0 <= time.time() - made_at < self._patience_seconds


def _write(path: Path, data: bytes) -> None:
    """Replace a file whole. A reader may not be allowed to, and loses only time by that."""
    partial = path.with_suffix(f".{uuid4().hex}")
    with suppress(OSError):
        try:
            path.parent.mkdir(exist_ok=True)
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
