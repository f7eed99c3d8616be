import json
from contextlib import closing
from functools import partial
from threading import Event

import httpx
import pytest

import newsvec
from newsvec.cli.inbox import submitting
from newsvec.settings import PipelineSettings, ServerSettings, SourceSettings
from newsvec.streams import remote
from newsvec.streams.storage.cluster.producer import Message
from newsvec.web.server import serving
from newsvec.workers.cluster.roles.ingest import PollingIngestRole
from newsvec.workers.cluster.task import Task
from tests.support.cluster import DOWNSTREAM, records_of
from tests.support.roles import SLOTS, work
from tests.support.services import wait_until

pytestmark = pytest.mark.services


def row(name):
    return {"url": f"https://gazette.example/{name}", "title": f"News of the {name}"}


def ingest_until(cluster, articles):
    feed = SourceSettings(feed=("http://127.0.0.1:9/",))
    role = partial(PollingIngestRole, settings=PipelineSettings(), following=feed, done=Event())
    with closing(Task(cluster, "ingest", [0], role)) as task:

        def has_all():
            task.tick()
            task.catch_up()
            return sum(cluster.topics.end("articles").values()) >= articles

        wait_until(has_all, f"{articles} articles")


def test_posted_and_produced_articles_are_published_once_across_a_restart(cluster):
    def produce(*values):
        cluster.topics.send(Message("submissions", b"", value.encode()) for value in values)

    with (
        submitting(cluster) as submit,
        serving(cluster, ServerSettings(port=0), submit=submit) as url,
    ):
        for _ in range(2):
            httpx.post(url + "api/articles", json=[row("ferry")]).raise_for_status()
    produce(json.dumps(row("ferry")), "not JSON", json.dumps(row("comet")))
    ingest_until(cluster, 2)
    produce(json.dumps(row("bridge")))
    ingest_until(cluster, 3)
    work(cluster, DOWNSTREAM)
    urls = sorted(record["url"] for record in records_of(cluster.topics, "matches"))
    assert urls == [row(name)["url"] for name in ("bridge", "comet", "ferry")]
    [reject] = records_of(cluster.topics, "rejects")
    assert (reject["file"], reject["line"]) == (cluster.topics.brokers.name("submissions/0"), 1)


def test_a_group_follows_every_partition_over_http(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(remote, "_PAGE_RECORDS", 30)
    ids, port = [], 0
    for slot in SLOTS[:2]:
        work(cluster, ["ingest"], [slot])
        with serving(cluster, ServerSettings(port=port)) as url:
            port = httpx.URL(url).port
            ids += [r.id for r in newsvec.subscribe("articles", url=url, group="g", follow=False)]
    assert sorted(ids) == sorted(record["id"] for record in records_of(cluster.topics, "articles"))
    assert len(ids) > 60
