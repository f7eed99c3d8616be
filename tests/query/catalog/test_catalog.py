import shutil
import threading
from contextlib import closing

import pytest

from newsvec.query.catalog import catalog as follower
from newsvec.query.catalog import stories
from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.filters import Filters
from newsvec.query.catalog.indexing import INDEXERS
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.store import EmptyStore
from tests.support.catalog import (
    CRUE,
    ENVELOPE,
    FLOOD,
    RAIN,
    VOTE,
    Cataloged,
    records,
    story,
)
from tests.support.news import START, article, remove_everything


def test_a_restart_goes_on_where_it_stopped(news):
    news.publish(records(FLOOD))
    build, (change, _) = news.catalog.build, news.ask(stories.last_change)
    news.restart()
    news.publish(records(VOTE))
    assert news.catalog.build == build
    assert [c.story.id for c in news.ask(stories.changes, Filters(), change, 9)] == [VOTE.id]


def test_two_processes_may_share_it(news):
    with closing(Catalog(news.path, news.topics, news.store)) as other:
        news.publish(records(FLOOD))
        before = news.ask(stories.last_change)
        other.catch_up()
        assert other.version == 1
    assert news.ask(stories.last_change) == before


def test_a_damaged_file_is_rebuilt_and_another_version_removed(news):
    news.publish(records(FLOOD))
    news.catalog.close()
    [file] = news.path.iterdir()
    file.write_bytes(b"not a database" * 100)
    (news.path / "v0.sqlite").touch()
    news.restart()
    news.publish()
    assert news.listed() == [FLOOD.title]
    assert not (news.path / "v0.sqlite").exists()


def test_it_is_rebuilt_when_the_topics_are_not_those_that_it_read(news, tmp_path):
    news.publish(records(FLOOD))
    with write_folder(tmp_path / "other") as other:
        news.topics = other.topics
        other.topics.publish(records(VOTE))
        news.restart()
        news.publish(records(RAIN, sources=2))
        assert news.listed() == [RAIN.title, VOTE.title]


@pytest.mark.services
@pytest.mark.slow
def test_it_follows_kafkas_partitions(cluster_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "_RECORDS_A_STEP", 5)
    with closing(KafkaTopics(cluster_settings)) as topics:
        topics.admin.create(dict.fromkeys(INDEXERS, (3, {})))
        news = Cataloged(tmp_path / "catalog", topics, EmptyStore())
        with closing(news.catalog):
            news.publish(*(records(article(f"lone {n}")) for n in range(8)), records(FLOOD, CRUE))
            news.publish(records(VOTE), {"stories": [story(VOTE, 2, merged_into=FLOOD)]})
            assert len(news.listed()) == 9
            assert news.listed(text="crue 選挙") == [FLOOD.title]


@pytest.mark.services
@pytest.mark.slow
def test_it_archives_the_stories_whose_records_kafka_has_removed(cluster_settings, tmp_path):
    def batch(number):
        fields = {"feed": "english", "slot": START, "status": "complete", "model": "m", **ENVELOPE}
        return {
            "slots": [SlotRecord(id=str(number), revision=number, counts={}, offsets={}, **fields)]
        }

    with closing(KafkaTopics(cluster_settings)) as topics:
        topics.admin.create(dict.fromkeys(INDEXERS, (3, {})))
        news = Cataloged(tmp_path / "catalog", topics, EmptyStore())
        news.publish(records(FLOOD, CRUE, sources=2), records(VOTE), batch(1))
        for topic in INDEXERS:
            topics.admin.remove_before(topic, topics.end(topic))
        news.publish(records(RAIN, revision=2), batch(2))
        news.catalog.close()
        shutil.rmtree(news.path)
        news = Cataloged(news.path, topics, EmptyStore())
        with closing(news.catalog):
            news.publish()
            assert news.listed() == [FLOOD.title, RAIN.title]
            assert news.ask(stories.card, FLOOD.id).archived


def test_it_goes_on_past_removed_and_unreadable_records(news):
    news.publish(records(FLOOD))
    news.topics.publish({"stories": [story(CRUE)]})
    remove_everything(news.topics)
    news.publish({"stories": [{"id": 5}]}, records(VOTE))
    assert sorted(news.listed()) == [FLOOD.title, VOTE.title]


class Polls(threading.Event):
    """Stops `follow` after some actions, one at each of its pauses."""

    def __init__(self, *actions):
        super().__init__()
        self.actions = list(actions)

    def wait(self, timeout=None):
        (self.actions.pop(0) if self.actions else self.set)()


@pytest.mark.parametrize(("watched", "behind"), [(False, 1), (True, 0)])
def test_a_backfill_is_followed_only_while_someone_watches(news, monkeypatch, watched, behind):
    monkeypatch.setattr(follower, "_BULK_RECORDS", 1)
    monkeypatch.setattr(follower, "_QUIET_SECONDS", 3600)
    if watched:
        news.listed()
    news.catalog.follow(Polls(lambda: news.topics.publish({"stories": [story(FLOOD)]})))
    assert news.catalog.behind == behind


def test_a_backlog_at_the_start_waits_for_a_pause_too(news, monkeypatch):
    monkeypatch.setattr(follower, "_BULK_RECORDS", 1)
    monkeypatch.setattr(follower, "_QUIET_SECONDS", 3600)
    news.topics.publish({"stories": [story(FLOOD)]})
    news.catalog.follow(Polls())
    assert news.catalog.behind == 1
