"""Embeds generated articles on arrival and again a week later, for docs/gist.md.

python -m benchmarks.steadiness [--articles-per-slot N] [--seed N]
"""

from datetime import UTC, datetime, timedelta

import click
import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.harness import print_table
from newsvec.models.arrays import Floats, unit_rows
from newsvec.models.features.terms import Features
from newsvec.models.model import PARTS, Model
from newsvec.models.trainer import Trainer
from newsvec.streams.inputs.generated.world import Generated, World
from newsvec.streams.slot import SLOT_LENGTH

START = datetime(2026, 3, 2, tzinfo=UTC)
WEEK = timedelta(days=7)
PROBE_SPAN = timedelta(hours=3)
PROBE_STARTS = {"The first 3 hours": START, "Noon of day 1": START + timedelta(hours=12)}
RANGES = {"whole": slice(None), "gist": slice(*PARTS["gist"])}


class WeekApart:
    """The articles of a few hours, and their figures once a week has passed."""

    def __init__(self, name: str) -> None:
        self._name, self._start = name, PROBE_STARTS[name]
        self._scored: list[Generated] = []
        self._then: list[Floats] = []
        self.rows: list[tuple[str, ...]] = []

    def add(self, time: datetime, slot: list[Generated], model: Model) -> None:
        if self._start <= time < self._start + PROBE_SPAN:
            self._scored += (scored := [each for each in slot if not each.reprint])
            self._then.append(_embed(model, scored))
        elif time == self._start + PROBE_SPAN + WEEK:
            both = np.vstack(self._then), _embed(model, self._scored)
            for part, columns in RANGES.items():
                then, now = (unit_rows(vectors[:, columns]) for vectors in both)
                sides = ((then, then), (then, now), (now, now))
                figures = [np.median((then * now).sum(axis=1))]
                figures += [_pr_auc(self._scored, left, right) for left, right in sides]
                self.rows.append((self._name, part, *(f"{figure:.3f}" for figure in figures)))


def _embed(model: Model, scored: list[Generated]) -> Floats:
    return model.embed(Features([each.article for each in scored])).vectors.astype(np.float32)


def _pr_auc(scored: list[Generated], left: Floats, right: Floats) -> float:
    """Return the average precision of the pairs, with one vector from each side."""
    stories, pairs = np.array([each.story for each in scored]), np.triu_indices(len(scored), 1)
    together = stories[:, None] == stories
    return float(average_precision_score(together[pairs], (left @ right.T)[pairs]))


@click.command(help=__doc__)
@click.option("--articles-per-slot", default=150, show_default=True)
@click.option("--seed", default=12, show_default=True)
def main(articles_per_slot: int, seed: int) -> None:
    """Print the table."""
    trainer, weeks = Trainer.untrained("space", "day"), list(map(WeekApart, PROBE_STARTS))
    count = (max(PROBE_STARTS.values()) + PROBE_SPAN + WEEK - START) // SLOT_LENGTH + 1
    world = World(seed, articles_per_slot)
    for version, time in enumerate((START + n * SLOT_LENGTH for n in range(count)), 1):
        slot = world.slot(time)
        trainer.learn(Features([each.article for each in slot]), time, version)
        for week in weeks:
            week.add(time, slot, trainer.model)
    header = "Articles of", "Part", "Median cosine", "Both on arrival", "One of each"
    print_table((*header, "Both a week on"), [row for week in weeks for row in week.rows])


if __name__ == "__main__":
    main()
