"""The order of commits, on real Kafka and Redis, with the roles driven by hand in this process."""

import os
from contextlib import closing, suppress
from datetime import timedelta
from functools import partial

import pytest
from click.testing import CliRunner
from kafka import KafkaAdminClient, TopicPartition
from msgspec.structs import replace

from newsvec.cli import main
from newsvec.errors import FellBehindError, LostRecordsError, StorageError
from newsvec.settings import PipelineSettings
from newsvec.streams.ledger import Ledger
from newsvec.streams.records import TOPICS
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster.kafka import Message
from newsvec.streams.storage.state.checkpoints import INPUTS, matched
from newsvec.streams.storage.store import load
from newsvec.workers.cluster.layout import Arrival, prepare, topic_layout
from newsvec.workers.cluster.payloads import fragments
from newsvec.workers.cluster.replay import replay_into
from newsvec.workers.cluster.roles import learner
from newsvec.workers.cluster.task import SupersededError
from tests.support.cluster import assert_same_as_folder, delete_topics, environment, records_of
from tests.support.news import START, article, numbered, publish, slot
from tests.support.roles import (
    SLOTS,
    CrashError,
    begin,
    everything_in,
    follow,
    send,
    set_back,
    work,
)

pytestmark = [pytest.mark.services, pytest.mark.slow]


def crash_before_write(cluster, patch, number):
    """Fail instead of making the given write, to Kafka or to Redis, counted from 0."""
    writes = iter(range(1000))

    def write(real, *arguments):
        if next(writes) == number:
            raise CrashError
        return real(*arguments)

    patch.setattr(cluster.topics, "send", partial(write, cluster.topics.send))
    patch.setattr(cluster.store, "commit_if", partial(write, cluster.store.commit_if))


def test_a_crash_before_each_write_of_each_role_changes_no_result(cluster, unbroken, monkeypatch):
    send(cluster, SLOTS)
    for name in INPUTS:
        crashes = 0
        while True:
            with monkeypatch.context() as patch, suppress(CrashError):
                crash_before_write(cluster, patch, crashes % 4)
                work(cluster, [name])
                break
            crashes += 1
        assert crashes >= 4
    assert_same_as_folder(cluster, unbroken)


def test_a_batch_keeps_its_number_though_other_news_comes_before_the_restart(
    cluster, unbroken, monkeypatch
):
    send(cluster, SLOTS[:1])
    with monkeypatch.context() as patch:
        crash_before_write(cluster, patch, 2)  # the records and the batch are out
        with pytest.raises(CrashError):
            work(cluster, ["ingest"])
    work(cluster, ["learner", "embedder", "matcher"])
    assert (matched(cluster.store), cluster.store.keys("ingest/")) == (1, [])
    send(cluster, [SLOTS[1], SLOTS[0], SLOTS[2]])
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


@pytest.mark.parametrize("name", INPUTS)
def test_a_copy_superseded_in_mid_batch_cannot_commit_and_its_repeats_do_no_harm(
    cluster, unbroken, monkeypatch, name
):
    send(cluster, SLOTS[:2])
    work(cluster, list(INPUTS)[: list(INPUTS).index(name)])
    superseded, really_send, states = begin(cluster, name), cluster.topics.send, []

    def send_after_a_long_freeze(messages):
        monkeypatch.setattr(cluster.topics, "send", really_send)
        work(cluster)
        states.append(everything_in(cluster.store))
        return really_send(messages)

    monkeypatch.setattr(cluster.topics, "send", send_after_a_long_freeze)
    with pytest.raises(SupersededError):
        superseded.catch_up()
    assert states == [everything_in(cluster.store)]
    send(cluster, SLOTS[2:])
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


def test_a_slot_is_matched_only_when_whole_and_its_record_says_where_it_ends(cluster, unbroken):
    send(cluster, SLOTS)
    work(cluster, ["ingest", "learner"])
    for partition in (5, 4, 3, 2):  # all but the first chunk of the first batch, and backwards
        begin(cluster, "embedder", [partition]).catch_up()
    work(cluster, ["matcher"])
    assert records_of(cluster.topics, "matches") == []
    work(cluster)
    assert_same_as_folder(cluster, unbroken)
    ends = {}
    for record in records_of(cluster.topics, "slots"):
        for partition, offset in record["offsets"]["vectors"].items():
            ends[int(partition)] = max(offset, ends.get(int(partition), 0))
    assert ends == cluster.topics.end("vectors")


def test_the_learner_waits_for_the_matcher_and_keeps_the_versions_it_is_owed(
    cluster, unbroken, monkeypatch
):
    monkeypatch.setattr(learner, "LEAD_BATCHES", 2)
    monkeypatch.setattr("newsvec.streams.storage.state.snapshots._LONGEST_CHAIN", 1)
    send(cluster, SLOTS)
    work(cluster, ["ingest", "learner"])
    assert load(cluster.store, state.LEARNING, state.Learning).version == 2
    assert len(cluster.store.keys(state.MODEL)) == 2
    work(cluster)
    work(cluster)
    assert len(cluster.store.keys(state.MODEL)) == 1
    assert_same_as_folder(cluster, unbroken)


@pytest.mark.parametrize("batches_kept", [1, 0], ids=["stale", "empty"])
def test_state_that_redis_lost_is_noticed_and_rebuilt_from_kafka(cluster, unbroken, batches_kept):
    send(cluster, SLOTS[:batches_kept])
    work(cluster)
    backup = everything_in(cluster.store)
    send(cluster, SLOTS[batches_kept:2])
    work(cluster)
    running = [begin(cluster, name) for name in INPUTS]
    set_back(cluster.store, backup)
    for task in running:
        with pytest.raises(SupersededError):
            task.tick()
    send(cluster, SLOTS[2:])
    work(cluster, reversed(INPUTS))
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


def test_state_that_kafka_can_no_longer_rebuild_stops_the_role(cluster):
    send(cluster, SLOTS[:2])
    work(cluster, ["ingest", "learner"])
    with closing(KafkaAdminClient(**cluster.topics.brokers.client_options())) as admin:
        admin.delete_records({TopicPartition(cluster.topics.brokers.name("batches"), 0): 1})
    begin(cluster, "learner")
    set_back(cluster.store, {})
    with pytest.raises(FellBehindError, match="Restore Redis, or start a new space"):
        begin(cluster, "learner")


def test_a_rebuild_with_another_period_is_never_matched_with_the_old_space(cluster):
    send(cluster, SLOTS[:1])
    work(cluster)
    set_back(cluster.store, {})
    work(cluster, ["matcher"])
    send(cluster, SLOTS[1:2])
    with pytest.raises(StorageError, match="new vector space"):
        work(cluster, period="week")
    assert len({r["model"].split("-")[0] for r in records_of(cluster.topics, "vectors")}) == 2
    assert matched(cluster.store) == 1


def test_poison_on_any_work_topic_goes_to_rejects_and_the_rest_goes_on(cluster, unbroken):
    send(cluster, SLOTS[:1])
    for topic in INPUTS.values():
        poison = [Message(topic, b"key", value, 0) for value in (b"\xff{poison", None)]
        cluster.topics.send([*poison, *fragments(topic, "of another kind")])
    send(cluster, SLOTS[1:])
    work(cluster)
    work(cluster)
    rejects = records_of(cluster.topics, "rejects")
    places = [f"{cluster.topics.brokers.name(topic)}/0" for topic in INPUTS.values()]
    assert sorted(reject["file"] for reject in rejects) == sorted(places * 3)
    assert sum(reject["text"] == "\ufffd{poison" for reject in rejects) == 4
    assert_same_as_folder(cluster, unbroken, but={"rejects"})


def test_articles_that_fill_many_messages_arrive_across_a_restart_in_mid_payload(cluster, tmp_path):
    large = slot(*(article(f"Long read {n}", text=os.urandom(400_000).hex()) for n in range(6)))
    first, *rest = fragments("inbox", Arrival(large, START + timedelta(days=9)))
    assert len(rest) > 1
    cluster.topics.send([first])
    send(cluster, SLOTS[:1])
    work(cluster)
    cluster.topics.send(rest)
    work(cluster)
    publish(tmp_path, [SLOTS[0], large])
    assert_same_as_folder(cluster, tmp_path)


def test_the_stored_ledger_stops_retrying_a_hole_that_the_source_abandons(cluster):
    def holes_after(each, hours):
        arrival = Arrival(each, START + timedelta(hours=hours), from_feed=True)
        cluster.topics.send(fragments("inbox", arrival))
        work(cluster, ["ingest"])
        holes = load(cluster.store, state.LEDGER, Ledger).origins["english"].holes
        return [hole.first_tried is not None for hole in holes]

    assert holes_after(replace(SLOTS[0], articles=[], missing=True), 0) == [True]
    assert holes_after(SLOTS[1], 47) == [True]
    assert holes_after(replace(SLOTS[0], articles=[], abandoned=True), 50) == [False]


def test_a_checkpoint_in_lost_topics_stops_a_replay_and_every_role(cluster):
    follow(cluster, SLOTS[:1])
    running = begin(cluster, "ingest")
    delete_topics(cluster.topics, *topic_layout())
    with pytest.raises(LostRecordsError, match="lost messages of 'inbox'"):
        replay_into(cluster, PipelineSettings(), SLOTS[1:])
    assert cluster.topics.end("inbox") == {0: 0}
    running._check_due = 0
    with pytest.raises(LostRecordsError):
        running.tick()
    send(cluster, SLOTS[1:])  # the topic is as long as it was, but it is another
    for name in INPUTS:
        with pytest.raises(LostRecordsError):
            begin(cluster, name)


def test_a_replay_says_that_it_cannot_refill_deleted_topics(cluster):
    work(cluster, slots=SLOTS[:1])
    assert replay_into(cluster, PipelineSettings(), SLOTS[:1])[0] == len(SLOTS[0].articles)
    delete_topics(cluster.topics, *TOPICS)
    with pytest.raises(LostRecordsError, match="replay under another --prefix"):
        replay_into(cluster, PipelineSettings(), SLOTS[:1])


def test_an_export_says_that_kafka_has_lost_a_topic(cluster, cluster_settings, tmp_path):
    follow(cluster, SLOTS[:1])
    for topic in ("matches", "slots"):
        delete_topics(cluster.topics, topic)
        prepare(cluster, PipelineSettings())
        follow(cluster, numbered(len(topic)))
        arguments = ["export", str(tmp_path / "out.parquet")]
        result = CliRunner().invoke(main, arguments, env=environment(cluster_settings))
        assert (result.exit_code, f"lost records of '{topic}'" in result.stderr) == (1, True)
