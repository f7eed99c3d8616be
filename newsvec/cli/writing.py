"""What `run`, `replay` and `demo` share: opening the runtime, and reporting on its work."""

import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option
from newsvec.cli.terminal import counted, note, progress_bar, size
from newsvec.errors import InputError
from newsvec.settings import FolderSettings, PipelineSettings

if TYPE_CHECKING:
    from newsvec.streams.records import SlotRecord
    from newsvec.streams.storage.folder import Folder
    from newsvec.workers.local.runtime import LocalRuntime

BYTES_AN_ARTICLE = 3200
"""What an article adds to the topics or to Parquet; see docs/performance.md."""


parquet_option = option(
    "--parquet",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write articles and vectors to Parquet files in this folder, instead of to the "
    "articles, vectors and matches topics.",
)


@contextmanager
def local_runtime(
    folder: FolderSettings,
    settings: PipelineSettings,
    parquet: Path | None = None,
    *,
    generated: bool = False,
    stop: Event | None = None,
) -> Iterator["LocalRuntime"]:
    """Take the data folder as its writer, and restore the stages from it."""
    from newsvec.streams.storage.folder import is_generated, mark_generated, write_folder

    with write_folder(folder.data) as opened:
        if generated:
            mark_generated(folder.data)
        elif is_generated(folder.data):
            raise InputError(f"{folder.data} holds the demo's fictional news. Use another --data.")
        from newsvec.streams.storage.parquet import ParquetParts
        from newsvec.workers.local.runtime import LocalRuntime
        from newsvec.workers.logs import configure_logs
        from newsvec.workers.threads import rest_collector, share_heap

        configure_logs()
        share_heap()
        migrate(opened, stop)
        parts = ParquetParts(parquet) if parquet else None
        runtime = LocalRuntime(opened, settings, parts)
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
