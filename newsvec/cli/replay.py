"""`newsvec replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import settings
from newsvec.cli.terminal import progress_bar
from newsvec.cli.writing import announce_disk, local_runtime, parquet_option, reported
from newsvec.errors import InputError
from newsvec.settings import FolderSettings, PipelineSettings

if TYPE_CHECKING:
    from newsvec.streams.slot import Slot

_ZIPPED_BYTES_AN_ARTICLE = 4000


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@settings(folder=FolderSettings, pipeline=PipelineSettings)
@parquet_option
def replay(
    paths: tuple[Path, ...],
    folder: FolderSettings,
    pipeline: PipelineSettings,
    parquet: Path | None,
) -> None:
    """Run files through the pipeline in time order, then exit.

    PATHS are GDELT's GKG, Mentions and Events files (zipped, gzipped or plain, or exported as CSV),
    your own articles as JSON Lines, or folders of any of these. What was already published is not
    published again, so an interrupted replay can simply be repeated.
    """
    with local_runtime(folder, pipeline, parquet) as runtime, reported(folder) as totals:
        announce_disk(_zipped_bytes(paths) / _ZIPPED_BYTES_AN_ARTICLE, parquet or folder.data)
        runtime.run(slots_to_replay(paths), from_feed=False, on_slot=totals.add)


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
