"""One suite for both kinds of topic, and both kinds of store."""

import json
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from kafka import KafkaAdminClient, TopicPartition

from newsvec.errors import FellBehindError
from newsvec.streams.records import ArticleRecord
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.cluster.redis import RedisStore
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.state.snapshots import Snapshot, SnapshotWriter
from newsvec.streams.storage.topics import Bookmark, Receipt
from newsvec.workers.cluster.layout import topic_layout
from tests.support.news import remove_everything

NOW = datetime(2026, 3, 2, tzinfo=UTC)
SERVICES = [pytest.mark.services, pytest.mark.slow]


@pytest.fixture(params=["sqlite", pytest.param("kafka", marks=SERVICES)])
def topics(request, tmp_path):
    if request.param == "sqlite":
        with write_folder(tmp_path) as folder:
            yield folder.topics
    else:
        with closing(KafkaTopics(request.getfixturevalue("cluster_settings"))) as kafka:
            layout = topic_layout()
            kafka.admin.create({topic: layout[topic] for topic in ("articles", "rejects")})
            yield kafka


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=SERVICES)])
def store(request, tmp_path):
    if request.param == "sqlite":
        with write_folder(tmp_path) as folder:
            yield folder.store
    else:
        url = request.getfixturevalue("redis_server").url
        with closing(RedisStore(url, str(tmp_path))) as redis:
            yield redis


def records(ids, title=""):
    fields = {"url": "", "time": NOW, "title": title, "published_at": NOW, "backfill": False}
    return [ArticleRecord(id=str(id), **fields) for id in ids]


def read(topics, start=None, field="id"):
    pages = topics.read("articles", start)
    return [json.loads(value)[field] for page in pages for value in page.values]


def expire_everything(topics):
    if isinstance(topics, KafkaTopics):
        name, end = topics.brokers.name("articles"), topics.end("articles")
        with closing(KafkaAdminClient(**topics.brokers.client_options())) as admin:
            admin.delete_records({TopicPartition(name, at): end[at] for at in end})
    else:
        remove_everything(topics)


def test_an_empty_topic_reads_as_nothing(topics):
    assert topics.publish({"articles": []}) == Receipt()
    assert read(topics) == []


def test_every_record_is_read_once_and_from_its_own_topic(topics):
    receipt = topics.publish({"articles": records(range(5000))})
    assert receipt == Receipt({"articles": 5000}, {"articles": topics.end("articles")})
    assert sorted(map(int, read(topics))) == list(range(5000))
    assert sum(topics.end("articles").values()) == 5000
    assert sum(topics.end("rejects").values()) == 0


def test_records_with_one_id_keep_their_order_and_their_text(topics):
    titles = ["first", "line\nbreak\u2028", "Ünï 新闻 \x00", "x" * 500_000, "last"]
    for title in titles:
        topics.publish({"articles": records(["same"], title)})
    assert read(topics, field="title") == titles


def test_reading_from_a_position_gives_what_came_after_it(topics):
    topics.publish({"articles": records(range(20))})
    position = topics.end("articles")
    topics.publish({"articles": records("abc")})
    assert sorted(read(topics, position)) == ["a", "b", "c"]


def test_reading_can_resume_at_any_record_of_any_page(topics):
    topics.publish({"articles": records(range(30))})
    values, position, partition = next(page for page in topics.read("articles") if page.values)
    rest = read(topics, position | {partition: position[partition] - len(values) + 1})
    assert sorted([json.loads(values[0])["id"], *rest], key=int) == [str(n) for n in range(30)]


def test_a_follower_gets_empty_pages_and_then_what_is_appended(topics):
    with closing(topics.read("articles", follow=True)) as pages:
        assert next(pages).values == []
        topics.publish({"articles": records(["late"])})
        page = next(page for page in pages if page.values)
    assert [json.loads(value)["id"] for value in page.values] == ["late"]
    assert page.position == topics.end("articles")


def test_each_group_has_its_own_position_in_each_topic(topics):
    topics.publish({"articles": records(range(9))})
    bookmark = Bookmark(topics.end("articles"), {0: (1, 2**64 - 1)})
    assert topics.load_bookmark("ours", "articles") is None
    topics.save_bookmark("ours", "articles", bookmark)
    assert topics.load_bookmark("ours", "articles") == bookmark
    assert topics.load_bookmark("ours", "rejects") is None
    assert topics.load_bookmark("theirs", "articles") is None


def test_a_reader_that_retention_overtook_is_told_and_a_new_one_is_not(topics):
    topics.publish({"articles": records(range(9))})
    position = topics.end("articles")
    topics.publish({"articles": records(range(9, 30))})
    expire_everything(topics)
    topics.publish({"articles": records(["kept"])})
    with pytest.raises(FellBehindError, match="Retention removed"):
        read(topics, position)
    assert read(topics) == ["kept"]


def test_a_commit_sets_replaces_and_deletes(store):
    store.commit({"a/1": b"old", "a/2": b"gone", "a/3": b""})
    store.commit({"a/1": b"\x00\xff" * 2_000_000, "a/2": None, "a/never": None})
    store.commit({})
    assert [store.get(f"a/{n}") for n in (1, 2, 3)] == [b"\x00\xff" * 2_000_000, None, b""]
    assert store.keys("a/") == ["a/1", "a/3"]


def test_keys_are_sorted_and_a_prefix_is_no_pattern(store):
    store.commit(dict.fromkeys(["b/é", "b/10", "b/02", "b*/1", "b%/1", "c/1"], b"x"))
    assert store.keys("b/") == ["b/02", "b/10", "b/é"]
    assert store.keys("b*") == ["b*/1"]
    assert store.keys("b%") == ["b%/1"]
    assert len(store.keys("")) == 6


def test_a_commit_that_fails_changes_nothing(store):
    store.commit({"a/1": b"old"})
    with pytest.raises(Exception):  # noqa: B017, PT011 - each library has its own error
        store.commit({"a/1": b"new", "a/2": b"new", "a/3": object()})
    assert (store.get("a/1"), store.keys("a/")) == (b"old", ["a/1"])


def test_snapshots_come_back_at_any_version_kept(store):
    writer, reader = SnapshotWriter(store, "model/"), Snapshot(store, "model/")
    for version in (1, 2, 3):
        store.commit(writer.changes(version, {"rows": np.arange(version * 10)}, keep_from=1))
    for version in (2, 3, 1):
        reader.move_to(version)
        assert reader.arrays["rows"].tolist() == list(range(version * 10))
