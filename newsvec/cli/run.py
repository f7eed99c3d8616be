"""`newsvec run`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import free_port_by_default, settings
from newsvec.cli.serve import announce_dashboard
from newsvec.cli.terminal import progress_bar
from newsvec.cli.writing import announce_disk, local_runtime, parquet_option, reported
from newsvec.settings import (
    FeedSettings,
    FolderSettings,
    PipelineSettings,
    ServerSettings,
)

if TYPE_CHECKING:
    from newsvec.streams.records import SlotRecord

_ARTICLES_A_SLOT = {False: 1150, True: 2100}  # the English feed's mean, and that of both feeds


@click.command()
@settings(
    feed=FeedSettings, folder=FolderSettings, pipeline=PipelineSettings, server=ServerSettings
)
@parquet_option
def run(
    feed: FeedSettings,
    folder: FolderSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    parquet: Path | None,
) -> None:
    """Follow GDELT's feed, and serve the dashboard.

    It goes on where it stopped, and fills in what it missed. Stop it with Ctrl-C or SIGTERM.
    With --until-idle and neither --host nor --port, it picks a free port.
    """
    from newsvec.workers.logs import log_slot

    def on_slot(record: "SlotRecord") -> None:
        totals.add(record)
        if not record.backfill:
            log_slot(record)

    if feed.until_idle:
        server = free_port_by_default(server)
    with reported(folder) as totals:
        follow_feed(feed, folder, pipeline, server, on_slot, parquet=parquet)


def follow_feed(
    feed: FeedSettings,
    folder: FolderSettings,
    pipeline: PipelineSettings,
    server: ServerSettings,
    on_slot: Callable[["SlotRecord"], None],
    *,
    on_serving: Callable[[str], None] = announce_dashboard,
    parquet: Path | None = None,
    generated: bool = False,
) -> None:
    """Run the pipeline on a feed until it is stopped or, if the settings say so, idle."""
    from newsvec.streams.storage.folder import read_folder
    from newsvec.web.server import serving
    from newsvec.workers.health import stop_on_signal

    with (
        stop_on_signal() as stop,
        local_runtime(folder, pipeline, parquet, generated=generated, stop=stop) as runtime,
        read_folder(folder.data) as reader,
        serving(reader, server, runtime.heartbeat.healthy) as url,
    ):
        from newsvec.streams.inputs.gdelt.poller import follow

        on_serving(url)
        with progress_bar("Catching up") as bar:
            announced = False

            def progress(done: int, total: int) -> None:
                nonlocal announced
                if not announced:
                    announced = True
                    articles = (total - done) * _ARTICLES_A_SLOT[feed.translation]
                    announce_disk(articles, parquet or folder.data)
                bar(done, total)

            slots = follow(feed, runtime.pipeline.ingest.ledger, stop, progress, runtime.note_polls)
            runtime.run(slots, from_feed=True, on_slot=on_slot)
