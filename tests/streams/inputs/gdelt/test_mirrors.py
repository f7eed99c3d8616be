from datetime import UTC, datetime

import pytest

from newsvec.cli import main
from newsvec.errors import NewsvecError
from newsvec.settings import SourceSettings
from newsvec.streams.slot import SLOT_LENGTH, slot_of
from tests.support.faulty_feed import FaultyFeed
from tests.support.following import catch_up, gkg, publish, whole
from tests.support.gdelt_rows import at, slot_files
from tests.support.services import free_port


@pytest.fixture
def second():
    with FaultyFeed() as server:
        publish(server, 0, 1, 2)
        yield server


def zips(server):
    return [name for name in server.requests if name.endswith(".zip")]


@pytest.mark.parametrize("fault", ["404", "html", "flipped-bit"])
def test_only_the_file_that_the_first_address_lacks_comes_from_the_second(feed, second, fault):
    feed.fail(gkg(1), fault)
    assert catch_up(f"{feed.url}, {second.url}").seen == whole(0, 1, 2)
    assert zips(second) == [gkg(1)]


def test_a_slot_is_a_hole_when_no_address_has_it_even_if_one_is_down(feed, second):
    feed.fail(gkg(1), "404")
    second.fail("*", "503")
    run = catch_up(f"{feed.url},{second.url}", poll_seconds=3600)
    assert run.seen == [*whole(0), (at(1), "missing"), *whole(2)]
    assert feed.requests.count(gkg(1)) == 1


def test_an_address_that_is_down_is_no_outage_and_is_not_asked_for_each_file(feed, second):
    feed.fail("*", "reset")
    run = catch_up(f"{feed.url},{second.url}", poll_seconds=3600)
    assert (run.seen, feed.requests) == (whole(0, 1, 2), ["lastupdate.txt"])
    assert not any(health.cause for health in run.health)


def test_the_second_list_is_read_only_when_the_first_is_late(feed, second):
    now = slot_of(datetime.now(UTC))
    feed.publish(slot_files(now - 3 * SLOT_LENGTH))
    second.publish(slot_files(now))
    assert catch_up(f"{feed.url},{second.url}", since=now).seen == [(now, 2)]
    feed.requests.clear()
    assert catch_up(f"{second.url},{feed.url}", since=now).seen == [(now, 2)]
    assert feed.requests == []


def test_when_all_fail_each_cause_is_named(feed):
    feed.fail("*", "503")
    closed = f"http://user:hunter2@127.0.0.1:{free_port()}/"
    with pytest.raises(NewsvecError, match=r"HTTP 503 at .*; connection refused at ") as failure:
        catch_up(f"{feed.url},{closed}")
    assert "hunter2" not in str(failure.value)


def test_the_option_may_be_repeated_and_the_default_is_gdelt_and_then_its_bucket():
    urls = ("http://127.0.0.1:9/a/", "http://127.0.0.1:9/b/")
    context = main.commands["run"].make_context("run", [f"--feed={url}" for url in urls])
    assert context.params["feed"] == urls
    hosts = [url.split("/")[2] for url in SourceSettings().feed]
    assert hosts == ["data.gdeltproject.org", "storage.googleapis.com"]
