import json
import logging
import shutil
import socket
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from newsvec.models.article import stable_id
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.web import live, server
from tests.support.news import START, article, publish, slot
from tests.support.services import wait_until
from tests.support.web import Served, first_slot, later_slot

pytestmark = pytest.mark.slow


@contextmanager
def events(served, last_id=None, **query):
    headers = {"Last-Event-ID": last_id} if last_id else {}
    with served.client.stream("GET", "/api/stream", params=query, headers=headers) as response:
        yield parsed(response.raise_for_status().iter_lines())


def parsed(lines):
    event = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if line:
            event[name] = json.loads(value) if name == "data" else value
        elif "data" in event:
            yield event
            event = {}


def next_story(stream):
    return next(event for event in stream if event["event"] == "story")


def test_a_reader_hears_only_of_new_stories_that_pass_its_filters(tmp_path):
    with Served(tmp_path / "data") as served, events(served, q="comet") as stream:
        assert next(stream)["event"] == "status"
        publish(served.path, [first_slot(START), later_slot(START + SLOT_LENGTH)])
        assert "Comet" in next_story(stream)["data"]["headline"]


def test_a_reader_resumes_across_a_restart_and_a_rebuilt_catalog(tmp_path):
    served = Served(tmp_path / "data", first_slot(START))
    with served, events(served.wait_for(8)) as stream:
        last_id = next(stream)["id"]
    publish(served.path, [later_slot(START + SLOT_LENGTH)])
    with served, events(served, last_id) as stream:
        assert "Comet" in next_story(stream)["data"]["headline"]
    shutil.rmtree(served.path / "catalog")
    with served, events(served, last_id) as stream:
        heard = [next_story(stream)["data"]["headline"] for _ in range(6)]
    assert "Comet" in heard[-1]


def test_resuming_in_the_middle_of_a_slot_gives_the_rest_of_it(old_news):
    with events(old_news, "00000000-0-0") as stream:
        whole = [next_story(stream) for _ in range(5)]
    with events(old_news, whole[1]["id"]) as stream:
        assert [next_story(stream) for _ in range(3)] == whole[2:]


def test_a_stream_that_does_not_follow_ends_with_what_is_due(old_news):
    with events(old_news, "00000000-0-0", follow=False) as stream:
        heard = [event["event"] for event in stream]
    assert heard == ["status"] + ["story"] * len(old_news.get("/api/stories")["stories"])


def test_streams_are_limited_and_a_closed_one_frees_its_place(old_news, monkeypatch):
    monkeypatch.setattr(live, "MAX_STREAMS", 2)

    def status_of_another():
        with served.client.stream("GET", "/api/stream") as response:
            return response.status_code

    with Served(old_news.path) as served:
        with ExitStack() as stack:
            for _ in range(2):
                stack.enter_context(events(served))
            assert status_of_another() == 429
        assert any(time.sleep(0.05) or status_of_another() == 200 for _ in range(600))


def test_an_id_that_was_never_sent_is_refused(old_news):
    assert old_news.client.get("/api/stream", headers={"Last-Event-ID": "7"}).status_code == 422


def stalled(served, request):
    """Return a connection that has sent `request` and had the start of an answer."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.connect(("127.0.0.1", httpx.URL(served.url).port))
    connection.sendall(f"{request}\r\nHost: localhost\r\n\r\n".encode())
    assert connection.recv(10) in (b"HTTP/1.1 1", b"HTTP/1.1 2")
    return connection


def test_stalled_readers_are_closed_without_an_error_in_the_log(tmp_path, monkeypatch, caplog):
    def with_a_small_buffer(settings, listen=server.listen):
        listener = listen(settings)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024)
        return listener

    monkeypatch.setattr(server, "listen", with_a_small_buffer)
    notes = [article(f"{stable_id(str(n))} " * 10, f"{n}.example") for n in range(300)]
    stream = "GET /api/stream HTTP/1.1\r\nLast-Event-ID: 00000000-0-0"
    download = "GET /static/swagger/swagger-ui-bundle.js HTTP/1.1"
    upload = "POST /api/embed HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue"
    with ExitStack() as outliving, Served(tmp_path / "data", slot(*notes)) as served:
        wait_until(lambda: served.get("/api/stories")["stories"], "the stories")
        leaving = [stalled(served, request) for request in (stream, download, upload)]
        for request in (stream, download, upload):
            outliving.enter_context(stalled(served, request))
        with events(served, "00000000-0-0") as reading:  # by its end, the others' buffers are full
            for _ in range(250):
                next_story(reading)
        for connection in leaving:
            connection.close()
    assert [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING] == []
