"""A cache on disk for the results of slow queries, valid until more news is published."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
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

VERSION = 4


class _Entry(msgspec.Struct, Generic[T]):
    space: str
    stream_at: datetime | None
    key: str
    made_at: float
    result: T


@dataclass(frozen=True)
class Cache:
    """Results in `folder`, which processes may share and anyone may delete.

    Attributes:
        folder: With None, nothing is kept.
        store: Says how far the stream is.
        stale_seconds: How long after it was made a result is served, even if more news has come.
    """

    folder: Path | None
    store: Store
    stale_seconds: float = 0

    def get(self, name: str, kind: type[T], make: Callable[[T | None], T], key: str = "") -> T:
        """Return the current result, or else call `make` with the last one, if any.

        Each `name` keeps the result for one `key`.
        """
        if self.folder is None:
            return make(None)
        progress = state.read_progress(self.store)
        path, space = self.folder / f"{name}.v{VERSION}", space_of(progress.model or "")
        key += f"/{len(state.read_forgotten(self.store).articles)}"  # a removal outdates all
        entry: _Entry[T] | None = None
        with suppress(OSError, StorageError, msgspec.DecodeError):
            entry = unpack(path.read_bytes(), _Entry[kind], name)  # type: ignore[valid-type]
        if entry and (entry.space, entry.key) != (space, key):
            entry = None
        is_recent = entry and 0 <= time.time() - entry.made_at < self.stale_seconds
        if entry and (is_recent or entry.stream_at == progress.updated_at):
            return entry.result
        result = make(entry.result if entry else None)
        _write(path, pack(_Entry(space, progress.updated_at, key, time.time(), result)))
        return result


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
