"""Compares the index's matches with those of an exact search of a full window of generated news.

python -m benchmarks.recall [--seed N]
"""

from unittest.mock import patch

import click
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import Workbench, print_table, with_workbench
from newsvec.models.arrays import Floats
from newsvec.models.matching import matcher
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs, candidate_pairs, compare
from newsvec.models.matching.rows import DENSE_LENGTH
from newsvec.models.matching.window import Selection
from newsvec.models.model import Features
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.state.matcher import read_segments, segment_firsts
from newsvec.workers.stages.ingest import Ingest
from newsvec.workers.stages.learner import Learner

SETTINGS = PipelineSettings()
SLOTS = 3
NEAREST = 128  # in each run of the window; the scorer takes no more than this from them all


def dense(run: Run) -> Floats:
    """Return the parts of a run's vectors that are not words."""
    rows = run.rows
    return np.asarray(rows.dense[:, :2] * rows.lengths[:, 1:, None] / DENSE_LENGTH).reshape(
        len(rows), -1
    )


def cosines(batch: Run, run: Run) -> Floats:
    """Return the cosine of every article of `batch` with every article of `run`."""
    terms, columns = np.unique(np.hstack([batch.rows.keys, run.rows.keys]), return_inverse=True)
    ours, theirs = (
        csr_array((each.rows.weights / 65535, own, each.starts), (len(each.rows), len(terms)))
        for each, own in zip((batch, run), np.split(columns, [len(batch.rows.keys)]), strict=True)
    )
    words = (ours @ theirs.T).toarray() * np.outer(batch.rows.lengths[:, 0], run.rows.lengths[:, 0])
    return np.asarray(dense(batch) @ dense(run).T + words)


def exact_pairs(runs: list[Run], batch: Run, reach: tuple[int, int]) -> Pairs:
    """Return what `candidate_pairs` does, and each article's nearest by brute force."""
    indexed = candidate_pairs(runs, batch, reach)
    found = [np.stack([indexed.query, indexed.other.numbers])]
    for run in runs:
        close = cosines(batch, run) * ((reach[0] <= run.rows.slots) & (run.rows.slots <= reach[1]))
        least = np.sort(close, axis=1)[:, -NEAREST:][:, :1]
        query, rows = np.nonzero((close >= least) & (close > 0))
        found.append(
            np.stack([query, run.first + rows])[:, run.first + rows != batch.first + query]
        )
    query, numbers = np.unique(np.hstack(found), axis=1)
    return compare(batch, query.copy(), Selection(runs, numbers))


@click.command(help=__doc__)
@with_workbench
def main(bench: Workbench) -> None:
    """Print the recall."""
    store = read_folder(bench.history()).store
    ingest, learner = Ingest(store, SETTINGS), Learner(store, SETTINGS)
    indexed, exact = matchers = [
        matcher.WindowMatcher(SETTINGS.window_hours, SETTINGS.threshold, SETTINGS.max_matches)
        for _ in range(2)
    ]
    for each in matchers:
        each.restore(read_segments(store, segment_firsts(store)))
    limits = {"Every published match": SETTINGS.max_matches, "Each article's best match": 1}
    found: dict[str, list[bool]] = {name: [] for name in limits}
    for slot in read_slots([bench.feed(0, SLOTS)]):
        batch = ingest.admit(slot)
        assert batch
        learner.learn(batch, features := Features(batch.articles))
        given = features, learner.model.embed(features), slot.time
        with patch.object(matcher, "candidate_pairs", exact_pairs):
            all_wanted = exact.add(*given).matches
        for wanted, got in zip(all_wanted, indexed.add(*given).matches, strict=True):
            for name, limit in limits.items():
                ids = {match.id for match in got[:limit]}
                found[name] += [match.id in ids for match in wanted[:limit]]
    rows = [(name, f"{len(hits):,}", f"{np.mean(hits):.3f}") for name, hits in found.items()]
    print_table(("Of the exact search", "Matches", "Recall of the index"), rows)


if __name__ == "__main__":
    main()
