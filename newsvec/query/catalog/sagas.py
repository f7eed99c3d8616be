"""Sagas: the stories of one running affair."""

from datetime import datetime

import msgspec

from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.stories import StoryCard, cards

_LONGEST_CHAIN = 8

# A saga is named after its first story, and goes where that story goes.
_FOLLOW = """
    UPDATE stories SET saga = moved.next FROM (
        SELECT first.id, coalesce(kept.saga, first.saga, first.id) next FROM stories first
        LEFT JOIN stories kept ON kept.id = first.merged_into
        WHERE first.id IN (
            SELECT saga FROM stories WHERE id IN (SELECT value FROM json_each(:ids))
            UNION ALL SELECT id FROM stories
                WHERE merged_into IN (SELECT value FROM json_each(:ids))
            UNION ALL SELECT value FROM json_each(:ids))) moved
    WHERE moved.next != moved.id AND saga = moved.id"""

# The stories whose saga may have come by way of some others.
_LED = """
    WITH RECURSIVE led (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT stories.id FROM led JOIN stories ON named_saga = led.id
        UNION SELECT stories.id FROM led JOIN stories ON merged_into = led.id)
    SELECT json_quote(id) item FROM led"""

_STORIES = "stories WHERE saga = :saga AND merged_into IS NULL"


class Saga(msgspec.Struct, kw_only=True):
    """A running affair, as far as its stories are still kept.

    Attributes:
        lead: Its largest story.
        total: How many stories it has.
        articles: How many articles they have together.
    """

    id: str
    lead: StoryCard
    total: int
    articles: int
    first_seen: datetime
    last_seen: datetime


class _Span(msgspec.Struct):
    id: str
    articles: int
    first_seen: datetime
    last_seen: datetime


def follow_first_stories(db: Database, changed: list[str], parted: list[str]) -> None:
    """Move the stories of each saga whose first story has joined another, or was merged into it.

    Those that went with one of `parted`, whose merges were undone, start again from their records.
    """
    if parted:
        led = select(db, str, _LED, {"ids": as_json(parted)})
        again = "UPDATE stories SET saga = named_saga WHERE id IN (SELECT value FROM json_each(?))"
        db.execute(again, [as_json(led)])
        changed = changed + led
    for _ in range(_LONGEST_CHAIN):
        if not db.execute(_FOLLOW, {"ids": as_json(changed)}).rowcount:
            break


def saga(db: Database, id: str) -> Saga | None:
    """Return the saga with this id, or else the one that the story with this id is now in."""
    (id,) = db.execute(
        """SELECT coalesce(max(now.saga), ?1) FROM stories named
           JOIN stories now ON now.id = coalesce(named.merged_into, named.id)
           WHERE named.id = ?1""",
        [id],
    ).fetchone()
    query = f"SELECT record item FROM {_STORIES} ORDER BY largest DESC LIMIT -1"
    stories = select(db, _Span, query, {"saga": id})
    if not stories:
        return None
    return Saga(
        id=id,
        lead=cards(db, [stories[0].id])[stories[0].id],
        total=len(stories),
        articles=sum(story.articles for story in stories),
        first_seen=min(story.first_seen for story in stories),
        last_seen=max(story.last_seen for story in stories),
    )


def timeline(db: Database, saga: str, min_sources: int, limit: int, offset: int) -> list[StoryCard]:
    """Return some of a saga's stories, in the order in which they began."""
    ids = select(
        db,
        str,
        f"""SELECT json_quote(id) item FROM {_STORIES} AND largest >= :sources
            ORDER BY newest, n LIMIT :limit OFFSET :offset""",
        {"saga": saga, "sources": min_sources, "limit": limit, "offset": offset},
    )
    return list(cards(db, ids).values())
