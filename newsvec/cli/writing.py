"""`newsvec run` and `newsvec replay`: the commands that write to a data folder."""

import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import free_port_by_default, option, settings, watchlists_option
from newsvec.cli.read import in_words
from newsvec.cli.serve import announce_dashboard
from newsvec.cli.terminal import counted, note, printable, progress_bar, size
from newsvec.errors import InputError
from newsvec.settings import (
    ClusterSettings,
    FolderSettings,
    PipelineSettings,
    ServerSettings,
    SourceSettings,
)

if TYPE_CHECKING:
    from newsvec.streams.inputs.files.source import FileSource
    from newsvec.streams.records import SlotRecord
    from newsvec.streams.storage.folder import Folder
    from newsvec.workers.local.runtime import LocalRuntime

BYTES_AN_ARTICLE = 3200
"""What an article adds to the topics or to Parquet; see docs/performance.md."""

_ARTICLES_A_SLOT = {False: 1150, True: 2100}  # the English feed's mean, and that of both feeds
_BYTES_A_ROW = {".zip": 4000, ".gz": 4000, ".jsonl": 400, ".ndjson": 400}
_BYTES_A_GKG_ROW = 12_500

parquet_option = option(
    "--parquet",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write articles and vectors to Parquet files in this folder, instead of to the "
    "articles, vectors and matches topics.",
)


@click.command()
@settings(
    following=SourceSettings,
    folder=FolderSettings,
    pipeline=PipelineSettings,
    server=ServerSettings,
)
@parquet_option
@watchlists_option
def run(
    following: SourceSettings,
    folder: FolderSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    parquet: Path | None,
    watchlists: Path | None,
) -> None:
    """Follow GDELT's feed and any RSS feeds, and serve the dashboard.

    It goes on where it stopped, and fills in what it missed. Stop it with Ctrl-C or SIGTERM.
    With --until-idle and neither --host nor --port, it picks a free port.
    """
    from newsvec.workers.logs import log_slot

    def on_slot(record: "SlotRecord") -> None:
        totals.add(record)
        if not record.backfill:
            log_slot(record)

    if following.until_idle:
        server = free_port_by_default(server)
    with reported(folder) as totals:
        follow_sources(
            following, folder, pipeline, server, on_slot, parquet=parquet, watchlists=watchlists
        )


def follow_sources(
    following: SourceSettings,
    folder: FolderSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    on_slot: Callable[["SlotRecord"], None],
    *,
    on_serving: Callable[[str], None] = announce_dashboard,
    parquet: Path | None = None,
    watchlists: Path | None = None,
    generated: bool = False,
) -> None:
    """Run the pipeline on live sources until it is stopped or, if the settings say so, idle."""
    from newsvec.threads import tune_process

    tune_process()
    from newsvec.cli.inbox import submitting
    from newsvec.streams.storage.folder import read_folder
    from newsvec.workers.health import stop_on_signal

    announced = False

    def progress(done: int, total: int) -> None:
        nonlocal announced
        if not announced:
            announced = True
            articles = (total - done) * _ARTICLES_A_SLOT[following.translation]
            announce_disk(articles, parquet or folder.data)
        bar(done, total)

    with stop_on_signal() as stop:
        from newsvec.streams.inputs.live import live_sources
        from newsvec.workers.stages.kernels import load_kernels

        sources = live_sources(following, progress)  # it refuses bad settings, so it comes first
        with local_runtime(
            folder, pipeline, parquet,
            generated=generated, stop=stop, watchlists=watchlists, sends=True,
        ) as runtime:  # fmt: skip
            from newsvec.web.server import serving  # while the window is read

            with (
                read_folder(folder.data) as reader,
                submitting(reader) as submit,
                serving(reader, server, runtime.heartbeat.healthy, submit) as url,
            ):
                on_serving(url)
                if not following.until_idle:
                    load_kernels()
                with progress_bar("Catching up") as bar:
                    runtime.run(sources, stop=stop, on_slot=on_slot)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@settings(folder=FolderSettings, pipeline=PipelineSettings, cluster=ClusterSettings)
@parquet_option
@watchlists_option
def replay(
    paths: tuple[Path, ...],
    folder: FolderSettings,
    pipeline: PipelineSettings,
    cluster: ClusterSettings,
    parquet: Path | None,
    watchlists: Path | None,
) -> None:
    """Run files through the pipeline in time order, then exit.

    PATHS are GDELT's GKG, Mentions and Events files (zipped, gzipped or plain, or exported as CSV),
    your own articles (JSON Lines, CSV, TSV, Excel, Parquet, RSS or Atom), or folders of any of
    these. What was already published is not published again, so an interrupted replay can simply be
    repeated.

    If newsvec is running on the data folder, the files go to it. With --kafka and --redis they go
    to a cluster, whose workers carry on after this exits.

    With --watchlists it prints the alerts that the files raise, and sends none.
    """
    from newsvec.threads import tune_process

    tune_process()
    from newsvec.streams.storage.folder.inbox import is_drained

    if watchlists and (cluster.kafka or cluster.redis or is_drained(folder.data)):
        raise InputError(
            "A running newsvec or a cluster has its own --watchlists. Leave that out, or try it "
            "on another --data."
        )
    if cluster.kafka or cluster.redis:
        if parquet:
            raise InputError("--parquet is for one machine. From a cluster, use `newsvec export`.")
        _replay_into_cluster(paths, cluster, pipeline)
        return
    if is_drained(folder.data):
        if parquet or pipeline.given():
            raise InputError(
                f"newsvec is running on {folder.data} with its own settings. "
                "Stop it first, or leave out --parquet and the pipeline's options."
            )
        _replay_into_writer(paths, folder.data)
        return
    with (
        file_source(paths) as files,
        local_runtime(folder, pipeline, parquet, watchlists=watchlists) as runtime,
        _showing_alerts(folder.data) if watchlists else nullcontext(),
        reported(folder) as totals,
    ):
        announce_disk(estimated_articles(paths), parquet or folder.data)
        runtime.run([files], on_slot=totals.add)


def _replay_into_writer(paths: tuple[Path, ...], data: Path) -> None:
    from newsvec.cli.inbox import send_to_writer
    from newsvec.streams.inputs.source import Context

    _refuse_generated(data)
    with file_source(paths) as files:
        articles, rejects = send_to_writer(data, files.slots(Context()))
    sent = counted(articles, "article")
    note(f"Sent {sent} to the running newsvec, which has published those that were new.")
    if rejects:
        rows = counted(rejects, "row")
        note(f"{rows} rejected: see `newsvec read rejects --data {shlex.quote(str(data))}`.")


def _refuse_generated(data: Path) -> None:
    from newsvec.streams.storage.folder import is_generated

    if is_generated(data):
        raise InputError(f"{data} holds the demo's fictional news. Use another --data.")


def _replay_into_cluster(
    paths: tuple[Path, ...], servers: ClusterSettings, pipeline: PipelineSettings
) -> None:
    from newsvec.streams.inputs.source import Context
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.workers.cluster.replay import replay_into
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with Cluster(servers) as cluster, file_source(paths) as files:
        articles, rejects = replay_into(cluster, pipeline, files.slots(Context()))
    note(f"Sent {counted(articles, 'article')} to the cluster, which publishes those that are new.")
    if rejects:
        rows = counted(rejects, "row")
        note(f"{rows} rejected: see `newsvec read rejects`, with the same --kafka and --prefix.")


@contextmanager
def local_runtime(
    folder: FolderSettings,
    settings: PipelineSettings,
    parquet: Path | None = None,
    *,
    generated: bool = False,
    stop: Event | None = None,
    watchlists: Path | None = None,
    sends: bool = False,
) -> Iterator["LocalRuntime"]:
    """Take the data folder as its writer, and restore the stages from it."""
    from newsvec.streams.storage.folder import mark_generated, write_folder
    from newsvec.streams.storage.folder.inbox import draining

    watched = None
    if watchlists:
        from newsvec.alerts.watchlists import Watchlists

        watched = Watchlists(watchlists, sends=sends)
    with write_folder(folder.data) as opened, draining(folder.data) as inbox:
        if generated:
            mark_generated(folder.data)
        else:
            _refuse_generated(folder.data)
        from newsvec.streams.storage.parquet import ParquetParts
        from newsvec.threads import rest_collector
        from newsvec.workers.local.runtime import LocalRuntime
        from newsvec.workers.logs import configure_logs

        configure_logs()
        migrate(opened, stop)
        parts = ParquetParts(parquet) if parquet else None
        runtime = LocalRuntime(opened, settings, parts, inbox=inbox, watchlists=watched)
        if parts and (others := parts.spaces() - {runtime.pipeline.learner.model.space}):
            note(
                f"{parquet} holds vectors of another space ({', '.join(sorted(others))}), which "
                "cannot be compared with the new ones. Each file's name begins with its space."
            )
        rest_collector()
        yield runtime


def migrate(folder: "Folder", stop: Event | None = None) -> None:
    """Migrate a folder that another model made. `stop` ends the command, and undoes that work."""
    from newsvec.workers.migration import migrate_folder

    def progress(done: int, total: int) -> None:
        if stop and stop.is_set():
            raise click.exceptions.Exit
        bar(done, total)

    with progress_bar("Migrating") as bar:
        migrate_folder(folder, progress)


def announce_disk(articles: float, folder: Path) -> None:
    """Say how much disk a long backfill needs, before it starts."""
    needed = articles * BYTES_AN_ARTICLE
    if needed >= 5e8:
        free = shutil.disk_usage(folder).free
        advice = " Free some, or take in a shorter span." if needed > free else ""
        note(f"This needs about {size(needed)} in {folder}, which has {size(free)} free.{advice}")


class Totals(Counter[str]):
    """The records that were published, by topic, and the slots, by status."""

    def add(self, record: "SlotRecord") -> None:
        self.update(record.counts)
        self[record.status] += 1


@contextmanager
def reported(folder: FolderSettings) -> Iterator[Totals]:
    """Say at the end what was published, even if an error cut the work short."""
    totals, where = Totals(), f"--data {shlex.quote(str(folder.data))}"
    try:
        yield totals
        if not totals:
            note("Nothing new to publish.")
    finally:
        if totals["complete"]:
            articles = counted(totals["matches"], "article")
            note(f"Published {articles} in {counted(totals['complete'], 'slot')}.")
        if totals["missing"]:
            note(f"{counted(totals['missing'], 'slot')} missing: see `newsvec status {where}`.")
        if totals["rejects"]:
            rows = counted(totals["rejects"], "row")
            note(f"{rows} rejected: see `newsvec read rejects {where}`.")


@contextmanager
def file_source(paths: tuple[Path, ...]) -> Iterator["FileSource"]:
    """Give the source that reads files and folders, with a progress bar."""
    from newsvec.streams.inputs.files.source import FileSource

    with progress_bar("Replaying") as bar:
        yield FileSource(paths, lambda fraction: bar(fraction, 1))


def estimated_articles(paths: tuple[Path, ...]) -> float:
    """Tell roughly how many articles there are, from the sizes of the files."""
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sum(
        file.stat().st_size / _BYTES_A_ROW.get(file.suffix.lower(), _BYTES_A_GKG_ROW)
        for file in files
        if file.is_file()
    )


@contextmanager
def _showing_alerts(data: Path) -> Iterator[None]:
    """Print, at the end, the alerts that were published meanwhile."""
    from newsvec.streams.storage.folder import read_folder
    from newsvec.streams.storage.topics import RecordDecoder

    with read_folder(data) as folder:
        start, decode = folder.topics.end("alerts"), RecordDecoder("alerts")
        yield
        start = {0: max(start[0], folder.topics.removed("alerts")[0])}
        values = [value for page in folder.topics.read("alerts", start) for value in page.values]
    for record in filter(None, map(decode, values)):
        click.echo("\n".join(map(printable, in_words(record))))
    note(f"{counted(len(values), 'alert')} would have fired. A replay sends none.")
