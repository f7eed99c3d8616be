import numpy as np
import pytest

from newsvec.models.features.terms import Kind
from newsvec.models.matching.signatures import FARTHEST, NEAREST, find_similar
from tests.support.matching import report, rows_of, window_of
from tests.support.news import generated_slots, slot


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=150))


def found(table, first, in_reach, *arguments):
    rows = find_similar(table, range(first, len(table.ids)), in_reach, *arguments)
    return [set(each) - {-1} for each in rows.tolist()]


@pytest.mark.parametrize("scanned", [16_384, 300, 40])
@pytest.mark.parametrize("first_slot", [0, 4])
def test_the_scan_finds_what_brute_force_does(batches, scanned, first_slot):
    window, first = window_of(batches)
    signatures, in_reach = (
        window.table.signatures,
        window.table.slots >= batches[first_slot].slots[0],
    )
    expected = []
    for own in range(first, len(window)):
        bits = np.bitwise_count(signatures ^ signatures[own]).sum(axis=1)
        end = min(own + scanned // 2, len(window))
        others = [n for n in range(max(end - scanned, 0), end) if n != own and bits[n] <= 102]
        others = [n for n in others if in_reach[n]]
        most = NEAREST if window.table.masses[own, Kind.THEME] else FARTHEST
        expected.append(set(sorted(others, key=lambda n: (bits[n], -n))[:most]))

    assert sum(map(len, expected)) > 20
    assert found(window.table, first, in_reach, scanned) == expected


def test_articles_that_share_no_word_are_found_and_those_with_none_are_not():
    titles = "Airliner crashes, killing dozens", "Many dead after plane accident", "Bank cuts rates"
    [rows] = rows_of([slot(*map(report, [*titles, "", ""]))])
    assert found(rows, 0, np.ones(5, np.bool_)) == [{1}, {0}, set(), set(), set()]
