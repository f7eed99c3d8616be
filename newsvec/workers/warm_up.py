"""Compiles every kernel into Numba's cache, by running a little generated news through the stages.

Run `python -m newsvec.workers.warm_up` after installing; otherwise the first slot waits for it.
"""

from datetime import UTC, datetime, timedelta

from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.generated.world import GeneratedSource, World
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.local.pipeline import Pipeline


def warm_up() -> None:
    """Play three slots a day apart, so that periods end too."""
    world = World(articles_per_slot=100)
    times = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(3)]
    for _ in Pipeline(EmptyStore(), PipelineSettings()).run([GeneratedSource(world, times)]):
        pass


if __name__ == "__main__":
    warm_up()
