"""Fits the coefficients in newsvec/models/matching/scorer.py, and prints them.

    python -m benchmarks.fit_scorer DATA_FOLDER

The folder is the one that quality.py takes. Each set is also scored by a fit that never saw it.
Only pairs of one day count, since the sets' labels start afresh from day to day. A GKG set is also
played without its headlines, and with nothing else, so that the fit meets articles of each kind.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.harness import print_table
from benchmarks.quality import LabelledSet, labelled_sets
from newsvec.models.arrays import Bools, Floats
from newsvec.models.article import Article
from newsvec.models.matching import scorer
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.model import Features
from newsvec.models.training import Trainer
from newsvec.settings import PipelineSettings

# A fit is drawn towards these guesses. Only one set has templates and only one has true times, so
# the pull on those coefficients is strong.
GUESSES = np.array([0, 15, 2.5, 0, -2, -1, 3, -5, -5, -5, -5])
PULLS = np.array([0.1, 0.1, 0.1, 0.1, 20, 20, 0.1, 5, 5, 5, 20]) / 1000
SETTINGS = PipelineSettings()

Edit = Callable[[Article], Article]


class Examples(NamedTuple):
    """Judged pairs: their measures, (measures, pairs), whether each is true, and their weights."""

    likeness: Floats
    conflict: Floats
    same: Bools
    weights: Floats

    def factors(self, coefficients: Floats) -> tuple[Floats, Floats]:
        first, second = np.split(coefficients, [len(self.likeness)])
        return expit(first @ self.likeness), expit(second @ self.conflict)


def joined(parts: Sequence[Examples]) -> Examples:
    """Put examples one after another."""
    return Examples(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


def replay(data: LabelledSet, edit: Edit) -> Iterator[Examples]:
    """Yield each slot's judged pairs, as the matcher measures them."""
    trainer = Trainer.untrained("fit", SETTINGS.period)
    matcher = WindowMatcher(SETTINGS.window_hours, SETTINGS.threshold, SETTINGS.max_matches)
    labels = [data.labels.get(article.id) for slot in data.slots for article in slot.articles]
    stories = np.array([label.story if label and not label.reprint else "" for label in labels])
    days = np.array([slot.time.toordinal() for slot in data.slots for _ in slot.articles])
    for version, slot in enumerate((slot for slot in data.slots if slot.articles), 1):
        features = Features([edit(article) for article in slot.articles])
        trainer.learn(features, slot.time, version)
        embedding = trainer.model.embed(features)
        runs, pairs, density = matcher.measure(features, embedding, slot.time)
        matcher.window.add(runs[-1])
        ours, theirs = runs[-1].first + pairs.query, pairs.other.numbers
        judged = (stories[ours] != "") & (stories[theirs] != "") & (days[ours] == days[theirs])
        held = scorer.worth_scoring(pairs, density)
        held = held[(judged & pairs.earlier & ~pairs.reprint)[held]]
        yield Examples(
            scorer.likeness_measures(pairs, held, density),
            scorer.conflict_measures(pairs, held, density),
            (stories[ours] == stories[theirs])[held],
            np.ones(len(held)),
        )


def versions(data: LabelledSet) -> list[Examples]:
    """Return a set's examples as it is, and then in any other forms. Small sets count for less."""
    edits: list[tuple[Edit, float]] = [(lambda a: a, 1.0)]
    if any(article.themes for slot in data.slots for article in slot.articles):
        edits = [
            (lambda a: a, 0.6),
            (lambda a: replace(a, title=""), 0.2),
            (
                lambda a: Article(id=a.id, url=a.url, time=a.time, title=a.title, source=a.source),
                0.2,
            ),
        ]
    found = [(joined(list(replay(data, edit))), share) for edit, share in edits]
    true_pairs = found[0][0].same.sum()
    weight = min(1, np.sqrt(true_pairs / 300)) / true_pairs
    return [each._replace(weights=each.weights * weight * share) for each, share in found]


def fit(examples: Examples) -> Floats:
    """Return the coefficients with the least log loss."""

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        alike, agree = examples.factors(coefficients)
        scores, strayed = (alike * agree).clip(1e-9, 1 - 1e-9), coefficients - GUESSES
        value = -examples.weights @ np.log(np.where(examples.same, scores, 1 - scores))
        errors = examples.weights * (scores - examples.same) / (1 - scores)
        slopes = (
            examples.likeness @ (errors * (1 - alike)),
            examples.conflict @ (errors * (1 - agree)),
        )
        return value + PULLS @ strayed**2 / 2, np.concatenate(slopes) + PULLS * strayed

    return np.asarray(minimize(loss, GUESSES, jac=True).x)


def figures(examples: Examples, coefficients: Floats) -> list[str]:
    """Return the mean score and the precision of the pairs above the threshold, and the recall."""
    scores = np.multiply(*examples.factors(coefficients))
    above = scores >= SETTINGS.threshold
    return [f"{x.mean():.2f}" for x in (scores[above], examples.same[above], above[examples.same])]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Print the coefficients, and then the figures of the fits that left each set out."""
    sets = {data.name: versions(data) for data in labelled_sets(folder)}

    def fit_without(left_out: str) -> Floats:
        return fit(joined([each for name in sets if name != left_out for each in sets[name]]))

    parts = np.split(fit_without("").round(2), [len(scorer.LIKENESS_COEFFICIENTS)])
    for name, values in zip(("LIKENESS", "CONFLICT"), parts, strict=True):
        print(f"{name}_COEFFICIENTS = np.array({values.tolist()})")
    rows = [(name, *figures(examples[0], fit_without(name))) for name, examples in sets.items()]
    print_table(("Left out", "Mean score", "Precision", "Recall among candidates"), rows)


if __name__ == "__main__":
    main()
