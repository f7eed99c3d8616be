"""Trends, topics, the map and names, as lines for a person to read."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from newsvec.cli.terminal import counted

if TYPE_CHECKING:
    from newsvec.models.match import Story
    from newsvec.query.insights.reports import Entity, NewsMap, TopicList
    from newsvec.query.insights.trends import Trends
    from newsvec.query.insights.unnamed import ArticleEntities

_STORIES_SHOWN = 3
_BARS = "▁▂▃▄▅▆▇█"


def _listed(label: str, names: Iterable[str]) -> Iterator[str]:
    if text := "; ".join(names):
        yield f"  {label:9} {text}"


def _story_line(story: "Story") -> str:
    return f"  {story.id}  {story.headline or '(no headline)'} ({counted(story.sources, 'source')})"


def trend_lines(found: "Trends") -> Iterator[str]:
    """Show each burst, with its names and stories."""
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


def topic_lines(found: "TopicList") -> Iterator[str]:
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
            top = max(filter(None, topic.shares))
            bars = (" " if s is None else _BARS[round(7 * s / top)] for s in topic.shares)
            yield f"  Share     {''.join(bars)}  (peak {top:.0%})"
        yield from _listed("Entities", topic.entities[:6])
        yield from map(_story_line, topic.stories[:_STORIES_SHOWN])


def map_lines(found: "NewsMap") -> Iterator[str]:
    """Show each dense region, largest first."""
    if not found.stories:
        yield "There are too few stories yet to draw a map of."
        return
    yield f"{len(found.stories):,} stories, with {counted(len(found.regions), 'dense region')}"
    for number, region in sorted(enumerate(found.regions), key=lambda each: -each[1].stories):
        yield ""
        yield f"{region.label} ({region.stories:,} stories)"
        within = [point for point in found.stories if point.region == number]
        yield from (f"  {point.id}  {point.headline}" for point in within[:_STORIES_SHOWN])


def entity_lines(found: "Entity") -> Iterator[str]:
    """Show a name's neighbours in each period, and its stories."""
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


def article_lines(found: "ArticleEntities") -> Iterator[str]:
    """Show whom an article names, and whom else it probably concerns."""
    yield f"Names: {'; '.join(found.named) or 'nobody'}"
    yield "Probably also concerns:" if found.suggested else "Close articles name nothing more."
    for each in found.suggested:
        yield f"  {each.score:.2f}  {each.name} ({counted(each.sources, 'source')})"
