import dataclasses
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from kafka import KafkaAdminClient
from msgspec.structs import replace

import newsvec
from newsvec.errors import InputError, LostRecordsError, StorageError
from newsvec.settings import ClusterSettings
from newsvec.streams.records import SlotRecord, VectorRecord
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.subscriber import Options, Seen
from newsvec.workers.cluster.layout import topic_layout
from tests.support.cluster import delete_topics

NOW = datetime(2026, 3, 2, tzinfo=UTC)
ENVELOPE = {"published_at": NOW, "backfill": False, "model": "space-1"}
SERVICES = [pytest.mark.services, pytest.mark.slow]
ON_KAFKA = pytest.mark.parametrize("source", [pytest.param("kafka", marks=SERVICES)], indirect=True)


@pytest.fixture(params=["data", pytest.param("kafka", marks=SERVICES)])
def source(request, tmp_path):
    """Topics to write to, and the keywords that subscribe to them."""
    if request.param == "data":
        with write_folder(tmp_path) as folder:
            yield SimpleNamespace(
                topics=folder.topics, folder=folder, where={"data": str(tmp_path)}
            )
    else:
        settings = request.getfixturevalue("cluster_settings")
        with closing(KafkaTopics(settings)) as topics:
            layout = topic_layout()
            topics.admin.create(
                {topic: layout[topic] for topic in ("vectors", "slots", "bookmarks")}
            )
            where = {"kafka": settings.kafka, "prefix": settings.prefix}
            yield SimpleNamespace(topics=topics, where=where)


def vectors(ids):
    data = np.array([0.6, -0.8], "<f2").tobytes()
    fields = {"url": "", "time": NOW, "dim": 2, "dtype": "float16", "parts": {}, "vector": data}
    return [VectorRecord(id=str(id), **fields, **ENVELOPE) for id in ids]


def slot(id, revision):
    fields = {"feed": "english", "slot": NOW, "status": "complete", "counts": {}, "offsets": {}}
    return SlotRecord(id=id, revision=revision, **fields, **ENVELOPE)


def ids(source, count=None, **options):
    with closing(newsvec.subscribe("vectors", **source.where, follow=False, **options)) as records:
        return [record.id for record in islice(records, count)]


def test_records_are_typed_and_vectors_decode_to_numpy(source):
    source.topics.publish({"vectors": vectors("a")})
    [record] = newsvec.subscribe("vectors", **source.where, follow=False)
    assert (record.time, record.array.dtype) == (NOW, np.float32)
    np.testing.assert_allclose(record.array, [0.6, -0.8], atol=1e-3)


def test_repeats_and_stale_revisions_are_dropped(source):
    sent = [("a", 1), ("a", 1), ("b", 1), ("a", 3), ("a", 2), ("b", 2), ("a", 3)]
    source.topics.publish({"slots": [slot(*each) for each in sent]})
    got = [(r.id, r.revision) for r in newsvec.subscribe("slots", **source.where, follow=False)]
    assert got == [("a", 1), ("b", 1), ("a", 3), ("b", 2)]


def test_a_group_resumes_at_the_record_that_it_had_in_hand(source):
    source.topics.publish({"vectors": vectors(range(40))})
    first = ids(source, 15, group="ours")
    rest = ids(source, group="ours")
    assert set(first) & set(rest) == {first[-1]}
    assert len({*first, *rest}) == 40
    source.topics.publish({"vectors": vectors(["new"])})
    assert ids(source, group="ours") == ["new"]
    assert len(ids(source, group="theirs")) == len(ids(source)) == 41


def empty(source):
    """Lose the `vectors` topic, but not the groups' positions."""
    if "data" in source.where:
        for table in ("pages", "ends"):
            source.folder.database.query(f"DELETE FROM {table}")
    else:
        delete_topics(source.topics, "vectors")
        source.topics.admin.create({"vectors": topic_layout()["vectors"]})


@pytest.mark.parametrize("count", [10, 40, 90], ids=["fewer", "as-many", "more"])
def test_a_position_in_lost_records_skips_none_of_the_new(source, count, caplog):
    source.topics.publish({"vectors": vectors(range(40))})
    assert len(ids(source, group="ours")) == 40
    empty(source)
    again = [replace(record, published_at=datetime.now(UTC)) for record in vectors(range(count))]
    source.topics.publish({"vectors": again})
    assert len(ids(source, group="ours")) == count
    assert "are gone" in caplog.text
    assert ids(source, group="ours") == []


def test_a_group_goes_on_from_a_bare_position_as_format_1_has_it(source, tmp_path):
    source.topics.publish({"vectors": vectors(range(9))})
    end = source.topics.end("vectors")
    if "data" in source.where:
        with closing(sqlite3.connect(tmp_path / "groups.db")) as groups, groups:
            groups.execute("CREATE TABLE positions (name, topic, next)")
            groups.execute("INSERT INTO positions VALUES ('ours', 'vectors', ?)", [end[0]])
            groups.execute("PRAGMA user_version = 1")
    else:
        source.topics.admin.save_offsets("ours", "vectors", {at: (n, "") for at, n in end.items()})
    source.topics.publish({"vectors": vectors(["new"])})
    assert ids(source, group="ours") == ["new"]


@ON_KAFKA
def test_a_group_whose_offsets_kafka_has_dropped_still_resumes(source):
    source.topics.publish({"vectors": vectors(range(40))})
    assert len(ids(source, group="idle")) == 40
    with closing(KafkaAdminClient(**source.topics.brokers.client_options())) as admin:
        assert admin.delete_groups(["idle"]) == {"idle": "OK"}  # as offsets.retention.minutes does
    source.topics.publish({"vectors": vectors(["new"])})
    assert ids(source, group="idle") == ["new"]


@ON_KAFKA
@pytest.mark.parametrize("refill", [0, 90], ids=["left-empty", "refilled"])
def test_a_reader_gets_what_is_left_and_is_told_that_kafka_has_lost_the_rest(source, refill):
    def publish(revision, numbers):
        receipt = source.topics.publish({"vectors": vectors(numbers)})
        end = replace(slot(str(revision), revision), counts=receipt.counts, offsets=receipt.offsets)
        source.topics.publish({"slots": [end]})

    publish(1, range(20))
    assert len(ids(source)) == 20
    empty(source)
    publish(2, range(100, 100 + refill))
    got = []
    with pytest.raises(LostRecordsError, match="lost records of 'vectors'"):
        got += newsvec.subscribe("vectors", **source.where, follow=False)
    assert len(got) == refill


def test_it_follows_by_default(source):
    source.topics.publish({"vectors": vectors("a")})
    with closing(newsvec.subscribe("vectors", **source.where)) as records:
        assert next(records).id == "a"
        source.topics.publish({"vectors": vectors("b")})
        assert next(records).id == "b"


def test_records_of_a_newer_format_stop_it(source):
    source.topics.publish({"vectors": [replace(vectors("a")[0], schema=99, dim="of another type")]})
    with pytest.raises(StorageError, match="Upgrade"):
        ids(source)


@ON_KAFKA
def test_messages_that_are_no_records_are_skipped(source, caplog):
    source.topics.send(Message("vectors", b"a", value) for value in (b"\xff", b"{}", None))
    source.topics.publish({"vectors": vectors("a")})
    assert ids(source) == ["a"]
    assert caplog.text.count("no record") == 3


@ON_KAFKA
def test_the_plain_example_needs_no_newsvec(source):
    example = Path(__file__).parents[2] / "examples/plain_consumer.py"
    assert "import newsvec" not in example.read_text()
    source.topics.publish({"vectors": vectors("aab")})
    command = [sys.executable, example, *source.where.values()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = sorted(islice(process.stdout, 2))
        process.kill()
    assert lines == ["a space-1 2 1.00\n", "b space-1 2 1.00\n"]


def test_the_memory_of_ids_is_bounded():
    seen, records = Seen(size=10), vectors(range(100))
    assert all(map(seen.is_new, records))
    assert not any(map(seen.is_new, records[-10:]))
    assert seen.is_new(records[-21])


@pytest.mark.parametrize(
    ("topic", "where", "message"),
    [
        ("match", {"data": "."}, "Choose from articles"),
        ("matches", {}, "either kafka= or data="),
        ("matches", {"data": ".", "kafka": "127.0.0.1:9"}, "either kafka= or data="),
    ],
)
def test_a_wrong_call_fails_at_once(topic, where, message):
    with pytest.raises(InputError, match=message):
        newsvec.subscribe(topic, **where)


@pytest.mark.slow
def test_subscribing_loads_no_heavy_library(source):
    source.topics.publish({"vectors": vectors("a")})
    script = (
        f"import newsvec, sys; next(newsvec.subscribe('vectors', **{source.where})).array\n"
        "print(*{'torch', 'numba', 'faust', 'scipy', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "numpy\n"


def test_its_keywords_are_the_settings_for_kafka():
    for_kafka = {field.name for field in dataclasses.fields(ClusterSettings)} - {"redis"}
    assert Options.__optional_keys__ == for_kafka | {"data", "url", "token", "group", "follow"}
