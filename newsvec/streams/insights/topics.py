"""The window's topics and its map, each made again only when there is more news."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from newsvec.streams.connect import Connection
from newsvec.streams.insights.archive import Archive
from newsvec.streams.insights.cache import Cache
from newsvec.streams.insights.reports import NewsMap, Survey, TopicList

if TYPE_CHECKING:
    from newsvec.streams.replica import Replica


def topics(connection: Connection, cache: Cache) -> TopicList:
    """Return the topics."""
    return _survey(connection, cache).topics


def news_map(connection: Connection, cache: Cache, replica: Callable[[], "Replica"]) -> NewsMap:
    """Return the map. `replica` is called only if it has to be drawn again."""

    def make(before: NewsMap | None) -> NewsMap:
        from newsvec.streams.insights.mapping import draw_map

        return draw_map(_survey(connection, cache), replica, before)

    return cache.get("map", NewsMap, make)


def _survey(connection: Connection, cache: Cache) -> Survey:
    def make(before: Survey | None) -> Survey:
        from newsvec.streams.insights.surveying import survey

        return survey(Archive(connection), before.factors if before else None)

    return cache.get("topics", Survey, make)
