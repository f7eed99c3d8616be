"""`newsvec search`, `trends`, `topics`, `map` and `entity`, and how their answers are printed."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from newsvec.cli.options import json_option, option, queried
from newsvec.cli.terminal import counted, note, print_json, printable
from newsvec.errors import InputError

if TYPE_CHECKING:
    from newsvec.models.match import Story
    from newsvec.query.news import News
    from newsvec.query.results import ArticleEntities, Entity, NewsMap, StoryHits, TopicList, Trends

T = TypeVar("T")

_ARTICLES_SHOWN = 3
_STORIES_SHOWN = 3
_BARS = "▁▂▃▄▅▆▇█"


@click.command()
@click.argument("text", nargs=-1, required=True)
@option("--limit", type=click.IntRange(min=1), default=10, help="The most stories to show.")
@click.option("--since", metavar="TIME", help="Only stories with news from this day or time on.")
@click.option("--until", metavar="TIME", help="Only stories that had begun by this day or time.")
@option("--min-sources", type=click.IntRange(1, 10**6), default=1, help="The fewest sources.")
@json_option
@queried
def search(text: tuple[str, ...], limit: int, as_json: bool, news: "News", **wanted: Any) -> None:
    """Show the articles closest to TEXT, grouped by story. TEXT may be an article's URL.

    TEXT may hold "a phrase", OR and -exclusions, all within single quotes. With those, --since or
    --until, older stories that have the words are found too.
    """
    import msgspec

    query = click.format_filename(" ".join(text).strip())  # replaces bytes that are not UTF-8
    groups = news.search_stories(query, filters=news.filters(**wanted), limit=limit)
    if as_json:
        print_json(msgspec.json.encode({"stories": groups}))
    elif groups:
        print("\n\n".join("\n".join(map(printable, _hit_lines(group))) for group in groups))
    else:
        note("No article is close to that.")


def _hit_lines(group: "StoryHits") -> Iterator[str]:
    yield f"Story {group.id}"
    for article in group.articles[:_ARTICLES_SHOWN]:
        yield f"  {article.score:.2f}  {article.title or '(no headline)'}"
        yield f"        {article.time:%Y-%m-%d %H:%M}  {article.url}"
    if more := group.articles[_ARTICLES_SHOWN:]:
        yield f"        and {counted(len(more), 'more article')}"


@click.command()
@json_option
@queried
def trends(as_json: bool, news: "News") -> None:
    """Show the stories that burst in the last day."""
    _show(news.trends(), _trend_lines, as_json)


@click.command()
@json_option
@queried
def topics(as_json: bool, news: "News") -> None:
    """Show the window's topics, each with its share over time, its entities and its stories."""
    _show(news.topics(), _topic_lines, as_json)


@click.command("map")
@json_option
@queried
def news_map(as_json: bool, news: "News") -> None:
    """Show the regions of the map of the news. With --json, every story's place as well."""
    _show(news.map(), _map_lines, as_json)


@click.command()
@click.argument("name", nargs=-1, required=True)
@json_option
@queried
def entity(name: tuple[str, ...], as_json: bool, news: "News") -> None:
    """Show a name's neighbours in each of the last periods, and its stories.

    Given an article's URL, show the entities that it probably concerns but does not name.
    """
    from newsvec.query.search import is_url

    query = click.format_filename(" ".join(name))  # replaces bytes that are not UTF-8
    if is_url(query):
        _show(news.article_entities(news.id_at(query)), _article_lines, as_json)
        return
    found = news.entity(query)
    _show(found, _entity_lines, as_json)
    if not found.found:
        advice = f" Did you mean {', '.join(found.suggestions)}?" if found.suggestions else ""
        raise InputError(f"No recent article names {found.name!r}.{advice}")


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
    """Show each burst, with its names and stories."""
    if not found.has_history:
        yield "Bursts are told from history, and there is none yet. It takes over an hour of news."
        return
    yield f"{counted(len(found.bursts), 'burst')} in the day to {found.as_of:%Y-%m-%d %H:%M} UTC"
    for burst in found.bursts:
        until = "now" if burst.active else f"{burst.last_seen:%H:%M}"
        yield ""
        yield f"{burst.first_seen:%d %b %H:%M} to {until}  {burst.headline}"
        yield f"  Sources   {burst.sources:,} at its peak, against {burst.expected:g} expected"
        yield from _listed("Names", burst.names)
        yield from _listed("Themes", burst.themes)
        yield from _listed("Stories", burst.stories)


def _topic_lines(found: "TopicList") -> Iterator[str]:
    """Show each topic, with its share over time."""
    if not found.topics:
        yield "There are too few articles yet to find topics in."
        return
    sample = f"{counted(found.sampled, 'article')} up to {found.as_of:%Y-%m-%d %H:%M} UTC"
    yield f"{counted(len(found.topics), 'topic')}, from a sample of {sample}"
    for topic in found.topics:
        yield ""
        yield f"{topic.share:.0%}  {topic.label}"
        if len(topic.shares) > 1:
            top = max(filter(None, topic.shares), default=1)
            bars = (" " if s is None else _BARS[round(7 * s / top)] for s in topic.shares)
            yield f"  Share     {''.join(bars)}  (peak {top:.0%})"
        yield from _listed("Entities", topic.entities[:6])
        yield from map(_story_line, topic.stories[:_STORIES_SHOWN])


def _map_lines(found: "NewsMap") -> Iterator[str]:
    """Show each region, largest first."""
    if not found.stories:
        yield "There are too few stories yet to draw a map of."
        return
    yield f"{len(found.stories):,} stories, with {counted(len(found.regions), 'region')}"
    for number, region in sorted(enumerate(found.regions), key=lambda each: -each[1].stories):
        yield ""
        yield f"{region.label} ({counted(region.stories, 'story', 'stories')})"
        within = [point for point in found.stories if point.region == number]
        yield from (f"  {point.id}  {point.headline}" for point in within[:_STORIES_SHOWN])


def _entity_lines(found: "Entity") -> Iterator[str]:
    """Show a name's neighbours in each period, and its stories."""
    for period in found.periods:
        read = counted(period.read, "article")
        yield f"{found.name}, {period.period}: in {period.articles:,} of {read}"
        if period.neighbours:
            yield "  Close  Steady  Neighbour"
        elif period.articles:
            yield "  No neighbour is steady: too few independent sources agree."
        for each in period.neighbours:
            new = " (new)" if each.name in period.gained else ""
            yield f"  {each.closeness:5.2f}  {each.steadiness:6.0%}  {each.name}{new}"
        yield from _listed("No longer", period.lost)
        yield ""
    if found.stories:
        yield "Stories"
        yield from map(_story_line, found.stories)


def _article_lines(found: "ArticleEntities") -> Iterator[str]:
    """Show whom an article names, and whom else it probably concerns."""
    yield f"Names: {'; '.join(found.named) or 'nobody'}"
    yield "Probably also concerns:" if found.suggested else "Close articles name nothing more."
    for each in found.suggested:
        yield f"  {each.score:.2f}  {each.name} ({counted(each.sources, 'source')})"
