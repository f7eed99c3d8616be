"""`newsvec trends`, `topics`, `map` and `entity`."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

import click

from newsvec.cli.options import option, settings
from newsvec.cli.terminal import counted, print_json, printable
from newsvec.errors import InputError
from newsvec.settings import ClusterSettings, FolderSettings

if TYPE_CHECKING:
    from newsvec.models.match import Story
    from newsvec.streams.readers.insights.cache import Cache
    from newsvec.streams.readers.insights.reports import Entity, NewsMap, TopicList
    from newsvec.streams.readers.insights.trends import Trends
    from newsvec.streams.readers.insights.unnamed import ArticleEntities
    from newsvec.streams.storage.connect import Connection

T = TypeVar("T")

_STORIES_SHOWN = 3
_BARS = "▁▂▃▄▅▆▇█"

json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
deployment = settings(folder=FolderSettings, cluster=ClusterSettings)


@click.command()
@json_option
@deployment
def trends(as_json: bool, folder: FolderSettings, cluster: ClusterSettings) -> None:
    """Show the names and themes that burst in the last day, grouped into events."""
    from newsvec.streams.readers.insights.trends import trends
    from newsvec.streams.storage.connect import connect

    with connect(folder, cluster) as connection:
        _show(trends(connection), _trend_lines, as_json)


@click.command()
@json_option
@deployment
def topics(as_json: bool, folder: FolderSettings, cluster: ClusterSettings) -> None:
    """Show the window's topics, each with its share over time, its entities and its stories."""
    from newsvec.streams.readers.insights.answers import topics
    from newsvec.streams.storage.connect import connect

    with connect(folder, cluster) as connection:
        _show(topics(connection, _cache(connection, folder, cluster)), _topic_lines, as_json)


@click.command("map")
@json_option
@deployment
def news_map(as_json: bool, folder: FolderSettings, cluster: ClusterSettings) -> None:
    """Show the regions of the map of the news. With --json, every story's place as well."""
    from newsvec.streams.readers.insights.answers import news_map
    from newsvec.streams.readers.replica import Replica
    from newsvec.streams.storage.connect import connect

    with connect(folder, cluster) as connection:
        cache = _cache(connection, folder, cluster)
        _show(news_map(connection, cache, lambda: Replica(connection.store)), _map_lines, as_json)


@click.command()
@click.argument("name", nargs=-1, required=True)
@json_option
@deployment
def entity(
    name: tuple[str, ...], as_json: bool, folder: FolderSettings, cluster: ClusterSettings
) -> None:
    """Show a name's neighbours in each of the last periods, and its stories.

    Given an article's URL, show the entities that it probably concerns but does not name.
    """
    from newsvec.streams.readers.insights.answers import entity
    from newsvec.streams.readers.search import url_id
    from newsvec.streams.storage.connect import connect

    query = click.format_filename(" ".join(name))  # replaces bytes that are not UTF-8
    with connect(folder, cluster) as connection:
        if article := url_id(query):
            _show(_article_entities(connection, article), _article_lines, as_json)
            return
        found = entity(connection, _cache(connection, folder, cluster), query)
    _show(found, _entity_lines, as_json)
    if not found.found:
        advice = f" Did you mean {', '.join(found.suggestions)}?" if found.suggestions else ""
        raise InputError(f"No recent article names {found.name!r}.{advice}")


def _article_entities(connection: "Connection", id: str) -> "ArticleEntities":
    from newsvec.streams.readers.archive import Archive
    from newsvec.streams.readers.insights.unnamed import article_entities
    from newsvec.streams.readers.replica import Replica

    return article_entities(id, Replica(connection.store), Archive(connection).articles)


def _cache(connection: "Connection", folder: FolderSettings, cluster: ClusterSettings) -> "Cache":
    from newsvec.streams.readers.insights.cache import FOLDER, Cache

    return Cache(None if cluster.kafka else folder.data / FOLDER, connection.store)


def _show(report: T, in_words: Callable[[T], Iterable[str]], as_json: bool) -> None:
    import msgspec

    if as_json:
        print_json(msgspec.json.encode(report))
        return
    for line in in_words(report):
        print(printable(line))


def _listed(label: str, names: Iterable[str]) -> Iterator[str]:
    if text := "; ".join(names):
        yield f"  {label:9} {text}"


def _story_line(story: "Story") -> str:
    return f"  {story.id}  {story.headline or '(no headline)'} ({counted(story.sources, 'source')})"


def _trend_lines(found: "Trends") -> Iterator[str]:
    if not found.has_history:
        yield "Bursts are told from history, and there is none yet. It takes over an hour of news."
        return
    yield f"{counted(len(found.bursts), 'burst')} in the day to {found.as_of:%Y-%m-%d %H:%M} UTC"
    for burst in found.bursts:
        until = "now" if burst.active else f"{burst.last_seen:%H:%M}"
        yield ""
        yield f"{burst.first_seen:%d %b %H:%M} to {until}  {burst.headline}"
        yield f"  Sources   {burst.sources:,} in an hour, where {burst.expected:g} were expected"
        yield from _listed("Names", burst.names)
        yield from _listed("Themes", burst.themes)
        yield from _listed("Stories", burst.stories)


def _topic_lines(found: "TopicList") -> Iterator[str]:
    if not found.topics:
        yield "There are too few articles yet to find topics in."
        return
    sample = f"{counted(found.sampled, 'article')} up to {found.as_of:%Y-%m-%d %H:%M} UTC"
    yield f"{counted(len(found.topics), 'topic')}, from a sample of {sample}"
    for topic in found.topics:
        yield ""
        yield f"{topic.share:.0%}  {topic.label}"
        if len(topic.shares) > 1:
            top = max(filter(None, topic.shares))
            bars = (" " if s is None else _BARS[round(7 * s / top)] for s in topic.shares)
            yield f"  Share     {''.join(bars)}  (peak {top:.0%})"
        yield from _listed("Entities", topic.entities[:6])
        yield from map(_story_line, topic.stories[:_STORIES_SHOWN])


def _map_lines(found: "NewsMap") -> Iterator[str]:
    if not found.stories:
        yield "There are too few stories yet to draw a map of."
        return
    yield f"{len(found.stories):,} stories, with {counted(len(found.regions), 'dense region')}"
    for number, region in sorted(enumerate(found.regions), key=lambda each: -each[1].stories):
        yield ""
        yield f"{region.label} ({region.stories:,} stories)"
        within = [point for point in found.stories if point.region == number]
        yield from (f"  {point.id}  {point.headline}" for point in within[:_STORIES_SHOWN])


def _entity_lines(found: "Entity") -> Iterator[str]:
    for company in found.periods:
        read = counted(company.read, "article")
        yield f"{found.name}, {company.period}: in {company.articles:,} of {read}"
        if company.neighbours:
            yield "  Close  Steady  Neighbour"
        elif company.articles:
            yield "  No neighbour is steady: too few independent sources agree."
        for each in company.neighbours:
            new = " (new)" if each.name in company.gained else ""
            yield f"  {each.closeness:5.2f}  {each.steadiness:6.0%}  {each.name}{new}"
        yield from _listed("No longer", company.lost)
        yield ""
    if found.stories:
        yield "Stories"
        yield from map(_story_line, found.stories)


def _article_lines(found: "ArticleEntities") -> Iterator[str]:
    yield f"Names: {'; '.join(found.named) or 'nobody'}"
    yield "Probably also concerns:" if found.suggested else "Close articles name nothing more."
    for each in found.suggested:
        yield f"  {each.score:.2f}  {each.name} ({counted(each.sources, 'source')})"
