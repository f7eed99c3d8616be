"""An evaluation's figures as tables, for the terminal and for the report."""

from typing import NamedTuple

from newsvec.evaluation.links import LinkFigures
from newsvec.evaluation.periods import PairFigures
from newsvec.evaluation.scoring import Evaluation
from newsvec.evaluation.significance import ALPHA, Comparison

ROUTE_NAMES = {
    "sif": "SIF",
    "siamese": "Siamese",
    "gist": "SIF + Siamese",
    "verbatim": "Verbatim",
    "vector": "Whole vector",
}
_FIGURE_NAMES = {"pr_auc": "PR-AUC", "roc_auc": "ROC-AUC"}


class Table(NamedTuple):
    """Text in rows, whose first column names them, and lines that explain it."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def summary(evaluation: Evaluation) -> str:
    """Say what was scored, and against what."""
    scored = evaluation.pairs["day"].articles
    truth = "shared event ids" if evaluation.truth == "events" else "labels"
    text = f"Scored {scored:,} of {evaluation.articles:,} articles against {truth}."
    if evaluation.unmatched_labels:
        text += f" Labels for articles that are not in the input: {evaluation.unmatched_labels:,}."
    return text


def pairs_table(span: str, figures: PairFigures) -> Table:
    """Tabulate the routes over the pairs of one span, with their ranks across periods."""
    about = "An estimated " if figures.sampled else ""
    pairs = figures.positives + figures.negatives
    notes = [f"{about}{figures.positives:,} of {pairs:,} pairs belong together."]
    if not figures.routes:
        notes.append("Ranking needs some pairs that do and some that do not.")
    elif not figures.comparisons:
        notes.append(f"Friedman's test needs two {span}s in which the routes differ.")
    header = ["Route", *_FIGURE_NAMES.values()]
    rows = {
        route: [ROUTE_NAMES[route], _decimal(ranking.pr_auc), _decimal(ranking.roc_auc)]
        for route, ranking in figures.routes.items()
    }
    for figure, comparison in figures.comparisons.items():
        header.append(f"{_FIGURE_NAMES[figure]} rank")
        notes.append(_verdict(_FIGURE_NAMES[figure], span, comparison))
        for route, row in rows.items():
            row.append(f"{comparison.mean_ranks[route]:.2f}")
    return Table(f"Same-{span} pairs", header, list(rows.values()), notes)


def published_table(evaluation: Evaluation) -> Table | None:
    """Tabulate the stories and the matches, which only labels can judge."""
    stories, matches = evaluation.stories, evaluation.matches
    if not stories or not matches:
        return None
    rows = [
        ["Stories (B³)", *map(_decimal, (stories.precision, stories.recall, stories.f1))],
        ["Matches", *map(_decimal, (matches.precision, matches.recall, None))],
    ]
    notes = [
        f"{matches.published:,} pairs were published as the same event; the window holds "
        f"{matches.true_pairs:,} true pairs.",
        f"Share of articles with a partner that got one: {_decimal(matches.article_recall)}.",
    ]
    return Table("Stories and matches", ["Records", "Precision", "Recall", "F1"], rows, notes)


def calibration_table(matches: LinkFigures) -> Table:
    """Tabulate how often same-event matches are right, by their score."""
    rows = [
        [_decimal(each.score), _decimal(each.right), f"{each.matches:,}"]
        for each in matches.calibration
    ]
    note = (
        f"Calibration error {_decimal(matches.calibration_error)}; "
        f"Brier score {_decimal(matches.brier)}."
    )
    return Table("Scores as probabilities", ["Mean score", "Share right", "Matches"], rows, [note])


def all_tables(evaluation: Evaluation) -> list[Table]:
    """Return every table that an evaluation has figures for."""
    tables = [pairs_table(span, figures) for span, figures in evaluation.pairs.items()]
    if (published := published_table(evaluation)) and evaluation.matches:
        tables += [published, calibration_table(evaluation.matches)]
    return tables


def _verdict(figure: str, span: str, comparison: Comparison) -> str:
    return (
        f"{figure} over {comparison.periods} {span}s: Friedman p = {comparison.friedman_p:.2g}; "
        f"mean ranks over {comparison.critical_difference:.2f} apart differ (Nemenyi, {ALPHA:.0%})."
    )


def _decimal(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"
