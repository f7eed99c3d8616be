"""Keeps the full-text index of stories.

An article's terms wait in `unfiled` until its story is known. They are then added to the index
under the story's row, which an FTS5 table without content allows any number of times, so the cost
does not grow with the story. Such a table must be told what to forget: `filed` keeps that.
"""

from newsvec.streams.readers.catalog.database import Database

_FILING = (
    # `id` is an article's, or that of a story whose terms go to the one that it was merged into.
    """CREATE TEMP TABLE ready AS SELECT unfiled.rowid waiting, story.n FROM unfiled
       LEFT JOIN members ON members.id = unfiled.id
       CROSS JOIN stories story ON story.id = coalesce(
           members.story, (SELECT merged_into FROM stories WHERE id = unfiled.id))
       ORDER BY story.n""",
    """INSERT INTO filed SELECT n, max(time), group_concat(text, ' ')
       FROM ready CROSS JOIN unfiled ON unfiled.rowid = waiting GROUP BY n ORDER BY n""",
    "INSERT INTO terms (rowid, text) SELECT n, text FROM filed WHERE rowid > :before",
    "DELETE FROM unfiled WHERE rowid IN (SELECT waiting FROM ready)",
    # New terms can bring a story into a filtered stream, so they count as a change.
    """INSERT OR REPLACE INTO changes (n)
       SELECT n FROM stories WHERE n IN (SELECT n FROM ready) ORDER BY revision""",
    "DROP TABLE ready",
)

_WHOLE_TEXTS = "n, group_concat(text, ' ') FROM filed WHERE n IN outdated GROUP BY n ORDER BY n"

_FORGETTING = (
    """CREATE TEMP TABLE outdated AS SELECT DISTINCT n FROM filed
       WHERE time < :before OR n NOT IN (SELECT n FROM stories)""",
    f"INSERT INTO terms (terms, rowid, text) SELECT 'delete', {_WHOLE_TEXTS}",
    """DELETE FROM filed WHERE n IN outdated
       AND (time < :before OR n NOT IN (SELECT n FROM stories))""",
    f"INSERT INTO terms (rowid, text) SELECT {_WHOLE_TEXTS}",
    "DROP TABLE outdated",
)


def file_terms(db: Database) -> None:
    """Add waiting terms to their stories, wherever the article's story has arrived."""
    (before,) = db.execute("SELECT coalesce(max(rowid), 0) FROM filed").fetchone()
    for statement in _FILING:
        db.execute(statement, {"before": before})


def forget_terms(db: Database, before: int) -> None:
    """Remove the terms of deleted stories, and those of articles from `before` a stream time."""
    for statement in _FORGETTING:
        db.execute(statement, {"before": before})
