from contextlib import closing
from functools import partial
from threading import Event

import pytest

from newsvec.query.status import read_status
from newsvec.settings import PipelineSettings, SourceSettings
from newsvec.workers.cluster.roles.ingest import PollingIngestRole
from newsvec.workers.cluster.task import Task
from tests.support.cluster import DOWNSTREAM, records_of
from tests.support.feeds import FeedServer, item, rss
from tests.support.roles import work
from tests.support.services import wait_until

pytestmark = pytest.mark.services


def ingest_until_idle(cluster, url):
    feed, done = SourceSettings(rss=(url,), no_gdelt=True, until_idle=True), Event()
    role = partial(PollingIngestRole, settings=PipelineSettings(), following=feed, done=done)
    with closing(Task(cluster, "ingest", [0], role)) as task:

        def is_done():
            task.tick()
            task.catch_up()
            return done.is_set()

        wait_until(is_done, "the ingest role to be idle")


def test_the_ingest_role_follows_rss_and_its_successor_goes_on(cluster):
    with FeedServer() as server:
        ingest_until_idle(cluster, server.add("/a", rss(item(1))))
        ingest_until_idle(cluster, server.add("/a", rss(item(2), item(1))))
    work(cluster, DOWNSTREAM)
    titles = sorted(record["title"] for record in records_of(cluster.topics, "matches"))
    assert titles == ["Headline 1", "Headline 2"]
    assert server.requests["/a"][1]["If-None-Match"]
    status = read_status(cluster.store)
    assert ([each.feed for each in status.feeds], status.rss[0].items) == (["rss"], 2)
