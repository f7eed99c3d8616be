"""Says how many of the matches of an exact search of the window the index finds, in a stream.

python -m benchmarks.recall FILE... [--window-hours H]
"""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import print_table
from newsvec.models.arrays import Bools, Floats, look_up
from newsvec.models.features.terms import Features
from newsvec.models.matching import matcher
from newsvec.models.matching.index import NO_ROW
from newsvec.models.matching.pairs import Pairs, Search, closest_pairs, find_pairs
from newsvec.models.matching.rows import DENSE_LENGTH, FULL_WEIGHT, Table, hex_ids
from newsvec.models.matching.window import Window
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots

SETTINGS = PipelineSettings()
COMPARED = 2000  # articles, at the stream's end
NEAREST = 512  # the scorer takes no more than a quarter of these


def cosines(table: Table, first: int) -> Floats:
    """Return the cosine of every row from `first` on with every row."""
    weights = table.weights / FULL_WEIGHT * np.repeat(table.lengths[:, 0], table.sizes)
    ours = np.unique(table.keys[table.starts[first] :]).astype(np.uint64)
    columns = 1 + look_up(ours, table.keys.astype(np.uint64))  # other terms share column 0
    words = csr_array((weights.astype(np.float32), columns, table.starts))
    dense = table.dense * (table.lengths[:, 1:, None] / np.float32(DENSE_LENGTH))
    dense = dense.reshape(len(dense), -1)
    return np.asarray(dense[first:] @ dense.T + (words @ words[first:].T).toarray().T)


def exact_pairs(
    indexed: set[tuple[int, str]], window: Window, first: int, in_reach: Bools, search: Search
) -> Pairs:
    """Return what `find_pairs` would if it looked at every row. Add its own pairs to `indexed`."""
    pairs, table = find_pairs(window, first, in_reach, search), window.table
    indexed.update(zip(pairs.query - first, hex_ids(table.ids[pairs.other]), strict=True))
    closeness = cosines(table, first) * in_reach
    nearest = np.argpartition(closeness, -min(NEAREST, len(window)))[:, -NEAREST:]
    repeats = window.index.repeats(table, range(first, len(window)), in_reach)
    candidates = np.hstack([np.where(in_reach[nearest], nearest, NO_ROW), repeats])
    return closest_pairs(table, first, candidates, search)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--window-hours", default=SETTINGS.window_hours, show_default=True)
def main(paths: tuple[Path, ...], window_hours: float) -> None:
    """Print the recall."""
    trainer, slots = Trainer.untrained("", SETTINGS.period), list(read_slots(paths))
    stream = matcher.WindowMatcher(window_hours, SETTINGS.threshold, SETTINGS.max_matches)
    limits = {"Every published match": SETTINGS.max_matches, "Each article's best match": 1}
    found: dict[str, list[bool]] = {name: [] for name in limits}
    left = sum(len(slot.articles) for slot in slots)
    for slot in slots:
        left -= len(slot.articles)
        if not (articles := list({article.id: article for article in slot.articles}.values())):
            continue
        trainer.learn(features := Features(articles), slot.time, 1)
        indexed: set[tuple[int, str]] = set()
        search = find_pairs if left >= COMPARED else partial(exact_pairs, indexed)
        with patch.object(matcher, "find_pairs", search):
            outcome = stream.add(features, trainer.model.embed(features), slot.time)
        for place, matches in enumerate(outcome.matches if left < COMPARED else ()):
            for name, limit in limits.items():
                found[name] += [(place, match.id) in indexed for match in matches[:limit]]
    rows = [(name, f"{len(hits):,}", f"{np.mean(hits):.3f}") for name, hits in found.items()]
    print_table((f"In a window of {len(stream.window):,}", "Matches", "Recall"), rows)


if __name__ == "__main__":
    main()
