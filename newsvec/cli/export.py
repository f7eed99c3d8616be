"""`newsvec export` and `newsvec export-entities`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, option
from newsvec.cli.terminal import counted, note, progress_bar
from newsvec.errors import InputError, StorageError

if TYPE_CHECKING:
    from newsvec.streams.storage.connection import Connection

_out = click.argument("out", type=click.Path(dir_okay=False, path_type=Path))


@click.command()
@_out
@connected
def export(out: Path, connection: "Connection") -> None:
    """Write every article that is kept, with its vector, to a Parquet file.

    The columns are id, url, title, source, time, story (after merges), model and vector.
    A file holds one vector space. Articles that have only a vector of an earlier one go to a file
    beside OUT, until `newsvec reembed` has run.
    """
    from newsvec.query.export import export_articles
    from newsvec.streams.audit import reporting_loss

    if out.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".xlsx"):
        raise InputError(f"An export is Parquet, whatever its name. Call it {out.stem}.parquet.")
    audited = ["vectors", "matches", "stories"] if connection.is_cluster else []
    with reporting_loss(connection.topics, audited):
        with progress_bar("Exporting") as progress:
            files = export_articles(connection.topics, out, progress)
        for file, rows in files.items():
            note(f"Wrote {counted(rows, 'article')} to {file}.")
        if len(files) > 1:
            note(
                "Those files are of different vector spaces, which cannot be compared. "
                "Run `newsvec reembed`, and export again, to have them all in one."
            )


@click.command("export-entities")
@_out
@option("--of", help="The period, such as 2026-07-21, 2026-W30 or 2026-07.  [default: the current]")
@connected
def export_entities(out: Path, of: str | None, connection: "Connection") -> None:
    """Write a period's GloVe vectors of entities and themes, for gensim's KeyedVectors.

    The file is in word2vec's format: binary if OUT ends in .bin, and otherwise text.
    Open it with KeyedVectors.load_word2vec_format.
    """
    from newsvec.query.replica import Replica

    vectors = Replica(connection.store, connection.topics).keyed_vectors(of)
    try:
        vectors.save_word2vec_format(str(out.absolute()), binary=out.suffix.lower() == ".bin")
    except OSError as error:
        raise StorageError(f"Cannot write {out}: {error.strerror}.") from error
    note(f"Wrote {counted(len(vectors), 'vector')} to {out}.")
