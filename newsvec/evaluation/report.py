"""Presents an evaluation: as tables for the terminal, as JSON, and as one self-contained page."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple
from xml.etree.ElementTree import tostring

import leather
import msgspec

from newsvec.evaluation.metrics import ALPHA, Comparison, LinkFigures
from newsvec.evaluation.pairs import PairFigures
from newsvec.evaluation.scoring import Evaluation

ROUTE_NAMES = {
    "sif": "SIF",
    "siamese": "Siamese",
    "gist": "SIF + Siamese",
    "verbatim": "Verbatim",
    "vector": "Whole vector",
}
_FIGURE_NAMES = {"pr_auc": "PR-AUC", "roc_auc": "ROC-AUC"}

JSON_NAME = "evaluation.json"
HTML_NAME = "evaluation.html"


_COLOURS = {
    "sif": "#e69f00",
    "siamese": "#cc79a7",
    "gist": "#009e73",
    "verbatim": "#56b4e9",
    "vector": "#1b2a41",
}
_TICKS = [0, 0.25, 0.5, 0.75, 1]
_DIAGONAL = [(0, 0), (1, 1)]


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


def write_report(evaluation: Evaluation, inputs: Sequence[str], folder: Path) -> None:
    """Write `JSON_NAME` and `HTML_NAME` in a folder. `inputs` names what was replayed."""
    (folder / JSON_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(evaluation)) + b"\n")
    (folder / HTML_NAME).write_text(_page(evaluation, inputs), "utf-8", "replace")


def _page(evaluation: Evaluation, inputs: Sequence[str]) -> str:
    charts = [_pair_charts(span, figures) for span, figures in evaluation.pairs.items()]
    charts += ["", _calibration_chart(evaluation.matches)] if evaluation.matches else []
    sections = map(_section, all_tables(evaluation), charts)
    more = f" and {len(inputs) - 3:,} more" if len(inputs) > 3 else ""
    return Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        inputs=escape(", ".join(inputs[:3]) + more),
        summary=escape(summary(evaluation)),
        sections="\n".join(sections),
    )


def _section(table: Table, charts: str) -> str:
    header = _tags("th", table.header)
    body = "".join(f"<tr>{_tags('td', row)}</tr>" for row in table.rows)
    return (
        f"<section><h2>{escape(table.title)}</h2><table><thead><tr>{header}</tr></thead>"
        f"<tbody>{body}</tbody></table>{_tags('p', table.notes)}{charts}</section>"
    )


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _pair_charts(span: str, figures: PairFigures) -> str:
    if not figures.routes:
        return ""
    periods = figures.periods
    pr, roc = _chart("Recall", "Precision"), _chart("False-positive rate", "True-positive rate")
    by_period = _chart(f"Each {span} that has pairs", "PR-AUC", [p.period for p in periods])
    for route, ranking in figures.routes.items():
        style = {"name": ROUTE_NAMES[route], "stroke_color": _COLOURS[route]}
        pr.add_line(_evenly_spaced(ranking.precision), **style)
        roc.add_line([(0, 0), *_evenly_spaced(ranking.true_positive_rate)], **style)
        if len(periods) > 1:
            by_period.add_line(_evenly_spaced([p.pr_auc[route] for p in periods]), **style)
    return "".join(map(_svg, [pr, roc, by_period] if len(periods) > 1 else [pr, roc]))


def _calibration_chart(matches: LinkFigures) -> str:
    if not matches.calibration:
        return ""
    chart = _chart("Score", "Share right")
    chart.add_line(_DIAGONAL, name="Ideal", stroke_color="#999", width=1, stroke_dasharray="4")
    points = [(each.score, each.right) for each in matches.calibration]
    chart.add_dots(points, name="Matches", fill_color=_COLOURS["vector"], radius=4)
    return _svg(chart)


def _evenly_spaced(values: Sequence[float]) -> list[tuple[float, float]]:
    return [(n / (len(values) - 1), value) for n, value in enumerate(values)]


def _chart(x_name: str, y_name: str, periods: Sequence[str] = ()) -> leather.Chart:
    """Start a chart of the unit square. With `periods`, x runs from the first to the last."""
    chart = leather.Chart()
    chart.add_x_scale(0, 1)
    chart.add_y_scale(0, 1)
    if periods:
        chart.add_x_axis([0, 1], lambda _, tick, __: periods[-tick], x_name)
    else:
        chart.add_x_axis(_TICKS, name=x_name)
    chart.add_y_axis(_TICKS, name=y_name)
    return chart


def _svg(chart: leather.Chart) -> str:
    drawing = tostring(chart.to_svg_group(480, 440), "unicode")
    return f'<svg viewBox="0 0 520 440">{drawing}</svg>'
