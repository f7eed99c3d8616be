import numpy as np
import pytest

from newsvec.errors import StorageError
from newsvec.streams.storage import store as codec
from newsvec.streams.storage.store import pack, unpack


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype="f2").reshape(2, 3).T,
        np.zeros((0, 4)),
        np.array([True]),
        np.array([b"a"]),
    ],
)
def test_arrays_come_back_equal(array):
    back = unpack(pack(array), np.ndarray, "it")
    assert back.dtype == array.dtype
    assert np.array_equal(back, array)


def test_any_flipped_or_lost_byte_is_noticed():
    data = pack({"count": 7})
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data))]
    for damaged in flipped + [data[:at] for at in range(len(data))]:
        with pytest.raises(StorageError):
            unpack(damaged, dict, "it")


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(codec, "FORMAT", codec.FORMAT + 1)
        newer = pack(1)
    with pytest.raises(StorageError, match="newer newsvec"):
        unpack(newer, int, "it")
