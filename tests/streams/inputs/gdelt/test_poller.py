from datetime import UTC, datetime, timedelta

import pytest
from structlog.testing import capture_logs

from newsvec.errors import NewsvecError
from newsvec.streams.inputs.source import Health
from newsvec.streams.ledger import Ledger, Span
from newsvec.streams.slot import Slot, slot_of
from newsvec.streams.storage import store as codec
from tests.support.following import Ingest, catch_up, gkg, publish, whole
from tests.support.gdelt_rows import START, at, slot_files, stamp


def test_slots_come_in_order_with_their_tables_joined(feed):
    reports = []
    run = catch_up(feed.url, progress=lambda *report: reports.append(report))
    assert run.seen == whole(0, 1, 2)
    slot = run.slots[0]
    assert [article.events for article in slot.articles] == [(7,), ()]
    assert ([event.id for event in slot.events], slot.mentions, slot.lacking) == ([7], [], ())
    assert reports == [(0, 3), (1, 3), (2, 3), (3, 3)]
    assert feed.headers["User-Agent"].startswith("newsvec/")


def test_a_new_ledger_starts_three_hours_before_the_newest_slot(feed):
    publish(feed, *range(3, 15))
    assert catch_up(feed.url, since=None).seen == whole(*range(2, 15))


@pytest.mark.parametrize("since", [START, None])
def test_a_restart_takes_what_came_meanwhile_and_nothing_twice(feed, since):
    first = Ingest(feed.url).until_slots(2)
    publish(feed, 3, 4)
    assert catch_up(feed.url, first.ledger, since=since).seen == whole(2, 3, 4)


def test_since_reaches_back_before_the_ledger_and_the_backfill_resumes_without_it(feed):
    publish(feed, 3)
    recent = catch_up(feed.url, since=at(3) + timedelta(minutes=5))
    begun = Ingest(feed.url, recent.ledger).until_slots(1)
    rest = catch_up(feed.url, begun.ledger, since=None)
    assert (recent.seen, begun.seen, rest.seen) == (whole(3), whole(0), whole(1, 2))
    assert rest.ledger.origins["english"].spans == [Span(at(0), at(4))]


def test_each_feed_has_its_own_cursor_and_they_interleave(feed):
    publish(feed, 0, 1, kind="translation")
    run = catch_up(feed.url, translation=True)
    assert [(slot.time, slot.origin[0]) for slot in run.slots] == [
        *[(at(0), "e"), (at(0), "t"), (at(1), "e"), (at(1), "t"), (at(2), "e")]
    ]
    publish(feed, 2, kind="translation")
    [slot] = catch_up(feed.url, run.ledger, translation=True).slots
    assert (slot.time, slot.origin) == (at(2), "translation")


def test_a_broken_translated_list_does_not_hold_up_the_english_feed(feed):
    run = Ingest(feed.url, translation=True, until_idle=True)
    with pytest.raises(NewsvecError, match=r"lastupdate-translation\.txt: HTTP 404"):
        run.until(lambda _: False)
    assert run.seen == whole(0, 1, 2)


def test_a_slot_newer_than_the_list_is_not_asked_for_until_it_is_listed(feed):
    feed.files.update(slot_files(at(3)))
    run = Ingest(feed.url).until(lambda _: feed.requests.count("lastupdate.txt") > 3)
    assert gkg(3) not in feed.requests
    publish(feed, 3)
    assert run.until_slots(4).seen == whole(0, 1, 2, 3)


def test_only_a_few_slots_are_downloaded_ahead(feed):
    publish(feed, *range(3, 20))
    run = Ingest(feed.url).until_slots(1)
    assert run.seen == whole(0)
    assert not {gkg(index) for index in range(5, 20)} & set(feed.requests)


def test_a_hole_is_reported_once_holds_nothing_up_and_is_published_when_it_fills(feed):
    feed.fail(gkg(1), "404")
    run = Ingest(feed.url).until(lambda _: feed.requests.count(gkg(1)) > 3)
    assert run.seen == [*whole(0), (at(1), "missing"), *whole(2)]
    assert run.ledger.gaps() == [("english", Span(at(1), at(2)))]
    feed.mend()
    assert run.until_slots(4).seen[3:] == whole(1)
    assert run.slots[3].articles[0].events == (7,)
    assert (run.ledger.gaps(), run.ledger.missing_slots) == ([], 0)


def test_until_idle_leaves_a_hole_and_a_restart_retries_it_at_once(feed):
    feed.fail(gkg(1), "404")
    first = catch_up(feed.url, poll_seconds=3600)
    second = catch_up(feed.url, first.ledger, poll_seconds=3600)
    assert (second.seen, feed.requests.count(gkg(1))) == ([], 2)
    feed.mend()
    assert catch_up(feed.url, second.ledger, poll_seconds=3600).seen == whole(1)


def test_a_retry_that_stalls_holds_up_no_later_slot(feed):
    feed.fail(gkg(1), "404", times=1)
    feed.fail(gkg(1), "stall")
    run = Ingest(feed.url).until(lambda _: feed.requests.count(gkg(1)) == 2)
    publish(feed, 3)
    assert run.until_slots(4).seen[3:] == whole(3)
    assert feed.requests.count(gkg(1)) == 2


def test_after_48_hours_a_hole_gets_a_last_try_and_stays_a_gap(feed):
    ledger = Ledger()
    long_ago = datetime.now(UTC) - timedelta(hours=50)
    for index in (0, 1):
        ledger.note(Slot(origin="english", time=at(index), missing=True), now=long_ago)
    feed.fail(gkg(1), "404")
    run = catch_up(feed.url, ledger)
    assert sorted(run.seen) == whole(0, 2)
    again = catch_up(feed.url, run.ledger)
    assert feed.requests.count(gkg(1)) == 1
    assert again.ledger.gaps() == [("english", Span(at(1), at(2)))]


def test_articles_do_not_wait_for_their_mentions_which_follow_when_they_come(feed):
    feed.fail(f"{stamp(at(1))}.mentions.*", "404")
    run = Ingest(feed.url).until_slots(3)
    early = run.slots[1]
    assert (early.lacking, early.articles[0].events) == (("mentions",), ())
    assert run.ledger.gaps() == []
    feed.mend()
    late = run.until_slots(4).slots[3]
    assert (late.time, late.missing, late.articles, late.events) == (at(1), False, [], [])
    assert [(m.event, m.article) for m in late.mentions] == [(7, early.articles[0].id)]


def test_an_outage_in_a_backlog_makes_no_holes(feed):
    publish(feed, *range(3, 10))
    run = Ingest(feed.url).until_slots(1)
    feed.fail("*.gkg.*", "503")
    feed.fail("lastupdate.txt", "503")
    run.until(lambda _: feed.requests.count("lastupdate.txt") > 4)
    feed.mend()
    assert run.until_slots(10).seen == whole(*range(10))


def test_no_request_is_made_while_the_server_has_asked_for_a_pause(feed):
    feed.retry_after = "200"
    feed.fail("lastupdate.txt", "429", times=1)
    waits = iter(range(3, -1, -1))
    Ingest(feed.url).until(lambda _: feed.requests and not next(waits))
    assert feed.requests == ["lastupdate.txt"]


def test_an_unreachable_feed_is_logged_once_and_retried_until_it_answers(feed):
    feed.fail("lastupdate.txt", "reset", times=3)
    with capture_logs() as logs:
        run = Ingest(feed.url.replace("//", "//user:hunter2@")).until_slots(3)
    [warning] = [entry["event"] for entry in logs if entry["log_level"] == "warning"]
    assert "newsvec demo" in warning
    assert "hunter2" not in warning
    assert run.seen == whole(0, 1, 2)


def test_an_outage_is_reported_from_the_first_failed_poll_until_the_first_good_one(feed):
    run = Ingest(feed.url).until_slots(3)
    feed.fail("lastupdate.txt", "503", times=1)
    feed.fail("lastupdate.txt", "500", times=1)
    run.until(lambda _: "HTTP 500" in {each.cause for each in run.health})
    run.until(lambda _: run.health[-1].listed)
    first, second = {each.cause: each for each in run.health if each.cause}.values()
    assert (first.cause, second.cause) == ("HTTP 503", "HTTP 500")
    assert first.unreachable_since == second.unreachable_since
    assert run.health[-1] == Health(listed=at(2))


def test_an_outage_is_reported_while_a_download_hangs(feed):
    feed.fail("*.zip", "stall")
    run = Ingest(feed.url).until(lambda _: gkg(0) in feed.requests)
    feed.fail("lastupdate.txt", "503")
    run.until(lambda _: run.health[-1].cause)
    assert feed.requests.count(gkg(0)) == 1


def test_until_idle_gives_up_on_an_unreachable_feed(feed):
    feed.fail("*", "503")
    with pytest.raises(NewsvecError, match=r"HTTP 503.*newsvec demo"):
        catch_up(feed.url)


def test_stop_ends_the_poller_while_a_server_stalls(feed):
    feed.fail("*.zip", "stall")
    run = Ingest(feed.url).until(lambda _: gkg(0) in feed.requests)
    run.stop.set()
    assert list(run.steps) == []
    assert feed.requests.count(gkg(0)) == 1


def test_files_that_appear_before_their_stamp_are_taken(feed):
    soon = slot_of(datetime.now(UTC) + timedelta(minutes=15))
    feed.publish(slot_files(soon))
    assert catch_up(feed.url, since=soon).seen == [(soon, 2)]


@pytest.mark.slow
def test_a_hole_of_17_days_costs_one_request_a_slot_and_one_line_of_log(feed):
    after = 3 + 17 * 96
    publish(feed, after)
    with capture_logs() as logs:
        run = catch_up(feed.url, poll_seconds=3600)
    assert run.seen[-1] == (at(after), 2)
    assert sum(name.endswith(".zip") for name in feed.requests) == 17 * 96 + 4 * 3
    assert run.ledger.gaps() == [("english", Span(at(3), at(after)))]
    assert len(logs) == 1
    assert len(codec.pack(run.ledger)) < 300
