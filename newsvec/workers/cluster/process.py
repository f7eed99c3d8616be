"""A worker as a process: its probes, its gauges, and how it starts and stops."""

import asyncio
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import structlog
from threadpoolctl import threadpool_limits

from newsvec.settings import (
    ClusterSettings,
    PipelineSettings,
    ServerSettings,
    ShardSettings,
    SourceSettings,
)
from newsvec.streams.storage.cluster import Cluster
from newsvec.threads import rest_collector
from newsvec.workers import metrics
from newsvec.workers.cluster.app import consume
from newsvec.workers.cluster.layout import prepare
from newsvec.workers.cluster.task import Role, Task
from newsvec.workers.cluster.worker import Member, StoppedError, Worker, retry_outages
from newsvec.workers.health import serve_probes
from newsvec.workers.metrics import show_gauges
from newsvec.workers.stages.kernels import load_kernels

_GRACE_SECONDS = 20.0
_RESTART_SECONDS = 1.0

log = structlog.get_logger(__name__)


def run_worker(
    name: str,
    servers: ClusterSettings,
    pipeline: PipelineSettings,
    following: SourceSettings,
    server: ServerSettings,
    stop: threading.Event,
    watchlists: Path | None,
    sharding: ShardSettings,
) -> None:
    """Run any role but the dashboard until `stop` is set. A bug ends it by raising."""
    with Cluster(servers) as cluster:
        worker: Member
        if name == "shard":
            from newsvec.workers.cluster.roles.shard import ShardWorker

            worker = ShardWorker(cluster, stop, sharding.max_lanes)
        elif name == "parser":
            from newsvec.workers.cluster.roles.parser import ParserWorker

            worker = ParserWorker(cluster, stop, following)
        else:
            role = _role(name, pipeline, following, stop, watchlists, sharding)
            worker = Worker(cluster, name, role, stop)
        rest_collector()
        with (
            serve_probes(server, worker.heartbeat) as port,
            threadpool_limits(1, "blas"),  # as on one machine, so that sums come out the same
            suppress(StoppedError),
        ):
            metrics.OUTAGE.labels("servers").set(1)  # until they have answered
            log.info("started", role=name, host=server.host, port=port)
            threading.Thread(target=_exit_after_grace, args=(worker,), daemon=True).start()
            retry_outages(partial(prepare, cluster, pipeline), worker.sleep)
            threading.Thread(target=show_gauges, args=(cluster, stop), daemon=True).start()
            load_kernels(name)
            while True:
                asyncio.run(consume(worker))
                worker.sleep(_RESTART_SECONDS)  # raises if it ended because of `stop`
                retry_outages(partial(prepare, cluster, pipeline), worker.sleep)
    if worker.failure:
        raise worker.failure
    log.info("stopped")


def _role(
    name: str,
    pipeline: PipelineSettings,
    following: SourceSettings,
    stop: threading.Event,
    watchlists: Path | None,
    sharding: ShardSettings,
) -> Callable[[Task], Role[Any]]:
    """Import only the role that is needed, since each has its own heavy libraries."""
    if name == "ingest":
        from newsvec.streams.inputs.live import live_sources
        from newsvec.workers.cluster.roles.ingest import PollingIngestRole

        live_sources(
            following
        )  # a standby too refuses bad settings now, and not when it takes over
        return partial(PollingIngestRole, settings=pipeline, following=following, done=stop)
    if name == "learner":
        from newsvec.workers.cluster.roles.learner import LearnerRole

        return partial(LearnerRole, settings=pipeline)
    if name == "embedder":
        from newsvec.workers.cluster.roles.embedder import EmbedderRole

        return EmbedderRole
    from newsvec.alerts.watchlists import Watchlists
    from newsvec.workers.cluster.roles.matcher import MatcherRole

    watched = Watchlists(watchlists, sends=True) if watchlists else None
    return partial(MatcherRole, settings=pipeline, watchlists=watched, sharded=sharding.sharded)


def _exit_after_grace(worker: Member) -> None:
    """Exit soon after a stop, since a client can block for minutes. Any step is crash-safe."""
    worker.stop.wait()
    time.sleep(_GRACE_SECONDS)
    log.warning("stopped without waiting any longer", exc_info=worker.failure)
    os._exit(1 if worker.failure else 0)
