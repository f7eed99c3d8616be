"""Topics in a data folder: an append-only log of compressed pages of JSON Lines."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec
import zstandard

from newsvec.errors import FellBehindError, StorageError
from newsvec.streams.records import Record, Records
from newsvec.streams.storage.database import Database
from newsvec.streams.storage.topics.base import Page, Position, Receipt

SCHEMA = [
    """CREATE TABLE IF NOT EXISTS pages (
        topic TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
        written_at REAL NOT NULL, lines BLOB NOT NULL, PRIMARY KEY (topic, end))""",
    "CREATE INDEX IF NOT EXISTS pages_by_age ON pages (written_at)",
    # Offsets outlive the pages that retention removes.
    "CREATE TABLE IF NOT EXISTS ends (topic TEXT PRIMARY KEY, end INTEGER NOT NULL)",
]
_GROUPS_SCHEMA = [
    """CREATE TABLE IF NOT EXISTS positions (
        name TEXT, topic TEXT, next INTEGER NOT NULL, PRIMARY KEY (name, topic))"""
]

_PAGE_RECORDS = 2000
_POLL_SECONDS = 0.2


class SqliteTopics:
    """`Topics` with one partition each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._encoder = msgspec.json.Encoder()
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)

    def publish(self, records: Records) -> Receipt:
        counts = {topic: len(some) for topic, some in records.items() if some}
        with self._database.transaction():
            return Receipt(counts, {topic: self._append(topic, records[topic]) for topic in counts})

    def _append(self, topic: str, records: Sequence[Record]) -> Position:
        end = self.end(topic)[0]
        for first in range(0, len(records), _PAGE_RECORDS):
            page = records[first : first + _PAGE_RECORDS]
            lines = self._compressor.compress(self._encoder.encode_lines(page))
            start, end = end, end + len(page)
            sql = "INSERT INTO pages VALUES (?, ?, ?, ?, ?)"
            self._database.query(sql, topic, start, end, time.time(), lines)
        self._database.query("REPLACE INTO ends VALUES (?, ?)", topic, end)
        return {0: end}

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Iterator[Page]:
        offset = start[0] if start else self._oldest(topic)
        end = self.end(topic)[0]
        while offset < end or follow:
            if offset < end:
                values = self._page_from(topic, offset)
                offset += len(values)
                yield Page(values, {0: offset})
            elif (end := self.end(topic)[0]) <= offset:
                yield Page([], {0: offset})
                time.sleep(_POLL_SECONDS)

    def _oldest(self, topic: str) -> int:
        end = self.end(topic)[0]
        sql = "SELECT start FROM pages WHERE topic = ? ORDER BY end LIMIT 1"
        rows = self._database.query(sql, topic)
        return int(rows[0][0]) if rows else end

    def _page_from(self, topic: str, offset: int) -> list[bytes]:
        sql = "SELECT start, lines FROM pages WHERE topic = ? AND end > ? ORDER BY end LIMIT 1"
        rows = self._database.query(sql, topic, offset)
        if not rows or rows[0][0] > offset:
            lost = (rows[0][0] if rows else self.end(topic)[0]) - offset
            raise FellBehindError(
                f"Retention removed {lost:,} records of '{topic}' before they were read. "
                "Read from the start or under a new group, and raise --retention-days."
            )
        [(start, lines)] = rows
        try:
            return zstandard.decompress(lines).split(b"\n")[offset - start : -1]
        except zstandard.ZstdError as error:
            raise StorageError(
                f"{self._database.path} is damaged at record {start:,} of '{topic}'. "
                "Restore it from a backup."
            ) from error

    def end(self, topic: str) -> Position:
        rows = self._database.query("SELECT end FROM ends WHERE topic = ?", topic)
        return {0: rows[0][0] if rows else 0}

    def remove_before(self, written_at: float) -> None:
        """Apply retention: remove what was written before this time, in seconds since 1970."""
        self._database.query("DELETE FROM pages WHERE written_at < ?", written_at)

    def load_position(self, group: str, topic: str) -> Position | None:
        with self._groups() as groups:
            sql = "SELECT next FROM positions WHERE name = ? AND topic = ?"
            rows = groups.query(sql, group, topic)
        return {0: rows[0][0]} if rows else None

    def save_position(self, group: str, topic: str, position: Position) -> None:
        with self._groups() as groups:
            groups.query("REPLACE INTO positions VALUES (?, ?, ?)", group, topic, position[0])

    def _groups(self) -> "closing[Database]":
        """Positions have a file of their own, so that a subscriber never holds up the writer."""
        return closing(Database(self._database.path.with_name("groups.db"), _GROUPS_SCHEMA))

    def close(self) -> None:
        self._database.close()
