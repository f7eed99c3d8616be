"""Three real brokers, one of which is killed and comes back with an empty disk."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

import newsvec
from newsvec.query.status import read_backlog
from newsvec.settings import ClusterSettings, PipelineSettings
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers.cluster.layout import prepare, topic_layout
from newsvec.workers.cluster.replay import replay_into
from tests.support import services
from tests.support.cluster import DOWNSTREAM, Deployment
from tests.support.news import generated_slots
from tests.support.services import wait_until

pytestmark = [pytest.mark.services, pytest.mark.slow]

SLOTS = generated_slots(2, size=30)


def partitions(cluster):
    brokers = cluster.topics.brokers
    names = [brokers.name(topic) for topic in topic_layout()]
    topics = cluster.topics.admin._request(lambda client: client.describe_topics(names))
    return [partition for topic in topics for partition in topic["partitions"]]


def wait_for_replicas(cluster, count):
    def in_sync():
        return {len(partition["isr_nodes"]) for partition in partitions(cluster)} == {count}

    wait_until(in_sync, f"{count} replicas in sync", seconds=90)


def test_a_broker_that_dies_and_loses_its_disk_costs_no_record_and_is_no_outage(
    first_broker, redis_server, tmp_path
):
    with ExitStack() as stack:
        settings = ClusterSettings(
            kafka=first_broker.address, redis=redis_server.url, prefix="three"
        )
        early = stack.enter_context(Cluster(replace(settings, prefix="early")))
        prepare(early, PipelineSettings())  # while there is one broker
        others = [
            services.Kafka(tmp_path / str(n), n, first_broker, services.GROUPS) for n in (2, 3)
        ]
        others = list(map(stack.enter_context, others))

        deployment = stack.enter_context(Deployment(settings, tmp_path))
        cluster = deployment.cluster
        for each in (early, cluster):
            prepare(each, PipelineSettings())
            wait_for_replicas(each, 3)
            assert each.topics.admin.configuration("matches")["min.insync.replicas"] == "2"
        *_, matcher = deployment.start_all()
        replay_into(cluster, PipelineSettings(), SLOTS[:1])
        deployment.wait_for_batch(1)

        assert [role.workers for role in read_backlog(cluster).roles] == [0, 1, 1, 1]
        groups = [cluster.topics.brokers.name(role) for role in DOWNSTREAM]
        found = cluster.topics.admin._request(
            lambda client: client._manager.run(client._find_coordinator_ids, groups)
        )
        # The hardest one to lose is a group's coordinator.
        survivor, victim = sorted(others, key=lambda broker: broker.node in found.values())
        assert victim.node in found.values()
        victim.stop()
        wait_for_replicas(cluster, 2)
        assert read_backlog(cluster).roles
        replay_into(cluster, PipelineSettings(), SLOTS[1:])
        deployment.wait_for_batch(2)
        wait_until(
            lambda: (
                'newsvec_outage{of="servers"} 0.0' in (text := matcher.get("/metrics").text)
                and "newsvec_model_version 2.0" in text
            ),
            "the outage to end",
            seconds=60,
        )
        assert [role.workers for role in read_backlog(cluster).roles] == [0, 1, 1, 1]

        victim.format()
        victim.start()
        wait_for_replicas(cluster, 3)
        survivor.stop()  # so that the one that was emptied must serve
        wait_for_replicas(cluster, 2)
        where = {"kafka": first_broker.address, "prefix": settings.prefix, "follow": False}
        for topic in ("vectors", "matches"):
            ids = [record.id for record in newsvec.subscribe(topic, **where)]
            assert sorted(ids) == sorted(each.id for slot in SLOTS for each in slot.articles)
