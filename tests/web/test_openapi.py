import re
import subprocess
import sys

import jsonschema
import pytest

from newsvec.streams.storage.folder.inbox import draining
from newsvec.web import live
from tests.support.web import Served

pytestmark = pytest.mark.slow

SCHEMATHESIS_CONFIG = """
[[operations]]
include-path = "/api/stream"
parameters = {{ follow = false }}

[[operations]]
include-path = "/api/records/{{topic}}"
parameters = {{ wait = 0 }}

[[operations]]
include-path-regex = "[{{]id[}}]"
parameters = {{ id = "{id}" }}
"""


@pytest.fixture(scope="module")
def guarded(old_news):
    with Served(old_news.path, token="secret") as served:
        served.client.auth = "", "secret"
        yield served


@pytest.fixture
def _taking_posts(guarded):
    """Posts are taken, and none is published, since other tests read this folder."""
    with draining(guarded.path):
        yield


@pytest.mark.usefixtures("_taking_posts")
def test_schemathesis_finds_no_answer_that_the_document_does_not_describe(guarded, tmp_path):
    story = guarded.get("/api/stories")["stories"][0]["id"]  # which is its first article's too
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS_CONFIG.format(id=story))
    command = [sys.executable, "-m", "schemathesis.cli", "run", guarded.url + "openapi.json"]
    # A request can fit the schema and still be wrong, as with a country that does not exist.
    command += ["--checks=all", "--exclude-checks=positive_data_acceptance"]
    options = "--phases=examples,coverage,fuzzing", "--max-examples=20", "--seed=1"
    done = subprocess.run(
        [
            *command,
            *options,
            "--header=Authorization: Bearer secret",
            "--suppress-health-check=all",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    operations = sum(map(len, guarded.get("/openapi.json")["paths"].values()))
    assert f"Tested: {operations}" in done.stdout


def test_each_refusal_is_as_the_document_says(guarded, old_news, monkeypatch):
    monkeypatch.setattr(live, "MAX_STREAMS", 0)
    document = guarded.get("/openapi.json")
    refusals = {
        401: ("/metrics", guarded.client.get("/metrics", auth=("", "wrong"))),
        403: ("/api/map", old_news.client.get("/api/map", headers={"Host": "news.example"})),
        404: ("/api/stories/{id}", guarded.client.get("/api/stories/0123456789abcdef")),
        422: ("/api/status", guarded.client.get("/api/status?since=today")),
        429: ("/api/stream", guarded.client.get("/api/stream")),
    }
    for status, (path, response) in refusals.items():
        assert response.status_code == status
        described = document["paths"][path]["get"]["responses"][str(status)]
        schema = described["content"][response.headers["Content-Type"]]["schema"]
        jsonschema.validate(response.json(), schema | {"components": document["components"]})


def test_the_token_is_required_only_where_there_is_one(guarded, old_news):
    def security(served, path):
        return served.get("/openapi.json")["paths"][path]["get"].get("security")

    assert security(guarded, "/feed.atom") == [{"bearer": []}, {"basic": []}]
    assert {} in security(old_news, "/feed.atom")
    assert security(guarded, "/healthz") is None


def test_every_schema_that_is_named_is_there(old_news):
    response = old_news.client.get("/openapi.json")
    named = set(re.findall(r'"#/components/schemas/(\w+)"', response.text))
    assert "StoryCard" in named
    assert named <= set(response.json()["components"]["schemas"])
