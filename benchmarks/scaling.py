"""Times `newsvec replay` with larger slots and with a longer window, on generated GDELT files.

python -m benchmarks.scaling [--seed N]
"""

import click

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
@with_workbench
def main(bench: Workbench) -> None:
    """Print the table."""
    cases = {
        "1,150 articles a slot, 72 hours": (ARTICLES_A_SLOT, TIMED_SLOTS, HISTORY_SLOTS),
        "Ten times the articles a slot": (10 * ARTICLES_A_SLOT, TIMED_SLOTS // 4, HISTORY_SLOTS),
        "Four times the window": (ARTICLES_A_SLOT, TIMED_SLOTS, 4 * HISTORY_SLOTS),
    }
    measured = []
    for size, slots, history in cases.values():
        feed, data = bench.feed(0, slots, size), bench.scratch(bench.history(history))
        timing = timed("replay", feed, "--data", data, "--window-hours", history / 4)
        measured.append((timing.seconds / (size * slots), timing.peak_bytes))
    usual_seconds, usual_bytes = measured[0]
    rows = [
        (
            name,
            f"{seconds * 1e6:.0f} µs ({seconds / usual_seconds:.2f}×)",
            f"{peak / 1e9:.2f} GB ({peak / usual_bytes:.2f}×)",
        )
        for name, (seconds, peak) in zip(cases, measured, strict=True)
    ]
    print_table(("Load", "Time an article", "Peak memory"), rows)


if __name__ == "__main__":
    main()
