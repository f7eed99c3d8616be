"""Retention on real Kafka, with the roles driven by hand in this process."""

from contextlib import closing
from datetime import timedelta

import pytest

from newsvec.query.status import Kept, read_status
from newsvec.settings import PipelineSettings
from newsvec.streams.records import TOPICS
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers.cluster import layout
from newsvec.workers.cluster.layout import prepare, topic_layout
from newsvec.workers.stages import utc_now
from tests.support.cluster import assert_same_as_folder, records_of
from tests.support.news import numbered
from tests.support.roles import SLOTS, follow, send, set_back, work
from tests.support.services import wait_until

pytestmark = [pytest.mark.services, pytest.mark.slow]


def titles(cluster):
    kept = {topic: records_of(cluster.topics, topic) for topic in ("articles", "matches", "slots")}
    assert len({len(records) for records in kept.values()}) == 1
    return {record["title"] for record in kept["matches"]}


def test_a_feeds_records_leave_as_newer_slots_come_by_a_setting_that_outlives_redis(
    cluster, monkeypatch
):
    monkeypatch.setattr(layout, "LEAD_BATCHES", 1)
    prepare(cluster, PipelineSettings(retention_days=2 / 96))
    set_back(cluster.store, {})
    follow(cluster, numbered(0, 1, 2, 9000, 9001, 9002))
    assert titles(cluster) == {f"english {n}" for n in (2, 9000, 9001, 9002)}
    assert read_status(cluster.store).kept == Kept({"english": 4}, 2 / 96, replayed_expire=True)


def test_nothing_is_removed_past_a_replayed_batch_that_is_kept(cluster, monkeypatch):
    monkeypatch.setattr(layout, "LEAD_BATCHES", 0)
    prepare(cluster, PipelineSettings(retention_days=1 / 96))
    follow(cluster, numbered(0))
    follow(cluster, numbered(0, origin="files"), live=False)
    follow(cluster, numbered(1, 2, 3))
    assert titles(cluster) == {"files 0", "english 1", "english 2", "english 3"}


def test_old_work_is_removed_only_once_it_is_done(cluster, unbroken):
    follow(cluster, SLOTS[:1], live=False)
    send(cluster, SLOTS[1:])
    work(cluster, ["ingest"])
    layout.trim_work(cluster, PipelineSettings(), utc_now())
    assert cluster.topics.start("inbox") == {0: 0}
    layout.trim_work(cluster, PipelineSettings(), utc_now() + timedelta(days=15))
    removed = [sum(cluster.topics.start(topic).values()) for topic in ("inbox", "chunks")]
    assert removed == [3, 3]  # the first batch has three chunks
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


def test_topics_that_expire_by_the_clock_are_taken_over_with_their_retention(cluster_settings):
    year = {"retention.ms": str(365 * 86_400_000)}
    layout = {
        t: (n, c | year) for t, (n, c) in topic_layout().items() if t in TOPICS or t == "inbox"
    }
    with closing(Cluster(cluster_settings)) as cluster:
        admin = cluster.topics.admin
        admin.create(layout)
        prepare(cluster, PipelineSettings())
        wait_until(
            lambda: {admin.configuration(topic)["retention.ms"] for topic in layout} == {"-1"},
            "the new configuration",
            seconds=20,
        )
        assert read_status(cluster.store).kept.retention_days == 365
