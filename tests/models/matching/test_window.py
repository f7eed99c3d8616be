from datetime import timedelta

import pytest

from newsvec.models.matching import window as windows
from newsvec.models.matching.index import Run
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.window import Window
from newsvec.models.model import Features
from tests.support.matching import untrained
from tests.support.news import START, article

HOUR = timedelta(hours=1)


@pytest.fixture
def window(monkeypatch):
    monkeypatch.setattr(windows, "BLOCK_ROWS", 8)
    return Window(hours=72)


def play(window, hours):
    features = Features([article("Ferry resumes"), article("Bridge reopens")])
    embedding = untrained().model.embed(features)
    for hour in hours:
        window.add(Run(window.end, Rows.of(features, embedding, START + hour * HOUR)))
        window.expire()


def hours_held(window):
    return {int(s - START.timestamp()) // 3600 for run in window.runs for s in run.slots}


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
    assert len(window.runs) <= 8
