from datetime import timedelta

import pytest
from prometheus_client import REGISTRY

from newsvec.query.status import Gap, read_status
from newsvec.streams.inputs.source import Endpoint, Health, HealthReport
from newsvec.streams.slot import SLOT_LENGTH, slot_of
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.store import pack
from newsvec.workers import metrics
from newsvec.workers.stages import utc_now
from tests.support.news import START, article, publish, slot

MINUTE = timedelta(minutes=1)


def report(path, at, **feeds):
    """Store a source's report, show it in the metrics, and return the status as of then."""
    with write_folder(path) as folder:
        saved = {state.HEALTH + origin: HealthReport(each, at) for origin, each in feeds.items()}
        saved[state.ORIGINS] = list(feeds)
        folder.store.commit({key: pack(value) for key, value in saved.items()})
        metrics.show_state(folder.store)
        return read_status(folder.store, at)


def follow(path, **last_slots):
    slots = [slot(article(feed, time=time), origin=feed) for feed, time in last_slots.items()]
    publish(path, slots, live=True)


@pytest.mark.parametrize(
    ("minutes", "overdue", "verdict"), [(29, 0, "live"), (30, 1, "live"), (46, 2, "stale")]
)
def test_slots_that_the_feed_does_not_list_in_time_are_gaps(tmp_path, minutes, overdue, verdict):
    follow(tmp_path, english=START)
    status = report(tmp_path, START + minutes * MINUTE, english=Health(listed=START))
    first = START + SLOT_LENGTH
    gap = Gap("english", first, first + overdue * SLOT_LENGTH, overdue, overdue=True)
    assert (status.gaps, status.missing_slots) == ([gap] if overdue else [], overdue)
    assert [each.state for each in status.feeds] == [verdict]


def test_slots_that_a_backfill_has_still_to_fetch_are_not_overdue(tmp_path):
    follow(tmp_path, english=START)
    now = START + timedelta(days=3)
    assert report(tmp_path, now, english=Health(listed=now)).gaps == []


def test_a_poller_that_has_fallen_silent_is_not_taken_for_a_live_feed(tmp_path):
    follow(tmp_path, english=START)
    report(tmp_path, START, english=Health(listed=START))
    with write_folder(tmp_path) as folder:
        [feed] = read_status(folder.store, START + 6 * MINUTE).feeds
    assert (feed.state, feed.stopped_at) == ("stopped", START)


def test_a_living_feed_does_not_hide_a_dead_one_and_one_that_is_dropped_is_not_judged(tmp_path):
    def gauge(name, feed):
        return REGISTRY.get_sample_value(f"newsvec_feed_{name}", {"feed": feed})

    now = utc_now()
    fresh, old = slot_of(now), slot_of(now) - 8 * SLOT_LENGTH
    follow(tmp_path, english=old, translation=fresh)
    status = report(
        tmp_path,
        now,
        english=Health(unreachable_since=now, cause="HTTP 503"),
        translation=Health(listed=fresh),
    )
    assert status.stale
    assert [each.state for each in status.feeds] == ["unreachable", "live"]
    assert [(gap.feed, gap.slots) for gap in status.gaps] == [("english", 7)]
    for name in ("stale", "unreachable"):
        assert (gauge(name, "english"), gauge(name, "translation")) == (1, 0)
    assert gauge("age_seconds", "english") > gauge("age_seconds", "translation")

    assert not report(tmp_path, now, translation=Health(listed=fresh)).stale
    assert gauge("stale", "english") is None


def test_rss_alone_is_judged_by_its_answers_and_gdelt_is_left_out(tmp_path):
    follow(tmp_path, english=START, rss=START)
    now = utc_now()
    report(tmp_path, now, english=Health(listed=START))
    bad = Endpoint(name="b", state="failing", failing_since=now, cause="HTTP 500")
    endpoints = {"a": Endpoint(name="a", read_at=now), "b": bad}
    status = report(tmp_path, now, rss=Health(read_at=now, endpoints=endpoints))
    assert [(each.feed, each.state) for each in status.feeds] == [("rss", "live")]
    assert (status.stale, status.gaps) == (False, [])
    assert REGISTRY.get_sample_value("newsvec_rss_failing") == 1
    assert REGISTRY.get_sample_value("newsvec_feed_stale", {"feed": "english"}) is None
