from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from newsvec.models.features.terms import Features
from newsvec.models.matching import window as windows
from newsvec.models.matching.pairs import SearchLimits
from newsvec.models.matching.rows import Rows, Segment, table_of
from newsvec.models.matching.shard import Shard
from tests.support.matching import rows_of, shard_of, untrained
from tests.support.news import START, article, generated_slots

HOUR = timedelta(hours=1)


@pytest.fixture
def shard(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 8)
    return Shard(window_hours=72)


def play(shard, hours):
    features = Features([article("Ferry resumes"), article("Bridge reopens")])
    embedding = untrained().model.embed(features)
    return [shard.search(Rows.of(features, embedding, START + hour * HOUR)) for hour in hours]


def hours_held(shard):
    return {int(s - START.timestamp()) // 3600 for s in shard.window.table.slots}


def test_it_holds_the_last_72_hours_and_little_more(shard):
    play(shard, range(300))
    assert set(range(299 - 72, 300)) <= hours_held(shard) <= set(range(299 - 72 - 12, 300))


def test_slots_dated_far_ahead_do_not_empty_it(shard):
    play(shard, [*range(100), 50_000, 50_001, 100])
    assert set(range(100 - 72, 101)) <= hours_held(shard)


def test_a_long_backfill_of_old_news_does_not_empty_it(shard):
    play(shard, [*range(100), *range(-1000, -700)])
    assert set(range(99 - 72, 100)) <= hours_held(shard)
    assert len(shard.window) < 2 * 2 * 90


@pytest.mark.parametrize("wrong", [-200_000, 200_000])
def test_a_wrong_date_that_keeps_coming_does_not_hold_every_block(shard, monkeypatch, wrong):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 20)
    play(shard, [wrong if hour % 10 == 5 else hour for hour in range(600)])
    assert {hour for hour in range(599 - 72, 600) if hour % 10 != 5} <= hours_held(shard)
    assert len(shard.window) <= 2 * 72 + 20 * (3 + 8)


def test_no_hit_is_of_a_block_that_leaves_with_the_search(shard, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 20)
    monkeypatch.setattr(windows, "_MOST_SPARSE_BLOCKS", 1)
    play(shard, [-9000 if n % 10 == 0 else 100 * n for n in range(50)])
    before, size = set(shard.window.blocks), len(shard.window)
    [hits] = play(shard, [-9000])
    assert (before - set(shard.window.blocks), size) == ({2}, 60)
    assert sorted(set(hits.other // 20)) == [1, 2, 3]


def test_a_few_live_articles_outlast_a_backfill_around_them(shard, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 20)
    play(shard, [n // 50 if n % 50 == 0 else n - 1000 for n in range(300)])
    assert set(range(6)) <= hours_held(shard)


def test_a_stream_that_really_jumps_ahead_leaves_the_past_behind(shard):
    play(shard, [*range(100), *range(1000, 1012)])
    assert hours_held(shard) == set(range(1000, 1012))


def test_small_batches_make_few_runs(shard, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 1000)
    play(shard, [0] * 255)
    assert len(shard.window) == 510
    assert len(shard.index.runs) <= 8


@pytest.mark.parametrize(
    ("hours", "kept"), [([0, 1, 200, 201, 202], [2, 3, 4]), ([200, 0, 1, 201, 202], [0, 3, 4])]
)
def test_after_blocks_leave_it_is_as_if_they_had_never_come(shard, hours, kept):
    batches = [
        replace(rows, slots=np.full(len(rows), 3600 * hour))
        for rows, hour in zip(rows_of(generated_slots(5, size=30)), hours, strict=True)
    ]
    shard.restore(
        Segment(sum(map(len, batches[:n])), rows, {}) for n, rows in enumerate(batches[:3])
    )
    for rows in batches[3:]:
        shard.search(rows)
    with shard.window.visited_by(table_of(batches[0])):
        assert len(shard.window.table.ids) == len(shard.window) + len(batches[0])

    fresh, batch = shard_of([batches[each] for each in kept])
    table, places = shard.window.table, np.arange(len(shard.window))
    np.testing.assert_equal(table._asdict(), fresh.window.table._asdict())
    for name, column in shard.window.copy(batch.places[0], len(places)).items():
        np.testing.assert_equal(column, getattr(batch, name))
    ours, theirs = (s.find(batch, places >= 0, SearchLimits()) for s in (shard, fresh))
    assert sorted(ours.other) == sorted(theirs.other)
    ids, numbers = np.concatenate([rows.ids for rows in batches]), shard.window.numbers(places)
    np.testing.assert_equal(ids[numbers], table.ids)
    np.testing.assert_equal(shard.window.places(numbers), places)
