"""Keeps the full-text index of stories.

An article's terms wait in `unfiled` until its story is known. They are then added to the index
under the story's row, which an FTS5 table without content allows any number of times, so the cost
does not grow with the story. Such a table must be told what to forget: `filed` keeps that.

A merged story keeps its terms, so that a filtered stream hears of the merge, and lends a copy to
the story that it is part of. A copy has the lender's id as its `part`, and so can be taken back.
"""

from newsvec.query.catalog.database import Database, as_json, select

_FILING = (
    """CREATE TEMP TABLE ready AS WITH placed AS MATERIALIZED (
           SELECT unfiled.rowid waiting, part, named.id, named.n own, home.n home FROM unfiled
           LEFT JOIN members ON members.id = unfiled.id
           CROSS JOIN stories named ON named.id = coalesce(part, members.named)
           CROSS JOIN stories home ON home.id = coalesce(named.merged_into, named.id))
       SELECT waiting, own n, NULL lender FROM placed WHERE part IS NULL
       UNION ALL SELECT waiting, home, id FROM placed WHERE home != own
       ORDER BY n""",
    """INSERT INTO filed SELECT n, max(time), group_concat(text, ' '), lender
       FROM ready CROSS JOIN unfiled ON unfiled.rowid = waiting GROUP BY n, lender ORDER BY n""",
    "INSERT INTO terms (rowid, text) SELECT n, text FROM filed WHERE rowid > :before",
    "DELETE FROM unfiled WHERE rowid IN (SELECT waiting FROM ready)",
    # New terms can bring a story into a filtered stream, so they count as a change.
    """INSERT OR REPLACE INTO changes (n)
       SELECT n FROM stories WHERE n IN (SELECT n FROM ready) ORDER BY revision""",
    "DROP TABLE ready",
)

_WHOLE_TEXTS = "n, group_concat(text, ' ') FROM filed WHERE n IN outdated GROUP BY n ORDER BY n"

_FORGETTING = (
    "CREATE TEMP TABLE outdated AS SELECT DISTINCT n FROM filed WHERE {unwanted}",
    f"INSERT INTO terms (terms, rowid, text) SELECT 'delete', {_WHOLE_TEXTS}",
    "DELETE FROM filed WHERE n IN outdated AND ({unwanted})",
    f"INSERT INTO terms (rowid, text) SELECT {_WHOLE_TEXTS}",
    "DROP TABLE outdated",
)


def file_terms(db: Database) -> None:
    """Add waiting terms to their stories, wherever the article's story has arrived."""
    (before,) = db.execute("SELECT coalesce(max(rowid), 0) FROM filed").fetchone()
    for statement in _FILING:
        db.execute(statement, {"before": before})


def lend_terms(db: Database, parts: list[str]) -> None:
    """Have the terms of merged stories filed under the stories that they are now part of."""
    db.execute(
        """INSERT INTO unfiled (time, text, part) SELECT time, text, id
           FROM stories JOIN filed USING (n)
           WHERE id IN (SELECT value FROM json_each(?)) AND part IS NULL""",
        [as_json(parts)],
    )


def take_back_terms(db: Database, holders: dict[str, list[str]]) -> None:
    """Remove what some stories lent from all but the `holders` that each is still part of."""
    copies = select(
        db,
        tuple[int, str, str],
        """SELECT json_array(filed.rowid, part, id) item FROM filed CROSS JOIN stories USING (n)
           WHERE part IN (SELECT value FROM json_each(:parts))""",
        {"parts": as_json(list(holders))},
    )
    # Copies that still wait are dropped when their lender stands alone, and else go where it went.
    alone = [part for part, path in holders.items() if path == [part]]
    if alone:
        waiting = "DELETE FROM unfiled WHERE part IN (SELECT value FROM json_each(?))"
        db.execute(waiting, [as_json(alone)])
    if rows := [row for row, part, holder in copies if holder not in holders[part]]:
        _forget(db, "rowid IN (SELECT value FROM json_each(:rows))", {"rows": as_json(rows)})


def forget_terms(db: Database, before: int) -> None:
    """Remove the terms of deleted stories, and those of articles from `before` a stream time."""
    _forget(db, "time < :before OR n NOT IN (SELECT n FROM stories)", {"before": before})


def _forget(db: Database, unwanted: str, values: dict[str, int | str]) -> None:
    for statement in _FORGETTING:
        db.execute(statement.format(unwanted=unwanted), values)
