"""`newsvec train`."""

from importlib.util import find_spec
from pathlib import Path

import click

from newsvec.cli.options import option
from newsvec.cli.terminal import note
from newsvec.errors import InputError

_INPUT = click.Path(exists=True, path_type=Path)
_LABELLED = {"type": (_INPUT, _INPUT), "multiple": True, "metavar": "ARTICLES LABELS"}


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@option("--labelled", required=True, help="A stream to fit all the networks on.", **_LABELLED)
@option("--vectors", help="One to fit only the networks that shape a vector on.", **_LABELLED)
@option("--matching", help="One to fit only the scorer and the linker on.", **_LABELLED)
@option(
    "--headlines",
    type=_INPUT,
    multiple=True,
    help="Headlines with their languages, to distil a new table from. Without them it is kept.",
)
@option("--translations", help="Headlines whose stories are their translations.", **_LABELLED)
@option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default="newsvec-teachers",
    help="Where to keep the teachers' vectors, which take most of the time.",
)
@option("--steps", type=click.IntRange(2), default=2000, help="How long the vectors are fitted.")
def train(
    folder: Path,
    labelled: tuple[tuple[Path, Path], ...],
    vectors: tuple[tuple[Path, Path], ...],
    matching: tuple[tuple[Path, Path], ...],
    headlines: tuple[Path, ...],
    translations: tuple[tuple[Path, Path], ...],
    cache: Path,
    steps: int,
) -> None:
    """Train a model, and write it to a new FOLDER. NEWSVEC_MODEL=FOLDER then puts it to use.

    ARTICLES are what `replay` takes, and LABELS what `evaluate` takes. Options that name data may
    be repeated. It needs the `train` extra, and --headlines downloads three teachers.
    """
    if not all(map(find_spec, ("torch", "sentence_transformers", "babel"))):
        raise InputError('Training needs the `train` extra: pip install ".[train]".')
    from newsvec.training.recipe import Corpus, train_model
    from newsvec.workers.logs import configure_logs

    configure_logs()
    corpus = Corpus(labelled, vectors, matching, headlines, translations)
    model = train_model(corpus, folder, cache, steps, note)
    note(f"Wrote the model {model.digest} to {folder}.")
