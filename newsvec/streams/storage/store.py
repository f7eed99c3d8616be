"""The key-value store that holds all state, and the encoding of its values.

A value is a format version, a checksum, then MessagePack: plain data and NumPy arrays, never code.
"""

import struct
from typing import Any, Protocol, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from newsvec.errors import MissingStateError, StorageError

T = TypeVar("T")

Changes = dict[str, bytes | bytearray | None]
"""New values by key. None deletes the key."""

FORMAT = 2
_HEADER = struct.Struct("<HQ")


class Store(Protocol):
    """Bytes by key. Each key is written by one stage only."""

    def get(self, key: str) -> bytes | None:
        """Return the key's value, if it has one."""

    def keys(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted."""

    def commit(self, changes: Changes) -> None:
        """Apply all of the changes, or none."""

    def close(self) -> None:
        """Release files and connections."""


class EmptyStore:
    """A `Store` that keeps nothing, for a run that leaves no trace."""

    def get(self, key: str) -> bytes | None:
        return None

    def keys(self, prefix: str) -> list[str]:
        return []

    def commit(self, changes: Changes) -> None:
        pass

    def close(self) -> None:
        pass


def load(store: Store, key: str, kind: type[T]) -> T | None:
    """Return the decoded value of a key, if it has one."""
    data = store.get(key)
    return None if data is None else decode(key, data, kind)


def require(store: Store, key: str, kind: type[T]) -> T:
    """Return the decoded value of a key that other state refers to."""
    return decode(key, require_bytes(store, key), kind)


def decode(key: str, data: bytes, kind: type[T]) -> T:
    """Decode the value of a key, which an error will name."""
    return unpack(data, kind, f"The stored state '{key}'")


def require_bytes(store: Store, key: str) -> bytes:
    """Return the encoded value of a key that other state refers to."""
    data = store.get(key)
    if data is None:
        raise MissingStateError(f"The stored state '{key}' is missing. Restore it from a backup.")
    return data


class StoredArray(msgspec.Struct, array_like=True):
    """How an array is encoded. A field of this type is decoded in place, and an array's copied."""

    dtype: str
    shape: tuple[int, ...]
    data: memoryview

    @classmethod
    def of(cls, array: Any) -> "StoredArray":
        return cls(array.dtype.str, array.shape, array.ravel().view("u1").data)

    def array(self) -> Any:
        import numpy as np  # `newsvec status` reads state too, and has no use for NumPy

        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


def _decode_array(_: type, stored: Any) -> Any:
    return StoredArray(*stored).array()


_encode_into = msgspec.msgpack.Encoder(enc_hook=StoredArray.of).encode_into


def pack(value: object) -> bytes:
    """Encode structs, dataclasses, built-in values and arrays."""
    return bytes(pack_large(value))


def pack_large(value: object) -> bytearray:
    """Like `pack`, for a value that is too large to copy once more."""
    packed = bytearray(_HEADER.size)
    _encode_into(value, packed, _HEADER.size)
    checksum = xxh3_64_intdigest(memoryview(packed)[_HEADER.size :], seed=FORMAT)
    _HEADER.pack_into(packed, 0, FORMAT, checksum)
    return packed


def format_of(data: bytes) -> int:
    """Return the format version of a value that `unpack` has accepted."""
    return int(_HEADER.unpack_from(data)[0])


def unpack(data: bytes | bytearray, kind: type[T], name: str) -> T:
    """Decode what `pack` made. Arrays come back read-only. `name` is for error messages.

    Raises:
        StorageError: The value is damaged, or a newer newsvec wrote it.
    """
    body = memoryview(data)[_HEADER.size :]
    version, checksum = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size))
    if checksum != xxh3_64_intdigest(body, seed=version):
        raise StorageError(f"{name} is damaged. Restore the state from a backup.")
    if version > FORMAT:
        raise StorageError(f"{name} was written by a newer newsvec. Upgrade to open it.")
    return msgspec.msgpack.decode(body, type=kind, dec_hook=_decode_array)
