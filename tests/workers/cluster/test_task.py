"""The order of commits, on real Kafka and Redis, with the roles driven by hand in this process."""

import os
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from newsvec.cli import main
from newsvec.errors import FellBehindError, LostRecordsError, StorageError
from newsvec.models.features import terms
from newsvec.models.trainer import PROBES_A_DAY
from newsvec.settings import PipelineSettings
from newsvec.streams.ledger import Ledger
from newsvec.streams.records import TOPICS
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import INPUTS, learned, matched
from newsvec.streams.storage.store import load
from newsvec.workers.cluster.layout import Arrival, prepare, topic_layout, trim_work
from newsvec.workers.cluster.messages import ChunkTerms
from newsvec.workers.cluster.payloads import fragments, read_payloads
from newsvec.workers.cluster.replay import replay_into
from newsvec.workers.cluster.roles import embedder
from newsvec.workers.cluster.task import SupersededError
from newsvec.workers.stages import utc_now
from tests.support.cluster import assert_same_as_folder, delete_topics, environment, records_of
from tests.support.news import START, article, numbered, publish, slot
from tests.support.roles import (
    SLOTS,
    CrashError,
    begin,
    crash_before_write,
    everything_in,
    follow,
    send,
    set_back,
    work,
)
from tests.support.upgrading import another_model

pytestmark = [pytest.mark.services, pytest.mark.slow]


def test_a_crash_before_each_write_of_each_role_changes_no_result(cluster, unbroken, monkeypatch):
    def crash_until_done(name, writes_a_cycle):
        for crashes in count():
            with monkeypatch.context() as patch, suppress(CrashError):
                crash_before_write(cluster, patch, crashes % writes_a_cycle)
                work(cluster, [name])
                assert crashes >= 4
                return

    send(cluster, SLOTS)
    for name in ("ingest", "embedder", "learner", "embedder", "matcher"):
        crash_until_done(name, 100 if name == "embedder" else 4)  # it commits after all its chunks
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
    # The learner sends nothing, and first writes its model.
    server, method = (cluster.store, "commit_if") if name == "learner" else (cluster.topics, "send")
    superseded, really_write, states = begin(cluster, name), getattr(server, method), []

    def write_after_a_long_freeze(*arguments):
        if name == "learner" and not any(key.startswith(state.MODEL) for key in arguments[-1]):
            return really_write(*arguments)
        monkeypatch.setattr(server, method, really_write)
        work(cluster)
        states.append(everything_in(cluster.store))
        return really_write(*arguments)

    monkeypatch.setattr(server, method, write_after_a_long_freeze)
    with pytest.raises(SupersededError):
        superseded.catch_up()
    assert states == [everything_in(cluster.store)]
    send(cluster, SLOTS[2:])
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


def test_a_slot_is_matched_only_when_whole_and_its_record_says_where_it_ends(cluster, unbroken):
    send(cluster, SLOTS)
    work(cluster, ["ingest"])
    embedders = [begin(cluster, "embedder", [partition]) for partition in (5, 4, 3, 2, 1)]
    for task in embedders:
        task.catch_up()
    work(cluster, ["learner"])
    for task in embedders[:-1]:  # all but the first chunk of the first batch, and backwards
        task.tick()
    assert records_of(cluster.topics, "vectors")
    work(cluster, ["matcher"])
    assert records_of(cluster.topics, "matches") == []
    work(cluster)
    assert_same_as_folder(cluster, unbroken)
    ends = {}
    for record in records_of(cluster.topics, "slots"):
        for partition, offset in record["offsets"]["vectors"].items():
            ends[int(partition)] = max(offset, ends.get(int(partition), 0))
    assert ends == cluster.topics.end("vectors")


def test_an_idle_embedder_loads_the_model_before_a_chunk_needs_it(cluster, unbroken, monkeypatch):
    work(cluster, slots=SLOTS[:2])
    (idle := begin(cluster, "embedder")).catch_up()
    work(cluster, ["ingest"], SLOTS[2:])
    idle.catch_up()
    work(cluster, ["learner"])
    read, really_get = [], cluster.store.get
    monkeypatch.setattr(cluster.store, "get", lambda key: read.append(key) or really_get(key))
    idle.catch_up()
    assert [key for key in read if key.startswith(state.MODEL)] == [f"{state.MODEL}{3:012}.patch"]
    work(cluster)
    assert_same_as_folder(cluster, unbroken)


def test_the_embedder_waits_for_the_matcher_and_the_learner_keeps_the_versions_it_is_owed(
    cluster, unbroken, monkeypatch
):
    monkeypatch.setattr(embedder, "LEAD_BATCHES", 2)
    monkeypatch.setattr("newsvec.streams.storage.state.snapshots._LONGEST_CHAIN", 1)
    send(cluster, SLOTS)
    work(cluster, ["ingest", "embedder", "learner"])
    assert (learned(cluster.store), len(cluster.store.keys(state.MODEL))) == (2, 2)
    (waiting := begin(cluster, "embedder")).catch_up()
    assert waiting.role.full_partitions() == {3, 4, 5}  # those with the third batch
    work(cluster, ["matcher"])
    work(cluster)
    assert len(cluster.store.keys(state.MODEL)) == 1
    assert_same_as_folder(cluster, unbroken)


def test_terms_are_cut_once_and_the_learner_is_sent_only_its_probes(cluster, unbroken, monkeypatch):
    cut = Counter()

    def extract_terms(articles, lexicon, real=terms.extract_terms):
        cut.update(article.id for article in articles)
        return real(articles, lexicon)

    monkeypatch.setattr(terms, "extract_terms", extract_terms)
    work(cluster, ["ingest", "embedder", "learner"], SLOTS)
    sent = Counter()
    for each in read_payloads(cluster.topics, "terms", ChunkTerms, {0: 0}):
        sent[each.value.number] += len(each.value.batch.articles)
    assert sent == {1: len(SLOTS[0].articles), 2: PROBES_A_DAY, 3: PROBES_A_DAY}
    work(cluster, ["matcher"])
    probes = {article.id for article in SLOTS[0].articles[:PROBES_A_DAY]}
    assert {cut[a.id] for each in SLOTS for a in each.articles if a.id not in probes} == {1}
    assert_same_as_folder(cluster, unbroken)


def test_a_learner_that_replaces_one_with_another_model_finds_the_terms_that_it_needs(
    cluster, unbroken, tmp_path
):
    work(cluster, ["ingest"], SLOTS)
    (holding := begin(cluster, "embedder")).catch_up()
    with another_model(tmp_path):
        work(cluster, ["learner"])
    assert learned(cluster.store) == 0
    work(cluster, ["learner"])
    holding.tick()
    work(cluster, ["matcher"])
    assert_same_as_folder(cluster, unbroken)


@pytest.mark.parametrize("batches_kept", [1, 0], ids=["stale", "empty"])
def test_state_that_redis_lost_is_noticed_and_rebuilt_from_kafka(cluster, unbroken, batches_kept):
    send(cluster, SLOTS[:batches_kept])
    work(cluster)
    backup = everything_in(cluster.store)
    send(cluster, SLOTS[batches_kept:2])
    work(cluster)
    trim_work(cluster, PipelineSettings(), utc_now())
    assert cluster.topics.start("terms") == cluster.topics.end("terms")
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
    work(cluster, ["ingest", "embedder", "learner"])
    cluster.topics.admin.remove_before("chunks", {1: 1})
    begin(cluster, "embedder")
    set_back(cluster.store, {})
    with pytest.raises(FellBehindError, match="Restore Redis, or start a new space"):
        begin(cluster, "embedder")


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
