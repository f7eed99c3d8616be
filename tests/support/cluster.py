"""A cluster of real worker processes, for tests and benchmarks."""

import dataclasses
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import closing, suppress

import httpx
import numpy as np
from kafka import KafkaAdminClient
from msgspec import to_builtins
from prometheus_client.parser import text_string_to_metric_families

from newsvec.errors import UnavailableError
from newsvec.streams.records import TOPICS
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.state.checkpoints import matched
from newsvec.streams.storage.state.snapshots import Snapshot
from newsvec.streams.subscriber import read_records
from tests.support.news import published
from tests.support.services import wait_until

DOWNSTREAM = ("learner", "embedder", "matcher")
_COMMAND = "\nfrom newsvec.cli import main\nmain()"


def environment(settings):
    """Return the variables that point a command at a cluster."""
    values = dataclasses.asdict(settings).items()
    return os.environ | {f"NEWSVEC_{name.upper()}": str(v) for name, v in values if v}


class Process:
    """A Python script that is pointed at a cluster, and whose output goes to `log`."""

    def __init__(self, script, arguments, settings, log):
        self.arguments, self.log = arguments, log
        command = [sys.executable, "-c", script, *map(str, arguments)]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, env=environment(settings), stdout=file, stderr=file, cwd=log.parent
            )

    def events(self, name):
        """Return its log entries with this event."""
        lines = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if f'"event": "{name}' in line]

    def wait_for(self, *names):
        def seen():
            ended = self.process.poll() is not None
            found = [entry for name in names for entry in self.events(name)]
            assert found or not ended, self.log.read_text()[-3000:]
            return found

        return wait_until(seen, f"{names} in {self.log}")[-1]

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self.wait_for('started')['port']}{path}", timeout=60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(90)


class Deployment:
    """Starts workers under one prefix, and kills those that are left at the end."""

    def __init__(self, settings, folder):
        self.settings, self.folder = settings, folder
        self.cluster = Cluster(settings)
        self.workers = []
        self._replaced = set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.cluster.close()

    def start(self, role, *options, script=""):
        """Start `newsvec worker ROLE`, in a process that runs `script` first."""
        return self.start_script(script + _COMMAND, "worker", role, "--port", 0, *options)

    def start_script(self, script, *arguments):
        log = self.folder / f"{len(self.workers)}-{arguments[1] if arguments else 'script'}.log"
        self.workers.append(Process(script, arguments, self.settings, log))
        return self.workers[-1]

    def replace(self, worker):
        """Kill a worker with SIGKILL, and start another like it, but with no script."""
        worker.kill()
        self._replaced.add(worker)
        return self.start_script(_COMMAND, *worker.arguments)

    def start_all(self, roles=DOWNSTREAM):
        return [self.start(role) for role in roles]

    def assert_alive(self):
        for worker in set(self.workers) - self._replaced:
            assert not worker.process.poll(), worker.log.read_text()[-3000:]

    def wait_for_batch(self, number, seconds=300):
        """Wait until the matcher has committed it, and fail at once if a worker does."""

        def done():
            self.assert_alive()
            with suppress(UnavailableError):
                return matched(self.cluster.store) >= number

        wait_until(done, f"batch {number}; the logs are in {self.folder}", seconds)


def delete_topics(topics, *names):
    with closing(KafkaAdminClient(**topics.brokers.client_options())) as admin:
        admin.delete_topics([topics.brokers.name(name) for name in names])
    wait_until(lambda: not any(map(topics.admin.exists, names)), "the topics to go")


def distinct(records):
    """Index records by id and revision, without what differs between runs. Repeats must agree."""
    copies = defaultdict(list)
    for record in records:
        kept = {key: record[key] for key in record if key not in ("published_at", "offsets")}
        copies[record["id"], record.get("revision")].append(kept)
    for same in copies.values():
        assert same.count(same[0]) == len(same), same
    return {key: same[0] for key, same in copies.items()}


def records_of(topics, topic):
    return [json.loads(value) for page in topics.read(topic) for value in page.values]


def assert_same_as_folder(cluster, folder, *, but=()):
    """Check a cluster's records, and its learner's counts and vectors, against one machine's."""
    for topic in TOPICS.keys() - but:
        ours = distinct(records_of(cluster.topics, topic))
        theirs = distinct(published(folder, topic))
        unlike = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
        assert not unlike, (topic, len(unlike), ours.get(unlike[0]), theirs.get(unlike[0]))
    with closing(read_folder(folder).store) as store:
        for prefix in (state.MODEL, state.TRAINING):
            ours, theirs = Snapshot(cluster.store, prefix), Snapshot(store, prefix)
            ours.move_to()
            theirs.move_to()
            assert ours.version == theirs.version > 0
            np.testing.assert_equal(ours.arrays, theirs.arrays)


def assert_same_stories(cluster, folder):
    for topic in ("matches", "stories", "slots"):
        with read_folder(folder) as opened:
            ours, theirs = (read_records(each.topics, topic) for each in (cluster, opened))
            assert distinct(map(to_builtins, ours)) == distinct(map(to_builtins, theirs))


def gauges(worker):
    families = text_string_to_metric_families(worker.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {"/".join([s.name, *s.labels.values()]): s.value for s in samples}
