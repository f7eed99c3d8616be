"""Drops old news, so that the catalog levels off."""

from newsvec.query.catalog.database import Database
from newsvec.query.catalog.search_index import prune_tokens

STORY_SECONDS = 72 * 3600
"""How long a story is kept after its last article, in stream time."""

ARTICLE_SECONDS = 7 * 24 * 3600
"""How long a story that goes on keeps each of its articles."""

QUORUM = 1000
"""How many articles must have reached a time before it counts. A few wrong dates move nothing."""

_OLD_STORIES = """SELECT n FROM stories old WHERE last_seen < :stories AND NOT EXISTS (
    SELECT 1 FROM stories WHERE id = old.merged_into AND last_seen >= :stories)"""

_DELETIONS = (
    f"DELETE FROM changes WHERE n IN ({_OLD_STORIES})",
    f"DELETE FROM stories WHERE n IN ({_OLD_STORIES})",
    """DELETE FROM members WHERE time < :stories
       AND (time < :articles OR story NOT IN (SELECT id FROM stories))""",
    "DELETE FROM articles WHERE time < :stories AND id NOT IN (SELECT id FROM members)",
    "DELETE FROM pending WHERE time < :stories",
    "DELETE FROM events WHERE time < :articles",
    "DELETE FROM mentions WHERE time < :articles",
    "DELETE FROM slots WHERE time < :articles",
)


def stream_time(db: Database, wall_time: float) -> int | None:
    """Return how far the stream has surely come, in seconds, or None while it is still short."""
    query = "SELECT {0} FROM {1} WHERE {0} <= ? ORDER BY {0} DESC LIMIT 1 OFFSET ?"
    # Stories count too, since a backfill to Parquet publishes no articles.
    times = [
        time
        for source in (("time", "members"), ("last_seen", "stories"))
        for (time,) in db.execute(query.format(*source), [wall_time, QUORUM - 1])
    ]
    return max(times, default=None)


def prune(db: Database, now: int, window_hours: float) -> None:
    """Delete what is too old at the stream time `now`, but nothing within the window's hours."""
    spans = {"stories": STORY_SECONDS, "articles": ARTICLE_SECONDS}
    limits = {kind: now - max(span, round(window_hours * 3600)) for kind, span in spans.items()}
    for statement in _DELETIONS:
        db.execute(statement, limits)
    prune_tokens(db, limits["articles"])
