"""A window split among shards, on real Kafka and Redis, with the roles driven by hand."""

import time
from contextlib import closing, contextmanager

import pytest
from click.testing import CliRunner
from kafka import KafkaAdminClient
from structlog.testing import capture_logs

from newsvec.cli import main
from newsvec.models.matching import window
from newsvec.query.status import read_backlog
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.matcher import segment_firsts
from newsvec.streams.storage.state.shards import read_plan
from newsvec.workers.cluster import hits
from newsvec.workers.cluster.layout import HITS, LANES
from newsvec.workers.cluster.payloads import fragments
from newsvec.workers.cluster.roles import shard
from newsvec.workers.cluster.task import SupersededError
from tests.support import forgetting
from tests.support.cluster import assert_same_as_folder, assert_same_stories, environment
from tests.support.news import generated_slots, publish, slot
from tests.support.roles import SLOTS, everything_in, set_back, work
from tests.support.services import wait_until
from tests.support.shards import UPSTREAM, match
from tests.support.upgrading import another_model

pytestmark = [pytest.mark.services, pytest.mark.slow]

LONG = generated_slots(8, size=50)


@pytest.fixture
def expiring(monkeypatch):
    """Options with which a block leaves the window every slot or two."""
    monkeypatch.setattr(window, "BLOCK_ROWS", 60)
    return {"window_hours": 0.5}


@contextmanager
def logged(event):
    """Give a function that returns the entries with this event so far."""
    with capture_logs() as entries:
        yield lambda: [entry for entry in entries if entry["event"] == event]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_any_number_of_shards_gives_one_machines_records(
    cluster, shards, expiring, tmp_path, count
):
    shards.deal(count)
    slots = [*LONG[:3], slot(missing=True, time=LONG[3].time), *LONG[3:7]]
    match(shards.matcher(**expiring), slots, **expiring)
    publish(tmp_path, slots, **expiring)
    assert_same_as_folder(cluster, tmp_path)
    assert segment_firsts(cluster.store)[0] > 0, "some have expired"
    assert cluster.topics.start(HITS) == cluster.topics.end(HITS) == {0: 7 * count}


def test_shards_come_and_go_beside_the_same_stored_state(cluster, shards, tmp_path):
    work(cluster, slots=LONG[:2])
    [first] = shards.deal(1)
    match(matcher := shards.matcher(), LONG[2:3])

    second = shards.start(range(6, 12))  # the first has yet to hear that it lost these
    match(matcher, LONG[3:4])
    first.resume(set(range(6)))
    work(cluster, UPSTREAM, LONG[4:5])
    shards.wait_for_answers()
    shards.stop(second)  # its answer is out, and is given again
    work(cluster, UPSTREAM, LONG[5:6])
    first.resume(set(range(12)))
    match(matcher)

    work(cluster, slots=LONG[6:7])
    assert (matched(cluster.store), read_plan(cluster.store)) == (7, None)
    match(shards.matcher(), LONG[7:])
    publish(tmp_path, LONG)
    assert_same_as_folder(cluster, tmp_path)


def test_a_new_matcher_costs_the_shards_a_restore_only_if_they_were_ahead(
    cluster, shards, unbroken
):
    shards.deal(1)
    match(superseded := shards.matcher(), SLOTS[:1])
    shards.wait_for_answers()
    with logged("active") as starts:
        shards.matcher()
        with pytest.raises(SupersededError):
            superseded.tick()
        wait_until(starts, "the shard to follow the new plan")
        work(cluster, UPSTREAM, SLOTS[1:])
        shards.wait_for_answers()
        match(shards.matcher())
        assert [each["restored"] for each in starts()] == [False, True]
    assert_same_as_folder(cluster, unbroken)


def test_a_restore_starts_again_if_the_matcher_expires_what_it_reads(
    cluster, shards, expiring, tmp_path, monkeypatch
):
    [first] = shards.deal(1)
    match(matcher := shards.matcher(**expiring), LONG[:4], **expiring)
    work(cluster, UPSTREAM, LONG[4:7], **expiring)
    shards.wait_for_answers()
    shards.stop(first)
    really_read, asked = shard.read_segments, []

    def read_after_the_matcher(store, firsts):
        asked.append(firsts[0])
        matcher.catch_up()
        return really_read(store, firsts)

    monkeypatch.setattr(shard, "read_segments", read_after_the_matcher)
    with logged("active") as starts:
        shards.deal(1)
        wait_until(starts, "the restore")
    assert asked == [asked[0], segment_firsts(cluster.store)[0]] != [asked[0]] * 2
    match(matcher, LONG[7:], **expiring)
    publish(tmp_path, LONG, **expiring)
    assert_same_as_folder(cluster, tmp_path)


@pytest.mark.parametrize("batches_kept", [1, 0], ids=["stale", "empty"])
def test_shards_go_back_with_redis_and_stay_close_to_the_matcher(
    cluster, shards, unbroken, monkeypatch, batches_kept
):
    shards.deal(2)
    match(matcher := shards.matcher(), SLOTS[:batches_kept])
    backup = everything_in(cluster.store)
    match(matcher, SLOTS[batches_kept:])
    monkeypatch.setattr(shard, "LEAD_BATCHES", 1)
    shards.wait_for_answers()
    [answers] = cluster.topics.end(HITS).values()
    set_back(cluster.store, {key: backup[key] for key in backup if key != "matcher/plan"})
    with pytest.raises(SupersededError):
        matcher.tick()

    matcher = shards.matcher()
    wait_until(lambda: cluster.topics.end(HITS)[0] >= answers + 2, "one batch's answers")
    time.sleep(0.5)
    assert cluster.topics.end(HITS)[0] == answers + 2
    match(matcher)
    assert_same_as_folder(cluster, unbroken)


def test_shards_wait_for_a_migration_and_take_the_new_vectors(cluster, shards, tmp_path):
    shards.deal(2)
    with another_model(tmp_path / "model"):
        publish(tmp_path / "data", LONG[:2])
        match(before := shards.matcher(), LONG[:2])
        work(cluster, UPSTREAM, LONG[2:3])
        shards.wait_for_answers()
    publish(tmp_path / "data", LONG[:4])
    work(cluster, UPSTREAM, LONG[3:4])
    with pytest.raises(SupersededError):
        before.catch_up()
    match(shards.matcher())
    assert_same_stories(cluster, tmp_path / "data")


def test_running_and_restored_shards_hide_what_is_forgotten(
    cluster, cluster_settings, shards, tmp_path
):
    def forget(*options, **keywords):
        result = CliRunner().invoke(main, ["forget", *forgetting.URLS, *options], **keywords)
        assert result.exit_code == 0, result.output

    later = [
        slot(forgetting.LATER),
        slot(forgetting.report(forgetting.LATER.title, "5.example", 3)),
    ]
    [first] = shards.deal(1)
    match(matcher := shards.matcher(), forgetting.news())
    forget(env=environment(cluster_settings))
    match(matcher, later[:1])
    shards.stop(first)
    cluster.store.commit({state.FORGOTTEN: None})  # as if ingest had yet to commit its list
    shards.deal(1)
    match(matcher, later[1:])

    publish(tmp_path, forgetting.news())
    forget("--data", str(tmp_path))
    publish(tmp_path, later)
    assert_same_as_folder(cluster, tmp_path)


def test_lost_hits_and_more_lanes_bring_a_new_plan_and_poison_does_nothing(
    cluster, shards, unbroken, monkeypatch
):
    monkeypatch.setattr(hits, "_COUNT_LANES_SECONDS", 0)
    topics, [only] = cluster.topics, shards.deal(1)
    matcher = shards.matcher()
    work(cluster, UPSTREAM, SLOTS[:1])
    shards.wait_for_answers()
    topics.admin.remove_before(HITS, topics.end(HITS))
    with pytest.raises(SupersededError):
        matcher.catch_up()

    matcher = shards.matcher()
    for topic in (HITS, "embedded"):
        topics.send([Message(topic, b"key", b"poison"), *fragments(topic, "of another kind")])
    match(matcher, SLOTS[1:2])

    with closing(KafkaAdminClient(**topics.brokers.client_options())) as admin:
        admin.create_partitions({topics.brokers.name(LANES): 13})
    wait_until(lambda: len(topics.end(LANES)) == 13, "the new lane")
    only.resume(set(range(13)))
    with pytest.raises(SupersededError):
        matcher.tick()
    match(shards.matcher(), SLOTS[2:])
    assert read_plan(cluster.store).lanes == 13
    assert_same_as_folder(cluster, unbroken, but={"rejects"})


def test_the_status_tells_the_shards_work_from_the_matchers(
    cluster, cluster_settings, shards, monkeypatch
):
    def seen():
        backlog = read_backlog(cluster)
        waiting = {each.role: each.waiting for each in backlog.roles if each.waiting}
        return backlog.holdup, waiting, backlog.unheld_lanes

    monkeypatch.setattr(cluster.topics.admin, "count_workers", lambda role: 1)  # there is no group
    shards.start(range(9))
    with logged("waiting") as waits:
        greedy = shards.start(range(9, 12), max_lanes=2)
        matcher = shards.matcher()
        wait_until(lambda: any("--max-lanes" in each["why"] for each in waits()), "a refusal")
    work(cluster, UPSTREAM, SLOTS[:1])
    chunks = cluster.topics.end("embedded")[0]
    shards.wait_for_answers(range(9))
    assert seen() == ("shard", {"shard": chunks}, [9, 10, 11])
    greedy.resume({9, 10})
    last = shards.start([11])
    shards.wait_for_answers()
    assert seen() == ("matcher", {"matcher": chunks}, [])
    shards.stop(last)
    matcher.catch_up()
    work(cluster, UPSTREAM, SLOTS[1:2])
    assert seen() == ("shard", {"shard": cluster.topics.end("embedded")[0] - chunks}, [])
    shown = CliRunner().invoke(main, ["status"], env=environment(cluster_settings)).stdout
    assert "Shard      0 workers" in shown
    assert "Lanes      12; no shard holds 0, 1, 2," in shown
