import os

import httpx
import pytest

from newsvec.errors import InputError
from newsvec.settings import ServerSettings
from newsvec.streams.storage.folder import write_folder
from newsvec.web.server import listen
from tests.support.news import newsvec
from tests.support.web import Served

PATHS = ("/", "/api/stories", "/feed.atom", "/metrics", "/static/js/main.js", "/openapi.json")


@pytest.fixture
def data(tmp_path):
    with write_folder(tmp_path):
        return tmp_path


def statuses(served, **options):
    return {served.client.get(path, **options).status_code for path in PATHS}


def test_by_default_it_answers_only_to_local_names(data):
    with Served(data) as served:
        assert httpx.URL(served.url).host == "127.0.0.1"
        for host in ("localhost", "LOCALHOST:8000", "[::1]:8000", "[::1]"):
            assert statuses(served, headers={"Host": host}) == {200}
        for host in ("news.example", "localhost.news.example:8000", "127.0.0.1.example"):
            assert statuses(served, headers={"Host": host}) == {403}


def test_a_public_server_answers_to_any_name(data):
    with Served(data, public=True) as served:
        assert statuses(served, headers={"Host": "news.example"}) == {200}


def test_a_token_guards_all_but_the_probe(data):
    with Served(data, token="sésame") as served:
        assert statuses(served) == statuses(served, auth=("sésame", "wrong")) == {401}
        assert statuses(served, headers={"Authorization": "Basic é=".encode()}) == {401}
        assert statuses(served, auth=("anyone", "sésame")) == {200}
        assert statuses(served, headers={"Authorization": "Bearer sésame".encode()}) == {200}
        assert served.client.get("/healthz").status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::"])
def test_an_open_host_is_refused_before_it_is_bound(host):
    with pytest.raises(InputError, match="--public"):
        listen(ServerSettings(host=host, port=0))


@pytest.mark.parametrize("written", ["secret\n", "secret\r\n", "\ufeffsecret\n", " secret "])
def test_a_token_from_a_file_is_the_word_in_it(data, written):
    with Served(data, token=written) as served:
        assert statuses(served, auth=("", "secret")) == {200}
        assert statuses(served, auth=("", "secret\n")) == {200}
        assert statuses(served, headers={"Authorization": "Bearer secret"}) == {200}
        assert statuses(served) == statuses(served, auth=("", "")) == {401}


@pytest.mark.parametrize("token", ["", " ", "\n", "two\nlines"])
@pytest.mark.parametrize("public", [False, True])
def test_a_token_that_could_guard_nothing_is_refused(token, public):
    with pytest.raises(InputError, match="The token"):
        listen(ServerSettings(port=0, token=token, public=public))


@pytest.mark.slow
def test_an_unset_variable_passed_on_as_the_token_starts_no_server(data):
    serve = "serve", "--data", data, "--port", 0
    for done in (
        newsvec(*serve, "--token", "", check=False),
        newsvec(*serve, check=False, env=os.environ | {"NEWSVEC_TOKEN": ""}),
    ):
        assert done.returncode == 1
        assert "The token is empty" in done.stderr


def test_a_taken_port_is_explained():
    with listen(ServerSettings(port=0)) as taken, pytest.raises(InputError, match="--port"):
        listen(ServerSettings(port=taken.getsockname()[1]))


def test_every_answer_carries_the_content_security_policy(data):
    with Served(data) as served:
        for path in (*PATHS, "/docs", "/nowhere"):
            policy = served.client.get(path).headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy


def test_monitors_and_feed_readers_may_ask_with_head(data):
    with Served(data) as served:
        assert {served.client.head(p).status_code for p in ("/", "/healthz", "/feed.atom")} == {200}


def test_the_probe_fails_when_the_work_is_stuck(data):
    with Served(data, healthy=lambda: False) as served:
        assert served.client.get("/healthz").status_code == 503
