"""Shard workers on threads of this process, with the lanes dealt by hand."""

import threading
import time
from functools import partial

from newsvec.settings import PipelineSettings
from newsvec.streams.storage.state.shards import read_plan, read_searched
from newsvec.workers.cluster.roles.matcher import MatcherRole
from newsvec.workers.cluster.roles.shard import ShardWorker
from newsvec.workers.cluster.task import Task
from tests.support.roles import work
from tests.support.services import wait_until

UPSTREAM = ("ingest", "embedder", "learner")


class Shards:
    def __init__(self, cluster):
        self.cluster, self.workers, self._matchers = cluster, [], []

    def start(self, lanes, **options):
        self.workers.append(worker := ShardWorker(self.cluster, threading.Event(), **options))
        worker.resume(set(lanes))
        worker.tick()
        return worker

    def deal(self, count):
        return [self.start(range(first, 12, count)) for first in range(count)]

    def stop(self, *workers):
        for worker in workers:
            worker.stop.set()
            worker.close_task()
            if worker.failure:
                raise worker.failure

    def matcher(self, **options):
        """Start a sharded matcher's task, which waits for the shards as a worker would."""
        deadline = time.monotonic() + 180

        def pause():
            self.stop(*(worker for worker in self.workers if worker.failure))
            assert time.monotonic() < deadline, "the shards do not answer"

        role = partial(MatcherRole, settings=PipelineSettings(**options), sharded=True)
        self._matchers.append(Task(self.cluster, "matcher", [0], role, pause))
        return self._matchers[-1]

    def close(self):
        for matcher in self._matchers:
            matcher.close()
        self.stop(*self.workers)

    def wait_for_answers(self, lanes=range(12)):
        """Wait until the lanes have been searched for all that is embedded."""
        store, end = self.cluster.store, self.cluster.topics.end("embedded")[0]

        def done():
            searched = read_searched(store, read_plan(store))
            return all(lane in searched and searched[lane].next == end for lane in lanes)

        wait_until(done, "the shards")


def match(matcher, slots=(), **options):
    """Bring slots as far as the shards, and have a sharded matcher take all that is there."""
    work(matcher.cluster, UPSTREAM, slots, **options)
    matcher.catch_up()
