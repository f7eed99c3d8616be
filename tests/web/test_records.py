import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

import newsvec
from newsvec.errors import FellBehindError, InputError, UnavailableError
from newsvec.streams import remote
from newsvec.streams.records import TOPICS
from newsvec.streams.storage.folder import read_folder, write_folder
from tests.support.news import numbered, publish, remove_everything
from tests.support.services import wait_until
from tests.support.web import Served

ROUTE = "/api/records/articles"


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(remote, "_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(remote, "_PAGE_RECORDS", 3)


def page(served, **query):
    response = served.client.get(ROUTE, params=query).raise_for_status()
    titles = [json.loads(line)["title"] for line in response.text.splitlines()]
    return [int(title.split()[1]) for title in titles], response.headers["Newsvec-Cursor"]


def numbers(records):
    return [int(record.title.split()[1]) for record in records]


@pytest.mark.parametrize("topic", TOPICS)
def test_pages_add_up_to_the_topic(old_news, topic):
    body, cursor = b"", ""
    while (got := old_news.client.get(f"/api/records/{topic}?limit=3&cursor={cursor}")).content:
        body, cursor = body + got.raise_for_status().content, got.headers["Newsvec-Cursor"]
    with read_folder(old_news.path) as folder:
        assert body.splitlines() == [v for each in folder.topics.read(topic) for v in each.values]


def test_a_reader_at_the_end_waits_for_the_next_record(tmp_path):
    with Served(tmp_path / "data", *numbered(1)) as served, ThreadPoolExecutor(1) as pool:
        nothing, cursor = page(served, cursor="end", wait=0.1)
        waiting = pool.submit(page, served, cursor=cursor, wait=50)
        publish(served.path, numbered(2))
        assert (nothing, waiting.result()[0]) == ([], [2])


def test_a_wrong_cursor_or_topic_is_refused(old_news):
    cursor = old_news.client.get("/api/records/stories").headers["Newsvec-Cursor"]
    for wrong in (cursor, cursor[:-3], "7", "é"):
        assert old_news.client.get(ROUTE, params={"cursor": wrong}).status_code == 422
    assert old_news.client.get("/api/records/inbox").status_code == 404


def test_a_reader_that_retention_has_overtaken_is_told(tmp_path):
    with Served(tmp_path / "data", *numbered(1)) as served:
        _, cursor = page(served)
        assert numbers(newsvec.subscribe("articles", url=served.url, group="g", follow=False))
        publish(served.path, numbered(2))
        with write_folder(served.path) as folder:
            remove_everything(folder.topics)
        assert served.client.get(ROUTE, params={"cursor": cursor}).status_code == 410
        with pytest.raises(FellBehindError):
            next(newsvec.subscribe("articles", url=served.url, group="g"))


def test_a_cursor_skips_nothing_of_a_folder_that_was_filled_anew(tmp_path):
    with Served(tmp_path / "data", *numbered(1, 2)) as served:
        _, cursor = page(served)
    shutil.rmtree(served.path)
    with Served(served.path, *numbered(3, 4, 5)) as served:
        assert page(served, cursor=cursor)[0] == [3, 4, 5]
        assert "Newsvec-Rewound" in served.client.get(ROUTE, params={"cursor": cursor}).headers


def test_a_subscriber_loses_nothing_across_a_restart_of_either_side(tmp_path, caplog):
    served = Served(tmp_path / "data", *numbered(*range(7)), token="secret")

    def subscribe(**options):
        return closing(newsvec.subscribe("articles", url=served.url, token="secret", **options))

    with served, subscribe(group="mine") as records:
        assert numbers(islice(records, 5)) == [0, 1, 2, 3, 4]
    with subscribe(follow=False) as records, pytest.raises(UnavailableError):
        next(records)
    with subscribe(group="mine") as records, ThreadPoolExecutor(1) as pool:
        with served:
            assert numbers(islice(records, 3)) == [4, 5, 6]  # the one in hand comes again
            rest = pool.submit(numbers, islice(records, 2))
        wait_until(lambda: "waiting" in caplog.text, "the subscriber to miss the server")
        publish(served.path, numbered(7, 8))
        with served:
            assert rest.result() == [7, 8]
            with pytest.raises(InputError, match="401"):
                next(newsvec.subscribe("articles", url=served.url))


@pytest.mark.slow
def test_the_loop_in_the_docs_follows_a_topic_with_curl(tmp_path):
    docs = (Path(__file__).parents[2] / "docs/api.md").read_text()
    [loop] = re.findall(r"```sh\n(while .*?)```", docs, re.DOTALL)
    saved = tmp_path / "matches.jsonl"

    def has_lines(count):
        return saved.exists() and len(saved.read_text().splitlines()) == count

    with Served(tmp_path / "data", *numbered(1, 2)) as served:
        script = loop.replace("http://127.0.0.1:8000/", served.url)
        with subprocess.Popen(["sh", "-c", script], cwd=tmp_path) as shell:
            try:
                wait_until(lambda: has_lines(2), "the first records", 30)
                publish(served.path, numbered(3))
                wait_until(lambda: has_lines(3), "the next record", 30)
            finally:
                shell.kill()
    assert json.loads(saved.read_text().splitlines()[2])["title"] == "english 3"
