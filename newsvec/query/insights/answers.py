"""Topics, the map and names, each made again only when there is more news."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from newsvec.errors import InputError
from newsvec.models.article import stable_id
from newsvec.query.history import Archive
from newsvec.query.insights.cache import Cache
from newsvec.query.insights.reports import Entity, NewsMap, Survey, TopicList
from newsvec.streams.limits import MAX_NAME_CHARS
from newsvec.streams.storage.connection import Connection

if TYPE_CHECKING:
    from newsvec.query.replica import Replica


def topics(connection: Connection, cache: Cache) -> TopicList:
    """Return the topics."""
    return _survey(connection, cache).topics


def news_map(connection: Connection, cache: Cache, replica: Callable[[], "Replica"]) -> NewsMap:
    """Return the map. `replica` is called only if it has to be drawn again."""

    def make(before: NewsMap | None) -> NewsMap:
        from newsvec.query.insights.mapping import draw_map

        # The map is kept as current, so what it is drawn from must be current too.
        return draw_map(_survey(connection, cache.impatient()), replica, before)

    return cache.get("map", NewsMap, make)


def entity(connection: Connection, cache: Cache, name: str) -> Entity:
    """Look a name up, in any case.

    Raises:
        InputError: The name is empty, or longer than any can be.
    """
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"Give a name of 1 to {MAX_NAME_CHARS} characters.")

    def make(_: Entity | None) -> Entity:
        from newsvec.query.insights.lookup import look_up

        return look_up(connection, name)

    # Names share 256 files, however many are asked for.
    return cache.get(f"entity-{stable_id(name)[:2]}", Entity, make, name)


def _survey(connection: Connection, cache: Cache) -> Survey:
    def make(before: Survey | None) -> Survey:
        from newsvec.query.insights.surveying import survey

        return survey(Archive(connection), before.factors if before else None)

    return cache.get("topics", Survey, make)
