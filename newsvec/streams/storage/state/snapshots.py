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
from newsvec.models.arrays import Arrays, aligned_zeros, kernel
from newsvec.streams.storage.store import (
    Changes,
    Store,
    StoredArray,
    decode,
    pack_large,
    require_bytes,
)

_LONGEST_CHAIN = 200
_NEARLY_ALL = 0.8

_Layout = tuple[str, np.dtype[Any], tuple[int, ...]]
"""An array's name, its type, and the shape of its rows."""


class _Rows(msgspec.Struct):
    shape: tuple[int, ...]
    indices: StoredArray
    values: StoredArray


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
        self.patch_bytes = 0  # read since the base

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
            data = require_bytes(self._store, key)
            patch = decode(key, data, _Patch)
            if patch.previous not in (0, self.version):
                raise MissingStateError(
                    f"The stored state before '{key}' is missing. Restore it from a backup."
                )
            self.arrays = _patched(self.arrays if patch.previous else {}, patch)
            self.version = _version(key)
            self.patch_bytes = self.patch_bytes + len(data) if patch.previous else 0


class SnapshotWriter:
    """Continues the chain under `prefix`.

    It finds the changed rows by a 64-bit hash of each, so it keeps no copy of the arrays.

    Args:
        newest: Any later version that is stored is passed over, and so will be written again.
    """

    def __init__(self, store: Store, prefix: str, newest: float = math.inf) -> None:
        self._prefix = prefix
        self._keys = [key for key in store.keys(prefix) if _version(key) <= newest]
        saved = Snapshot(store, prefix)
        saved.move_to(_version(self._keys[-1]) if self._keys else 0)
        self.version = saved.version
        self._patch_bytes = saved.patch_bytes
        self._hashes: dict[_Layout, NDArray[np.uint64]] = {}
        self._changed_rows(saved.arrays)
        self._restored = saved.arrays

    def restored(self) -> Arrays:
        """Hand over the arrays that were last saved, once. They are empty if there are none."""
        arrays, self._restored = self._restored, {}
        return arrays

    def changes(self, version: int, arrays: Arrays, keep_from: int) -> Changes:
        """Return changes that save `arrays` as `version`, and delete what no reader needs.

        Versions from `keep_from` on stay readable.
        """
        size = sum(array.nbytes for array in arrays.values())
        if self._patch_bytes > 2 * size or len(_chain(self._keys)) >= _LONGEST_CHAIN:
            self.version, self._hashes = 0, {}
        patch = _Patch(self.version, {})
        for name, indices in self._changed_rows(arrays).items():
            patch.arrays[name] = _rows(arrays[name], indices)
        value, self.version = pack_large(patch), version
        self._patch_bytes = self._patch_bytes + len(value) if patch.previous else 0
        key = f"{self._prefix}{version:012}.{'patch' if patch.previous else 'base'}"
        self._keys.append(key)

        needed = _chain([key for key in self._keys if _version(key) <= keep_from])
        unneeded = self._keys[: self._keys.index(needed[0])] if needed else []
        del self._keys[: len(unneeded)]
        return {**dict.fromkeys(unneeded), key: value}

    def _changed_rows(self, arrays: Arrays) -> dict[str, NDArray[np.uint32]]:
        """Return the rows whose bits differ from the last call's. New rows start as zeros."""
        old, self._hashes, changed = self._hashes, {}, {}
        for name, array in arrays.items():
            layout, words = (name, array.dtype, array.shape[1:]), _words(array)
            hashes = self._hashes[layout] = _resized(old.get(layout), (len(words),), np.uint64)
            changed[name] = _rehash(words, hashes)
        return changed


def newest_version(store: Store, prefix: str) -> int:
    """Return the newest version that is stored under `prefix`, or 0."""
    return max(map(_version, store.keys(prefix)), default=0)


def _rows(array: NDArray[Any], changed: NDArray[np.uint32]) -> _Rows:
    """If nearly all rows have changed, as in a base, storing them all spares a copy."""
    values = np.atleast_1d(array)
    if len(changed) > _NEARLY_ALL * len(values):
        changed = np.arange(len(values), dtype=np.uint32)
    else:
        values = values.take(changed, axis=0)
    return _Rows(array.shape, StoredArray.of(changed), StoredArray.of(values))


def _version(key: str) -> int:
    return int(key.rpartition("/")[2].partition(".")[0])


def _chain(keys: list[str]) -> list[str]:
    """Return the last base among sorted keys, and the patches after it."""
    bases = [at for at, key in enumerate(keys) if key.endswith(".base")]
    return keys[bases[-1] :] if bases else []


def _patched(old: Arrays, patch: _Patch) -> Arrays:
    new = {}
    for name, rows in patch.arrays.items():
        values = rows.values.array()
        array = _resized(old.get(name), rows.shape or (1,), values.dtype)
        array[rows.indices.array()] = values
        new[name] = array.reshape(rows.shape)
    return new


def _resized(old: NDArray[Any] | None, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Return `old` cut or padded with zeros to `shape`; all zeros if its rows are unlike."""
    if old is None or (old.dtype, old.shape[1:]) != (dtype, shape[1:]):
        return aligned_zeros(shape, dtype)
    old = np.atleast_1d(old)
    if old.shape == shape:
        return old
    array = aligned_zeros(shape, dtype)
    array[: len(old)] = old[: len(array)]
    return array


def _words(array: NDArray[Any]) -> NDArray[np.uint64]:
    """Return an array's bits as (rows, words), with each row padded to whole words."""
    array = np.require(np.atleast_1d(array), None, ["C", "W"])
    rows = array.reshape(len(array), math.prod(array.shape[1:])).view(np.uint8)
    if padding := -rows.shape[1] % 8:
        rows = np.pad(rows, [(0, 0), (0, padding)])
    return np.require(rows.view(np.uint64), None, ["A"])


@kernel
def _rehash(words: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """Update each row's hash, and return the rows whose hash changed. Zeros hash to 0.

    A change to one word always shows, and any other is missed with a chance of about 2**-64.
    """
    salts = np.empty(words.shape[1], np.uint64)
    start = np.uint64(0)
    for at in range(len(salts)):
        salts[at] = _mix(np.uint64(at + 1))
        start -= _mix(salts[at])
    changed, count = np.empty(len(words), np.uint32), 0
    for row in range(len(words)):
        total = start
        for at in range(len(salts)):
            total += _mix(words[row, at] ^ salts[at])
        changed[count] = row
        count += total != hashes[row]
        hashes[row] = total
    return changed[:count]


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser, which is one to one."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)
