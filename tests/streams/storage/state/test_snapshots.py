import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.errors import MissingStateError
from newsvec.streams.storage.folder.database import STATE_SCHEMA, Database, SqliteStore
from newsvec.streams.storage.state.snapshots import Snapshot, SnapshotWriter


@pytest.fixture
def store(tmp_path):
    return SqliteStore(Database(tmp_path / "state.db", STATE_SCHEMA))


def bits(arrays):
    return {name: (a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()}


def read(store, prefix, version=None):
    snapshot = Snapshot(store, prefix)
    snapshot.move_to(version)
    return snapshot.arrays


def evolving(seed, versions):
    """Yield states in which arrays change a little, grow, shrink, appear and vanish."""
    rng = np.random.default_rng(seed)
    table = np.zeros((8, 3), np.float32)
    for _ in range(versions):
        table = np.resize(table, (rng.integers(1, 20), 3)) if rng.random() < 0.3 else table.copy()
        table[rng.integers(len(table))] = rng.choice([0.0, -0.0, np.nan, 1.5], 3)
        arrays = {"table": table, "scalar": np.array(rng.integers(3))}
        arrays["names"] = rng.choice(np.array([b"", b"ab", b"abc"], "S3"), rng.integers(4))
        if rng.random() < 0.5:
            arrays["sometimes"] = rng.integers(2, size=5).astype(rng.choice(["u1", "i8"]))
        yield arrays


def test_every_kept_version_reads_back_bit_for_bit(store):
    @given(st.integers(0, 10**9), st.integers(0, 4))
    def check(seed, lag):
        store.commit(dict.fromkeys(store.keys("m/")))
        writer, follower, history = SnapshotWriter(store, "m/"), Snapshot(store, "m/"), [{}]
        for version, arrays in enumerate(evolving(seed, 8), 1):
            history.append(bits(arrays))
            oldest = max(version - lag, 1)
            store.commit(writer.changes(version, arrays, oldest))
            follower.move_to(version)
            assert bits(follower.arrays) == history[version]
            assert bits(read(store, "m/", oldest)) == history[oldest]
            if version == 4:
                writer = SnapshotWriter(store, "m/")
                assert bits(writer.restored()) == history[version]

    check()


def test_a_version_costs_only_its_changed_rows(store):
    arrays, writer = {"table": np.ones((10_000, 8))}, SnapshotWriter(store, "m/")
    store.commit(writer.changes(1, arrays, 1))
    arrays["table"][77] = 2
    (value,) = writer.changes(2, arrays, 2).values()
    assert len(value) < 200


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1"])
def test_no_flipped_bit_and_no_swap_within_a_row_is_missed(store, dtype):
    table, writer = np.zeros((2000, 11), dtype), SnapshotWriter(store, "m/")
    table[:, 0] = -1
    store.commit(writer.changes(1, {"table": table}, 1))
    flips = np.packbits(np.eye(table[0].nbytes * 8, dtype=bool), axis=1)
    table.view("u1")[: len(flips)] ^= flips
    table[1000:] = np.roll(table[1000:], 8, axis=1)
    store.commit(writer.changes(2, {"table": table}, 2))
    assert bits(read(store, "m/")) == bits({"table": table})


def test_the_store_does_not_grow_with_the_number_of_versions(store):
    arrays, writer = {"table": np.ones((100, 8))}, SnapshotWriter(store, "m/")
    for version in range(1, 100):
        arrays["table"][:30] += 1
        store.commit(writer.changes(version, arrays, version))
    assert sum(len(store.get(key)) for key in store.keys("m/")) < 4 * arrays["table"].nbytes
    assert bits(read(store, "m/")) == bits(arrays)


def test_a_missing_link_or_version_is_an_error_and_never_a_wrong_model(store):
    arrays, writer = {"table": np.ones((1000, 8))}, SnapshotWriter(store, "m/")
    for version in (1, 2, 3):
        arrays["table"][version] = 0
        store.commit(writer.changes(version, arrays, version))
    with pytest.raises(MissingStateError, match="Version 4"):
        read(store, "m/", 4)
    store.commit({store.keys("m/")[1]: None})
    with pytest.raises(MissingStateError, match="missing"):
        read(store, "m/")
