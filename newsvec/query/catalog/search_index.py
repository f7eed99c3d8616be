"""Maintains the full-text index of stories.

An article's tokens wait in `pending` until its story is known. They are then added to the index
under the story's row, which a contentless FTS5 table allows any number of times, so the cost does
not grow with the story. To delete from such a table takes the original text, which `postings` has.

A merged story keeps its tokens, so that a filtered stream reports the merge. They are also copied
to the story that it is part of, with its id as `part`, so that an undone merge can remove them.
"""

from newsvec.query.catalog.database import Database, execute, select

_INDEXING = (
    """CREATE TEMP TABLE ready AS WITH placed AS MATERIALIZED (
           SELECT pending.rowid waiting, part, named.id, named.n own, home.n home FROM pending
           LEFT JOIN members ON members.id = pending.id
           CROSS JOIN stories named ON named.id = coalesce(part, members.named)
           CROSS JOIN stories home ON home.id = coalesce(named.merged_into, named.id))
       SELECT waiting, own n, NULL part_id FROM placed WHERE part IS NULL
       UNION ALL SELECT waiting, home, id FROM placed WHERE home != own
       ORDER BY n""",
    """INSERT INTO postings SELECT n, max(time), group_concat(text, ' '), part_id
       FROM ready CROSS JOIN pending ON pending.rowid = waiting GROUP BY n, part_id ORDER BY n""",
    "INSERT INTO search_index (rowid, text) SELECT n, text FROM postings WHERE rowid > :before",
    "DELETE FROM pending WHERE rowid IN (SELECT waiting FROM ready)",
    # New tokens can bring a story into a filtered stream, so they count as a change.
    """INSERT OR REPLACE INTO changes (n)
       SELECT n FROM stories WHERE n IN (SELECT n FROM ready) ORDER BY revision""",
    "DROP TABLE ready",
)

_WHOLE_TEXTS = "n, group_concat(text, ' ') FROM postings WHERE n IN outdated GROUP BY n ORDER BY n"

_REMOVAL = (
    "CREATE TEMP TABLE outdated AS SELECT DISTINCT n FROM postings WHERE {unwanted}",
    f"INSERT INTO search_index (search_index, rowid, text) SELECT 'delete', {_WHOLE_TEXTS}",
    "DELETE FROM postings WHERE n IN outdated AND ({unwanted})",
    f"INSERT INTO search_index (rowid, text) SELECT {_WHOLE_TEXTS}",
    "DROP TABLE outdated",
)


def index_pending(db: Database) -> None:
    """Add pending tokens to their stories, wherever the article's story has arrived."""
    (before,) = db.execute("SELECT coalesce(max(rowid), 0) FROM postings").fetchone()
    for statement in _INDEXING:
        execute(db, statement, before=before)


def copy_tokens(db: Database, parts: list[str]) -> None:
    """Queue the tokens of merged stories for the stories that they are now part of."""
    execute(
        db,
        """INSERT INTO pending (time, text, part) SELECT time, text, id
           FROM stories JOIN postings USING (n)
           WHERE id IN :ids AND part IS NULL""",
        ids=parts,
    )


def remove_copies(db: Database, holders: dict[str, list[str]]) -> None:
    """Remove each story's copied tokens from all but the `holders` that it is still part of."""
    copies = select(
        db,
        tuple[int, str, str],
        """SELECT json_array(postings.rowid, part, id) item
           FROM postings CROSS JOIN stories USING (n)
           WHERE part IN :parts""",
        parts=list(holders),
    )
    # Pending copies go if their story is no longer merged, and otherwise follow it.
    alone = [part for part, path in holders.items() if path == [part]]
    if alone:
        waiting = "DELETE FROM pending WHERE part IN :ids"
        execute(db, waiting, ids=alone)
    if rows := [row for row, part, holder in copies if holder not in holders[part]]:
        _remove(db, "rowid IN :ids", rows)


def remove_own_tokens(db: Database, stories: list[str]) -> None:
    """Remove the tokens of the articles that joined some stories, and all copies of those."""
    execute(db, "DELETE FROM pending WHERE part IN :ids", ids=stories)
    own = "+part IS NULL AND n IN (SELECT n FROM stories WHERE id IN :ids)"
    _remove(db, f"part IN :ids OR {own}", stories)


def _remove(db: Database, unwanted: str, ids: list[int] | list[str]) -> None:
    for statement in _REMOVAL:
        execute(db, statement.format(unwanted=unwanted), ids=ids)
