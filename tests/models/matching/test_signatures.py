import numpy as np
import pytest

from newsvec.models.matching.matcher import ALL_TIME
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.signatures import NEAREST, find_similar
from tests.support.matching import report, rows_of, runs_of
from tests.support.news import generated_slots, slot


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=150))


def found(runs, *arguments):
    query, numbers = find_similar(runs, runs[-1], *arguments)
    return sorted(zip(query.tolist(), numbers.tolist(), strict=True))


@pytest.mark.parametrize("scanned", [16_384, 300, 40])
@pytest.mark.parametrize("first_slot", [0, 4])
def test_the_scan_finds_what_brute_force_does(batches, scanned, first_slot):
    rows, reach = Rows.joined(batches), (int(batches[first_slot].slots[0]), ALL_TIME[1])
    expected = []
    for query, own in enumerate(range(len(rows) - len(batches[-1]), len(rows))):
        bits = np.bitwise_count(rows.signatures ^ rows.signatures[own]).sum(axis=1)
        end = min(own + scanned // 2, len(rows))
        others = [n for n in range(max(end - scanned, 0), end) if n != own and bits[n] <= 102]
        others = [n for n in others if rows.slots[n] >= reach[0]]
        expected += [(query, n) for n in sorted(others, key=lambda n: (bits[n], -n))[:NEAREST]]

    assert len(expected) > 20
    for groups in ([batches[:5], batches[5:]], [[batch] for batch in batches]):
        assert found(runs_of(*groups), reach, scanned) == sorted(expected)


def test_articles_keep_their_numbers_when_a_block_has_left_from_the_middle(batches):
    first, gone, last = runs_of(batches[:2], batches[2:5], batches[5:])
    without = found(runs_of(batches[:2], batches[5:]), ALL_TIME)
    expected = [(query, n + len(gone.rows) * (n >= gone.first)) for query, n in without]
    assert found([first, last], ALL_TIME) == expected


def test_articles_that_share_no_word_are_found_and_those_with_none_are_not():
    titles = "Airliner crashes, killing dozens", "Many dead after plane accident", "Bank cuts rates"
    runs = runs_of(rows_of([slot(*map(report, [*titles, "", ""]))]))
    assert found(runs, ALL_TIME) == [(0, 1), (1, 0)]
