import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from newsvec.streams.slot import IngestTime
from newsvec.streams.storage.folder.database import STATE_SCHEMA, Database, SqliteStore
from newsvec.streams.storage.state.seen import SeenIds
from newsvec.streams.storage.store import EmptyStore


def ids(*numbers):
    return np.array(numbers, np.uint64)


def add(seen, numbers, seconds=0, source="english", memory=80):
    return seen.add(ids(*numbers), IngestTime(source, seconds, 0), memory).tolist()


@given(st.lists(st.lists(st.integers(0, 40) | st.just(2**64 - 1))))
def test_it_agrees_with_a_plain_set(batches):
    seen, plain = SeenIds(EmptyStore(), "s/"), set()
    for batch in batches:
        expected = [number not in plain and not plain.add(number) for number in batch]
        assert add(seen, batch) == expected


def test_ids_last_for_their_time_across_restarts_and_then_leave_the_store(tmp_path):
    store = SqliteStore(Database(tmp_path / "state.db", STATE_SCHEMA))
    for now in range(300):
        seen = SeenIds(store, "s/")
        seen.forget(lambda ingest_time, now=now: now - ingest_time.seconds > 80)
        assert add(seen, [now, max(now - 80, 0)], now) == [True, False]
        store.commit(seen.changes())
    assert len(store.keys("s/")) < 40
    assert add(SeenIds(store, "s/"), [300 - 92], 300) == [True]


def test_each_sources_ids_are_forgotten_apart():
    seen = SeenIds(EmptyStore(), "s/")
    add(seen, [1], source="files")
    add(seen, [2], source="english")
    seen.forget(lambda ingest_time: ingest_time.origin == "english")
    assert add(seen, [1, 2]) == [False, True]


def test_no_stored_value_grows_without_bound(monkeypatch):
    monkeypatch.setattr("newsvec.streams.storage.state.seen._LONGEST_RUN", 100)
    seen = SeenIds(EmptyStore(), "s/")
    for first in range(0, 1000, 10):
        add(seen, range(first, first + 10))
    assert max(map(len, seen.changes().values())) < 1000
    assert not any(add(seen, range(1000)))
