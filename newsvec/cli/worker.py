"""`newsvec worker`."""

from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Event

import click

from newsvec.cli.options import free_port_by_default, option, settings, watchlists_option
from newsvec.cli.serve import announce_dashboard
from newsvec.errors import InputError
from newsvec.settings import (
    ClusterSettings,
    PipelineSettings,
    ServerSettings,
    ShardSettings,
    SourceSettings,
)

ROLES = ("ingest", "parser", "learner", "embedder", "shard", "matcher", "dashboard")


@click.command()
@click.argument("role", type=click.Choice(ROLES, case_sensitive=False))
@settings(
    cluster=ClusterSettings,
    following=SourceSettings,
    pipeline=PipelineSettings,
    server=ServerSettings,
    sharding=ShardSettings,
)
@watchlists_option
@option(
    "--archive",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="A lasting folder for the dashboard's archive of old stories, and its catalog.",
)
def worker(
    role: str,
    archive: Path | None,
    cluster: ClusterSettings,
    following: SourceSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    sharding: ShardSettings,
    watchlists: Path | None,
) -> None:
    """Run one role of a cluster, on Kafka and Redis, until SIGTERM or Ctrl-C.

    Further parsers, embedders, shards and dashboards share the work. A second ingest, learner or
    matcher stands by. Shards are needed, and used, only by a matcher that is given --sharded.
    Parsers are optional: they download and parse GDELT's slots for ingest, and need its --feed.

    Only ingest uses the other options of the sources, and only the matcher --watchlists. Every role
    serves /metrics and /healthz; with neither --host nor --port, all but the dashboard pick a free
    port.
    """
    if role != "dashboard" and not find_spec("faust"):
        raise InputError('A worker needs the `cluster` extra: pip install ".[cluster]".')
    from newsvec.threads import tune_process
    from newsvec.workers.health import stop_on_signal

    tune_process()
    with stop_on_signal() as stop:
        from newsvec.workers.logs import configure_logs

        configure_logs()
        if role == "dashboard":
            _serve_dashboard(cluster, pipeline, server, archive, stop)
        else:
            from newsvec.workers.cluster.process import run_worker

            server = free_port_by_default(server)
            run_worker(role, cluster, pipeline, following, server, stop, watchlists, sharding)


def _serve_dashboard(
    servers: ClusterSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    home: Path | None,
    stop: Event,
) -> None:
    from newsvec.cli.inbox import submitting
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.web.server import serving
    from newsvec.workers.cluster.layout import prepare
    from newsvec.workers.cluster.worker import StoppedError, retry_outages, sleep_or_stop
    from newsvec.workers.metrics import show_gauges

    with Cluster(servers) as cluster, suppress(StoppedError):
        retry_outages(lambda: prepare(cluster, pipeline), partial(sleep_or_stop, stop))
        with (
            submitting(cluster) as submit,
            serving(cluster, server, submit=submit, home=home) as url,
        ):
            announce_dashboard(url)
            show_gauges(cluster, stop)
