"""A cluster that a release with work of format 1 or 2 left with work on every topic."""

import time
import uuid

import msgspec
import pytest
from msgspec.structs import asdict

from newsvec.errors import StorageError
from newsvec.models.features.terms import Features
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Batch
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import INPUTS, checkpoint_key
from newsvec.streams.storage.store import pack
from newsvec.streams.storage.topics import fingerprint
from newsvec.workers.cluster.payloads import compress
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.ingest import Ingest, ingest_records
from newsvec.workers.stages.learner import Learner
from tests.support.cluster import DOWNSTREAM, assert_same_as_folder, assert_same_stories, records_of
from tests.support.news import generated_slots, publish
from tests.support.roles import CrashError, begin, crash_before_write, everything_in, work
from tests.support.shards import UPSTREAM
from tests.support.upgrading import another_model

pytestmark = [pytest.mark.services, pytest.mark.slow]

SLOTS = generated_slots(14, size=8)


def send_as_before(cluster, topic, value, format, reader=None):
    """Send a value as those releases did, and store a checkpoint after it for its `reader`."""
    fragment = {"format": format, "parcel": uuid.uuid4().bytes, "index": 0, "count": 1}
    message = msgspec.msgpack.encode(fragment | {"sent_at": time.time(), "data": compress(value)})
    end = cluster.topics.send([Message(topic, b"", message, 0)]).offsets[topic][0]
    if reader:
        checkpoint = {"next": end, "unfinished": [], "token": "", "last": fingerprint(message)}
        cluster.store.commit({checkpoint_key(reader, 0): pack(checkpoint)})


def leave_as_before(cluster, format):
    """Match two batches and learn a third. Leave ten more on `batches`, and one in the inbox."""
    work(cluster, slots=SLOTS[:2])
    cluster.topics.admin.create({"batches": (1, {"retention.ms": "-1"})})
    for number in (1, 2):
        send_as_before(cluster, "batches", whole(SLOTS[number - 1], number), format, "learner")
    ingest = Ingest(cluster.store, PipelineSettings())
    for each in SLOTS[2:-1]:
        send_as_before(cluster, "inbox", {"slot": each, "at": utc_now()}, format, "ingest")
        batch = ingest.admit(each)
        receipt = cluster.topics.publish(ingest_records(batch, utc_now()))
        chunk = {"batch": batch, "receipt": receipt, "index": 0, "count": 1}
        send_as_before(cluster, "batches", chunk, format, "learner" if batch.number == 3 else None)
        if batch.number == 3:
            learner = Learner(cluster.store, PipelineSettings())
            learner.learn(batch, features := Features(batch.articles))
            cluster.store.commit(learner.changes())
            send_as_before(cluster, "chunks", chunk, format, "embedder")
            embedded = {"chunk": chunk, "embedding": learner.model.embed(features)}
            send_as_before(cluster, "embedded", embedded, format)
    cluster.store.commit(ingest.changes())
    send_as_before(cluster, "inbox", {"slot": SLOTS[-1], "at": utc_now()}, format)


def whole(slot, number):
    return {"batch": Batch(**asdict(slot), number=number, backfill=True), "receipt": {}}


def test_work_in_flight_is_taken_over_across_a_crash(cluster, tmp_path, monkeypatch):
    leave_as_before(cluster, format=2)
    work(cluster, DOWNSTREAM)  # they skip what they find
    with monkeypatch.context() as patch:
        crash_before_write(cluster, patch, 4)
        with pytest.raises(CrashError):
            begin(cluster, "ingest")
    work(cluster)
    publish(tmp_path, SLOTS)
    assert_same_as_folder(cluster, tmp_path)
    sent = cluster.topics.end("chunks")
    work(cluster, ["ingest"])
    assert cluster.topics.end("chunks") == sent
    assert cluster.topics.admin.configuration("batches")["retention.ms"] == str(14 * 86_400_000)


def test_the_model_may_change_too_and_ingest_may_come_last(cluster, tmp_path):
    with another_model(tmp_path / "model"):
        publish(tmp_path / "data", SLOTS[:2])
        leave_as_before(cluster, format=1)
    work(cluster, reversed(INPUTS))
    publish(tmp_path / "data", SLOTS)
    assert_same_stories(cluster, tmp_path / "data")
    assert records_of(cluster.topics, "rejects") == []


def test_the_model_may_change_before_the_work_that_was_taken_over_is_matched(cluster, tmp_path):
    with another_model(tmp_path / "model"):
        publish(tmp_path / "data", SLOTS[:2])
        leave_as_before(cluster, format=2)
        work(cluster, ["ingest", "embedder"])
    work(cluster)
    publish(tmp_path / "data", SLOTS)
    assert_same_stories(cluster, tmp_path / "data")


def test_shards_may_come_with_the_upgrade(cluster, shards, tmp_path):
    with another_model(tmp_path / "model"):
        publish(tmp_path / "data", SLOTS[:2])
        leave_as_before(cluster, format=1)
    shards.deal(2)
    for _ in range(2):  # the embedders stay close to the matcher
        work(cluster, UPSTREAM)
        shards.matcher().catch_up()
    publish(tmp_path / "data", SLOTS)
    assert_same_stories(cluster, tmp_path / "data")


def test_a_batch_in_flight_that_kafka_has_lost_stops_the_upgrade_untouched(cluster):
    leave_as_before(cluster, format=2)
    cluster.topics.admin.remove_before("batches", {0: 3})
    before = everything_in(cluster.store)
    with pytest.raises(StorageError, match="no longer has batch 3"):
        begin(cluster, "ingest")
    assert everything_in(cluster.store) == before
