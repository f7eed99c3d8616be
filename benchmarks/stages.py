"""Shows where an article's CPU time goes, by doing each step in turn on one thread.

python -m benchmarks.stages [--seed N]
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import click
from threadpoolctl import threadpool_limits

from benchmarks.harness import ARTICLES_A_SLOT, Workbench, print_table, with_workbench
from newsvec.models.features.terms import Features
from newsvec.models.matching.rows import Rows
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.slot import Slot
from newsvec.streams.storage.folder import Folder, write_folder
from newsvec.threads import rest_collector
from newsvec.workers.local.pipeline import CHECKPOINT_ARTICLES, Pipeline
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.embedder import embed
from newsvec.workers.stages.ingest import ingest_records

SLOTS_A_CHECKPOINT = CHECKPOINT_ARTICLES // ARTICLES_A_SLOT


class Stopwatch(Counter[str]):
    """CPU seconds, by step."""

    @contextmanager
    def on(self, step: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self[step] += time.process_time() - began


def one_checkpoint(stages: Pipeline, folder: Folder, slots: Iterator[Slot]) -> Stopwatch:
    """Take the slots of one checkpoint through every step."""
    watch = Stopwatch()
    with folder.database.transaction():
        for _ in range(SLOTS_A_CHECKPOINT):
            with watch.on("Unzip, parse and join"):
                slot = next(slots)
            with watch.on("Ingest"):
                batch = stages.ingest.admit(slot)
                records = ingest_records(batch, utc_now())
            with watch.on("Cut into terms"):
                features = Features(batch.articles)
                _ = features.terms
            with watch.on("Learn"):
                stages.learner.learn(batch, features)
            with watch.on("Embed"):
                embedding, vectors = embed(stages.learner.model, features, utc_now(), backfill=True)
                rows = Rows.of(features, embedding, batch.time)
            with watch.on("Search the window"):
                hits = stages.matcher.search(batch, rows)()
            with watch.on("Score, and make stories and bursts"):
                records |= vectors | stages.matcher.match(
                    batch, features, rows, embedding.model, hits
                )
            with watch.on("Encode, compress and write records"):
                folder.topics.publish(records)
        with watch.on("Save state"):
            for stage in (stages.ingest, stages.learner, stages.matcher):
                folder.store.commit(stage.changes())
    return watch


@click.command(help=__doc__)
@with_workbench
def main(bench: Workbench) -> None:
    """Print the second checkpoint's times. The first warms the caches."""
    slots = read_slots([bench.feed(0, 2 * SLOTS_A_CHECKPOINT)])
    with write_folder(bench.scratch(bench.history())) as folder, threadpool_limits(1):
        stages = Pipeline(folder.store, PipelineSettings())
        _ = stages.matcher  # it reads the window on a thread, which a transaction would lock out
        rest_collector()
        _, watch = (one_checkpoint(stages, folder, slots) for _ in range(2))
    micros = 1e6 / (SLOTS_A_CHECKPOINT * ARTICLES_A_SLOT)
    rows = [(step, f"{seconds * micros:.0f}") for step, seconds in watch.items()]
    print_table(("Step", "CPU µs an article"), [*rows, ("All", f"{watch.total() * micros:.0f}")])


if __name__ == "__main__":
    main()
