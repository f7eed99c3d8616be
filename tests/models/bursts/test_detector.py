from datetime import timedelta
from random import Random

import numpy as np
import pytest
from scipy.stats import nbinom

from benchmarks import insights as measured
from newsvec.models.bursts.detector import BurstDetector, DetectorState
from newsvec.models.bursts.scoring import surprise
from newsvec.models.match import Story
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.store import pack, unpack
from newsvec.workers.stages.matcher import Matcher
from tests.support.news import START, article

USUAL = article("A dull day", themes=("GENERAL",))
WAVE = article("A wave", themes=("GENERAL", "TSUNAMI"))


def story(number, saga=None, merged_into=None):
    return Story(
        id=f"{number:016x}", headline=f"Story {number}", saga=saga, articles=9, reprints=0,
        sources=9, first_seen=START, last_seen=START, closes_at=START, entities=(f"Name {number}",),
        places=(), countries=(), languages=(), tone=None, merged_into=merged_into,
    )  # fmt: skip


class Stream:
    """A detector that has seen three hours of lone reports. It is restored for each batch."""

    def __init__(self, usual=30):
        self.saved, self.time, self.usual, self.sites = pack(DetectorState()), START, usual, 0
        for _ in range(12):
            assert not self.next()

    def next(self, sizes=None, *, step=SLOT_LENGTH, one_site=False, merged=(), saga=None):
        """Add so many reports to each story, by its number."""
        self.time += step
        joined = [number for number, size in (sizes or {}).items() for _ in range(size)]
        articles = [WAVE] * len(joined) + [USUAL] * self.usual
        sites = np.arange(self.sites, self.sites + len(articles))
        self.sites += len(articles)
        stories = np.array([*joined, *(sites[len(joined) :] + 1000) << 8], np.uint64)
        changed = [*(story(number, saga) for number in sizes or ()), *merged]
        detector = BurstDetector(unpack(self.saved, DetectorState, "It"))
        bursts = detector.add(self.time, articles, sites * (not one_site), stories, changed)
        self.saved = pack(detector.state)
        return bursts


@pytest.fixture
def stream():
    return Stream()


def test_each_event_is_a_burst_with_its_own_headline_names_and_story(stream):
    first, second = stream.next({1: 20, 2: 30, 3: 3})
    assert (first.headline, first.names, first.stories) == ("Story 2", ("Name 2",), (story(2).id,))
    assert (first.themes, first.sources, first.first_seen) == (WAVE.themes[::-1], 30, stream.time)
    assert (second.headline, second.sources) == ("Story 1", 20)


def test_stories_of_one_saga_that_surge_together_are_one_burst(stream):
    [burst] = stream.next({1: 20, 2: 30}, saga=story(1).id)
    assert (burst.headline, burst.stories) == ("Story 2", (story(2).id, story(1).id))


def test_a_burst_keeps_its_id_and_its_peak_while_it_goes_on_and_through_a_merge(stream):
    [first] = stream.next({1: 30})
    [second] = stream.next({2: 25}, merged=[story(1, merged_into=story(2).id)])
    [third] = stream.next({2: 2}, step=4 * SLOT_LENGTH)
    assert first.id == second.id == third.id
    assert (third.first_seen, third.last_seen, third.sources) == (first.first_seen, stream.time, 57)


def test_a_story_that_keeps_its_pace_stops_bursting_until_it_surges_again(stream):
    found = [stream.next({1: 2}) for _ in range(96)]
    [first] = {burst.id for bursts in found for burst in bursts}
    assert not any(found[48:])
    [second] = stream.next({1: 100})
    assert second.id != first


def test_one_site_cannot_make_a_burst_in_however_many_batches(stream):
    assert not any(stream.next({1: 50}, one_site=True, step=timedelta()) for _ in range(20))


def test_nothing_bursts_in_the_first_hour_after_a_long_gap(stream):
    assert not stream.next({1: 50}, step=timedelta(days=2))


@pytest.mark.parametrize("days", [900, -900])
def test_a_slot_with_a_wrong_date_does_not_end_detection(stream, days):
    stream.next(step=timedelta(days=days))
    assert stream.next({1: 30}, step=SLOT_LENGTH - timedelta(days=days))


def test_a_busy_stream_has_a_dozen_or_so_bursts_a_day_and_its_greatest_event_among_them():
    stream, random, days = Stream(usual=300), Random(1), [set() for _ in range(4)]
    for slot in range(3 * 96):
        bursts = stream.next({slot + 1: 400 if slot == 250 else random.randint(10, 60)})
        days[stream.time.day - START.day - 1] |= {burst.headline for burst in bursts}
    assert all(8 <= len(day) <= 16 for day in days[:3]), days
    assert "Story 251" in days[2]
    assert len(stream.saved) < 16 * 50 * 400


def test_the_state_of_a_detector_that_counted_terms_opens_and_is_cleared(tmp_path):
    with write_folder(tmp_path) as folder:
        old = {"feeds": {"english": {"recent": [], "routine": [1.0]}}, "open": []}
        folder.store.commit({state.BURSTS: pack(old), f"{state.COVERAGE}english/1": pack(0)})
        folder.store.commit(Matcher(folder.store, PipelineSettings()).changes())
        assert folder.store.keys("matcher/") == [state.BURSTS]


@pytest.mark.parametrize(("seen", "mean"), [(15, 0.2), (40, 5.0), (400, 100.0)])
def test_surprise_bounds_the_negative_binomial_tail_closely(seen, mean):
    exact = -nbinom.logsf(seen - 1, 5, 5 / (5 + mean))
    assert exact - 5 < surprise(np.float64(seen), np.float64(mean)) <= exact


@pytest.mark.slow
def test_a_planted_burst_is_reported_within_two_slots_as_one_group():
    for delay, groups in measured.planted_bursts(seed=11, size=400, at=(8, 14)):
        assert (delay in (1, 2), groups) == (True, 1)


@pytest.mark.slow
def test_a_quiet_day_with_heavy_syndication_gives_at_most_one_false_alarm():
    assert measured.false_alarms(seed=11, size=300) <= 1
