from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import asdict, replace

from newsvec.models.features.terms import Features
from newsvec.models.matching import window as windows
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.window import Window
from tests.support.matching import rows_of, untrained, window_of
from tests.support.news import START, article, generated_slots

HOUR = timedelta(hours=1)


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 8)
    return Window(hours=72)


def play(window, hours):
    features = Features([article("Ferry resumes"), article("Bridge reopens")])
    embedding = untrained().model.embed(features)
    for hour in hours:
        window.add(window.end, Rows.of(features, embedding, START + hour * HOUR))
        window.index.update(window.table, len(window))
        window.expire()


def hours_held(window):
    return {int(s - START.timestamp()) // 3600 for s in window.table.slots}


def test_it_holds_the_last_72_hours_and_little_more(window):
    play(window, range(300))
    assert set(range(299 - 72, 300)) <= hours_held(window) <= set(range(299 - 72 - 12, 300))


def test_slots_dated_far_ahead_do_not_empty_it(window):
    play(window, [*range(100), 50_000, 50_001, 100])
    assert set(range(100 - 72, 101)) <= hours_held(window)


def test_a_long_backfill_of_old_news_does_not_empty_it(window):
    play(window, [*range(100), *range(-1000, -700)])
    assert set(range(99 - 72, 100)) <= hours_held(window)
    assert len(window) < 2 * 2 * 90


def test_a_stream_that_really_jumps_ahead_leaves_the_past_behind(window):
    play(window, [*range(100), *range(1000, 1012)])
    assert hours_held(window) == set(range(1000, 1012))


def test_small_batches_make_few_runs(window, monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 1000)
    play(window, [0] * 255)
    assert len(window) == 510
    assert len(window.index.runs) <= 8


@pytest.mark.parametrize(
    ("hours", "kept"), [([0, 1, 200, 201, 202], [2, 3, 4]), ([200, 0, 1, 201, 202], [0, 3, 4])]
)
def test_after_blocks_leave_it_is_as_if_they_had_never_come(window, hours, kept):
    batches = [
        replace(rows, slots=np.full(len(rows), 3600 * hour))
        for rows, hour in zip(rows_of(generated_slots(5, size=30)), hours, strict=True)
    ]
    for rows in batches:
        window.add(window.end, rows)
        window.index.update(window.table, len(window))
    window.expire()
    with window.visited_by(batches[0]):
        assert len(window.table.ids) == len(window) + len(batches[0])
    window.index.update(window.table, len(window))

    fresh, first = window_of([batches[each] for each in kept])
    np.testing.assert_equal(window.table._asdict(), fresh.table._asdict())
    np.testing.assert_equal(asdict(window.copy(first, len(window))), asdict(batches[-1]))
    queries, reach = range(first, len(window)), np.ones(len(window), np.bool_)
    ours, theirs = (np.sort(w.index.candidates(w.table, queries, reach)) for w in (window, fresh))
    np.testing.assert_equal(ours, theirs)
    ids = np.concatenate([rows.ids for rows in batches])
    np.testing.assert_equal(ids[window.numbers(np.arange(len(window)))], window.table.ids)
