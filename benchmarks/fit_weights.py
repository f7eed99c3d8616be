"""Fits the coefficients in newsvec/models/verbatim/weights.py, and prints them.

    python -m benchmarks.fit_weights DATA_FOLDER

The folder is the one that quality.py takes. Each set is also scored by a fit that never saw it.
The figures are of the verbatim route before hashing. It needs torch.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from scipy import sparse
from sklearn.metrics import average_precision_score
from torch import Tensor

from benchmarks.harness import print_table
from benchmarks.quality import LabelledSet, labelled_sets
from newsvec.models.arrays import Floats, Ints
from newsvec.models.model import Features
from newsvec.models.training import Trainer
from newsvec.models.verbatim import static, weights
from newsvec.models.verbatim.mentions import find_mentions
from newsvec.models.verbatim.terms import Terms, distinct_terms, extract_terms

# A fit starts from these guesses and is drawn back to them. A field's row is as in `weights`.
FIELD_GUESSES = [[0, 0, -0.5], [-0.7, 0, 0], [0, -0.25, 0], [0, -0.4, 0], [-1, -0.5, 0], [-1, -0.3, 0]]  # fmt: skip  # noqa: E501
TERM_GUESSES = [[1.0, 0.0], [0.5, 0.0], [0.0, 0.0], [1.0, 0.4]]
SITE = 3  # this row stays as guessed: only one set has templates, so no fit without it can tell
PULL = 0.006
STEPS = 20
DAYS_A_SET = 24

Coefficients = Sequence[Tensor]


class Day(NamedTuple):
    """A day's judged articles, each pair of their entries that share a key, and its two rows."""

    articles: Tensor
    entries: Tensor
    rows: Tensor


class Problem:
    """A set's same-day cosines, as a differentiable function of the coefficients."""

    def __init__(self, data: LabelledSet) -> None:
        articles = [article for slot in data.slots for article in slot.articles]
        mentions, terms = find_mentions(articles), extract_terms(articles)
        self._fields = torch.tensor(mentions.field)
        self._mention_measures = _tensor(weights.mention_measures(mentions))
        self._discounts = _tensor(weights.language_discounts(mentions))
        self._entries = torch.tensor(distinct_terms(mentions)[1])
        self._term_measures = _tensor(_measures_in_stream(data))
        self._rows = torch.tensor(np.repeat(np.arange(len(articles)), np.diff(terms.starts)))
        self._starts = torch.tensor(terms.starts[:-1]).long()
        self._doubt = _tensor(weights.doubt(np.diff(terms.starts)))
        pieces, words = np.unique(terms.pieces, axis=0, return_inverse=True)
        self._words = torch.tensor(words)
        self._table = _tensor(static.piece_vectors()[pieces].sum(axis=1) / weights.TYPICAL_LENGTH)

        by_day = defaultdict(list)
        for row, article in enumerate(articles):
            if article.id in data.labels and not data.labels[article.id].reprint:
                by_day[article.time.date()].append(row)
        days = list(by_day.values())[:: 1 + len(by_day) // DAYS_A_SET]
        self._days = [_day(terms, rows) for rows in days]
        stories = [np.array([data.labels[articles[row].id].story for row in day]) for day in days]
        self.same = torch.cat([_above_diagonal(torch.tensor(s[:, None] == s)) for s in stories])

    def cosines(self, coefficients: Coefficients) -> Tensor:
        """Do as `extract_terms` and `Verbatim.embed` do, but for the hashing."""
        logs = (self._mention_measures[:, :, None] * coefficients[0][self._fields]).sum(1)
        squares = (logs.exp() * self._discounts) ** 2
        emphasis = torch.full((len(self._rows), 2), 1e-12).index_add(0, self._entries, squares)
        words, meant = (emphasis.sqrt() * (self._term_measures @ coefficients[1]).exp()).T
        meaning = torch.nn.functional.embedding_bag(
            self._words, self._table, self._starts, mode="sum", per_sample_weights=meant
        )
        scale = (self._doubt.index_add(0, self._rows, words**2) + (meaning**2).sum(1)).rsqrt()
        words, meaning = words * scale[self._rows], meaning * scale[:, None]
        cosines = []
        for day in self._days:
            block, shared = meaning[day.articles], words[day.entries[0]] * words[day.entries[1]]
            both = (block @ block.T).index_put(tuple(day.rows), shared, accumulate=True)
            cosines.append(_above_diagonal(both))
        return torch.cat(cosines)

    def pr_auc(self, coefficients: Coefficients) -> str:
        return f"{average_precision_score(self.same, self.cosines(coefficients).detach()):.3f}"


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _above_diagonal(square: Tensor) -> Tensor:
    return square[tuple(torch.triu_indices(len(square), len(square), 1))]


def _measures_in_stream(data: LabelledSet) -> Floats:
    trainer, measures = Trainer.untrained("fit", "day"), []
    for version, slot in enumerate(data.slots, 1):
        features = Features(slot.articles)
        trainer.learn(features, slot.time, version)
        measures.append(trainer.model.verbatim.measure(features.terms))
    return np.concatenate(measures)


def _day(terms: Terms, articles: list[int]) -> Day:
    spans = [np.arange(*span) for span in pairwise(terms.starts)]
    entries: Ints = np.concatenate([spans[article] for article in articles])
    rows = np.repeat(np.arange(len(articles)), np.diff(terms.starts)[articles])
    keys = np.unique(terms.keys[entries], return_inverse=True)[1]
    holds = sparse.csr_array((np.ones(len(keys)), (np.arange(len(keys)), keys)))
    pairs = np.array(sparse.triu(holds @ holds.T, 1).nonzero())
    return Day(torch.tensor(articles), torch.tensor(entries[pairs]), torch.tensor(rows[pairs]))


def smooth_pr_auc(cosines: Tensor, same: Tensor, bins: int = 64) -> Tensor:
    """Return average precision over soft histograms, after Cakir et al. (2019)."""
    places = cosines.clamp(0, 0.999) * bins
    lower, upper_share = places.long(), places % 1

    def histogram(held: Tensor) -> Tensor:
        counts = torch.zeros(bins + 1).index_add(0, lower[held], 1 - upper_share[held])
        return counts.index_add(0, lower[held] + 1, upper_share[held])

    right, everything = histogram(same), histogram(torch.ones_like(same))
    at_least = torch.sigmoid(torch.arange(bins + 1.0) - torch.arange(bins + 1.0)[:, None])
    return (right * (at_least @ right) / (at_least @ everything + 1e-3)).sum() / right.sum()


def fit(problems: Sequence[Problem]) -> Coefficients:
    """Raise the sets' mean PR-AUC. A set with few true pairs counts for less."""
    guesses = [torch.tensor(FIELD_GUESSES)[:, :, None].repeat(1, 1, 2), torch.tensor(TERM_GUESSES)]
    fitted = [guess.clone().requires_grad_() for guess in guesses]
    shares = torch.stack([(problem.same.sum() / 300).sqrt().clamp(max=1) for problem in problems])
    optimiser = torch.optim.Adam(fitted, 0.1, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, STEPS)
    for _ in range(STEPS):
        figures = torch.stack([smooth_pr_auc(each.cosines(fitted), each.same) for each in problems])
        strayed = sum(((a - b) ** 2).sum() for a, b in zip(fitted, guesses, strict=True))
        optimiser.zero_grad()
        torch.autograd.backward(PULL * strayed - figures @ shares / shares.sum())
        fitted[1].grad[SITE] = 0  # type: ignore[index]
        optimiser.step()
        schedule.step()
    return fitted


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Print the coefficients, and then the figures."""
    problems = {data.name: Problem(data) for data in labelled_sets(folder)}
    fitted = fit(list(problems.values()))
    for name, values in zip(("MENTION", "TERM"), fitted, strict=True):
        print(
            f"{name}_COEFFICIENTS = np.array({values.detach().double().numpy().round(2).tolist()})"
        )
    rows: list[tuple[str, ...]] = []
    for name, problem in problems.items():
        others = [other for other in problems.values() if other is not problem]
        rows.append((name, problem.pr_auc(fitted), problem.pr_auc(fit(others))))
    print_table(("PR-AUC", "Fitted on all", "Fitted on the others"), rows)


if __name__ == "__main__":
    main()
