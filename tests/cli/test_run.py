import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import httpx
import pytest

from newsvec.errors import StorageError
from newsvec.streams.inputs.generated.feed import serve, write_feed, write_slot
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.slot import SLOT_LENGTH, slot_of
from tests.support.feeds import FeedServer, item, rss
from tests.support.news import NEWSVEC, START, everything, newsvec, published

pytestmark = pytest.mark.slow

WORLD = World(11, 40)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "feed").mkdir()
    return tmp_path / "feed"


@contextmanager
def running(*arguments):
    command = [*NEWSVEC, *map(str, arguments), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def line_with(stream, pattern):
    return next(found for line in stream if (found := re.search(pattern, line)))


def wait_for_slots(data, count):
    for _ in range(1200):
        with suppress(StorageError):
            if len(published(data, "slots")) >= count:
                return
        time.sleep(0.1)
    pytest.fail(f"{count} slots were never published")


def test_run_resumes_after_downtime_and_publishes_what_a_replay_would(files, tmp_path):
    data = tmp_path / "data"
    with serve(files) as url:
        options = ("--feed", url, "--data", data, "--until-idle", "--port", 0)
        write_feed(WORLD, files, START, 3, light=True)
        newsvec("run", *options, "--since", START)
        write_feed(WORLD, files, START + 3 * SLOT_LENGTH, 20, light=True)
        newsvec("run", *options, env=os.environ | {"TZ": "Pacific/Chatham"})
        assert "Nothing new" in newsvec("run", *options).stderr
    newsvec("replay", files, "--data", tmp_path / "replayed")
    assert len(published(data, "slots")) == 23
    assert everything(data) == everything(tmp_path / "replayed")


def test_a_hole_is_announced_and_then_filled_once_after_a_restart(files, tmp_path):
    data, times = tmp_path / "data", [START + n * SLOT_LENGTH for n in range(3)]
    with serve(files) as url:
        options = ("--feed", url, "--data", data, "--until-idle", "--port", 0, "--since", START)
        write_slot(WORLD, times[0], files, light=True)
        write_slot(WORLD, times[2], files, light=True)
        assert "1 slot missing" in newsvec("run", *options).stderr
        assert "english: 1 slot from 2026-03-02 22:15" in newsvec("status", "--data", data).stdout
        write_slot(WORLD, times[1], files, light=True, listed=False)
        newsvec("run", *options)
    statuses = [(record["slot"][11:16], record["status"]) for record in published(data, "slots")]
    assert statuses[1::2] == [("22:15", "missing"), ("22:15", "complete")]
    expected = [each.article.id for time in times for each in WORLD.slot(time)]
    assert sorted(record["id"] for record in published(data, "matches")) == sorted(expected)
    assert json.loads(newsvec("status", "--json", "--data", data).stdout)["gaps"] == []


def test_a_live_run_serves_its_metrics_keeps_the_folder_and_stops_cleanly(files, tmp_path):
    data, now = tmp_path / "data", slot_of(datetime.now(UTC))
    count = len(write_slot(WORLD, now - 8 * SLOT_LENGTH, files, light=True))
    options = ("--data", data, "--poll-seconds", 0.1, "--since", now - 8 * SLOT_LENGTH)
    with serve(files) as url, running("run", "--feed", url, *options) as process:
        address = line_with(process.stderr, r"http://127\.0\.0\.1:\d+")[0]

        def metric_reaches(name, value):
            for _ in range(600):
                if f"\n{name} {value:.1f}\n" in httpx.get(f"{address}/metrics").text:
                    return True
                time.sleep(0.1)
            return False

        assert metric_reaches("newsvec_articles_total", count)
        assert metric_reaches('newsvec_feed_stale{feed="english"}', 1)
        write_feed(WORLD, files, now - 7 * SLOT_LENGTH, 8, light=True)
        wait_for_slots(data, 9)
        assert metric_reaches('newsvec_feed_stale{feed="english"}', 0)
        assert not published(data, "matches")[-1]["backfill"]
        assert httpx.get(f"{address}/healthz").status_code == 200
        second = newsvec("run", "--feed", url, "--data", data, check=False)
        assert (second.returncode, "Another newsvec" in second.stderr) == (1, True)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


def test_an_unreachable_feed_points_to_the_demo_and_is_retried(tmp_path):
    with running("run", "--feed", "http://127.0.0.1:9/", "--data", tmp_path) as process:
        line_with(process.stderr, "newsvec demo")
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_rss_is_followed_beside_gdelt_and_then_alone(files, tmp_path):
    data = tmp_path / "data"
    write_slot(WORLD, START, files, light=True)
    with serve(files) as gdelt, FeedServer() as server:
        feed = server.add("/a", rss(item("old", START), item("undated")))
        dead = server.url.replace("//", "//ada:hunter2@") + "/dead"
        options = ("--data", data, "--until-idle", "--rss", feed, "--rss", dead)
        first = newsvec("run", *options, "--feed", gdelt, "--since", START)
        both = json.loads(newsvec("status", "--json", "--data", data).stdout)
        server.add("/a", rss(item("undated"), item("new")))
        newsvec("run", *options, "--no-gdelt")
    assert [(f["feed"], f["stale"]) for f in both["feeds"]] == [("english", True), ("rss", False)]
    ours = [r for r in published(data, "matches") if "//gazette.example/" in r["url"]]
    assert [(r["title"], r["backfill"]) for r in ours] == [
        *[("Headline old", True), ("Headline undated", False), ("Headline new", False)]
    ]
    status = newsvec("status", "--data", data).stdout
    assert f"{feed} (Gazette): 2 items" in status
    assert re.search(r"/dead: failing since .*: HTTP 404", status)
    assert not re.search("english:|stale|overdue|hunter2", status)
    assert "hunter2" not in first.stderr


def test_with_no_feed_it_waits_for_posts_and_is_never_stale(tmp_path):
    data = tmp_path / "data"
    posted = {"url": "https://one.example/1", "title": "Dam opens", "time": START.isoformat()}
    with running("run", "--no-gdelt", "--data", data) as process:
        url = line_with(process.stderr, r"http://\S+/")[0]
        httpx.post(f"{url}api/articles", json=posted).raise_for_status()
        wait_for_slots(data, 1)
        status = httpx.get(f"{url}api/status").json()
        assert (status["feeds"], status["stale"], process.poll()) == ([], False, None)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert [record["title"] for record in published(data, "matches")] == ["Dam opens"]
    newsvec("run", "--no-gdelt", "--until-idle", "--data", data)


def test_the_demo_says_that_it_is_generated_and_prints_stories():
    with running("demo") as process:
        line_with(process.stderr, "generated")
        line_with(
            process.stdout, r"\(\d+ sources, \d+ reprints?\)  http://127.0.0.1:\d+/story/\w{16}"
        )
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
