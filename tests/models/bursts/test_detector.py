from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import nbinom

from benchmarks import insights as measured
from newsvec.models.bursts import scoring
from newsvec.models.bursts.detector import BurstDetector, DetectorState
from newsvec.models.bursts.scoring import Baseline, SiteCounts, surprise
from newsvec.models.model import Features
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.insights import CAST, reports
from tests.support.news import START

OTHERS = {"persons": ("Ines Dray",), "locations": ("Pellam",), "themes": CAST["themes"]}
USUAL = {"persons": ("Hale Birk",)}


class Stream:
    """A detector that has seen three hours in which 60 sites a slot name the same person."""

    def __init__(self):
        self.detector, self.time = BurstDetector(DetectorState()), START
        for _ in range(12):
            assert not self.next()

    def next(self, *articles, usual=60, reprints=0, feed="english", step=SLOT_LENGTH):
        self.time += step
        articles = [*reports(usual, self.time, "usual", "a dull day", **USUAL), *articles]
        reprint = np.arange(len(articles)) >= len(articles) - reprints
        stories = np.array([len(article.persons) for article in articles], np.uint64)
        return self.detector.add(feed, self.time, Features(articles), reprint, stories)


@pytest.fixture
def stream():
    return Stream()


def test_names_and_themes_that_rise_together_are_one_burst(stream):
    [burst] = stream.next(*reports(30, **CAST))
    assert {*CAST["persons"], *CAST["organizations"]} <= set(burst.names)
    assert "Hale Birk" not in burst.names
    assert (burst.themes, burst.sources, burst.first_seen) == (CAST["themes"], 30, stream.time)
    assert burst.headline.startswith("Wave wrecks Marrowby harbour")
    assert burst.stories == (f"{2:016x}",)
    assert burst.expected < 2


def test_two_events_stay_apart_though_they_share_a_theme(stream):
    second = reports(30, site="other", title="a second wave", **OTHERS)
    bursts = stream.next(*reports(30, **CAST), *second)
    casts = [("Orla Venn" in burst.names, "Ines Dray" in burst.names) for burst in bursts]
    assert sorted(casts) == [(False, True), (True, False)]


def test_a_theme_can_burst_alone(stream):
    [burst] = stream.next(*reports(40, title="a wave", themes=CAST["themes"]))
    assert (burst.names, burst.themes) == ((), CAST["themes"])


def test_a_burst_keeps_its_id_and_its_peak_while_it_goes_on(stream):
    [first] = stream.next(*reports(30, **CAST))
    [second] = stream.next(*reports(25, site="later", **CAST))
    [third] = stream.next(*reports(2, **CAST))
    assert first.id == second.id == third.id
    assert (third.first_seen, third.last_seen, third.sources) == (first.first_seen, stream.time, 55)


def test_a_wire_story_on_200_sites_is_no_burst(stream):
    assert not stream.next(*reports(200, **CAST), reprints=199)


def test_one_site_cannot_make_a_burst_in_however_many_batches(stream):
    for _ in range(20):
        flood = [reports(1, title=f"Wave {n}", **CAST)[0] for n in range(50)]
        assert not stream.next(*flood, usual=0, step=timedelta())


def test_more_news_of_the_usual_kind_is_no_burst_even_after_missing_slots(stream):
    assert not stream.next(usual=400, step=8 * SLOT_LENGTH)
    assert stream.next(*reports(30, **CAST))


def test_a_feed_is_not_judged_by_the_history_of_another(stream):
    for _ in range(8):
        assert not stream.next(*reports(60, **CAST), usual=0, feed="translation")


def test_what_comes_at_the_same_time_each_day_is_a_burst_only_at_first_or_at_another_time(stream):
    found = []
    for hour in range(3 * 24):
        extra = reports(40, **CAST) if hour in (3, 27, 51, 63) else []
        found += [hour] * len(stream.next(*extra, usual=30, step=timedelta(hours=1)))
    assert found == [3, 63]


def test_a_slot_with_a_wrong_date_does_not_end_detection(stream):
    stream.next(step=timedelta(days=900))
    stream.next(step=SLOT_LENGTH - timedelta(days=900))
    assert stream.next(*reports(30, **CAST))


def test_tallies_count_each_site_once_and_add_up():
    keys, owners = np.array([9, 9, 9, 4], np.uint32), np.array([0, 1, 2, 2])
    tally = SiteCounts.of(keys, owners, np.array([7, 7, 8], np.uint32))
    nothing = SiteCounts.of(keys[:0], owners[:0], np.array([1], np.uint32))
    total = tally + nothing + tally
    assert (total.sites, total.at(np.array([1, 4, 9, 12], np.uint32)).tolist()) == (5, [0, 2, 4, 0])
    assert (nothing + nothing).at(keys).tolist() == [0] * 4


def test_history_is_bounded():
    kept, tally = Baseline(), SiteCounts(1, np.array([1], np.uint32), np.array([2], np.uint32))
    for hour in range(400):
        kept.add(hour, tally)
    assert sorted(kept.hours) == list(range(400 - 24 * scoring.DAYS_KEPT - 2, 400))


@pytest.mark.parametrize(("seen", "mean"), [(15, 0.2), (40, 5.0), (400, 100.0)])
def test_surprise_bounds_the_negative_binomial_tail_closely(seen, mean):
    variance = 1.5 * mean + mean**2 * (0.25**2 + 1 / 50)
    exact = -nbinom.logsf(seen - 1, mean**2 / (variance - mean), mean / variance)
    assert exact - 5 < surprise(np.float64(seen), np.float64(mean), np.float64(50)) <= exact


@pytest.mark.slow
def test_a_planted_burst_is_reported_within_two_slots_as_one_group():
    for delay, groups in measured.planted_bursts(seed=11, size=400, at=(8, 14)):
        assert (delay in (1, 2), groups) == (True, 1)


@pytest.mark.slow
def test_a_quiet_day_with_heavy_syndication_gives_at_most_one_false_alarm():
    assert measured.false_alarms(seed=11, size=300) <= 1
