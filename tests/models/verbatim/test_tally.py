import numpy as np
import pytest

from newsvec.models.verbatim.tally import add_counts, empty_tally, read_counts


def test_a_count_halves_in_a_half_life_without_being_touched():
    tally, keys = empty_tally(64), np.array([0, 7, 9], np.uint32)
    add_counts(tally, keys[[0, 0, 0, 0, 1]], 1.0)
    add_counts(tally, keys[[1]], 2.0)
    assert read_counts(tally, keys, 3.0) == pytest.approx([1, 0.75, 0])


def test_a_full_table_keeps_its_frequent_keys_and_never_overcounts():
    tally, rare = empty_tally(64), np.arange(100, 5000, dtype=np.uint32)
    frequent = np.arange(10, dtype=np.uint32)
    add_counts(tally, np.concatenate([frequent, frequent, rare, frequent]), 1.0)
    assert read_counts(tally, frequent, 1.0) == pytest.approx(3)
    assert set(read_counts(tally, rare, 1.0)) == {0, 1}
