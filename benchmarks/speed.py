"""Times newsvec beside the bare pipeline and MiniLM, in turns, on generated GDELT files.

python -m benchmarks.speed [--seed N] [--stream FILE]...
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import click

from benchmarks import peers
from benchmarks.harness import (
    TIMED_SLOTS,
    TIMED_START,
    Timing,
    Workbench,
    print_table,
    timed,
    timed_python,
    with_workbench,
)
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.generated import serve

BARE = "Polars, a static embedding and USearch"

_PEER_SAMPLE = 2000


def replay(bench: Workbench, path: Path, history: Path | None = None) -> Timing:
    """Time a replay into a fresh copy of `history`, or into an empty folder."""
    return timed("replay", path, "--data", bench.scratch(history))


def backfill(bench: Workbench, feed: Path, history: Path) -> Timing:
    """Time `run` as it fetches the same files from loopback, and serves the dashboard."""
    with serve(feed) as url:
        options = "--feed", url, "--since", TIMED_START.isoformat(), "--until-idle"
        return timed("run", *options, "--data", bench.scratch(history))


def restart(bench: Workbench) -> Timing:
    """Time a start that restores everything and then finds nothing new in one slot."""
    published = sorted(bench.feed(-288, 288).glob("*.zip"))[-3:]
    return timed("replay", *published, "--data", bench.scratch(bench.history()))


@click.command(help=__doc__)
@click.option("--runs", default=3, show_default=True, help="The median of this many is reported.")
@click.option(
    "--stream",
    "streams",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Also replay this file of real news, into an empty folder.",
)
@with_workbench
def main(bench: Workbench, runs: int, streams: tuple[Path, ...]) -> None:
    """Print the table."""
    feed, history = bench.feed(0, TIMED_SLOTS), bench.history()
    articles = [each for slot in read_slots([feed]) for each in slot.articles]
    commands: dict[str, Callable[[], Timing]] = {
        "`replay`, after 72 hours of history": partial(replay, bench, feed, history),
        BARE: partial(timed_python, "-m", "benchmarks.bare", feed, bench.bare_index()),
        "`run`'s backfill, after the same history": partial(backfill, bench, feed, history),
        "`replay`, into an empty folder": partial(replay, bench, feed),
    }
    sizes = dict.fromkeys(commands, len(articles))
    for path in streams:
        commands[name := f"`replay` of {path.name}"] = partial(replay, bench, path)
        sizes[name] = sum(len(slot.articles) for slot in read_slots([path]))
    sample, count = articles[:: len(articles) // _PEER_SAMPLE], len(articles)
    encoders = {"sentence-transformers": peers.on_torch(), "ONNX Runtime": peers.on_onnx()}

    # A machine's speed drifts, so all take turns.
    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    rates: dict[str, list[float]] = {name: [] for name in encoders}
    for _ in range(runs):
        for name, command in commands.items():
            timings[name].append(command())
        for name, encode in encoders.items():
            rates[name].append(peers.articles_a_second(encode, sample))

    rows, bare = [], count / median(timing.seconds for timing in timings[BARE])
    for name, each in timings.items():
        seconds, peak = [t.seconds for t in each], max(t.peak_bytes for t in each)
        rate, spread = sizes[name] / median(seconds), f"{min(seconds):.1f} to {max(seconds):.1f}"
        rows.append((name, f"{rate:,.0f}", f"{rate / bare:.2f}", spread, f"{peak / 1e9:.2f} GB"))
    for name, rate in zip(rates, map(median, rates.values()), strict=True):
        rows.append((f"MiniLM, on {name}", f"{rate:,.0f}", f"{rate / bare:.2f}", "", ""))
    print_table(("", "Articles a second", "× the bare pipeline", "Seconds", "Peak memory"), rows)
    print(f"\nA restart with a full window takes {restart(bench).seconds:.1f} s.")


if __name__ == "__main__":
    main()
