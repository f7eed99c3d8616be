"""Writes an evaluation as JSON, and as one HTML page that needs no other file and no script."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from newsvec.evaluation import tables
from newsvec.evaluation.periods import PairFigures
from newsvec.evaluation.scoring import Evaluation

JSON_NAME = "evaluation.json"
HTML_NAME = "evaluation.html"

Line = Sequence[tuple[float, float]]

_SIDE = 240
_TICKS = (0, 0.25, 0.5, 0.75, 1)
_DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]


def write_report(evaluation: Evaluation, inputs: Sequence[str], folder: Path) -> None:
    """Write `JSON_NAME` and `HTML_NAME` in a folder. `inputs` names what was replayed."""
    (folder / JSON_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(evaluation)) + b"\n")
    (folder / HTML_NAME).write_text(_page(evaluation, inputs), "utf-8", "replace")


def _page(evaluation: Evaluation, inputs: Sequence[str]) -> str:
    sections = [
        _section(tables.pairs_table(span, figures), _pair_charts(span, figures))
        for span, figures in evaluation.pairs.items()
    ]
    if (published := tables.published_table(evaluation)) and evaluation.matches:
        points = [(each.score, each.right) for each in evaluation.matches.calibration]
        chart = _chart("Score", "Share right", {"guide": _DIAGONAL, "vector": points}, dots=True)
        sections += [
            _section(published, ""),
            _section(tables.calibration_table(evaluation.matches), chart if points else ""),
        ]
    more = f" and {len(inputs) - 3:,} more" if len(inputs) > 3 else ""
    return Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        inputs=escape(", ".join(inputs[:3]) + more),
        summary=escape(tables.summary(evaluation)),
        sections="\n".join(sections),
    )


def _section(table: tables.Table, charts: str) -> str:
    header = _tags("th", table.header)
    body = "".join(f"<tr>{_tags('td', row)}</tr>" for row in table.rows)
    return (
        f"<section><h2>{escape(table.title)}</h2><table><thead><tr>{header}</tr></thead>"
        f"<tbody>{body}</tbody></table>{_tags('p', table.notes)}{charts}</section>"
    )


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _pair_charts(span: str, figures: PairFigures) -> str:
    routes = figures.routes
    if not routes:
        return ""
    legend = "".join(f'<li class="{route}">{tables.ROUTE_NAMES[route]}</li>' for route in routes)
    precision = {route: _spread(each.precision) for route, each in routes.items()}
    roc = {route: [(0.0, 0.0), *_spread(each.true_positive_rate)] for route, each in routes.items()}
    charts = _chart("Recall", "Precision", precision)
    charts += _chart("False-positive rate", "True-positive rate", {"guide": _DIAGONAL} | roc)
    if len(periods := figures.periods) > 1:
        lines = {route: _spread([each.pr_auc[route] for each in periods]) for route in routes}
        ends = {0.0: periods[0].period, 1.0: periods[-1].period}
        charts += _chart(f"Each {span} that has pairs", "PR-AUC", lines, x_ticks=ends)
    return f"<ul>{legend}</ul>{charts}"


def _spread(values: Sequence[float]) -> Line:
    return [(n / (len(values) - 1), value) for n, value in enumerate(values)]


def _chart(
    x_name: str,
    y_name: str,
    lines: Mapping[str, Line],
    *,
    x_ticks: Mapping[float, str] | None = None,
    dots: bool = False,
) -> str:
    """Draw lines in the unit square. Each is styled by its name."""
    parts = [
        f'<path class="grid" d="M0 {_SIDE * tick}H{_SIDE}"/>'
        f'<text x="-18" y="{_SIDE * (1 - tick) + 4}">{tick:g}</text>'
        for tick in _TICKS
    ]
    for tick, label in (x_ticks or {tick: f"{tick:g}" for tick in _TICKS}).items():
        parts.append(f'<text x="{_SIDE * tick}" y="{_SIDE + 18}">{label}</text>')
    for name, line in lines.items():
        points = [(round(_SIDE * x, 1), round(_SIDE * (1 - y), 1)) for x, y in line]
        path = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline class="{name}" points="{path}"/>')
        if dots and name != "guide":
            parts += [f'<circle class="{name}" cx="{x}" cy="{y}" r="3.5"/>' for x, y in points]
    return (
        f'<svg viewBox="-56 -12 {_SIDE + 92} {_SIDE + 60}" role="img" '
        f'aria-label="{y_name} by {x_name.lower()}">{"".join(parts)}'
        f'<text x="{_SIDE / 2}" y="{_SIDE + 40}">{x_name}</text>'
        f'<text transform="translate(-44 {_SIDE / 2}) rotate(-90)">{y_name}</text></svg>'
    )
