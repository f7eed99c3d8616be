"""Topics in a data folder: an append-only log of compressed pages of JSON Lines."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec
import zstandard

from newsvec.errors import LostRecordsError, StorageError
from newsvec.streams.records import Record, Records
from newsvec.streams.storage.folder.database import Database
from newsvec.streams.storage.removals import RemovalFilter
from newsvec.streams.storage.store import pack, unpack
from newsvec.streams.storage.topics import (
    Bookmark,
    Page,
    Position,
    Receipt,
    fell_behind,
    fingerprint,
)

LOG_SCHEMA = [
    """CREATE TABLE IF NOT EXISTS pages (
        topic TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
        written_at REAL NOT NULL, lines BLOB NOT NULL, PRIMARY KEY (topic, end))""",
    # Offsets outlive the pages that retention removes. `TOPIC/removed` is the end of those.
    "CREATE TABLE IF NOT EXISTS ends (topic TEXT PRIMARY KEY, end INTEGER NOT NULL)",
]
_GROUPS_SCHEMA = [
    """CREATE TABLE IF NOT EXISTS positions (
        name TEXT, topic TEXT, next INTEGER NOT NULL, PRIMARY KEY (name, topic))""",
    """CREATE TABLE IF NOT EXISTS bookmarks (
        name TEXT, topic TEXT, bookmark BLOB NOT NULL, PRIMARY KEY (name, topic))""",
]
_LENGTHEN = """INSERT INTO ends VALUES (?, ?)
    ON CONFLICT (topic) DO UPDATE SET end = ends.end + excluded.end RETURNING end"""

_PAGE_RECORDS = 2000
_POLL_SECONDS = 0.2


class SqliteTopics:
    """`Topics` with one partition each.

    Retention can remove records from the middle, such as live ones behind replayed ones. A reader
    passes over the gaps that were there when it began.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._removals = RemovalFilter(self, lambda: self.end("removals"))
        self._encoder = msgspec.json.Encoder()
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)

    def publish(self, records: Records) -> Receipt:
        counts = {topic: len(some) for topic, some in records.items() if some}
        self._check_file()
        with self._database.transaction():
            return Receipt(counts, {topic: self._append(topic, records[topic]) for topic in counts})

    def _append(self, topic: str, records: Sequence[Record]) -> Position:
        [(end,)] = self._database.query(_LENGTHEN, topic, len(records))
        for first in range(0, len(records), _PAGE_RECORDS):
            page = records[first : first + _PAGE_RECORDS]
            lines = self._compressor.compress(self._encoder.encode_lines(page))
            start = end - len(records) + first
            sql = "INSERT INTO pages VALUES (?, ?, ?, ?, ?)"
            self._database.query(sql, topic, start, start + len(page), time.time(), lines)
        return {0: end}

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Iterator[Page]:
        return self._removals.apply(topic, self._read(topic, start, follow))

    def _read(self, topic: str, start: Position | None, follow: bool) -> Iterator[Page]:
        oldest, removed = self._oldest(topic), self.removed(topic)[0]
        offset, end = start[0] if start else oldest, self.end(topic)[0]
        if offset < oldest:
            raise fell_behind(topic, oldest - offset)
        while offset < end or follow:
            if offset < end:
                first, values = self._page_from(topic, offset)
                if first > max(offset, removed):
                    raise fell_behind(topic, first - offset)
                offset = first + len(values)
                yield Page(values, {0: offset})
            elif (end := self.end(topic)[0]) <= offset:
                yield Page([], {0: offset})
                time.sleep(_POLL_SECONDS)

    def _oldest(self, topic: str) -> int:
        end = self.end(topic)[0]
        sql = "SELECT start FROM pages WHERE topic = ? ORDER BY end LIMIT 1"
        rows = self._database.query(sql, topic)
        return int(rows[0][0]) if rows else end

    def _page_from(self, topic: str, offset: int) -> tuple[int, list[bytes]]:
        """Return the next records that are kept from an offset on, and the offset of the first."""
        end = self.end(topic)[0]
        sql = "SELECT start, lines FROM pages WHERE topic = ? AND end > ? ORDER BY end LIMIT 1"
        rows = self._database.query(sql, topic, offset)
        if not rows:
            return end, []
        [(start, lines)] = rows
        first = max(offset, start)
        try:
            return first, zstandard.decompress(lines).split(b"\n")[first - start : -1]
        except zstandard.ZstdError as error:
            raise StorageError(
                f"{self._database.path} is damaged at record {start:,} of '{topic}'. "
                "Restore it from a backup."
            ) from error

    def fingerprints(self, topic: str, offsets: Position) -> dict[int, int]:
        first, values = self._page_from(topic, offsets[0]) if offsets else (0, [])
        return {0: fingerprint(values[0])} if values and first == offsets[0] else {}

    def end(self, topic: str) -> Position:
        self._check_file()
        rows = self._database.query("SELECT end FROM ends WHERE topic = ?", topic)
        return {0: rows[0][0] if rows else 0}

    def _check_file(self) -> None:
        if self._database.is_replaced():
            raise LostRecordsError(
                f"{self._database.path} was deleted or replaced while in use. Start again."
            )

    def removed(self, topic: str) -> Position:
        return {0: max(self._oldest(topic), self.end(f"{topic}/removed")[0])}

    def remove(self, receipt: Receipt) -> None:
        """Apply retention: remove the records that `publish` gave this receipt for."""
        with self._database.transaction():
            for topic, position in receipt.offsets.items():
                end, count = position[0], receipt.counts.get(topic, 0)
                sql = "DELETE FROM pages WHERE topic = ? AND end > ? AND end <= ?"
                self._database.query(sql, topic, end - count, end)
                furthest = max(end, self.removed(topic)[0])
                self._database.query(
                    "REPLACE INTO ends VALUES (?, ?)", f"{topic}/removed", furthest
                )

    def load_bookmark(self, group: str, topic: str) -> Bookmark | None:
        """Fall back on a bare position, which is all that older folders have."""
        where = "WHERE name = ? AND topic = ?"
        with self._groups() as groups:
            if rows := groups.query(f"SELECT bookmark FROM bookmarks {where}", group, topic):
                return unpack(rows[0][0], Bookmark, f"The position of the group '{group}'")
            rows = groups.query(f"SELECT next FROM positions {where}", group, topic)
        return Bookmark({0: rows[0][0]}) if rows else None

    def save_bookmark(self, group: str, topic: str, bookmark: Bookmark) -> None:
        with self._groups() as groups:
            groups.query("REPLACE INTO bookmarks VALUES (?, ?, ?)", group, topic, pack(bookmark))

    def _groups(self) -> "closing[Database]":
        """Positions have a file of their own, so that a subscriber never holds up the writer."""
        return closing(Database(self._database.path.with_name("groups.db"), _GROUPS_SCHEMA))

    def close(self) -> None:
        self._database.close()
