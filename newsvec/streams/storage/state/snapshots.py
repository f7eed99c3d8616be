"""Versions of a set of arrays, stored as the rows that changed.

A chain starts with a base, which lists the rows that are not zero, and goes on with patches. A new
chain starts when reading the patches would cost more than reading a base twice.
"""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from newsvec.errors import MissingStateError
from newsvec.models.arrays import Arrays
from newsvec.streams.storage.store import Changes, Store, pack, require

_LONGEST_CHAIN = 200


class _Rows(msgspec.Struct):
    shape: tuple[int, ...]
    indices: np.ndarray
    values: np.ndarray


class _Patch(msgspec.Struct):
    previous: int
    arrays: dict[str, _Rows]


class Snapshot:
    """A copy of the arrays stored under `prefix`, at one version. Version 0 is empty."""

    def __init__(self, store: Store, prefix: str) -> None:
        self._store = store
        self._prefix = prefix
        self.version = 0
        self.arrays: Arrays = {}

    def move_to(self, version: int | None = None) -> None:
        """Go to a version, by default the newest, reading only what is not yet applied.

        The arrays change in place.

        Raises:
            MissingStateError: The store does not have that version.
        """
        keys = self._store.keys(self._prefix)
        if version is None:
            version = _version(keys[-1]) if keys else 0
        if version == self.version:
            return
        chain = _chain([key for key in keys if _version(key) <= version])
        if not chain or _version(chain[-1]) != version:
            raise MissingStateError(f"Version {version} of '{self._prefix}' is not stored.")
        if _version(chain[0]) <= self.version < version:
            chain = [key for key in chain if _version(key) > self.version]
        for key in chain:
            patch = require(self._store, key, _Patch)
            if patch.previous not in (0, self.version):
                raise MissingStateError(
                    f"The stored state before '{key}' is missing. Restore it from a backup."
                )
            self.arrays = _patched(self.arrays if patch.previous else {}, patch)
            self.version = _version(key)


class SnapshotWriter:
    """Continues the chain under `prefix`. It keeps its own copy of the last version to compare."""

    def __init__(self, store: Store, prefix: str) -> None:
        self._prefix = prefix
        self._saved = Snapshot(store, prefix)
        self._saved.move_to()
        self._keys = store.keys(prefix)
        patches = _chain(self._keys)[1:]
        self._patch_bytes = sum(len(store.get(key) or b"") for key in patches)

    @property
    def version(self) -> int:
        return self._saved.version

    def restored(self) -> Arrays:
        """Return a copy of the last version saved, which is empty if there is none."""
        return {name: array.copy() for name, array in self._saved.arrays.items()}

    def changes(self, version: int, arrays: Arrays, keep_from: int) -> Changes:
        """Return what saves `arrays` as `version`, and deletes what no reader needs.

        Versions from `keep_from` on stay readable.
        """
        saved = self._saved
        patch = _difference(saved.version, saved.arrays, arrays)
        saved.arrays, saved.version = _patched(saved.arrays, patch), version
        worn = self._patch_bytes > 2 * sum(array.nbytes for array in arrays.values())
        if patch.previous and (worn or len(_chain(self._keys)) >= _LONGEST_CHAIN):
            patch = _difference(0, {}, arrays)
        value = pack(patch)
        self._patch_bytes = self._patch_bytes + len(value) if patch.previous else 0
        key = f"{self._prefix}{version:012}.{'patch' if patch.previous else 'base'}"
        self._keys.append(key)

        needed = _chain([key for key in self._keys if _version(key) <= keep_from])
        unneeded = self._keys[: self._keys.index(needed[0])] if needed else []
        del self._keys[: len(unneeded)]
        return {**dict.fromkeys(unneeded), key: value}


def _version(key: str) -> int:
    return int(key.rpartition("/")[2].partition(".")[0])


def _chain(keys: list[str]) -> list[str]:
    """Return the last base among sorted keys, and the patches after it."""
    bases = [at for at, key in enumerate(keys) if key.endswith(".base")]
    return keys[bases[-1] :] if bases else []


def _difference(previous: int, old: Arrays, new: Arrays) -> _Patch:
    changed = {}
    for name, array in new.items():
        rows = np.ascontiguousarray(array)
        before = _resized(old[name], rows.shape, rows.dtype) if name in old else None
        indices = _changed_rows(before, rows)
        changed[name] = _Rows(array.shape, indices, rows[indices])
    return _Patch(previous, changed)


def _patched(old: Arrays, patch: _Patch) -> Arrays:
    new = {}
    for name, rows in patch.arrays.items():
        array = _resized(old.get(name), rows.shape or (1,), rows.values.dtype)
        array[rows.indices] = rows.values
        new[name] = array.reshape(rows.shape)
    return new


def _resized(old: NDArray[Any] | None, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Return `old` cut or padded with zeros to `shape`; all zeros if its rows are unlike."""
    if old is None or (old.dtype, old.shape[1:]) != (dtype, shape[1:]):
        return np.zeros(shape, dtype)
    old = np.atleast_1d(old)
    if old.shape == shape:
        return old
    array = np.zeros(shape, dtype)
    array[: len(old)] = old[: len(array)]
    return array


def _changed_rows(old: NDArray[Any] | None, new: NDArray[Any]) -> NDArray[np.uint32]:
    """Compare bits, not values: a restored model must go on exactly as the saved one would."""
    if not new.size:
        return np.empty(0, np.uint32)
    word = np.dtype(f"u{math.gcd(new.nbytes // len(new), 8)}")
    unlike = new.reshape(-1).view(word) != (0 if old is None else old.reshape(-1).view(word))
    return np.flatnonzero(unlike.reshape(len(new), -1).any(axis=1)).astype(np.uint32)
