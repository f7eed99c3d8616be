"""What the pages, the API and `status` say of a feed that fails, and of a server that refuses."""

import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from newsvec.cli import main
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.web import live
from tests.support.faulty_feed import FaultyFeed
from tests.support.gdelt_rows import slot_files
from tests.support.news import NEWSVEC
from tests.support.services import free_port, wait_until
from tests.support.web import Served, first_slot, this_slot

pytestmark = [pytest.mark.services, pytest.mark.slow]

REFUSED = re.compile(r"cannot be reached since \d\d:\d\d( UTC)?: connection refused")


@pytest.fixture(autouse=True)
def frequent_status(monkeypatch):
    monkeypatch.setattr(live, "_STATUS_SECONDS", 0.2)


@contextmanager
def running(data, port, since, *options):
    """Follow a feed on loopback with `newsvec run`, and serve its folder from this process."""
    arguments = ["--feed", f"http://127.0.0.1:{port}/", "--data", data, "--since", since, *options]
    command = [*NEWSVEC, "run", "--poll-seconds", "0.1", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                found for line in process.stderr if (found := re.search("http://\\S+/", line))
            )
            with Served(data) as served:
                yield served, lambda: httpx.get(url[0] + "metrics").text, process
        finally:
            process.kill()


def status_text(data):
    return CliRunner().invoke(main, ["status", "--data", str(data)]).stdout


def test_a_feed_that_is_down_shows_everywhere_with_its_cause_until_it_is_back(page, tmp_path):
    port, now, pulse = free_port(), this_slot(), page.locator("#pulse")
    with running(tmp_path, port, now) as (served, metrics, process):
        page.goto(served.url + "health")
        heading = page.get_by_role("heading", level=1)
        expect(heading).to_have_text(REFUSED)  # from the first start

        with FaultyFeed(port) as feed:
            feed.publish(slot_files(now))
            expect(heading).to_have_text("The news is live")
            expect(page.locator("#notices")).to_be_empty()
            feed.fail("*", "reset")  # for the connection that is kept open
        expect(heading).to_have_text(REFUSED)
        expect(page.locator("#notices")).to_have_text(REFUSED)
        expect(pulse).to_have_text("Feed unreachable")
        followed = page.get_by_role("heading", name="Followed").locator(
            "xpath=ancestor::section[1]"
        )
        expect(followed).to_contain_text(re.compile("english.*unreachable"))
        [english] = served.get("/api/status")["feeds"]
        assert (english["state"], english["cause"]) == ("unreachable", "connection refused")
        assert REFUSED.search(status_text(tmp_path))
        assert "live" not in status_text(tmp_path).replace(str(tmp_path), "")
        wait_until(lambda: 'newsvec_outage{of="feed"} 1.0' in metrics(), "the gauge")

        process.terminate()
        expect(pulse).to_have_text("Not following")
        assert "not followed since" in status_text(tmp_path)


def test_a_silent_english_feed_shows_beside_a_living_one_with_its_overdue_slots(page, tmp_path):
    start = this_slot() - 5 * SLOT_LENGTH
    with FaultyFeed() as feed:
        feed.publish(slot_files(start))
        for number in range(6):
            feed.publish(slot_files(start + number * SLOT_LENGTH, "translation"))
        port = httpx.URL(feed.url).port
        with running(tmp_path, port, start, "--translation") as (served, _, _):
            page.goto(served.url + "health")
            expect(page.get_by_role("heading", level=1)).to_have_text("The English feed is stale")
            expect(page.get_by_text(re.compile("[45] slots, .*overdue"))).to_be_visible()
            assert re.search("english: [45] slots overdue", status_text(tmp_path))


def test_an_open_health_page_follows_the_news_going_stale(page, tmp_path, monkeypatch):
    with Served(tmp_path / "data", first_slot(this_slot() - SLOT_LENGTH)) as served:
        page.goto(served.wait_for(8).url + "health")
        heading = page.get_by_role("heading", level=1)
        expect(heading).to_have_text("The news is live")
        monkeypatch.setattr("newsvec.query.status.STALE_AFTER", SLOT_LENGTH / 2)
        expect(heading).to_have_text("The news is stale")
    expect(heading).to_have_text("Disconnected")


def test_a_page_that_gets_no_stream_says_that_the_server_is_busy_and_still_works(
    page, old_news, monkeypatch
):
    monkeypatch.setattr(live, "MAX_STREAMS", 0)
    page.goto(old_news.url)
    expect(page.get_by_text("The server is busy.")).to_be_visible()
    expect(page.locator("#pulse")).to_contain_text("Stale")
    expect(page.locator(".card")).to_have_count(5)


@pytest.mark.parametrize("password", [None, "the-old-one"], ids=["prompt-open", "wrong-password"])
def test_a_page_that_the_server_no_longer_admits_asks_for_the_token(browser, old_news, password):
    login = password and {"username": "any", "password": password}
    with browser.new_context(http_credentials=login) as context:
        page = context.new_page()
        with Served(old_news.path, token=password) as first:
            page.goto(first.url)
            page.locator(".card").first.wait_for()
        with Served(old_news.path, port=httpx.URL(first.url).port, token="secret"):
            expect(page.locator("#pulse")).to_have_text("Not signed in", timeout=60_000)
            expect(page.locator("#notices")).to_contain_text("give the token")
