"""Takes forgotten articles out of what the catalog has already indexed."""

import msgspec

from newsvec.query.catalog.database import Database, as_json, insert, select
from newsvec.query.catalog.search_index import remove_own_tokens
from newsvec.query.catalog.tokens import tokens_of
from newsvec.streams.records import ArticleRecord, RemovalRecord
from newsvec.streams.storage.removals import Removals

_GIVEN = "(SELECT value FROM json_each(:ids))"

_DELETIONS = (
    f"DELETE FROM articles WHERE id IN {_GIVEN}",
    f"DELETE FROM members WHERE id IN {_GIVEN}",
    f"DELETE FROM pending WHERE id IN {_GIVEN}",
    f"DELETE FROM mentions WHERE article IN {_GIVEN}",
)

# All that are, or were, one story with these, and so may have had their headlines.
_FAMILIES = f"""
    WITH tops (id) AS (SELECT coalesce(merged_into, id) FROM stories WHERE id IN {_GIVEN})
    SELECT printf('[%d,%s]', n, record) item FROM stories
    WHERE (id IN tops OR merged_into IN tops) AND record IS NOT NULL"""


def apply_removals(db: Database, values: list[bytes]) -> None:
    """Index a page of `removals`. Others' matches are shown only with their articles' rows."""
    records = list(map(msgspec.json.Decoder(RemovalRecord).decode, values))
    if not records:
        return
    ids = [record.id for record in records]
    query = f"SELECT DISTINCT json_quote(named) item FROM members WHERE id IN {_GIVEN}"
    stories = select(db, str, query, {"ids": as_json(ids)})
    for statement in _DELETIONS:
        db.execute(statement, {"ids": as_json(ids)})
    emptied = [story for record in records for story in record.stories]
    _index_again(db, stories)
    removals = Removals(records)
    _redact_stories(db, removals, [*stories, *emptied, *ids])
    _redact_events(db, removals)


def _index_again(db: Database, stories: list[str]) -> None:
    """Tokens are kept by story, so a story's are made anew from the articles that stay."""
    remove_own_tokens(db, stories)
    staying = select(
        db,
        ArticleRecord,
        f"""SELECT record item FROM members JOIN articles USING (id) WHERE named IN {_GIVEN}
            AND story IN (SELECT coalesce(merged_into, id) FROM stories WHERE id IN {_GIVEN})""",
        {"ids": as_json(stories)},
    )
    pending = [(each.id, int(each.time.timestamp()), tokens_of(each)) for each in staying]
    insert(db, "INSERT INTO pending (id, time, text) {values}", pending)


def _redact_events(db: Database, removals: Removals) -> None:
    record = "CAST(record AS TEXT)"
    url = f"json_extract({record}, '$.url')"
    urls = select(db, str, f"SELECT DISTINCT json_quote({url}) item FROM events")
    if gone := list(filter(removals.has_page, urls)):
        blanked = f"CAST(json_set({record}, '$.url', '') AS BLOB)"
        statement = f"UPDATE events SET record = {blanked} WHERE {url} IN {_GIVEN}"
        db.execute(statement, {"ids": as_json(gone)})


def _redact_stories(db: Database, removals: Removals, stories: list[str]) -> None:
    for n, record in select(db, tuple[int, msgspec.Raw], _FAMILIES, {"ids": as_json(stories)}):
        if shown := removals.story(bytes(record)):
            db.execute("UPDATE stories SET record = ? WHERE n = ?", [shown, n])
        else:
            db.execute("DELETE FROM stories WHERE n = ?", [n])
            db.execute("DELETE FROM changes WHERE n = ?", [n])
