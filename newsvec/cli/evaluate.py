"""`newsvec evaluate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option, settings
from newsvec.cli.terminal import note
from newsvec.cli.writing import file_source
from newsvec.errors import InputError
from newsvec.settings import PipelineSettings

if TYPE_CHECKING:
    from newsvec.evaluation.report import Table


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table with the columns url, story and optionally reprint, to score against.",
)
@option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="newsvec-evaluation",
    help="The folder for evaluation.json and evaluation.html.",
)
@settings(pipeline=PipelineSettings)
def evaluate(
    paths: tuple[Path, ...], labels: Path | None, out: Path, pipeline: PipelineSettings
) -> None:
    """Measure quality, against GDELT's event ids or against labels.

    PATHS are what `replay` takes. They run through the pipeline from an untrained model, and
    what would be published is scored. No data folder is read or written.
    """
    from newsvec.evaluation import report, scoring
    from newsvec.streams.inputs.files.labels import read_labels
    from newsvec.streams.inputs.source import Context
    from newsvec.workers.logs import configure_logs

    configure_logs()
    truth = read_labels(labels) if labels else None
    with _writing(out):  # fail now, not after hours of replay
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    with file_source(paths) as files:
        slots = files.slots(Context())
        if truth:
            evaluation = scoring.evaluate_labels(slots, truth, pipeline)
        else:
            evaluation = scoring.evaluate_events(slots, pipeline)
    click.echo(report.summary(evaluation))
    for table in report.all_tables(evaluation):
        _show(table)
    with _writing(out):
        report.write_report(evaluation, [path.resolve().name for path in paths], out)
    note(f"Wrote {out / report.JSON_NAME} and {out / report.HTML_NAME}.")


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Change --out.") from error


def _show(table: "Table") -> None:
    from rich import box, console
    from rich.table import Column, Table

    first, *rest = table.header
    columns = (Column(name, justify="right") for name in rest)
    drawn = Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in table.rows:
        drawn.add_row(*row)
    click.secho(f"\n{table.title}", bold=True)
    if table.rows:
        console.Console().print(drawn)
    click.echo("\n".join(table.notes))
