"""Compares the index's matches with those of an exact search of a full window of generated news.

python -m benchmarks.recall [--seed N]
"""

import click
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import Workbench, print_table, with_workbench
from newsvec.models.arrays import Floats, Ints
from newsvec.models.matching.index import Run
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.pairs import Pairs, compare, strongest
from newsvec.models.matching.scorer import score
from newsvec.models.matching.window import Selection
from newsvec.models.model import Features
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.reader import read_slots
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.state.window import read_segments, segment_firsts
from newsvec.workers.stages.ingest import Ingest
from newsvec.workers.stages.learner import Learner

SETTINGS = PipelineSettings()
SLOTS = 3
HOPELESS_COSINE = 0.35  # scoring every pair would take hours; `exact_pairs` checks the margin


def dense(run: Run) -> Floats:
    """Return the parts of a run's vectors that are not words."""
    rows = run.rows
    return np.hstack(
        [rows.meaning * rows.meaning_scale[:, None], rows.gist * rows.gist_scale[:, None]]
    )


def cosines(batch: Run, run: Run) -> Floats:
    """Return the cosine of every article of `batch` with every article of `run`."""
    terms, columns = np.unique(np.hstack([batch.rows.keys, run.rows.keys]), return_inverse=True)
    ours, theirs = (
        csr_array((each.rows.weights / 65535, own, each.starts), (len(each.rows), len(terms)))
        for each, own in zip((batch, run), np.split(columns, [len(batch.rows.keys)]), strict=True)
    )
    return dense(batch) @ dense(run).T + (ours @ theirs.T).toarray()


def exact_pairs(runs: list[Run], reach: tuple[int, int], density: float) -> Pairs:
    """Return every pair of the last run with the window that scores above the threshold."""
    batch, found = runs[-1], []
    for run in runs:
        in_reach = (reach[0] <= run.rows.slots) & (run.rows.slots <= reach[1])
        query, rows = np.nonzero((cosines(batch, run) >= HOPELESS_COSINE) & in_reach)
        pairs = compare(batch, query, Selection([run], run.first + rows))
        kept = score(pairs, density) >= SETTINGS.threshold
        assert pairs.cosine[kept].min(initial=1) > HOPELESS_COSINE + 0.02
        kept &= pairs.other.numbers != batch.first + query
        found.append(np.stack([query, pairs.other.numbers])[:, kept])
    query, numbers = np.hstack(found)
    order = np.argsort(query, kind="stable")
    return compare(batch, query[order], Selection(runs, numbers[order]))


def published(pairs: Pairs, density: float, limit: int) -> Ints:
    """Return the pairs that would be published, each as one number."""
    chosen = strongest(pairs, score(pairs, density), SETTINGS.threshold, limit)
    return pairs.query[chosen] << 40 | pairs.other.numbers[chosen]


@click.command(help=__doc__)
@with_workbench
def main(bench: Workbench) -> None:
    """Print the recall."""
    store = read_folder(bench.history()).store
    ingest, learner = Ingest(store, SETTINGS), Learner(store, SETTINGS)
    matcher = WindowMatcher(SETTINGS.window_hours, SETTINGS.threshold, SETTINGS.max_matches)
    matcher.restore(read_segments(store, segment_firsts(store)))
    limits = {"Every published match": SETTINGS.max_matches, "Each article's best match": 1}
    found: dict[str, list[bool]] = {name: [] for name in limits}
    for slot in read_slots([bench.feed(0, SLOTS)]):
        batch = ingest.admit(slot, from_feed=False)
        assert batch
        learner.learn(batch, features := Features(batch.articles))
        embedding = learner.model.embed(features)
        runs, pairs, density = matcher.measure(features, embedding, slot.time)
        exact = exact_pairs(runs, matcher.window.reach(int(slot.time.timestamp())), density)
        for name, limit in limits.items():
            wanted, got = (published(each, density, limit) for each in (exact, pairs))
            found[name] += np.isin(wanted, got).tolist()
        matcher.add(features, embedding, slot.time)
    rows = [(name, f"{len(hits):,}", f"{np.mean(hits):.3f}") for name, hits in found.items()]
    print_table(("Of the exact search", "Matches", "Recall of the index"), rows)


if __name__ == "__main__":
    main()
