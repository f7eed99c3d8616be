"""What commands show a person: progress, notes, and strangers' text made harmless."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import click

# Control characters, line separators, and the marks that reorder the text after them.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOG_EVERY_SECONDS = 30


def printable(text: str) -> str:
    """Return text that cannot steer a terminal."""
    return _STEERING.sub(" ", text)


def print_json(*documents: bytes) -> None:
    """Print compact JSON, one document a line.

    A pipe gets the bytes as they are. A terminal gets the same values, with JSON's escapes in place
    of the characters that could steer it.
    """
    if sys.stdout.isatty():
        for document in documents:
            print(_STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", document.decode()))
    else:
        sys.stdout.buffer.write(b"\n".join([*documents, b""]))
    sys.stdout.flush()


def note(text: str) -> None:
    """Tell the user something, apart from the command's output."""
    print(printable(text), file=sys.stderr, flush=True)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 slot" or "2,000 slots"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(length: timedelta) -> str:
    """Return a length of time in its largest fitting unit."""
    seconds = max(length.total_seconds(), 0)
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds), "second")


def size(byte_count: float) -> str:
    """Return a number of bytes in megabytes or gigabytes."""
    return f"{byte_count / 1e9:,.1f} GB" if byte_count >= 1e9 else f"{byte_count / 1e6:,.1f} MB"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, float], None]]:
    """Give a function of (done, total). It draws a bar at a terminal, and a rare line elsewhere."""
    if not sys.stderr.isatty():
        yield _progress_lines(label)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, visible=False)
        yield lambda done, total: bar.update(
            task, completed=done, total=total, visible=done < total
        )


def _progress_lines(label: str) -> Callable[[float, float], None]:
    last = time.monotonic()

    def report(done: float, total: float) -> None:
        nonlocal last
        if done < total and time.monotonic() - last > _LOG_EVERY_SECONDS:
            last = time.monotonic()
            click.echo(f"{label}: {done / total:.0%}", err=True)

    return report
