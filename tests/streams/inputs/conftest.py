import pytest

from newsvec.streams.inputs.files.source import read_slots


@pytest.fixture
def read(tmp_path):
    """Writes bytes to a file, and returns the slots that it gives."""

    def write_and_read(data, name="input"):
        path = tmp_path / name
        path.write_bytes(data)
        return list(read_slots([path]))

    return write_and_read
