import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from newsvec.streams.storage.database import Database
from newsvec.streams.storage.state.seen import SeenIds
from newsvec.streams.storage.stores.base import EmptyStore
from newsvec.streams.storage.stores.sqlite import SCHEMA, SqliteStore


def ids(*numbers):
    return np.array(numbers, np.uint64)


@given(st.lists(st.lists(st.integers(0, 40) | st.just(2**64 - 1))))
def test_it_agrees_with_a_plain_set(batches):
    seen, plain = SeenIds(EmptyStore(), "s/", 100), set()
    for batch in batches:
        expected = [number not in plain and not plain.add(number) for number in batch]
        assert seen.add(ids(*batch), 0).tolist() == expected


def test_ids_last_for_their_time_across_restarts_and_then_leave_the_store(tmp_path):
    store = SqliteStore(Database(tmp_path / "state.db", SCHEMA))
    for now in range(300):
        seen = SeenIds(store, "s/", memory_seconds=80)
        assert seen.add(ids(now, max(now - 80, 0)), now).tolist() == [True, False]
        store.commit(seen.changes())
    assert len(store.keys("s/")) < 40
    assert SeenIds(store, "s/", 80).add(ids(300 - 92), 300).all()


def test_no_stored_value_grows_without_bound(monkeypatch):
    monkeypatch.setattr("newsvec.streams.storage.state.seen._LONGEST_RUN", 100)
    seen = SeenIds(EmptyStore(), "s/", 1000)
    for first in range(0, 1000, 10):
        seen.add(ids(*range(first, first + 10)), 0)
    assert max(map(len, seen.changes().values())) < 1000
    assert not seen.add(ids(*range(1000)), 0).any()
