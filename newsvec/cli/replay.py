"""`newsvec replay`."""

from pathlib import Path

import click

from newsvec.cli.files import estimated_articles, slots_to_replay
from newsvec.cli.options import settings
from newsvec.cli.terminal import counted, note
from newsvec.cli.writing import announce_disk, local_runtime, parquet_option, reported
from newsvec.errors import InputError
from newsvec.settings import ClusterSettings, FolderSettings, PipelineSettings


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@settings(folder=FolderSettings, pipeline=PipelineSettings, cluster=ClusterSettings)
@parquet_option
def replay(
    paths: tuple[Path, ...],
    folder: FolderSettings,
    pipeline: PipelineSettings,
    cluster: ClusterSettings,
    parquet: Path | None,
) -> None:
    """Run files through the pipeline in time order, then exit.

    PATHS are GDELT's GKG, Mentions and Events files (zipped, gzipped or plain, or exported as CSV),
    your own articles as JSON Lines, or folders of any of these. What was already published is not
    published again, so an interrupted replay can simply be repeated.

    With --kafka and --redis, the files go to a cluster, whose workers carry on after this exits.
    """
    if cluster.kafka or cluster.redis:
        if parquet:
            raise InputError("--parquet is for one machine. From a cluster, use `newsvec export`.")
        _replay_into_cluster(paths, cluster, pipeline)
        return
    with (
        slots_to_replay(paths) as slots,
        local_runtime(folder, pipeline, parquet) as runtime,
        reported(folder) as totals,
    ):
        announce_disk(estimated_articles(paths), parquet or folder.data)
        runtime.run(slots, from_feed=False, on_slot=totals.add)


def _replay_into_cluster(
    paths: tuple[Path, ...], servers: ClusterSettings, pipeline: PipelineSettings
) -> None:
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.workers.cluster.replay import replay_into
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with Cluster(servers) as cluster, slots_to_replay(paths, prepare=False) as slots:
        articles, rejects = replay_into(cluster, pipeline, slots)
    note(f"Sent {counted(articles, 'article')} to the cluster, which publishes those that are new.")
    if rejects:
        rows = counted(rejects, "row")
        note(f"{rows} rejected: see `newsvec read rejects`, with the same --kafka and --prefix.")
