"""Times each command and the Python client, on one generated slot and on a full window.

python -m benchmarks.commands [--seed N]
"""

import shutil
from pathlib import Path

import click

from benchmarks.harness import Timing, Workbench, print_table, timed, timed_python, with_workbench
from newsvec.query.history import History
from newsvec.query.indexes import WindowStories
from newsvec.streams.storage.folder import read_folder

_SUBSCRIBE = "for r in newsvec.subscribe({!r}, data=sys.argv[1], follow=False): {}"
_PROGRAMS = {
    "`subscribe('matches')`": _SUBSCRIBE.format("matches", "r.matches"),
    "`subscribe('vectors')`": _SUBSCRIBE.format("vectors", "r.array"),
    "`load()`, then `embed`": "newsvec.load(data=sys.argv[1]).embed([{'title': 'Ferry aground'}])",
    "`load()`, then `search`": "newsvec.load(data=sys.argv[1]).search('ferry aground')",
}


def measure(data: Path, feed: Path) -> dict[str, Timing]:
    """Time everything on one data folder, which `feed` filled."""
    out = data / "out"
    out.mkdir()
    with read_folder(data) as folder:
        first, second = (s.entities[0] for s in WindowStories(History(folder)).largest(2))
    tables = "--stories", out / "stories.parquet", "--matches", out / "matches.parquet"
    commands: dict[str, list[object]] = {
        "`status`": ["status"],
        "`read matches`": ["read", "matches"],
        "`read vectors`": ["read", "vectors"],
        "`export`": ["export", out / "articles.parquet"],
        "`export`, with stories and matches": ["export", out / "articles.parquet", *tables],
        "`export-entities`": ["export-entities", out / "entities.bin"],
        "`search`": ["search", "harbour strike"],
        "`trends`": ["trends"],
        "`topics`": ["topics"],
        "`topics`, again": ["topics"],
        "`map`, after `topics`": ["map"],
        "`entity`": ["entity", first],
        "`entity`, of another name": ["entity", second],
    }
    timings = {"`--help`": timed("--help")}
    timings |= {name: timed(*arguments, "--data", data) for name, arguments in commands.items()}
    timings["`evaluate`, which replays its input"] = timed(
        "evaluate", feed, "--out", out / "report"
    )
    for name, program in _PROGRAMS.items():
        timings[name] = timed_python("-c", f"import newsvec, sys\n{program}", data)
    shutil.rmtree(out)
    return timings


@click.command(help=__doc__)
@with_workbench
def main(bench: Workbench) -> None:
    """Print the table."""
    small, large = (
        measure(bench.scratch(bench.history(slots)), bench.feed(-slots, slots))
        for slots in (1, 288)
    )
    rows = [
        (
            name,
            *(f"{t.cpu_seconds:.1f} s, {t.peak_bytes / 1e6:,.0f} MB" for t in (one, large[name])),
        )
        for name, one in small.items()
    ]
    print_table(("CPU time and peak memory", "One slot", "331,200 articles"), rows)


if __name__ == "__main__":
    main()
