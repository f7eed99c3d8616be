"""`newsvec search`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option, settings
from newsvec.cli.terminal import counted, note, print_json, printable
from newsvec.errors import InputError
from newsvec.settings import ClusterSettings, FolderSettings

if TYPE_CHECKING:
    from newsvec.streams.readers.search import Group
    from newsvec.streams.storage.connect import Connection

_ARTICLES_SHOWN = 3


@click.command()
@click.argument("text", nargs=-1, required=True)
@option("--limit", type=click.IntRange(min=1), default=10, help="The most stories to show.")
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@settings(folder=FolderSettings, cluster=ClusterSettings)
def search(
    text: tuple[str, ...],
    limit: int,
    as_json: bool,
    folder: FolderSettings,
    cluster: ClusterSettings,
) -> None:
    """Show the articles closest to TEXT, grouped by story. TEXT may be an article's URL."""
    import msgspec

    from newsvec.streams.storage.connect import connect

    query = click.format_filename(" ".join(text).strip())  # replaces bytes that are not UTF-8
    with connect(folder, cluster) as connection:
        groups = _closest(connection, query)[:limit]
    if as_json:
        print_json(msgspec.json.encode({"stories": groups}))
    elif groups:
        print("\n\n".join("\n".join(map(printable, _in_words(group))) for group in groups))
    else:
        note("No article is close to that.")


def _closest(connection: "Connection", query: str) -> list["Group"]:
    from newsvec.streams.readers import search as found
    from newsvec.streams.readers.replica import Replica
    from newsvec.streams.readers.status import read_status

    if not 0 < len(query) <= found.MAX_QUERY_CHARS:
        raise InputError(f"Give from 1 to {found.MAX_QUERY_CHARS:,} characters to search for.")
    replica = Replica(connection.store)
    if like := found.url_id(query):
        hits = replica.similar(like, found.MOST_HITS)
    else:
        hits = replica.search(query, found.MOST_HITS)
    window = read_status(connection.store).window
    headlines = found.scan_headlines(connection.topics, [hit.id for hit in hits], window)
    return found.by_story(hits, headlines)


def _in_words(group: "Group") -> Iterator[str]:
    yield f"Story {group.id}"
    for article in group.articles[:_ARTICLES_SHOWN]:
        yield f"  {article.score:.2f}  {article.title or '(no headline)'}"
        yield f"        {article.time:%Y-%m-%d %H:%M}  {article.url}"
    if more := group.articles[_ARTICLES_SHOWN:]:
        yield f"        and {counted(len(more), 'more article')}"
