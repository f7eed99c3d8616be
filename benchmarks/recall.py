"""Compares the index's matches with those of an exact search of the window, on a stream of news.

python -m benchmarks.recall FILE... [--window-hours H]
"""

from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import print_table
from newsvec.models.arrays import Bools, Floats
from newsvec.models.matching import matcher
from newsvec.models.matching.index import NO_ROW
from newsvec.models.matching.pairs import Pairs, Search, closest_pairs, find_pairs
from newsvec.models.matching.rows import DENSE_LENGTH, FULL_WEIGHT, Table
from newsvec.models.matching.window import Window
from newsvec.models.model import Features
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots

SETTINGS = PipelineSettings()
COMPARED = 3000  # articles, at the stream's end
NEAREST = 512  # the scorer takes no more than a quarter of these


def cosines(table: Table, first: int) -> Floats:
    """Return the cosine of every row from `first` on with every row."""
    weights = table.weights / FULL_WEIGHT * np.repeat(table.lengths[:, 0], table.sizes)
    columns = np.unique(table.keys, return_inverse=True)[1]
    words = csr_array((weights.astype(np.float32), columns, table.starts))
    dense = table.dense * (table.lengths[:, 1:, None] / DENSE_LENGTH)
    dense = dense.reshape(len(dense), -1)
    return np.asarray(dense[first:] @ dense.T + (words @ words[first:].T).toarray().T)


def exact_pairs(window: Window, first: int, in_reach: Bools, search: Search) -> Pairs:
    """Return what `find_pairs` would if it looked at every row."""
    find_pairs(window, first, in_reach, search)  # for the index, and for the suspected reprints
    table = window.table
    nearest = np.argsort(-cosines(table, first) * in_reach, axis=1)[:, :NEAREST]
    repeats = window.index.repeats(table, range(first, len(window)), in_reach)
    candidates = np.hstack([np.where(in_reach[nearest], nearest, NO_ROW), repeats])
    return closest_pairs(table, first, candidates, search)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--window-hours", default=SETTINGS.window_hours, show_default=True)
def main(paths: tuple[Path, ...], window_hours: float) -> None:
    """Print the recall."""
    trainer, slots = Trainer.untrained("", SETTINGS.period), list(read_slots(paths))
    indexed, exact = (
        matcher.WindowMatcher(window_hours, SETTINGS.threshold, SETTINGS.max_matches)
        for _ in range(2)
    )
    limits = {"Every published match": SETTINGS.max_matches, "Each article's best match": 1}
    found: dict[str, list[bool]] = {name: [] for name in limits}
    left = sum(len(slot.articles) for slot in slots)
    for slot in slots:
        left -= len(slot.articles)
        if not (articles := list({article.id: article for article in slot.articles}.values())):
            continue
        trainer.learn(features := Features(articles), slot.time, 1)
        given = features, trainer.model.embed(features), slot.time
        outcome = indexed.add(*given)
        if left >= COMPARED:
            exact.restore([outcome.segment])
            continue
        with patch.object(matcher, "find_pairs", exact_pairs):
            all_wanted = exact.add(*given).matches
        for wanted, got in zip(all_wanted, outcome.matches, strict=True):
            for name, limit in limits.items():
                ids = {match.id for match in got[:limit]}
                found[name] += [match.id in ids for match in wanted[:limit]]
    rows = [(name, f"{len(hits):,}", f"{np.mean(hits):.3f}") for name, hits in found.items()]
    print_table((f"In a window of {len(indexed.window):,}", "Matches", "Recall"), rows)


if __name__ == "__main__":
    main()
