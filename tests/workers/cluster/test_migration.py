"""A change of format or of model in a cluster, with the roles driven by hand in this process."""

from contextlib import suppress
from functools import partial
from itertools import count

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import newsvec
from newsvec.cli import main
from newsvec.errors import StorageError
from newsvec.models.pretrained import pretrained
from newsvec.streams.records import TOPICS
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.state.checkpoints import INPUTS, matched
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.subscriber import read_records
from newsvec.workers.cluster.task import SupersededError
from tests.support.cluster import Deployment, assert_same_stories, environment
from tests.support.news import generated_slots, publish, slot
from tests.support.roles import CrashError, begin, everything_in, set_back, work
from tests.support.upgrading import another_model, article_of, copy_of, unpack_fixture

pytestmark = [pytest.mark.services, pytest.mark.slow]

SLOTS = generated_slots(6, size=40)


def leave_work_in_flight(cluster):
    """Match two batches, and leave one each on `embedded`, `terms`, `chunks` and `inbox`."""
    work(cluster, slots=SLOTS[:2])
    for taken, each in zip((3, 2, 1, 0), SLOTS[2:], strict=True):
        work(cluster, list(INPUTS)[:taken], [each])


def test_a_cluster_with_work_in_flight_is_migrated_as_a_folder_is_across_any_crash(
    cluster, tmp_path, monkeypatch
):
    with another_model(tmp_path / "model"):
        publish(tmp_path / "data", SLOTS[:2])
        leave_work_in_flight(cluster)
        old_matcher = begin(cluster, "matcher")
    publish(tmp_path / "data", SLOTS)
    really_commit = cluster.store.commit_if

    def commit(writes, last, *arguments):
        if next(writes) == last:
            raise CrashError
        return really_commit(*arguments)

    for last in count(1):
        work(cluster, ["embedder", "matcher"])
        assert matched(cluster.store) == 2
        with monkeypatch.context() as patch, suppress(CrashError):
            patch.setattr(cluster.store, "commit_if", partial(commit, count(), last))
            begin(cluster, "learner")
            break
    assert last > 3
    with pytest.raises(SupersededError):
        old_matcher.catch_up()
    work(cluster)
    assert_same_stories(cluster, tmp_path / "data")


def test_a_batch_in_flight_that_kafka_has_lost_stops_the_migration_untouched(cluster, tmp_path):
    with another_model(tmp_path):
        leave_work_in_flight(cluster)
    cluster.topics.admin.remove_before("chunks", {3: cluster.topics.end("chunks")[3]})
    before = everything_in(cluster.store)
    with pytest.raises(StorageError, match="no longer has batch 3"):
        begin(cluster, "learner")
    assert everything_in(cluster.store) == before


def test_an_emptied_redis_is_rebuilt_with_the_new_model(cluster, tmp_path):
    with another_model(tmp_path):
        work(cluster, slots=SLOTS[:2])
    work(cluster, slots=SLOTS[2:3])
    set_back(cluster.store, {})
    work(cluster, reversed(INPUTS), SLOTS[3:4])
    work(cluster)
    assert (matched(cluster.store), needs_migration(cluster.store)) == (4, False)


def test_workers_migrate_format_1_and_reembed_runs_beside_them(cluster, cluster_settings, tmp_path):
    data = unpack_fixture(1, tmp_path / "data")
    with read_folder(data) as folder:
        records = {topic: list(read_records(folder.topics, topic)) for topic in TOPICS}
        ends = records.pop("slots")
        for end in ends:
            batch = {
                topic: records[topic][at[0] - end.counts[topic] : at[0]]
                for topic, at in end.offsets.items()
            }
            offsets = cluster.topics.publish(batch).offsets
            cluster.topics.publish({"slots": [replace(end, offsets=offsets)]})
        cluster.store.commit({key: folder.store.get(key) for key in folder.store.keys("")})
    old = list(map(article_of, records["articles"]))
    copies = slot(*map(copy_of, old), time=old[-1].time)
    publish(data, [copies])
    reembed = partial(CliRunner().invoke, main, ["reembed"], env=environment(cluster_settings))
    assert "Start the workers" in reembed().stderr
    with pytest.raises(StorageError, match="learner"):
        newsvec.load(redis=cluster_settings.redis, prefix=cluster_settings.prefix).embed("Floods")

    work(cluster, ["ingest"], [copies])
    with Deployment(cluster_settings, tmp_path) as deployment:
        deployment.start_all()
        deployment.wait_for_batch(4)
        assert "Published 30 vectors" in reembed().stderr
        assert "Every article" in reembed().stderr
    assert_same_stories(cluster, data)
    vectors = [
        r for r in read_records(cluster.topics, "vectors") if r.model[:6] == pretrained().digest
    ]
    assert sorted(r.id for r in vectors) == sorted(a.id for a in old + copies.articles)
    assert not cluster.store.get(state.MIGRATING)
