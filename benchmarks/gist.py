"""Measures what each part of the gist route adds, for docs/gist.md.

    python -m benchmarks.gist DATA_FOLDER [--articles-per-slot N] [--seed N]

The folder holds stories/gkg1-event-ids.jsonl. The Siamese head needs torch.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.harness import print_table
from newsvec.models.arrays import Bools, Floats, unit_rows
from newsvec.models.article import Article
from newsvec.models.gist import learner
from newsvec.models.gist.head import SIF_DIM, Head
from newsvec.models.gist.learner import GistLearner
from newsvec.models.gist.space import GistSpace
from newsvec.models.gist.tokens import tokenize
from newsvec.streams.inputs.files.reader import read_slots
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.slot import SLOT_LENGTH

START = datetime(2026, 3, 2, tzinfo=UTC)
LAST_DAY = START + timedelta(days=8)


class Labelled(NamedTuple):
    """A slot. Two articles belong together if they share a label; one without is not scored."""

    time: datetime
    articles: list[Article]
    original: Bools
    labels: list[tuple[object, ...]]

    def teach(self, gist: GistLearner) -> GistSpace:
        seed = int(self.time.timestamp())
        gist.learn(self.articles, tokenize(self.articles), self.original, self.time, seed)
        return gist.space

    def scored(self, every: int = 1) -> list[tuple[Article, tuple[object, ...]]]:
        rows = zip(self.articles, self.labels, self.original, strict=True)
        return [(article, labels) for article, labels, new in rows if new and labels][::every]


def generated_slots(world: World, start: datetime, count: int) -> Iterator[Labelled]:
    """Yield generated slots, labelled with their planted stories."""
    for time in (start + n * SLOT_LENGTH for n in range(count)):
        slot = world.slot(time)
        original = np.array([not each.reprint for each in slot])
        yield Labelled(time, [e.article for e in slot], original, [(e.story,) for e in slot])


def real_slots(path: Path) -> Iterator[Labelled]:
    """Yield slots labelled with event ids. With no headlines, equal names mark a reprint."""
    first: dict[frozenset[str], str] = {}
    for slot in read_slots([path]):
        original = [
            first.setdefault(frozenset(a.persons + a.organizations + a.locations), a.id) == a.id
            for a in slot.articles
        ]
        labels = [article.events for article in slot.articles]
        yield Labelled(slot.time, slot.articles, np.array(original), labels)


def pr_auc(scored: list[tuple[Article, tuple[object, ...]]], left: Floats, right: Floats) -> float:
    """Return the average precision of same-day pairs, with one vector from each side."""
    members = defaultdict(list)
    for row, (_, labels) in enumerate(scored):
        for label in labels:
            members[label].append(row)
    together = np.zeros((len(scored), len(scored)), np.bool_)
    for rows in members.values():
        together[np.ix_(rows, rows)] = True
    days = np.array([article.time.toordinal() for article, _ in scored])
    pairs = np.triu(days[:, None] == days, 1)
    return float(average_precision_score(together[pairs], (left @ right.T)[pairs]))


class Ablation:
    """Embeds slots as they come, with more and more of the recipe."""

    def __init__(self) -> None:
        self._days: dict[int, GistLearner] = defaultdict(lambda: GistLearner("day"))
        self._scored: list[tuple[Article, tuple[object, ...]]] = []
        self._vectors: dict[str, list[Floats]] = defaultdict(list)

    def add(self, slot: Labelled, pooled: GistSpace, every: int = 1) -> None:
        scored = slot.scored(every)
        tokens = tokenize([article for article, _ in scored])
        spaces = {
            "Anchors alone: nothing learned": GistSpace(),
            "SIF, learned from the article's slot alone": slot.teach(GistLearner("day")),
            "SIF, learned from its day so far": slot.teach(self._days[slot.time.toordinal()]),
            "SIF, pooled with earlier days": pooled,
        }
        for name, space in spaces.items():
            sif = unit_rows(space.embed(tokens)[:, :SIF_DIM])
            self._vectors[name].append(sif)
        whole = pooled.embed(tokens)
        self._vectors["Pooled SIF beside an untrained head"].append(Head.untrained().extend(sif))
        self._vectors["Pooled SIF beside the trained head (published)"].append(whole)
        self._vectors["The trained head alone"].append(unit_rows(whole[:, SIF_DIM:]))
        self._scored += scored

    def figures(self) -> dict[str, str]:
        stacked = {name: np.vstack(parts) for name, parts in self._vectors.items()}
        return {name: f"{pr_auc(self._scored, v, v):.3f}" for name, v in stacked.items()}


def heads(gist: GistLearner) -> str:
    """Say how many heads were adopted, of those trained."""
    report = gist.report()
    return f"{report.heads_adopted} of {report.heads_adopted + report.heads_refused}"


def on_real(slots: Iterable[Labelled]) -> dict[str, str]:
    """Score every slot. The set is too small for the head to train, so that bar is lowered."""
    gist, ablation = GistLearner("day"), Ablation()
    with patch.multiple(learner, MIN_NEW_LINKS=100, MIN_PAIRS=10):
        for slot in slots:
            ablation.add(slot, slot.teach(gist))
    return ablation.figures() | {"Heads adopted": heads(gist)}


def on_generated(world: World) -> dict[str, str]:
    """Play nine days, and score a sample of the last."""
    gist, ablation = GistLearner("day"), Ablation()
    for slot in generated_slots(world, START, 9 * 96):
        space = slot.teach(gist)
        if slot.time >= LAST_DAY:
            ablation.add(slot, space, every=world.articles_per_slot // 30 + 1)
    return ablation.figures() | {"Heads adopted": heads(gist)}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--articles-per-slot", default=300, show_default=True)
@click.option("--seed", default=11, show_default=True)
def main(data: Path, articles_per_slot: int, seed: int) -> None:
    """Print the table."""
    real = on_real(real_slots(data / "stories" / "gkg1-event-ids.jsonl"))
    generated = on_generated(World(seed, articles_per_slot))
    rows = [(name, real[name], generated[name]) for name in real]
    print_table(("PR-AUC", "gkg1-event-ids", "Generated, day 9"), rows)


if __name__ == "__main__":
    main()
