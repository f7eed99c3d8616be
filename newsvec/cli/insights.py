"""`newsvec trends`, `topics`, `map` and `entity`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import click

from newsvec.cli import reports
from newsvec.cli.options import connected, json_option
from newsvec.cli.terminal import print_json, printable
from newsvec.errors import InputError

if TYPE_CHECKING:
    from newsvec.query.insights.cache import Cache
    from newsvec.query.insights.unnamed import ArticleEntities
    from newsvec.streams.storage.connection import Connection

T = TypeVar("T")


@click.command()
@json_option
@connected
def trends(as_json: bool, connection: "Connection") -> None:
    """Show the names and themes that burst in the last day, grouped into events."""
    from newsvec.query.insights.trends import trends

    _show(trends(connection), reports.trend_lines, as_json)


@click.command()
@json_option
@connected
def topics(as_json: bool, connection: "Connection") -> None:
    """Show the window's topics, each with its share over time, its entities and its stories."""
    from newsvec.query.insights.answers import topics

    _show(topics(connection, _cache(connection)), reports.topic_lines, as_json)


@click.command("map")
@json_option
@connected
def news_map(as_json: bool, connection: "Connection") -> None:
    """Show the regions of the map of the news. With --json, every story's place as well."""
    from newsvec.query.insights.answers import news_map
    from newsvec.query.replica import Replica

    drawn = news_map(
        connection, _cache(connection), lambda: Replica(connection.store, connection.topics)
    )
    _show(drawn, reports.map_lines, as_json)


@click.command()
@click.argument("name", nargs=-1, required=True)
@json_option
@connected
def entity(name: tuple[str, ...], as_json: bool, connection: "Connection") -> None:
    """Show a name's neighbours in each of the last periods, and its stories.

    Given an article's URL, show the entities that it probably concerns but does not name.
    """
    from newsvec.query.insights.answers import entity
    from newsvec.query.search import is_url

    query = click.format_filename(" ".join(name))  # replaces bytes that are not UTF-8
    if is_url(query):
        _show(_article_entities(connection, query), reports.article_lines, as_json)
        return
    found = entity(connection, _cache(connection), query)
    _show(found, reports.entity_lines, as_json)
    if not found.found:
        advice = f" Did you mean {', '.join(found.suggestions)}?" if found.suggestions else ""
        raise InputError(f"No recent article names {found.name!r}.{advice}")


def _article_entities(connection: "Connection", url: str) -> "ArticleEntities":
    from newsvec.query.history import Archive
    from newsvec.query.insights.unnamed import article_entities
    from newsvec.query.replica import Replica
    from newsvec.query.search import id_at

    archive = Archive(connection)
    return article_entities(
        id_at(archive, url), Replica(connection.store, connection.topics), archive.articles
    )


def _cache(connection: "Connection") -> "Cache":
    from newsvec.query.insights.cache import FOLDER, Cache

    return Cache(connection.path and connection.path / FOLDER, connection.store)


def _show(report: T, in_words: Callable[[T], Iterable[str]], as_json: bool) -> None:
    import msgspec

    if as_json:
        print_json(msgspec.json.encode(report))
        return
    for line in in_words(report):
        print(printable(line))
