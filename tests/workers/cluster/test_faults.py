"""Real worker processes with shards, on three brokers, under every fault at once."""

import re
from contextlib import ExitStack

import pytest

from newsvec.query.status import read_backlog
from newsvec.settings import ClusterSettings
from newsvec.streams.inputs.generated import World, serve, write_slot
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import INPUTS
from tests.support import news, services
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
# The topic that grows as a role works on a slot.
SIGNS = {
    "ingest": "articles",
    "embedder": "terms",
    "learner": "vectors",
    "shard": "embedded",
    "matcher": "matches",
}


class Feed:
    """Generated slots that appear one at a time, until there are 12,000 articles or more."""

    def __init__(self, folder):
        self.folder, self.world = folder, World(seed=11, articles_per_slot=1000)
        self.slots, self.ids = 0, set()

    def next_slot(self):
        time = news.START + self.slots * SLOT_LENGTH
        self.ids |= {g.article.id for g in write_slot(self.world, time, self.folder, light=True)}
        self.slots += 1


@pytest.fixture
def brokers(first_broker, tmp_path):
    others = (services.Kafka(tmp_path / str(n), n, first_broker, services.GROUPS) for n in (2, 3))
    with ExitStack() as stack:
        yield [first_broker, *map(stack.enter_context, others)]


def test_twelve_thousand_articles_survive_every_fault(brokers, redis_server, tmp_path):
    addresses = ",".join(broker.address for broker in brokers)
    settings = ClusterSettings(kafka=addresses, redis=redis_server.url, prefix="faults")
    feed = Feed(tmp_path / "feed")
    feed.next_slot()

    with serve(feed.folder) as url, Deployment(settings, tmp_path) as deployment:
        topics = deployment.cluster.topics

        def while_working(role):
            """Bring a slot, and return as the role is at work on it."""
            deployment.wait_for_batch(feed.slots)
            before = topics.end(SIGNS[role])
            feed.next_slot()
            wait_until(lambda: topics.end(SIGNS[role]) != before, f"the {role} to work")

        following = ["--feed", url, "--since", news.START.isoformat()]
        workers = {
            "ingest": deployment.start("ingest", *following, "--poll-seconds", 0.2),
            "learner": deployment.start("learner"),
            "embedder": deployment.start("embedder"),
            "second embedder": deployment.start("embedder"),
            "matcher": deployment.start("matcher"),
        }
        deployment.wait_for_batch(1)
        subscriber = deployment.start_script(SUBSCRIBER)

        workers["shard"] = deployment.start("shard")
        unsharded = workers["matcher"]
        workers["matcher"] = deployment.start(
            "matcher", "--sharded", script=FAIL_IN_THE_THIRD_BATCH
        )
        assert unsharded.terminate() == 0
        feed.next_slot()
        deployment.wait_for_batch(2)
        workers["second shard"] = deployment.start("shard")
        assert len(workers["second shard"].wait_for("active")["lanes"]) == 6

        feed.next_slot()
        failed = workers["matcher"]
        assert failed.process.wait(300) == 1
        assert "ZeroDivisionError" in failed.log.read_text()
        workers["matcher"] = deployment.replace(failed)

        for role in SIGNS:
            while_working(role)
            workers[role] = deployment.replace(workers[role])

        while_working("shard")
        brokers[2].stop()  # for good

        while_working("ingest")
        brokers[0].restart()  # so too few are left, for a while

        while_working("learner")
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
        backlog = read_backlog(deployment.cluster)
        assert [role.workers for role in backlog.roles] == [1, 2, 1, 2, 1]
        assert (backlog.lanes, backlog.unheld_lanes) == (12, [])
        assert [worker.terminate() for worker in workers.values()] == [0] * 7

        unbroken = tmp_path / "unbroken"
        news.newsvec("run", *following, "--until-idle", "--port", 0, "--data", unbroken)
        assert_same_as_folder(deployment.cluster, unbroken, but={"rejects"})
        assert len({reject["id"] for reject in records_of(topics, "rejects")}) == len(INPUTS)
        assert sum(topics.end("matches").values()) > len(feed.ids) + 1, "some were redelivered"
