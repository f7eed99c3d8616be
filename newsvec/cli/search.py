"""`newsvec search`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, json_option, option
from newsvec.cli.terminal import counted, note, print_json, printable

if TYPE_CHECKING:
    from newsvec.query.search import Group
    from newsvec.streams.storage.connection import Connection

_ARTICLES_SHOWN = 3


@click.command()
@click.argument("text", nargs=-1, required=True)
@option("--limit", type=click.IntRange(min=1), default=10, help="The most stories to show.")
@json_option
@connected
def search(text: tuple[str, ...], limit: int, as_json: bool, connection: "Connection") -> None:
    """Show the articles closest to TEXT, grouped by story. TEXT may be an article's URL."""
    import msgspec

    from newsvec.query.search import search

    query = click.format_filename(" ".join(text).strip())  # replaces bytes that are not UTF-8
    groups = search(connection, query)[:limit]
    if as_json:
        print_json(msgspec.json.encode({"stories": groups}))
    elif groups:
        print("\n\n".join("\n".join(map(printable, _in_words(group))) for group in groups))
    else:
        note("No article is close to that.")


def _in_words(group: "Group") -> Iterator[str]:
    yield f"Story {group.id}"
    for article in group.articles[:_ARTICLES_SHOWN]:
        yield f"  {article.score:.2f}  {article.title or '(no headline)'}"
        yield f"        {article.time:%Y-%m-%d %H:%M}  {article.url}"
    if more := group.articles[_ARTICLES_SHOWN:]:
        yield f"        and {counted(len(more), 'more article')}"
