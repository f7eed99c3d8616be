"""The archive: the headlines and links of stories whose records retention has removed.

Unlike the catalog, it cannot be made again. So it is a file of its own, with a format's version,
and holds nothing that depends on how text is indexed. The catalog's connections attach it.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

import msgspec
import zstandard

from newsvec.errors import StorageError
from newsvec.models.article import Article
from newsvec.models.features.urls import page_key
from newsvec.query.catalog.database import Database, execute, insert, open_database, select
from newsvec.streams.records import StoryRecord
from newsvec.streams.storage.folder.database import Database as FolderDatabase

FILE = "archive.db"
FORMAT = 1

# A story that is written again gets a new `n`, so `n` tells what a catalog has yet to read.
# `clock` is the `news_clock` at which it was written. A `key` is a story's id, or the id or the
# `page_key` of one of its articles. That covers merged stories, which have an article's id.
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS identity (id TEXT);
INSERT INTO identity SELECT lower(hex(randomblob(8))) WHERE NOT EXISTS (SELECT 1 FROM identity);
CREATE TABLE IF NOT EXISTS kept (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, revision INT, articles INT, clock INT,
    story BLOB);
CREATE INDEX IF NOT EXISTS kept_clock ON kept (clock);
CREATE TABLE IF NOT EXISTS keys (key INT, n INT, PRIMARY KEY (key, n)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# Text that most stories have, which halves a small one. It is part of the format: never change it.
_DICTIONARY = zstandard.ZstdCompressionDict(
    b".html?utm_source=rss&utm_medium= the of and to in for with after says United States.co.uk/"
    b'[{"id":"","headline":"","headlines":{"eng":""},"saga":null,"articles":2,"reprints":0,'
    b'"sources":2,"first_seen":"2026-01-01T00:00:00Z","last_seen":"20","closes_at":"20",'
    b'"entities":[],"places":[],"countries":[],"languages":["eng"],"tone":null,"merged_into":null,'
    b'"revision":1,"schema":1,"published_at":"20Z","backfill":false},[["","https://www..com/news/'
    b'world/article/","2026-01-01T00:15:00Z",null,"eng",false,""],["',
    dict_type=zstandard.DICT_TYPE_RAWCONTENT,
)
_LEVEL = 6


class KeptArticle(msgspec.Struct, array_like=True, gc=False):
    """What the archive keeps of an article. `copy_of` is the id of the one that it reprints."""

    id: str
    url: str
    title: str
    source: str
    time: datetime
    page_time: datetime | None
    language: str
    reprint: bool
    copy_of: str

    def as_article(self) -> Article:
        names = ("id", "url", "title", "source", "time", "page_time", "language")
        return Article(**{name: getattr(self, name) for name in names})


class KeptStory(msgspec.Struct, array_like=True, gc=False):
    """A story's last record, and its articles, earliest first."""

    record: StoryRecord
    articles: list[KeptArticle]

    @property
    def keys(self) -> set[int]:
        ids = [id for each in self.articles for id in (each.id, page_key(each.url))]
        return set(map(_key, [self.record.id, *ids]))


class _Head(msgspec.Struct, array_like=True, gc=False):
    record: msgspec.Raw


def _key(id: str) -> int:
    return int.from_bytes(bytes.fromhex(id), signed=True)


def create(path: Path) -> tuple[str, int]:
    """Make the file if there is none. Return its id, and the `n` of the last story ever written.

    Raises:
        StorageError: It is damaged, or a newer newsvec wrote it.
    """
    try:
        with closing(open_database(path)) as db:
            [(version,)] = db.execute("PRAGMA user_version")
            if version > FORMAT:
                raise StorageError(f"{path} was written by a newer newsvec. Upgrade to open it.")
            if not version:
                db.executescript(_SCHEMA)
            last = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence"
            [(id, n)] = db.execute(f"SELECT id, ({last}) FROM identity")
            return id, n
    except sqlite3.OperationalError:
        raise  # locked, full or forbidden
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"{path} is damaged. Restore it from a backup, or move it away to go on without it."
        ) from error


def attach(db: Database, path: Path) -> None:
    """Make the archive the schema `archive` of a connection."""
    db.execute("ATTACH ? AS archive", [str(path)])
    db.executescript("PRAGMA archive.synchronous = FULL; PRAGMA archive.secure_delete = ON;")


def copy(folder: Path, into: Path) -> None:
    """Copy a folder's archive, if it has one, without writing to that folder."""
    if (folder / FILE).exists():
        with closing(FolderDatabase(folder / FILE)) as source:
            source.query("VACUUM INTO ?", str(into / FILE))


def pack(stories: Iterable[KeptStory]) -> list[bytes]:
    """Return stories as they are stored: each as JSON, compressed."""
    compressor = zstandard.ZstdCompressor(_LEVEL, dict_data=_DICTIONARY, write_checksum=True)
    return [compressor.compress(msgspec.json.encode(story)) for story in stories]


def _texts(db: Database, ids: Sequence[str]) -> dict[str, bytes]:
    query = "SELECT json_array(id, hex(story)) item FROM archive.kept WHERE id IN :ids"
    rows = select(db, tuple[str, str], query, ids=ids)
    decompress = zstandard.ZstdDecompressor(_DICTIONARY).decompress
    try:
        return {id: decompress(bytes.fromhex(story)) for id, story in rows}
    except zstandard.ZstdError as error:
        raise StorageError(f"{FILE} is damaged. Restore it from a backup.") from error


def read(db: Database, ids: Sequence[str]) -> list[KeptStory]:
    """Return those of the stories that the archive has."""
    return list(map(msgspec.json.Decoder(KeptStory).decode, _texts(db, ids).values()))


def records(db: Database, ids: Sequence[str]) -> dict[str, msgspec.Raw]:
    """Return only their records, as JSON."""
    decode = msgspec.json.Decoder(_Head).decode
    return {id: decode(text).record for id, text in _texts(db, ids).items()}


def holding(db: Database, ids: Sequence[str]) -> dict[str, str]:
    """Return the story of each id of an article, a page or a story that the archive has."""
    keys = {_key(id): id for id in ids if len(id) == 16 and not id.strip("0123456789abcdef")}
    query = """SELECT json_array(key, id) item FROM archive.keys CROSS JOIN archive.kept USING (n)
               WHERE key IN :ids"""
    found = select(db, tuple[int, str], query, ids=list(keys))
    return {keys[key]: story for key, story in found}


def write(db: Database, stories: Sequence[KeptStory], clock: int) -> None:
    """Add stories, in place of any that have their ids."""
    ids = [story.record.id for story in stories]
    delete(db, ids)
    rows = [
        (story.record.id, story.record.revision, len(story.articles), clock, packed)
        for story, packed in zip(stories, pack(stories), strict=True)
    ]
    insert(db, "INSERT INTO archive.kept (id, revision, articles, clock, story) {values}", rows)
    insert(db, "INSERT INTO archive.keys {values}", _key_rows(db, stories))


def delete(db: Database, ids: Sequence[str]) -> None:
    """Remove stories."""
    keys = _key_rows(db, read(db, ids))
    insert(db, "DELETE FROM archive.keys WHERE (key, n) IN (SELECT * FROM ({values}))", keys)
    execute(db, "DELETE FROM archive.kept WHERE id IN :ids", ids=ids)


def _key_rows(db: Database, stories: Sequence[KeptStory]) -> list[tuple[int, int]]:
    query = "SELECT json_array(id, n) item FROM archive.kept WHERE id IN :ids"
    rows = dict(select(db, tuple[str, int], query, ids=[each.record.id for each in stories]))
    return sorted((key, rows[story.record.id]) for story in stories for key in story.keys)
