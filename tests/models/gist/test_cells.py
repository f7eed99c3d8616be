from collections import Counter
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from newsvec.models.gist import cells
from newsvec.models.gist.cells import MAX_CELLS, Cells, count_pairs

ROWS = st.integers(0, 12) | st.integers(0, 65_535)
SLOTS = st.lists(st.lists(st.sets(ROWS, max_size=12), max_size=6), max_size=5)


def add(table, articles):
    rows = np.array([row for article in articles for row in article], np.int64)
    owners = np.array([n for n, article in enumerate(articles) for _ in article], np.int64)
    return table.add(*count_pairs(rows, owners))


def held(table):
    pairs, counts = table.sample(0, MAX_CELLS)
    return {divmod(int(pair), 1 << 16): n for pair, n in zip(pairs, counts, strict=True)}


@given(SLOTS)
def test_counts_slot_by_slot_equal_counts_made_at_once(slots):
    articles = [article for slot in slots for article in slot]
    by_slot, at_once = Cells(), Cells()
    for slot in slots:
        add(by_slot, slot)
    add(at_once, articles)

    expected = Counter(pair for article in articles for pair in combinations(sorted(article), 2))
    assert held(by_slot) == held(at_once) == expected


def test_the_current_period_is_pooled_with_decayed_history():
    table = Cells()
    add(table, [{1, 2}] * 4 + [{2, 3}])
    table.decay(0.5)

    assert add(table, [{1, 2}]).tolist() == [3]
    assert held(table) == {(1, 2): 3, (2, 3): 0.5}


def test_a_full_table_drops_rare_pairs_and_keeps_common_ones(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 256)
    table = Cells()
    add(table, [{1, 2}] * 3)
    add(table, [range(100, 200)])

    assert len(table) == 256
    assert held(table)[1, 2] == 3


def test_forgetting_a_token_frees_its_cells_alone():
    table = Cells()
    add(table, [{1, 2, 3}])
    table.forget(np.array([2]))
    add(table, [{1, 2}])

    assert held(table) == {(1, 3): 1, (1, 2): 1}
