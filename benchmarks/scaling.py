"""Times `newsvec replay` with larger slots and with a longer window, on generated GDELT files.

python -m benchmarks.scaling [--seed N]
"""

import click
import numpy as np

from benchmarks.harness import (
    ARTICLES_A_SLOT,
    HISTORY_SLOTS,
    TIMED_SLOTS,
    Workbench,
    print_table,
    timed,
    with_workbench,
)


@click.command(help=__doc__)
@click.option("--runs", default=3, show_default=True, help="The median of this many is reported.")
@with_workbench
def main(bench: Workbench, runs: int) -> None:
    """Print the table."""
    cases = {
        "1,150 articles a slot, 72 hours": (ARTICLES_A_SLOT, TIMED_SLOTS, HISTORY_SLOTS),
        "Ten times the articles a slot": (10 * ARTICLES_A_SLOT, TIMED_SLOTS // 4, HISTORY_SLOTS),
        "Four times the window": (ARTICLES_A_SLOT, TIMED_SLOTS, 4 * HISTORY_SLOTS),
    }
    measured: dict[str, list[tuple[float, float, float]]] = {name: [] for name in cases}
    for _ in range(runs):
        for name, (size, slots, history) in cases.items():
            feed, data = bench.feed(0, slots, size), bench.scratch(bench.history(history))
            took = timed("replay", feed, "--data", data, "--window-hours", history / 4)
            micros = (
                seconds / (size * slots) * 1e6 for seconds in (took.seconds, took.user_seconds)
            )
            measured[name].append((*micros, took.peak_bytes / 1e6))
    medians = {name: np.median(each, axis=0) for name, each in measured.items()}
    usual = next(iter(medians.values()))
    rows = [
        (
            name,
            *(
                f"{value:,.0f} ({value / base:.2f}×)"
                for value, base in zip(each, usual, strict=True)
            ),
        )
        for name, each in medians.items()
    ]
    print_table(("Load", "µs an article", "User CPU µs an article", "Peak MB"), rows)


if __name__ == "__main__":
    main()
