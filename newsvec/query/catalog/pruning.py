"""Drops what retention has removed from the topics, so that the catalog levels off with them.

A record's `revision` is the number of its batch, and retention removes whole batches.
"""

from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.search_index import remove_own_tokens

STORY_SECONDS = 72 * 3600
"""How long a story stays after its last article, in stream time, however short retention is."""

QUORUM = 1000
"""How many articles must have reached a time before it counts. A few wrong dates move nothing."""

_SLOT_SECONDS_KEPT = 7 * 24 * 3600

_GIVEN = "(SELECT value FROM json_each(:ids))"

_REMOVED = (
    """UPDATE stories SET removed = began
       WHERE record IS NOT NULL AND began >= :start AND began < :stop AND removed IS NULL""",
    """UPDATE stories SET removed = revision
       WHERE record IS NOT NULL AND revision >= :start AND revision < :stop
           AND removed IS NOT revision""",
    "DELETE FROM events WHERE revision >= :start AND revision < :stop",
    "DELETE FROM mentions WHERE revision >= :start AND revision < :stop",
)

_GONE = """
    SELECT json_quote(id) item FROM stories old INDEXED BY stories_removed
    WHERE removed >= revision AND last_seen < :before AND NOT EXISTS (
        SELECT 1 FROM stories WHERE id = old.merged_into AND record IS NOT NULL)
    LIMIT :limit"""

_ARTICLES = f"(SELECT id FROM members WHERE story IN {_GIVEN})"

_DELETIONS = (
    f"DELETE FROM articles WHERE id IN {_ARTICLES}",
    f"DELETE FROM members WHERE story IN {_GIVEN}",
    f"DELETE FROM changes WHERE n IN (SELECT n FROM stories WHERE id IN {_GIVEN})",
    f"DELETE FROM stories WHERE id IN {_GIVEN}",
)


def stream_time(db: Database, wall_time: float) -> int | None:
    """Return how far the stream has surely come, in seconds, or None while it is still short."""
    query = "SELECT {0} FROM {1} AND {0} <= ? ORDER BY {0} DESC LIMIT 1 OFFSET ?"
    # Stories count too, since a backfill to Parquet publishes no articles.
    sources = ("time", "members WHERE true"), ("last_seen", "stories WHERE record IS NOT NULL")
    times = [
        time
        for source in sources
        for (time,) in db.execute(query.format(*source), [wall_time, QUORUM - 1])
    ]
    return max(times, default=None)


def note_removed(db: Database, batches: range) -> None:
    """Mark the stories whose first or latest record is in some batches, and drop their events."""
    for statement in _REMOVED:
        db.execute(statement, {"start": batches.start, "stop": batches.stop})


def note_merged(db: Database) -> None:
    """Mark the stories into which marked ones were merged."""
    db.execute(
        """UPDATE stories SET removed = 0 WHERE removed IS NULL AND record IS NOT NULL AND id IN (
               SELECT merged_into FROM stories INDEXED BY stories_removed
               WHERE removed IS NOT NULL)"""
    )


def parts_of(db: Database, stories: list[str]) -> list[str]:
    """Return the stories that were merged into some others."""
    query = f"SELECT json_quote(id) item FROM stories WHERE merged_into IN {_GIVEN}"
    return select(db, str, query, {"ids": as_json(stories)})


def prune(db: Database, wall_time: float, window_hours: float, limit: int) -> list[str]:
    """Delete up to `limit` stories that have no record left and cannot grow. Return their ids."""
    if (now := stream_time(db, wall_time)) is None:
        return []
    db.execute("DELETE FROM slots WHERE time < ?", [now - _SLOT_SECONDS_KEPT])
    before = now - max(STORY_SECONDS, window_hours * 3600)
    if gone := select(db, str, _GONE, {"before": before, "limit": limit}):
        families = gone + parts_of(db, gone)
        remove_own_tokens(db, families)
        for statement in _DELETIONS:
            db.execute(statement, {"ids": as_json(families)})
    return gone
