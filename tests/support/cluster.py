"""A cluster of real worker processes, for tests and benchmarks."""

import dataclasses
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress

import httpx

from newsvec.errors import UnavailableError
from newsvec.streams.cluster import Cluster
from newsvec.workers.cluster.term import matched
from tests.support.services import wait_until

DOWNSTREAM = ("learner", "embedder", "matcher")


def environment(settings):
    """Return the variables that point a command at a cluster."""
    values = dataclasses.asdict(settings).items()
    return os.environ | {f"NEWSVEC_{name.upper()}": str(v) for name, v in values if v}


class WorkerProcess:
    """`newsvec worker ROLE`. `script` is Python to run in the process first."""

    def __init__(self, role, settings, log, options=(), script=""):
        self.role, self.options, self.log = role, options, log
        program = f"{script}\nfrom newsvec.cli import main\nmain()"
        command = [sys.executable, "-c", program, "worker", role, "--port", "0", *map(str, options)]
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

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.cluster.close()

    def start(self, role, *options, script=""):
        log = self.folder / f"{len(self.workers)}-{role}.log"
        self.workers.append(WorkerProcess(role, self.settings, log, options, script))
        return self.workers[-1]

    def start_all(self, roles=DOWNSTREAM):
        return [self.start(role) for role in roles]

    def wait_for_batch(self, number, seconds=300):
        """Wait until the matcher has committed it, and fail at once if a worker does."""

        def done():
            for worker in self.workers:
                assert (worker.process.poll() or 0) <= 0, worker.log.read_text()[-3000:]
            with suppress(UnavailableError):
                return matched(self.cluster.store) >= number

        wait_until(done, f"batch {number}; the logs are in {self.folder}", seconds)


def distinct(records):
    """Index records by id and revision, without what differs between runs. Repeats must agree."""
    copies = defaultdict(list)
    for record in records:
        kept = {key: record[key] for key in record if key not in ("published_at", "offsets")}
        copies[record["id"], record.get("revision")].append(kept)
    assert [same for same in copies.values() if same.count(same[0]) < len(same)] == []
    return {key: same[0] for key, same in copies.items()}


def records_of(topics, topic):
    return [json.loads(value) for page in topics.read(topic) for value in page.values]
