"""Opens the catalog, and starts it afresh when what is there cannot be trusted."""

import sqlite3
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
import structlog

from newsvec.errors import FellBehindError, LostRecordsError
from newsvec.query.catalog.database import Database, create, open_database
from newsvec.streams.storage.topics import Position, Topics

log = structlog.get_logger()


def open_or_replace(path: Path, topics: Topics) -> Database:
    """Open the catalog of `topics` to write, and clear away other versions of it."""
    usable = _is_usable(path, topics)
    for file in path.parent.glob("v[0-9]*.sqlite*"):
        if not (usable and file.name.startswith(path.name)):
            file.unlink(missing_ok=True)
    if not usable:
        log.warning("the catalog does not match the topics, and will be rebuilt")
        create(path)
    db = open_database(path)
    db.execute("PRAGMA cache_size = -65536")
    return db


def _is_usable(path: Path, topics: Topics) -> bool:
    try:
        create(path)
        with closing(open_database(path)) as db:
            saved = db.execute("SELECT * FROM positions WHERE last IS NOT NULL").fetchall()
    except sqlite3.OperationalError:
        raise  # Locked, full or forbidden: a new file would fare no better.
    except sqlite3.DatabaseError:
        return False
    return all(
        _ends_with(topics, topic, msgspec.json.decode(position, type=Position), last)
        for topic, position, last in saved
    )


def _ends_with(topics: Topics, topic: str, position: Position, last: bytes) -> bool:
    """Say whether `last` is still just before `position`, as it is not after a restore."""
    try:
        pages = topics.read(topic, {at: max(offset - 1, 0) for at, offset in position.items()})
        return any(last in page.values for page in islice(pages, len(position)))
    except FellBehindError:
        return True  # Retention has taken it, which is no sign of other data.
    except LostRecordsError:
        return False
