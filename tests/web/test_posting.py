import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.errors import InputError
from newsvec.models.article import stable_id
from newsvec.streams.inputs.parsing.posted import read_posted, rows_of
from newsvec.streams.storage.folder.inbox import draining
from newsvec.web import posting
from tests.support.news import START, published
from tests.support.web import Served
from tests.support.writer import running_writer

FERRY = {"url": "https://gazette.example/ferry", "title": "Ferry strike ends at Marrowby"}
COMET = {"link": "https://sky.example/comet", "headline": "Comet seen", "time": START.isoformat()}
JSON, LINES = {"Content-Type": "application/json"}, {"Content-Type": "application/x-ndjson"}


@pytest.fixture
def held(tmp_path):
    """An inbox that takes posts, and from which nothing is published."""
    with Served(tmp_path / "data"), draining(tmp_path / "data") as inbox:
        yield inbox


def test_a_post_names_its_ids_and_rejects_and_twice_publishes_once(tmp_path):
    with Served(tmp_path / "data") as served, running_writer(served.path):
        rows = [FERRY, {"title": "No address"}, COMET, 7]
        as_array = served.client.post("/api/articles", json=rows).raise_for_status().json()
        lines = "\ufeff" + "\r\n".join(map(json.dumps, rows))
        as_lines = served.client.post("/api/articles", content=lines, headers=LINES).json()
        served.wait_for(2)
    ferry, comet = stable_id(FERRY["url"]), stable_id(COMET["link"])
    assert as_array == as_lines
    assert (as_array["accepted"], as_array["ids"]) == (2, [ferry, None, comet, None])
    assert as_array["rejects"] == [
        {"line": 2, "reason": "the URL is missing"},
        {"line": 4, "reason": "the line is not a JSON object"},
    ]
    matches = published(served.path, "matches")
    assert [(r["id"], r["backfill"]) for r in matches] == [(comet, True), (ferry, False)]
    assert datetime.now(UTC) - datetime.fromisoformat(matches[1]["time"]) < timedelta(hours=1)


def test_an_answered_post_outlives_a_writer_that_never_took_it(tmp_path):
    with Served(tmp_path / "data") as served:
        with draining(served.path):
            for n in range(3):
                row = COMET | {"link": f"https://sky.example/{n}"}
                served.client.post("/api/articles", json=row).raise_for_status()
        refused = served.client.post("/api/articles", json=FERRY)
    assert (refused.status_code, "newsvec run" in refused.text) == (503, True)
    with running_writer(served.path) as inbox:
        inbox.wait_for(3)
    assert [slot["counts"]["matches"] for slot in published(served.path, "slots")] == [3]


@pytest.mark.parametrize(
    ("settings", "headers", "status"),
    [
        ({}, JSON, 200),
        ({}, JSON | {"Sec-Fetch-Site": "same-origin"}, 200),
        ({}, JSON | {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({}, JSON | {"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({}, JSON | {"Origin": "null"}, 403),
        ({}, JSON | {"Sec-Fetch-Site": "same-site"}, 403),
        ({}, JSON | {"Host": "news.example"}, 403),
        ({}, {"Content-Type": "text/plain; application/json"}, 415),
        ({}, {}, 415),
        ({"public": True}, JSON, 403),
        ({"token": "secret"}, JSON, 401),
        ({"token": "secret", "public": True}, JSON, 401),
        ({"token": "secret", "public": True}, JSON | {"Authorization": "Bearer secret"}, 200),
    ],
)
def test_who_may_post(tmp_path, held, settings, headers, status):
    with Served(tmp_path / "data", **settings) as served:
        response = served.client.post("/api/articles", content=json.dumps(FERRY), headers=headers)
    assert (response.status_code, held.last()) == (status, int(status == 200))


@pytest.mark.services
def test_another_sites_page_cannot_post(tmp_path, held, browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    script = """([url, body]) => Promise.allSettled(["cors", "no-cors"].map(mode =>
        fetch(url, {method: "POST", mode, body, headers: {"Content-Type": "application/json"}})))"""
    with (
        Served(tmp_path / "data") as served,
        HTTPServer(("127.0.0.1", 0), Blank) as other,
        browser.new_context() as context,
    ):
        threading.Thread(target=other.handle_request, daemon=True).start()
        page, arguments = context.new_page(), [served.url + "api/articles", json.dumps(FERRY)]
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.evaluate(script, arguments)
        assert held.last() == 0
        page.goto(served.url + "api/status")
        page.evaluate(script, arguments)
        assert held.last() == 1


def test_the_limits_on_size_and_rate(tmp_path, held, monkeypatch):
    with Served(tmp_path / "data") as served:

        def post(body):
            return served.client.post("/api/articles", content=body, headers=JSON)

        assert post(b" " * (posting.MAX_POST_BYTES + 1)).status_code == 413
        assert post("{}\n" * (posting.MAX_POST_ARTICLES + 1)).status_code == 413
        for bad in ("", "url,title", "[" * 100_000, f"[{json.dumps(FERRY)}", "é".encode("utf-16")):
            assert post(bad).status_code == 422
        assert held.last() == 0
        monkeypatch.setattr(posting, "ARTICLES_A_SECOND", 1)
        monkeypatch.setattr(posting, "BURST_ARTICLES", 100)
        assert post(json.dumps([FERRY | {"text": "word " * 400}] * 1000)).status_code == 200
        refused = post(json.dumps(FERRY))
    assert (refused.status_code, held.last()) == (429, 1)
    assert 0 < int(refused.headers["Retry-After"]) <= 900


@given(st.binary() | st.text('{}[]",:url\\ud8\n1').map(str.encode))
def test_any_body_is_read_or_refused(body):
    try:
        rows = rows_of(body)
    except InputError:
        return
    assert len(read_posted(rows, "", START)) == len(rows)
