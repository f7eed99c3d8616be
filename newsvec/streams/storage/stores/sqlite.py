"""State in a data folder."""

from newsvec.streams.storage.database import Database
from newsvec.streams.storage.stores.base import Changes

SCHEMA = ["CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL)"]


class SqliteStore:
    """A `Store` in one table."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        rows = self._database.query("SELECT value FROM state WHERE key = ?", key)
        return rows[0][0] if rows else None

    def keys(self, prefix: str) -> list[str]:
        sql = "SELECT key FROM state WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._database.query(sql, prefix, prefix + "\U0010ffff")]

    def commit(self, changes: Changes) -> None:
        with self._database.transaction():
            for key, value in changes.items():
                if value is None:
                    self._database.query("DELETE FROM state WHERE key = ?", key)
                else:
                    sql = "REPLACE INTO state VALUES (?, zeroblob(?)) RETURNING rowid"
                    [(row,)] = self._database.query(sql, key, len(value))
                    self._database.fill("state", "value", row, value)

    def close(self) -> None:
        self._database.close()
