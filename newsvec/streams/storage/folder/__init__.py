"""A data folder: the topics and the state of one machine, in one SQLite file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from newsvec.errors import StorageError
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder.database import STATE_SCHEMA, Database, SqliteStore
from newsvec.streams.storage.folder.topics import LOG_SCHEMA, SqliteTopics

_FILE = "newsvec.db"
_GENERATED = "generated.txt"


class Folder(Connection):
    """An open data folder. Its topics and its store can change in one transaction."""

    topics: SqliteTopics

    def __init__(self, database: Database) -> None:
        super().__init__(SqliteTopics(database), SqliteStore(database), database.path.parent)
        self.database = database


def read_folder(path: Path) -> Folder:
    """Open a data folder to read. Any number of readers can, beside its writer."""
    try:
        exists = (path / _FILE).is_file()
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    if exists:
        database = Database(path / _FILE)
        if database.version:
            return Folder(database)
        database.close()
    raise StorageError(
        f"There is no data in {path}. Fill it with `newsvec run` or `newsvec replay`, "
        "or name another folder with --data."
    )


@contextmanager
def write_folder(path: Path) -> Iterator[Folder]:
    """Open a data folder as its only writer, creating it if need be."""
    from filelock import FileLock, Timeout  # slow to import, and readers do not need it

    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / "writer.lock", blocking=False))
        except Timeout:
            raise StorageError(
                f"Another newsvec is writing to {path}. Stop it, or choose another --data."
            ) from None
        except OSError as error:
            raise StorageError(
                f"Cannot write to {path}: {error.strerror}. Mend that, or choose another --data."
            ) from error
        database = Database(path / _FILE, LOG_SCHEMA + STATE_SCHEMA)
        yield stack.enter_context(Folder(database))


def mark_generated(path: Path) -> None:
    """Note that a data folder holds the demo's news."""
    (path / _GENERATED).write_text("The news in this folder is generated, and fictional.\n")


def is_generated(path: Path) -> bool:
    """Say whether a data folder holds the demo's news."""
    return (path / _GENERATED).exists()


def size_in_bytes(path: Path) -> int:
    """Return how much disk a data folder takes."""
    total = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):  # SQLite's side files come and go
            total += file.stat().st_size
    return total
