"""Compiles every kernel into Numba's cache, by running a little generated news through the stages.

Run `python -m newsvec.workers.warm_up` after installing; otherwise the first slot waits for it.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from newsvec.models.arrays import cosine
from newsvec.models.article import Article
from newsvec.models.naming import Namer
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import FileSource
from newsvec.streams.inputs.generated.feed import write_slot
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.local.pipeline import Pipeline, Step


def warm_up() -> None:
    """Play three slots a day apart, so that periods end too. The last comes from its files."""
    world = World(articles_per_slot=100)
    *first, last = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(3)]
    pipeline = Pipeline(EmptyStore(), PipelineSettings())
    with TemporaryDirectory() as folder:
        write_slot(world, last, Path(folder), light=True)
        for source in (SlotSource(map(world.read, first)), FileSource([Path(folder)])):
            for step in pipeline.run([source]):
                if isinstance(step, Step):
                    list(step.records["matches"])  # they are made when read
    Namer({}).named([Article(id="", url="", time=last, title="It lists no names")])
    cosine(*np.ones((2, 1), np.float32))  # as when two stories merge


if __name__ == "__main__":
    warm_up()
