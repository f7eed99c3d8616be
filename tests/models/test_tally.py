import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.models.tally import add_count, all_counts, empty_tally, read_count

KEYS = st.integers(0, 40) | st.sampled_from([2**31, 2**32 - 1])
ADDITIONS = st.lists(st.tuples(KEYS, st.floats(0.01, 100), st.floats(0, 2)), max_size=80)


def add(tally, keys, clock):
    for key in keys:
        add_count(tally, np.uint32(key), 1.0, clock)


def read(tally, keys, clock):
    return [read_count(tally, np.uint32(key), clock) for key in keys]


def played(additions, rows):
    """Return a tally's counts, and the true ones, after (key, amount, time since the last)."""
    tally, clock, true = empty_tally(rows), 0.0, {}
    for key, amount, gap in additions:
        clock += gap
        true = {each: count * 0.5**gap for each, count in true.items()}
        true[key] = true.get(key, 0) + amount
        add_count(tally, np.uint32(key), amount, clock)
    counts = read(tally, true, clock)
    assert all_counts(tally, clock).sum() == pytest.approx(sum(counts))
    return np.array(counts), np.array(list(true.values()))


def test_a_count_halves_in_a_half_life_without_being_touched():
    tally = empty_tally(64)
    add(tally, [0, 0, 0, 0, 7], 1.0)
    add(tally, [7], 2.0)
    assert read(tally, [0, 7, 9], 3.0) == pytest.approx([1, 0.75, 0])


def test_a_full_table_keeps_its_frequent_keys():
    tally, frequent, rare = empty_tally(64), range(10), range(100, 5000)
    add(tally, [*frequent, *frequent, *rare, *frequent], 1.0)
    assert read(tally, frequent, 1.0) == pytest.approx([3] * 10)
    assert set(read(tally, rare, 1.0)) == {0, 1}


@given(ADDITIONS)
def test_counts_are_exact_while_there_is_room(additions):
    counts, true = played(additions, 256)
    assert counts == pytest.approx(true, rel=1e-9)


@given(ADDITIONS)
def test_a_crowded_table_never_overcounts(additions):
    counts, true = played(additions, 8)
    assert (counts <= true * (1 + 1e-9)).all()
