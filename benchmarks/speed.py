"""Times `newsvec replay` beside MiniLM, on generated GDELT files, in one run.

python -m benchmarks.speed [--seed N]
"""

from pathlib import Path
from statistics import median

import click

from benchmarks import peers
from benchmarks.harness import (
    ARTICLES_A_SLOT,
    TIMED_SLOTS,
    Timing,
    Workbench,
    print_table,
    timed,
    with_workbench,
)
from newsvec.streams.inputs.files.source import read_slots

_PEER_SAMPLE = 2000


def replay(bench: Workbench, history: Path | None) -> Timing:
    """Time the 48 slots, into a fresh copy of `history` or an empty folder."""
    return timed("replay", bench.feed(0, TIMED_SLOTS), "--data", bench.scratch(history))


def restart(bench: Workbench) -> Timing:
    """Time a start that restores everything and then finds nothing new in one slot."""
    published = sorted(bench.feed(-288, 288).glob("*.zip"))[-3:]
    return timed("replay", *published, "--data", bench.scratch(bench.history()))


@click.command(help=__doc__)
@click.option("--runs", default=3, show_default=True, help="The median of this many is reported.")
@with_workbench
def main(bench: Workbench, runs: int) -> None:
    """Print the table."""
    articles = [each for slot in read_slots([bench.feed(0, TIMED_SLOTS)]) for each in slot.articles]
    sample = articles[:: len(articles) // _PEER_SAMPLE]
    history, on_torch, on_onnx = bench.history(), peers.on_torch(), peers.on_onnx()
    # A machine's speed drifts, so the peers take turns with newsvec.
    full, by_torch, empty, by_onnx = zip(
        *(
            (
                replay(bench, history),
                peers.articles_a_second(on_torch, sample),
                replay(bench, None),
                peers.articles_a_second(on_onnx, sample),
            )
            for _ in range(runs)
        ),
        strict=True,
    )
    timings = {"after 72 hours of history": full, "into an empty folder": empty}
    torch, onnx = median(by_torch), median(by_onnx)
    ready = median(restart(bench).seconds for _ in range(runs))

    rows = []
    for name, each in timings.items():
        rate = len(articles) / median(timing.seconds for timing in each)
        spread = f"{min(t.seconds for t in each):.1f} to {max(t.seconds for t in each):.1f}"
        peak = f"{max(timing.peak_bytes for timing in each) / 1e9:.2f} GB"
        figures = f"{rate:,.0f}", f"{rate / torch:.1f}", f"{rate / onnx:.1f}", spread, peak
        rows.append((f"`replay`, {name}", *figures))
    rows.append(("MiniLM, sentence-transformers", f"{torch:,.0f}", "1", "", "", ""))
    rows.append(("MiniLM, ONNX Runtime", f"{onnx:,.0f}", "", "1", "", ""))
    print_table(("", "Articles a second", "× MiniLM", "× ONNX", "Seconds", "Peak memory"), rows)
    seconds = median(timing.seconds for timing in timings["after 72 hours of history"])
    slots = ready / (seconds * ARTICLES_A_SLOT / len(articles))
    print(f"\nA restart with a full window takes {ready:.1f} s, the time of {slots:.1f} slots.")


if __name__ == "__main__":
    main()
