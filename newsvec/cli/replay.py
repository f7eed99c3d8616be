"""`newsvec replay`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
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

# Roughly, to tell beforehand how many articles there are.
_BYTES_A_ROW = {".zip": 4000, ".gz": 4000, ".jsonl": 400, ".ndjson": 400}
_BYTES_A_GKG_ROW = 12_500
_ARTICLES_WORTH_A_PROCESS = 5000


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
        announce_disk(_estimated_articles(paths), parquet or folder.data)
        runtime.run(slots, from_feed=False, on_slot=totals.add)


def _replay_into_cluster(
    paths: tuple[Path, ...], servers: ClusterSettings, pipeline: PipelineSettings
) -> None:
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.workers.cluster.replay import replay_into
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with closing(Cluster(servers)) as cluster, slots_to_replay(paths, prepare=False) as slots:
        articles, rejects = replay_into(cluster, pipeline, slots)
    note(f"Sent {counted(articles, 'article')} to the cluster, which publishes those that are new.")
    if rejects:
        rows = counted(rejects, "row")
        note(f"{rows} rejected: see `newsvec read rejects`, with the same --kafka and --prefix.")


@contextmanager
def slots_to_replay(paths: tuple[Path, ...], *, prepare: bool = True) -> Iterator[Iterator["Slot"]]:
    """Read files with a progress bar. With `prepare`, much input is read by a second process.

    The slots end with an `InputError` if not one row could be used.
    """
    from newsvec.streams.inputs.files.reader import read_slots
    from newsvec.workers.local.reading import read_elsewhere

    ours_alone = any(str(path).startswith(("/dev/", "/proc/")) for path in paths)  # such as stdin
    with progress_bar("Replaying") as bar:

        def progress(fraction: float) -> None:
            bar(fraction, 1)

        if prepare and not ours_alone and _estimated_articles(paths) > _ARTICLES_WORTH_A_PROCESS:
            with read_elsewhere(paths, progress) as slots:
                yield _checked(slots)
        else:
            yield _checked(read_slots(paths, progress))


def _checked(slots: Iterator["Slot"]) -> Iterator["Slot"]:
    usable, first = False, None
    for slot in slots:
        usable = usable or bool(slot.articles or slot.events or slot.mentions)
        first = first or next(iter(slot.rejects), None)
        yield slot
    if not usable:
        cause = f"{first.file}, line {first.line}: {first.reason}" if first else "there are no rows"
        raise InputError(f"Nothing could be read: {cause}")


def _estimated_articles(paths: tuple[Path, ...]) -> float:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sum(
        file.stat().st_size / _BYTES_A_ROW.get(file.suffix.lower(), _BYTES_A_GKG_ROW)
        for file in files
        if file.is_file()
    )
