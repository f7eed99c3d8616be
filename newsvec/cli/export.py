"""`newsvec export` and `newsvec export-entities`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option, queried
from newsvec.cli.terminal import counted, note, progress_bar
from newsvec.errors import InputError, StorageError

if TYPE_CHECKING:
    from newsvec.query.news import News

_FILE = click.Path(dir_okay=False, path_type=Path)
_out = click.argument("out", type=_FILE)


@click.command()
@_out
@option("--stories", type=_FILE, help="Also write the stories, a row each, to this file.")
@option("--matches", type=_FILE, help="Also write the matches, a row for each pair, to this file.")
@queried
def export(out: Path, stories: Path | None, matches: Path | None, news: "News") -> None:
    """Write every article that is kept, with its vector, to a Parquet file.

    The columns are id, url, title, source, time, story (after merges), model, vector, language,
    persons, organizations, locations, names and derived_names.

    A file holds one vector space. Articles that have only a vector of an earlier one go to a file
    beside OUT, until `newsvec reembed` has run.
    """
    from newsvec.streams.subscriber import reporting_loss

    paths = [path for path in (out, stories, matches) if path]
    for path in paths:
        if path.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".xlsx"):
            name = f"{path.stem}.parquet"
            raise InputError(f"An export is Parquet, whatever its name. Call it {name}.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Give articles, stories and matches a file each.")
    audited = ["articles", "vectors", "matches", "stories"] if news.connection.is_cluster else []
    with reporting_loss(news.connection.topics, audited):
        with progress_bar("Exporting") as progress:
            files = news.export(out, progress)
        for file, rows in files.items():
            note(f"Wrote {counted(rows, 'article')} to {file}.")
        if len(files) > 1:
            note(
                "Those files are of different vector spaces, which cannot be compared. "
                "Run `newsvec reembed`, and export again, to have them all in one."
            )
        if stories:
            note(f"Wrote {counted(news.export_stories(stories), 'row')} of stories to {stories}.")
        if matches:
            note(f"Wrote {counted(news.export_matches(matches), 'row')} of matches to {matches}.")


@click.command("export-entities")
@_out
@option("--of", help="The period, such as 2026-07-21, 2026-W30 or 2026-07.  [default: the current]")
@queried
def export_entities(out: Path, of: str | None, news: "News") -> None:
    """Write a period's GloVe vectors of entities and themes, for gensim's KeyedVectors.

    The file is in word2vec's format: binary if OUT ends in .bin, and otherwise text.
    Open it with KeyedVectors.load_word2vec_format.
    """
    vectors = news.keyed_vectors(of)
    try:
        vectors.save_word2vec_format(str(out.absolute()), binary=out.suffix.lower() == ".bin")
    except OSError as error:
        raise StorageError(f"Cannot write {out}: {error.strerror}.") from error
    note(f"Wrote {counted(len(vectors), 'vector')} to {out}.")
