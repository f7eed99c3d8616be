"""The catalog's schema, and helpers that write and read rows in bulk.

`sqlite3` gives up the GIL for every row, and waits up to 5 ms to get it back from a busy pipeline.
So rows are written a thousand to a statement, and read as one JSON value.
"""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from newsvec.streams.slot import SLOT_LENGTH

T = TypeVar("T")
Database = sqlite3.Connection

VERSION = 12
SLOT_SECONDS = int(SLOT_LENGTH.total_seconds())
_ROWS_A_STATEMENT = 1000
_LISTS = list, tuple, set
_IN_LIST = re.compile(r"IN (:\w+)")

# Each holds all that a list tests but tokens, so that a long walk along it reads no rows.
_ORDERS = "".join(
    f"""CREATE INDEX IF NOT EXISTS stories_{sort}
        ON stories ({sort}, n, first_seen, last_seen, sources, merged_into)
        WHERE merged_into IS NULL;"""
    for sort in ("rising", "largest", "newest")
)

# Times are seconds since 1970. `record` is the record as it was published.
_SCHEMA = f"""
BEGIN IMMEDIATE;
-- `archive_id` names the archive that it indexes, and `archive_read` is the last `n` read there.
CREATE TABLE IF NOT EXISTS build (id TEXT, archive_id TEXT, archive_read INT);
INSERT INTO build SELECT lower(hex(randomblob(4))), NULL, 0 WHERE NOT EXISTS (SELECT 1 FROM build);
CREATE TABLE IF NOT EXISTS positions (topic TEXT PRIMARY KEY, position BLOB, last BLOB);

-- `page` is the URL's `page_key`, and `reported` is the `reported_at` of profile.py. An update's
-- record keeps the first one's times, and has its own as `updated`.
CREATE TABLE IF NOT EXISTS articles (
    id TEXT UNIQUE, time INT, reported INT, page TEXT, revision INT, record BLOB);
CREATE INDEX IF NOT EXISTS articles_page ON articles (page);

-- From `matches`. `named` is the story that the record names, and `story` the one that that is now
-- part of. `repeats` lists the articles that a reprint copies.
-- A match is [id, score, kind, names, words, events], which is a third of its published size.
-- `joined` lists one match or none.
CREATE TABLE IF NOT EXISTS members (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, story TEXT, time INT, reprint INT, repeats TEXT,
    revision INT, joined BLOB, matches BLOB, named TEXT);
CREATE INDEX IF NOT EXISTS members_story ON members (story, time);
CREATE INDEX IF NOT EXISTS members_time ON members (time);

-- `named_target` and `named_saga` are the record's `merged_into` and `saga`. The columns of those
-- names are where they lead: see indexing.py. `began` is the first revision that was read, and
-- `removed` the last that retention is known to have taken. A row with no record: see cold.py.
CREATE TABLE IF NOT EXISTS stories (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, revision INT, merged_into TEXT, saga TEXT,
    first_seen INT, last_seen INT, sources INT, size INT, weight REAL, heat REAL, rising REAL,
    largest REAL, newest REAL, named_target TEXT, named_saga TEXT, began INT, removed INT,
    record BLOB);
{_ORDERS}
CREATE INDEX IF NOT EXISTS stories_merged ON stories (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_target ON stories (named_target) WHERE named_target IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_named_saga ON stories (named_saga) WHERE named_saga IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_saga ON stories (saga, merged_into, rising, largest, newest)
    WHERE saga IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_last_seen ON stories (last_seen) WHERE record IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_span ON stories (last_seen - first_seen)
    WHERE last_seen > first_seen;
CREATE INDEX IF NOT EXISTS stories_began ON stories (began) WHERE record IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_revision ON stories (revision) WHERE record IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_removed ON stories (removed) WHERE removed IS NOT NULL;
CREATE INDEX IF NOT EXISTS stories_revived ON stories (n)
    WHERE began IS NULL AND record IS NOT NULL;

-- How many articles a story with no record had in each quarter of an hour.
CREATE TABLE IF NOT EXISTS counts (n INT, time INT, articles INT, PRIMARY KEY (n, time))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS counts_time ON counts (time, articles);

-- Each story's latest change, in order, for live streams.
CREATE TABLE IF NOT EXISTS changes (number INTEGER PRIMARY KEY AUTOINCREMENT, n INT UNIQUE);

-- See search_index.py. A rowid of `search_index` is a story's `n`.
CREATE VIRTUAL TABLE IF NOT EXISTS search_index USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '_='");
CREATE TABLE IF NOT EXISTS pending (id TEXT, time INT, text TEXT, part TEXT);
CREATE TABLE IF NOT EXISTS postings (n INT, time INT, text TEXT, part TEXT);
CREATE INDEX IF NOT EXISTS postings_story ON postings (n, time);
CREATE INDEX IF NOT EXISTS postings_part ON postings (part) WHERE part IS NOT NULL;

CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, revision INT, record BLOB);
CREATE INDEX IF NOT EXISTS events_revision ON events (revision);
CREATE TABLE IF NOT EXISTS mentions (
    article TEXT, event INT, revision INT, PRIMARY KEY (article, event)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS mentions_revision ON mentions (revision);

CREATE TABLE IF NOT EXISTS slots (
    id TEXT, revision INT, feed TEXT, time INT, missing INT, articles INT,
    PRIMARY KEY (id, revision)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS slots_time ON slots (time);
PRAGMA user_version = {VERSION};
COMMIT;
"""


def open_database(path: Path) -> Database:
    """Open the file for one thread at a time, with transactions left to the caller."""
    db = sqlite3.connect(
        path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=32
    )
    db.executescript(
        "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = OFF;"
        "PRAGMA journal_size_limit = 67108864;"
    )
    return db


def create(path: Path) -> None:
    """Make the tables, unless the file has them already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(open_database(path)) as db:
        if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
            db.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;" + _SCHEMA)


def insert(db: Database, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Run `statement` with `rows` in place of its `{values}`."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        chunk = rows[start : start + _ROWS_A_STATEMENT]
        values = ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
        db.execute(statement.format(values=f"VALUES {values}"), [*chain.from_iterable(chunk)])


def execute(db: Database, statement: str, **values: object) -> sqlite3.Cursor:
    """Run a statement. A value may be a list, for `IN :name` or for `json_each(:name)`."""
    lists = {k: msgspec.json.encode(v).decode() for k, v in values.items() if isinstance(v, _LISTS)}
    statement = _IN_LIST.sub(r"IN (SELECT value FROM json_each(\1))", statement)
    return db.execute(statement, values | lists)


def select(db: Database, kind: type[T], query: str, **values: object) -> list[T]:
    """Run a query whose one column, `item`, is JSON, and decode each row as `kind`."""
    whole = f"SELECT CAST('[' || coalesce(group_concat(item), '') || ']' AS BLOB) FROM ({query})"
    (rows,) = execute(db, whole, **values).fetchone()
    return msgspec.json.decode(rows, type=list[kind], strict=False)  # type: ignore[valid-type]
