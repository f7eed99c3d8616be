"""Real worker processes, under every fault at once."""

import re

import pytest

from newsvec.streams.inputs.generated import World, serve, write_slot
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.cluster.kafka import Message
from newsvec.streams.storage.state.checkpoints import INPUTS
from tests.support import news
from tests.support.cluster import Deployment, assert_same_as_folder, records_of
from tests.support.services import wait_until

pytestmark = [pytest.mark.services, pytest.mark.slow]

# The matcher has changed its window and published its matches by then.
FAIL_IN_THE_THIRD_BATCH = """
from newsvec.workers.cluster.roles import matcher
real = matcher.slot_record
matcher.slot_record = lambda batch, *rest: 1 / 0 if batch.number == 3 else real(batch, *rest)
"""
SUBSCRIBER = """
import newsvec, os
where = {"kafka": os.environ["NEWSVEC_KAFKA"], "prefix": os.environ["NEWSVEC_PREFIX"]}
for match in newsvec.subscribe("matches", group="alerts", **where):
    print("got", match.id, flush=True)
"""
OUTPUTS = {"ingest": "articles", "embedder": "terms", "learner": "vectors", "matcher": "matches"}


class Feed:
    """Generated slots that appear one at a time, until there are 12,000 articles or more."""

    def __init__(self, folder):
        self.folder, self.world = folder, World(seed=11, articles_per_slot=1000)
        self.slots, self.ids = 0, set()

    def next_slot(self):
        time = news.START + self.slots * SLOT_LENGTH
        self.ids |= {g.article.id for g in write_slot(self.world, time, self.folder, light=True)}
        self.slots += 1


def test_twelve_thousand_articles_survive_every_fault(
    cluster_settings, kafka_server, redis_server, tmp_path
):
    feed = Feed(tmp_path / "feed")
    feed.next_slot()

    with serve(feed.folder) as url, Deployment(cluster_settings, tmp_path) as deployment:
        topics = deployment.cluster.topics

        def while_publishing(role):
            """Bring a slot, and return as the role's first records of it appear."""
            deployment.wait_for_batch(feed.slots)
            before = topics.end(OUTPUTS[role])
            feed.next_slot()
            wait_until(lambda: topics.end(OUTPUTS[role]) != before, f"the {role} to publish")

        following = ["--feed", url, "--since", news.START.isoformat()]
        workers = {
            "ingest": deployment.start("ingest", *following, "--poll-seconds", 0.2),
            "learner": deployment.start("learner"),
            "embedder": deployment.start("embedder"),
            "second embedder": deployment.start("embedder"),
            "matcher": deployment.start("matcher", script=FAIL_IN_THE_THIRD_BATCH),
        }
        deployment.wait_for_batch(1)
        subscriber = deployment.start_script(SUBSCRIBER)

        feed.next_slot()
        feed.next_slot()
        failed = workers["matcher"]
        assert failed.process.wait(300) == 1
        assert "ZeroDivisionError" in failed.log.read_text()
        workers["matcher"] = deployment.replace(failed)

        for role in INPUTS:
            while_publishing(role)
            workers[role] = deployment.replace(workers[role])

        while_publishing("ingest")
        kafka_server.restart()

        while_publishing("learner")
        redis_server.stop()
        workers["matcher"].wait_for("waiting")
        assert workers["matcher"].get("/healthz").status_code == 200
        redis_server.start()

        deployment.wait_for_batch(feed.slots)
        topics.send(Message(topic, b"key", b"poison") for topic in [*INPUTS.values(), "matches"])
        while len(feed.ids) < 12_000:
            feed.next_slot()
        deployment.wait_for_batch(feed.slots)

        def received():
            return re.findall(r"^got (\w{16})$", subscriber.log.read_text(), re.MULTILINE)

        wait_until(lambda: len(received()) >= len(feed.ids), "the subscriber")
        assert sorted(received()) == sorted(feed.ids)
        assert [worker.terminate() for worker in workers.values()] == [0] * 5

        unbroken = tmp_path / "unbroken"
        news.newsvec("run", *following, "--until-idle", "--port", 0, "--data", unbroken)
        assert_same_as_folder(deployment.cluster, unbroken, but={"rejects"})
        assert len({reject["id"] for reject in records_of(topics, "rejects")}) == len(INPUTS)
        assert sum(topics.end("matches").values()) > len(feed.ids) + 1, "some were redelivered"
