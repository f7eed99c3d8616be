"""A cache on disk for the results of slow queries, valid until more news is published."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar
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
        last, new = self._read(name, kind, key)
        is_recent = last and 0 <= time.time() - last.made_at < self.stale_seconds
        if last and (is_recent or last.stream_at == new.stream_at):
            return last.result
        return self._keep(name, new, make(last.result if last else None))

    def parts(
        self, name: str, kind: type[T], makers: Mapping[str, Callable[[], T]]
    ) -> dict[str, T]:
        """Return results by key, where more news changes none. Those of other keys are dropped."""
        last, new = self._read(name, dict[str, kind])  # type: ignore[valid-type]
        known = last.result if last else {}
        found = {key: known[key] if key in known else make() for key, make in makers.items()}
        return found if found.keys() == known.keys() else self._keep(name, new, found)

    def _read(
        self, name: str, kind: type[T], key: str = ""
    ) -> tuple[_Entry[T] | None, _Entry[Any]]:
        """Return the last entry, if it is of use, and a new one that has no result yet."""
        progress = state.read_progress(self.store)
        key += f"/{len(state.read_forgotten(self.store).articles)}"  # a removal outdates all
        new = _Entry(space_of(progress.model or ""), progress.updated_at, key, 0, None)
        if self.folder:
            with suppress(OSError, StorageError, msgspec.DecodeError):
                data = (self.folder / f"{name}.v{VERSION}").read_bytes()
                last = unpack(data, _Entry[kind], name)  # type: ignore[valid-type]
                if (last.space, last.key) == (new.space, new.key):
                    return last, new
        return None, new

    def _keep(self, name: str, entry: _Entry[Any], result: T) -> T:
        if self.folder:
            entry.made_at, entry.result = time.time(), result
            _write(self.folder / f"{name}.v{VERSION}", pack(entry))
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
