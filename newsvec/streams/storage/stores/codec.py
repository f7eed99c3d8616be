"""The stored form of all state: a format version, a checksum, then MessagePack.

It holds plain data and NumPy arrays, never code.
"""

import struct
from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from newsvec.errors import StorageError

FORMAT = 2
_HEADER = struct.Struct("<HQ")

T = TypeVar("T")


class _StoredArray(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: memoryview


def _encode_array(array: Any) -> _StoredArray:
    return _StoredArray(array.dtype.str, array.shape, array.ravel().view("u1").data)


def _decode_array(_: type, stored: Any) -> Any:
    import numpy as np  # `newsvec status` reads state too, and has no use for NumPy

    dtype, shape, data = stored
    return np.frombuffer(data, dtype).reshape(shape)


def pack(value: object) -> bytes:
    """Encode structs, dataclasses, built-in values and arrays."""
    body = msgspec.msgpack.encode(value, enc_hook=_encode_array)
    return _HEADER.pack(FORMAT, xxh3_64_intdigest(body, seed=FORMAT)) + body


def format_of(data: bytes) -> int:
    """Return the format in which a sound value was packed."""
    return int(_HEADER.unpack_from(data)[0])


def unpack(data: bytes, kind: type[T], name: str) -> T:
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
