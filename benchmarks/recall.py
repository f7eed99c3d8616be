"""Says how many of the matches of an exact search of the window the index finds, in a stream.

python -m benchmarks.recall FILE... [--window-hours H]
"""

from pathlib import Path

import click
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import print_table
from newsvec.models.arrays import Floats, look_up
from newsvec.models.features.terms import Features
from newsvec.models.matching.density import note_neighbourhoods
from newsvec.models.matching.hits import Hits, measured
from newsvec.models.matching.index import ROW_BITS
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.pairs import (
    Candidates,
    Pairs,
    SearchLimits,
    closest_pairs,
    merged_pairs,
)
from newsvec.models.matching.rows import DENSE_LENGTH, FULL_WEIGHT, Table, hex_ids
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots

SETTINGS = PipelineSettings()
COMPARED = 2000  # articles, at the stream's end
NEAREST = 512  # the scorer takes no more than a quarter of these


def cosines(table: Table, first: int) -> Floats:
    """Return the cosine of every row from `first` on with every row."""
    weights = table.weights / FULL_WEIGHT * np.repeat(table.lengths[:, 0], np.diff(table.starts))
    ours = np.unique(table.keys[table.starts[first] :]).astype(np.uint64)
    columns = 1 + look_up(ours, table.keys.astype(np.uint64))  # other terms share column 0
    words = csr_array((weights.astype(np.float32), columns, table.starts))
    dense = table.dense * (table.lengths[:, 1:, None] / np.float32(DENSE_LENGTH))
    dense = dense.reshape(len(dense), -1)
    return np.asarray(dense[first:] @ dense.T + (words @ words[first:].T).toarray().T)


class ExactMatcher(WindowMatcher):
    """Once `is_exact`, it looks at every row, and notes in `indexed` what its index found."""

    is_exact = False
    indexed: set[tuple[int, str]]

    def _pairs(self, batch: Table, hits: list[Hits], search: SearchLimits) -> Pairs:
        if not self.is_exact:
            return super()._pairs(batch, hits, search)
        pairs, shard = merged_pairs(self.window.table, batch, hits, search), self.shard
        table, first = shard.window.table, pairs.first
        others = hex_ids(self.window.table.ids[pairs.other])
        self.indexed = set(zip(pairs.query - first, others, strict=True))
        in_reach = shard.window.in_reach(batch.slots[0])
        nearest = np.argpartition(cosines(table, first) * in_reach, -min(NEAREST, len(in_reach)))
        nearest = nearest[:, -NEAREST:]
        repeats = shard.index.first_with_prints(table, batch, range(len(batch.ids)), in_reach)
        ranked = (1 << ROW_BITS | nearest) * in_reach[nearest]
        every = measured(table, batch, 0, ranked, np.zeros_like(repeats), repeats)
        starts, size = np.cumsum([0, *every.counts]), len(every.other)
        candidates = Candidates(starts, np.arange(size), np.zeros(size, np.bool_))
        pairs = closest_pairs(self.window.table, first, every, candidates, search)
        note_neighbourhoods(self.window.table, pairs)
        return pairs


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--window-hours", default=SETTINGS.window_hours, show_default=True)
def main(paths: tuple[Path, ...], window_hours: float) -> None:
    """Print the recall."""
    trainer, slots = Trainer.untrained("", SETTINGS.period), list(read_slots(paths))
    stream = ExactMatcher(window_hours, SETTINGS.threshold, SETTINGS.max_matches)
    limits = {"Every published match": SETTINGS.max_matches, "Each article's best match": 1}
    found: dict[str, list[bool]] = {name: [] for name in limits}
    left = sum(len(slot.articles) for slot in slots)
    for slot in slots:
        left -= len(slot.articles)
        if not (articles := list({article.id: article for article in slot.articles}.values())):
            continue
        trainer.learn(features := Features(articles), slot.time, 1)
        stream.is_exact = left < COMPARED
        outcome = stream.add(features, trainer.model.embed(features), slot.time)
        for place, matches in enumerate(outcome.matches.published if left < COMPARED else ()):
            for name, limit in limits.items():
                found[name] += [(place, match.id) in stream.indexed for match in matches[:limit]]
    rows = [(name, f"{len(hits):,}", f"{np.mean(hits):.3f}") for name, hits in found.items()]
    print_table((f"In a window of {len(stream.window):,}", "Matches", "Recall"), rows)


if __name__ == "__main__":
    main()
