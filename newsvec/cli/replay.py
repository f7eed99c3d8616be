"""`newsvec replay`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import settings
from newsvec.cli.terminal import counted, note, progress_bar
from newsvec.cli.writing import announce_disk, local_runtime, parquet_option, reported
from newsvec.errors import InputError
from newsvec.settings import ClusterSettings, FolderSettings, PipelineSettings

if TYPE_CHECKING:
    from newsvec.streams.slot import Slot

_ZIPPED_BYTES_AN_ARTICLE = 4000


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
    with local_runtime(folder, pipeline, parquet) as runtime, reported(folder) as totals:
        announce_disk(_zipped_bytes(paths) / _ZIPPED_BYTES_AN_ARTICLE, parquet or folder.data)
        runtime.run(slots_to_replay(paths), from_feed=False, on_slot=totals.add)


def _replay_into_cluster(
    paths: tuple[Path, ...], servers: ClusterSettings, pipeline: PipelineSettings
) -> None:
    from newsvec.streams.cluster import Cluster
    from newsvec.workers.cluster.replay import replay_into
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with closing(Cluster(servers)) as cluster:
        articles, rejects = replay_into(cluster, pipeline, slots_to_replay(paths))
    note(f"Sent {counted(articles, 'article')} to the cluster, which publishes those that are new.")
    if rejects:
        rows = counted(rejects, "row")
        note(f"{rows} rejected: see `newsvec read rejects`, with the same --kafka and --prefix.")


def slots_to_replay(paths: tuple[Path, ...]) -> Iterator["Slot"]:
    """Read files with a progress bar.

    Raises:
        InputError: At the end, if not one row could be used.
    """
    from newsvec.streams.files import read_slots

    usable, first_reject = False, None
    with progress_bar("Replaying") as progress:
        for slot in read_slots(paths, lambda fraction: progress(fraction, 1)):
            usable = usable or bool(slot.articles or slot.events or slot.mentions)
            first_reject = first_reject or next(iter(slot.rejects), None)
            yield slot
    if not usable:
        first = first_reject
        cause = f"{first.file}, line {first.line}: {first.reason}" if first else "there are no rows"
        raise InputError(f"Nothing could be read: {cause}")


def _zipped_bytes(paths: tuple[Path, ...]) -> int:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sum(file.stat().st_size for file in files if file.suffix.lower() in (".zip", ".gz"))
