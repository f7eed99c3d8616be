"""A data folder's inbox: slots that other threads and processes leave for its writer.

It is a file of its own, because the writer holds the folder's main file for seconds at a time.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from newsvec.errors import StorageError
from newsvec.streams.slot import Slot
from newsvec.streams.storage.folder.database import Database
from newsvec.streams.storage.store import pack, unpack

_SCHEMA = [
    """CREATE TABLE IF NOT EXISTS slots (
        number INTEGER PRIMARY KEY AUTOINCREMENT, slot BLOB NOT NULL)"""
]
_POLL_SECONDS = 0.05


class Inbox:
    """A durable queue of slots, numbered in order of arrival. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database = Database(folder / "inbox.db", _SCHEMA)

    def put(self, slots: Sequence[Slot]) -> int:
        """Store all of the slots or none, and return the number of the last."""
        number, values = 0, list(map(pack, slots))
        with self._database.transaction():
            for value in values:
                sql = "INSERT INTO slots (slot) VALUES (?) RETURNING number"
                [(number,)] = self._database.query(sql, value)
        return number

    def last(self) -> int:
        """Return the number of the newest slot that waits, or 0."""
        [(number,)] = self._database.query("SELECT coalesce(max(number), 0) FROM slots")
        return int(number)

    def read(self, after: int, until: int) -> Iterator[tuple[int, Slot]]:
        """Yield the slots with numbers in a range, oldest first. They stay until `remove`."""
        sql = "SELECT * FROM slots WHERE number > ? AND number <= ? ORDER BY number LIMIT 1"
        while rows := self._database.query(sql, after, until):
            [(after, value)] = rows
            yield after, unpack(value, Slot, str(self._database.path))

    def remove(self, until: int) -> None:
        """Remove the slots up to a number, once they are published."""
        self._database.query("DELETE FROM slots WHERE number <= ?", until)
        self._database.release_space()

    def wait_for(self, number: int) -> None:
        """Return once the slots up to a number are published.

        Raises:
            StorageError: The writer has stopped.
        """
        while True:
            is_running = is_drained(self._folder)
            if not self._database.query("SELECT 1 FROM slots WHERE number <= ? LIMIT 1", number):
                return
            if not is_running:
                raise StorageError(
                    f"The newsvec that was writing to {self._folder} has stopped. "
                    "Nothing is lost; give this command again."
                )
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._database.close()


@contextmanager
def draining(folder: Path) -> Iterator[Inbox]:
    """Open the inbox as the folder's writer, and let others see that it is being drained."""
    with closing(Inbox(folder)) as inbox, FileLock(folder / "inbox.lock"):
        yield inbox


def is_drained(folder: Path) -> bool:
    """Say whether a running newsvec takes slots from a folder's inbox."""
    if not (folder / "inbox.db").exists():
        return False
    try:
        with FileLock(folder / "inbox.lock", blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only folder
        return False
