"""Opens the catalog, keeps it up to date with the topics, and pools connections to read it."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event

import msgspec
import structlog

from newsvec.errors import FellBehindError, LostRecordsError, StorageError
from newsvec.query.catalog import archive
from newsvec.query.catalog.database import VERSION, Database, create, open_database
from newsvec.query.catalog.indexing import INDEXERS
from newsvec.query.catalog.retention import Archivist
from newsvec.query.catalog.search_index import index_pending
from newsvec.streams.storage.store import Store
from newsvec.streams.storage.topics import Position, RedactedPage, Topics

_RECORDS_A_STEP = 5000
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 3.0
_BULK_RECORDS = 2000
_QUIET_SECONDS = 10.0  # well over the time between the commits of a backfill
_WATCHED_SECONDS = 120.0

log = structlog.wrap_logger(logging.getLogger(__name__))  # never a caller's standard output


class Catalog:
    """The catalog in `folder`, and the archive beside that. Processes may share them.

    Attributes:
        build: The id of this copy. Change numbers of different builds cannot be compared.
        version: Goes up whenever the catalog has changed.
        behind: How many published records and archived stories are still to be read.
        problem: Why the last step failed, if it did.

    Raises:
        StorageError: The folder cannot be written, or the archive cannot be read.
    """

    def __init__(self, folder: Path, topics: Topics, store: Store) -> None:
        self._path = folder / f"v{VERSION}.sqlite"
        self._archive = folder.parent / archive.FILE
        self._topics = topics
        self._idle_readers: SimpleQueue[Database] = SimpleQueue()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._writer = _open_or_rebuild(self._path, topics, self._archive)
            archive.attach(self._writer, self._archive)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"Cannot keep the catalog in {folder}: {error}.") from error
        self.build: str = self._writer.execute("SELECT id FROM build").fetchone()[0]
        self._archivist = Archivist(self._writer, topics, store)
        self._stories_due: int | None = None  # None until the archivist has looked
        self.version = 0
        self.behind = 0
        self.problem: str | None = None
        self._positions = self._saved_positions()
        self._ends: dict[str, Position] = {}
        self._grew_at = self._read_at = -math.inf

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """Yield a connection to a consistent snapshot. It never blocks the writer."""
        self.keep_current()
        try:
            db = self._idle_readers.get_nowait()
        except Empty:
            db = open_database(self._path)
            archive.attach(db, self._archive)
        db.execute("BEGIN")
        try:
            yield db
        finally:
            db.rollback()
            self._idle_readers.put(db)

    def keep_current(self) -> None:
        """Record that there is a reader, so that `follow` does not wait for a pause."""
        self._read_at = time.monotonic()

    def catch_up(self, on_step: Callable[[], None] = lambda: None) -> None:
        """Index all that has been published so far. Do not call it while `follow` runs."""
        self._poll()
        while self.behind or self._stories_due is None:
            self._step()
            on_step()

    def release(self, batches: Iterable[range], on_step: Callable[[], None]) -> None:
        """Archive what must outlive some batches. Retention may remove them once this returns."""
        self.catch_up(on_step)
        self._archivist.note_removed(batches)
        self._stories_due = None
        self.catch_up(on_step)

    def follow(self, stop: Event) -> None:
        """Keep up until `stop` is set. A failure is shown in `problem`, and tried again.

        While nobody is watching, it waits until records stop coming in bulk, so that a backfill has
        the machine to itself.
        """
        while not stop.is_set():
            try:
                self._poll()
                now = time.monotonic()
                due = now < self._read_at + _WATCHED_SECONDS or now > self._grew_at + _QUIET_SECONDS
                if due:
                    self._step()
            except Exception as error:
                if self.problem != str(error):
                    log.exception("the catalog cannot follow the topics")
                self.problem = str(error)
                stop.wait(_RETRY_SECONDS)
            else:
                self.problem = None
                stop.wait(0 if due and self.behind else _POLL_SECONDS)

    def _poll(self) -> None:
        ends = {topic: self._topics.end(topic) for topic in INDEXERS}
        if _distance(ends, self._positions):
            raise StorageError("The topics are shorter than they were. Restart this server.")
        if _distance(self._ends or self._positions, ends) >= _BULK_RECORDS:
            self._grew_at = time.monotonic()
        self._ends = ends
        self.behind = _distance(self._positions, ends) + (self._stories_due or 0)

    def _step(self) -> None:
        if _distance(self._positions, self._ends):
            self._index_topics()
            self._stories_due = None
        records = _distance(self._positions, self._ends)
        if not records and self._stories_due != 0:
            self._stories_due = self._archivist.step()
        self.behind = records + (self._stories_due or 0)

    def _index_topics(self) -> None:
        """Index some of each topic, in one transaction with the positions reached."""
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            positions = self._saved_positions()
            for topic, end in self._ends.items():
                positions[topic] = self._index(topic, positions.get(topic), end)
            index_pending(db)
        if positions != self._positions:
            self._positions = positions
            self.version += 1

    def close(self) -> None:
        """Close the file. Nothing may be following or reading."""
        while not self._idle_readers.empty():
            self._idle_readers.get().close()
        self._writer.close()

    def _saved_positions(self) -> dict[str, Position]:
        rows = self._writer.execute("SELECT topic, position FROM positions")
        return {topic: msgspec.json.decode(saved, type=Position) for topic, saved in rows}

    def _index(self, topic: str, start: Position | None, end: Position) -> Position:
        if start == end:
            return end
        try:
            values, position = self._read(topic, start, end)
        except FellBehindError:
            log.warning("the catalog skips records that are no longer kept", topic=topic)
            values, position = self._read(topic, None, end)
        INDEXERS[topic](self._writer, values)
        saved = [topic, msgspec.json.encode(position), values[-1] if values else None]
        self._writer.execute("INSERT OR REPLACE INTO positions VALUES (?, ?, ?)", saved)
        return position

    def _read(
        self, topic: str, start: Position | None, end: Position
    ) -> tuple[list[bytes], Position]:
        values: list[bytes] = []
        position = end
        for page in self._topics.read(topic, start):
            values += page.values
            position = page.position
            if len(values) >= _RECORDS_A_STEP:
                return values, position
        return values, {p: max(end.get(p, 0), position.get(p, 0)) for p in end | position}


def positions_read(db: Database) -> str:
    """Return text that changes whenever any process has indexed more records."""
    return str(db.execute("SELECT group_concat(position) FROM positions").fetchone()[0])


def _distance(positions: dict[str, Position], ends: dict[str, Position]) -> int:
    return sum(
        max(offset - positions.get(topic, {}).get(partition, 0), 0)
        for topic, end in ends.items()
        for partition, offset in end.items()
    )


def _open_or_rebuild(path: Path, topics: Topics, archive_path: Path) -> Database:
    """Open the catalog of `topics` and an archive to write, and delete files of other versions."""
    archive_id, _ = archive.create(archive_path)
    usable = _is_usable(path, topics, archive_path)
    for file in path.parent.glob("v[0-9]*.sqlite*"):
        if not (usable and file.name.startswith(path.name)):
            file.unlink(missing_ok=True)
    if not usable:
        log.warning("the catalog does not match the topics or the archive, and will be rebuilt")
        create(path)
    db = open_database(path)
    db.execute("PRAGMA cache_size = -65536")
    if db.execute("SELECT archive_id FROM build").fetchone() == (None,):
        db.execute("UPDATE build SET archive_id = ?", [archive_id])
    return db


def _is_usable(path: Path, topics: Topics, archive_path: Path) -> bool:
    try:
        create(path)
        with closing(open_database(path)) as db:
            saved = db.execute("SELECT * FROM positions WHERE last IS NOT NULL").fetchall()
            [(its_id, read)] = db.execute("SELECT archive_id, archive_read FROM build")
    except sqlite3.OperationalError:
        raise  # Locked, full or forbidden: a new file would fare no better.
    except sqlite3.DatabaseError:
        return False
    archive_id, written = archive.create(archive_path)  # last, since others may move both on
    if its_id not in (None, archive_id) or read > written:
        return False
    return all(
        _ends_with(topics, topic, msgspec.json.decode(position, type=Position), last)
        for topic, position, last in saved
    )


def _ends_with(topics: Topics, topic: str, position: Position, last: bytes) -> bool:
    """Say whether `last` is still just before `position`, as it is not after a restore."""
    try:
        pages = topics.read(topic, {at: max(offset - 1, 0) for at, offset in position.items()})
        firsts = islice(pages, len(position))
        return any(last in page.values or isinstance(page, RedactedPage) for page in firsts)
    except FellBehindError:
        return True  # Retention has taken it, which is no sign of other data.
    except LostRecordsError:
        return False
