import numpy as np
import pytest

from newsvec.models.features.terms import Kind
from newsvec.models.matching.signatures import MOST_SIMILAR, NEAREST, find_similar
from tests.support.matching import report, rows_in, rows_of, shard_of
from tests.support.news import generated_slots, slot


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=150))


def found(shard, batch, in_reach, *arguments):
    queries = range(len(batch.ids))
    return rows_in(find_similar(shard.window.table, batch, queries, in_reach, *arguments))


@pytest.mark.parametrize("scanned", [16_384, 300, 40])
@pytest.mark.parametrize("first_slot", [0, 4])
def test_the_scan_finds_what_brute_force_does(batches, scanned, first_slot):
    shard, batch = shard_of(batches)
    table, expected = shard.window.table, []
    signatures, in_reach = table.signatures, table.slots >= batches[first_slot].slots[0]
    for own, masses in zip(batch.places, batch.masses, strict=True):
        bits = np.bitwise_count(signatures ^ signatures[own]).sum(axis=1)
        end = min(own + scanned // 2, len(signatures))
        others = [n for n in range(max(end - scanned, 0), end) if n != own and bits[n] <= 102]
        others = [n for n in others if in_reach[n]]
        most = NEAREST if masses[Kind.THEME] else MOST_SIMILAR
        expected.append(set(sorted(others, key=lambda n: (bits[n], -n))[:most]))

    assert sum(map(len, expected)) > 20
    assert found(shard, batch, in_reach, scanned) == expected


def test_articles_that_share_no_word_are_found_and_those_with_none_are_not():
    titles = "Airliner crashes, killing dozens", "Many dead after plane accident", "Bank cuts rates"
    shard, batch = shard_of(rows_of([slot(*map(report, [*titles, "", ""]))]))
    assert found(shard, batch, np.ones(5, np.bool_)) == [{1}, {0}, set(), set(), set()]
