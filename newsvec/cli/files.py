"""The files that `replay` and `evaluate` are given, read with a progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from newsvec.cli.terminal import progress_bar
from newsvec.errors import InputError

if TYPE_CHECKING:
    from newsvec.streams.slot import Slot

_BYTES_A_ROW = {".zip": 4000, ".gz": 4000, ".jsonl": 400, ".ndjson": 400}
_BYTES_A_GKG_ROW = 12_500
_ARTICLES_WORTH_A_PROCESS = 5000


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

        if prepare and not ours_alone and estimated_articles(paths) > _ARTICLES_WORTH_A_PROCESS:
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


def estimated_articles(paths: tuple[Path, ...]) -> float:
    """Tell roughly how many articles there are, from the sizes of the files."""
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sum(
        file.stat().st_size / _BYTES_A_ROW.get(file.suffix.lower(), _BYTES_A_GKG_ROW)
        for file in files
        if file.is_file()
    )
