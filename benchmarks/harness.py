"""What the speed benchmarks share: generated input, timed commands, and tables."""

import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from newsvec.streams.inputs.generated.feed import write_slot
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.slot import SLOT_LENGTH

ARTICLES_A_SLOT = 1150
HISTORY_SLOTS = 288
TIMED_SLOTS = 48
# The timed slots cross midnight, so they pay for a period's end.
TIMED_START = datetime(2026, 3, 5, 18, tzinfo=UTC)


@dataclass(frozen=True)
class Timing:
    """What one command took. `cpu_seconds` is `user_seconds` and the system's time together."""

    seconds: float
    peak_bytes: int
    cpu_seconds: float
    user_seconds: float


def timed(*arguments: object) -> Timing:
    """Run `newsvec` as a user would, from the start of the process to its end."""
    return timed_python("-m", "newsvec", *arguments)


def timed_python(*arguments: object) -> Timing:
    """Run Python, and discard what it prints."""
    command = [sys.executable, *map(str, arguments)]
    began, before = time.perf_counter(), os.times()
    process, peak = subprocess.Popen(command, stdout=subprocess.DEVNULL), 0
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (process.wait(), time.perf_counter()))
        while not wait([ended], timeout=0.05).done:
            peak = max(peak, resident_bytes(process.pid))
    status, end = ended.result()
    if status:
        raise subprocess.CalledProcessError(status, command)
    after = os.times()
    user = after.children_user - before.children_user
    return Timing(end - began, peak, user + after.children_system - before.children_system, user)


def resident_bytes(pid: int) -> int:
    """Return the memory of a process, and what its children hold that it does not share."""
    try:
        parent = psutil.Process(pid)
        # `shared` is the pages of mapped files. A child maps no library that its parent does not.
        children = [child.memory_info() for child in parent.children()]
        return parent.memory_info().rss + sum(c.rss - getattr(c, "shared", 0) for c in children)
    except psutil.NoSuchProcess:
        return 0


@dataclass(frozen=True)
class Workbench:
    """A folder of generated feeds and data folders. Each is made once, on first use."""

    folder: Path
    seed: int

    def feed(self, first: int, slots: int, size: int = ARTICLES_A_SLOT) -> Path:
        """Return a folder of zips, from slot `first` counted from `TIMED_START`.

        History, which is never timed, leaves out the bulky columns that nothing reads.
        """
        path = self.folder / f"feed-{self.seed}-{size}-{first}-{slots}"
        if not path.exists():
            partial_path = _fresh(path.with_suffix(".partial"))
            partial_path.mkdir(parents=True)
            world = World(self.seed, size, rhythm=0)
            times = [TIMED_START + (first + n) * SLOT_LENGTH for n in range(slots)]
            with ProcessPoolExecutor() as pool:
                list(pool.map(partial(_write, world, partial_path, times[-1]), times, chunksize=4))
            partial_path.rename(path)
        return path

    def history(self, slots: int = HISTORY_SLOTS) -> Path:
        """Return a data folder that holds the slots before `TIMED_START`, all in its window."""
        path = self.folder / f"history-{self.seed}-{slots}"
        if not path.exists():
            partial_path = _fresh(path.with_suffix(".partial"))
            feed = self.feed(-slots, slots)
            timed("replay", feed, "--data", partial_path, "--window-hours", slots / 4)
            partial_path.rename(path)
        return path

    def bare_index(self) -> Path:
        """Return the index that the bare pipeline makes of the same history."""
        path = self.folder / f"bare-{self.seed}"
        if not path.exists():
            feed = self.feed(-HISTORY_SLOTS, HISTORY_SLOTS)
            timed_python("-m", "benchmarks.bare", feed, path, "--save")
        return path

    def scratch(self, copy_of: Path | None = None) -> Path:
        """Return the one data folder to write to: new, or a copy."""
        path = _fresh(self.folder / "scratch")
        if copy_of:
            shutil.copytree(copy_of, path)
            os.sync()  # or the timed run would wait for the copy's writes
        return path


def with_workbench(command: Callable[..., None]) -> Callable[..., None]:
    """Give a click command the options that choose its `Workbench`."""

    @click.option("--seed", type=int, help="Of the generated news.  [default: a new one]")
    @click.option(
        "--keep",
        type=click.Path(file_okay=False, path_type=Path),
        help="Keep feeds and histories here for later runs with the same seed and code.",
    )
    @wraps(command)
    def run(seed: int | None, keep: Path | None, **options: object) -> None:
        seed = random.randrange(10**6) if seed is None else seed
        print(f"Seed {seed}, {os.cpu_count()} cores", flush=True)
        with TemporaryDirectory(prefix="newsvec-bench-") as temporary:
            command(Workbench(keep or Path(temporary), seed), **options)

    return run


def _write(world: World, folder: Path, last: datetime, time: datetime) -> None:
    write_slot(world, time, folder, light=time < TIMED_START, listed=time == last)


def _fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def print_table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    """Print a table as Markdown, ready for the docs."""
    print()
    for row in (header, ("---",) * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
