"""The SQLite file of a data folder: its connection, its transactions and its table of state."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from newsvec.errors import StorageError
from newsvec.streams.storage.store import FORMAT, Changes

_IMMUTABLE = "immutable=1"
_LARGE_BYTES = 1 << 20  # Python keeps a little of each blob that it opens, for good
_EFFECTIVE = os.access in os.supports_effective_ids

_ADVICE = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and start again; nothing is lost",
    sqlite3.SQLITE_IOERR: "the disk refused. Check its free space and start again",
    sqlite3.SQLITE_READONLY: "it is read-only. Make it writable, or choose another --data",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check the folder's permissions",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore it from a backup",
    sqlite3.SQLITE_NOTADB: "it is damaged, or not newsvec's. Restore it from a backup",
    sqlite3.SQLITE_BUSY: "another program holds it locked. Close that program and try again",
}

STATE_SCHEMA = ["CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL)"]


class Database:
    """One connection, which threads may share. Readers never block the writer.

    Args:
        path: The file.
        schema: The statements that create its tables. Without them it is opened only to read.
    """

    def __init__(self, path: Path, schema: Sequence[str] = ()) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connect("mode=rwc" if schema else _read_mode(path))
        self._file = path.stat()
        [(self.version,)] = self.query("PRAGMA user_version")
        if self.version > FORMAT:
            self.close()
            raise StorageError(f"{path} was written by a newer newsvec. Upgrade to open it.")
        if schema:
            self._prepare(schema)

    def _connect(self, mode: str) -> None:
        self._mode = mode
        with self._explained():
            self._connection = sqlite3.connect(
                f"{self.path.absolute().as_uri()}?{mode}",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
                timeout=30,
            )

    def _prepare(self, schema: Sequence[str]) -> None:
        # The first two take effect only in a new file. Most values are large, and retention must
        # be able to give pages back to the disk.
        self.query("PRAGMA page_size = 16384")
        self.query("PRAGMA auto_vacuum = INCREMENTAL")
        self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA journal_size_limit = 67108864")
        self.query("PRAGMA synchronous = FULL")
        self.query("PRAGMA secure_delete = OFF")
        with self.transaction():
            for statement in schema:
                self.query(statement)
            self.query(f"PRAGMA user_version = {FORMAT}")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement and return all of its rows."""
        with self._lock, self._explained():
            return self._current().execute(sql, parameters).fetchall()

    def read_blob(self, table: str, column: str, key: str) -> bytes | None:
        """Return the value in the row that has `key`. As a result, it would be copied twice."""
        with self._lock, self._explained():
            connection = self._current()
            # A cursor that has a row still to give keeps its snapshot, so the blob is that row's.
            sql = f"SELECT rowid FROM {table} WHERE key = ? UNION ALL SELECT NULL"
            with closing(connection.execute(sql, [key])) as rows:
                if (row := next(rows)[0]) is None:
                    return None
                with connection.blobopen(table, column, row, readonly=True) as blob:
                    return blob.read()

    def fill(self, table: str, column: str, row: int, value: bytes | bytearray) -> None:
        """Write into a `zeroblob`. As a parameter, a large value would be copied twice."""
        with self._lock, self._explained(), self._connection.blobopen(table, column, row) as blob:
            blob.write(value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the statements inside take effect together. One inside another joins it."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def is_replaced(self) -> bool:
        """Say whether the path no longer names the file that was opened."""
        try:
            return not os.path.samestat(self._file, self.path.stat())
        except FileNotFoundError:
            return True

    def release_space(self) -> None:
        """Shrink the file once a tenth of it is free. Less than that is soon filled again."""
        [(free,)], [(total,)] = self.query("PRAGMA freelist_count"), self.query("PRAGMA page_count")
        if free * 10 > total:
            with self._lock, self._explained():
                self._connection.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _current(self) -> sqlite3.Connection:
        if self._mode == _IMMUTABLE:  # a writer may have come since, or come and gone
            self._connection.close()
            self._connect(_read_mode(self.path))
        return self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if advice is None:
                raise
            raise StorageError(f"Cannot use {self.path}: {advice}.") from error


def is_writable(folder: Path) -> bool:
    """Say whether this process may make files in a folder."""
    return os.access(folder, os.W_OK, effective_ids=_EFFECTIVE)


def _read_mode(path: Path) -> str:
    """Open as immutable if the WAL file is absent and cannot be made: there is no writer."""
    return "mode=ro" if is_writable(path.parent) or Path(f"{path}-wal").exists() else _IMMUTABLE


class SqliteStore:
    """A `Store` in one table."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        sql = "SELECT iif(length(value) < ?, value, NULL) FROM state WHERE key = ?"
        rows = self._database.query(sql, _LARGE_BYTES, key)
        if rows == [(None,)]:
            return self._database.read_blob("state", "value", key)
        return rows[0][0] if rows else None

    def keys(self, prefix: str) -> list[str]:
        sql = "SELECT key FROM state WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._database.query(sql, prefix, prefix + "\U0010ffff")]

    def commit(self, changes: Changes) -> None:
        with self._database.transaction():
            for key, value in changes.items():
                if value is None:
                    self._database.query("DELETE FROM state WHERE key = ?", key)
                elif len(value) < _LARGE_BYTES:
                    self._database.query("REPLACE INTO state VALUES (?, ?)", key, value)
                else:
                    sql = "REPLACE INTO state VALUES (?, zeroblob(?)) RETURNING rowid"
                    [(row,)] = self._database.query(sql, key, len(value))
                    self._database.fill("state", "value", row, value)

    def close(self) -> None:
        self._database.close()
