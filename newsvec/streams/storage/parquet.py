"""Parquet files, and in them articles with their vectors, one row each."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import compress
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from newsvec.errors import StorageError
from newsvec.streams.records import (
    ArticleRecord,
    MatchesRecord,
    RecordKey,
    Records,
    VectorRecord,
    space_of,
)
from newsvec.streams.storage import state
from newsvec.streams.storage.store import Changes, Store, pack

CREDIT = "Made by newsvec. News metadata: the GDELT Project, https://www.gdeltproject.org/"


_NAMES = "persons", "organizations", "locations", "names"


class Description(RecordKey):
    """The fields of an `ArticleRecord` that a row needs."""

    title: str = ""
    source: str = ""
    language: str = ""
    persons: tuple[str, ...] = ()
    organizations: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    derived_names: bool = False


class VectorRow(msgspec.Struct, gc=False):
    """The fields of a `VectorRecord` that a row needs. They decode in half the time."""

    id: str
    url: str
    time: datetime
    model: str
    dim: int
    dtype: str
    vector: bytes
    revision: int = 0


Vectors = Sequence[VectorRecord | VectorRow]
Articles = Sequence[ArticleRecord | Description]


class ParquetFile:
    """Writes a file that appears under its name only when it is whole. `options` are pyarrow's."""

    def __init__(self, path: Path, **options: Any) -> None:
        self._path, self._options = path, options
        self._partial = path.with_name(f".{path.name}.partial")
        self._writer: Any = None
        self.rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self.finish()
        finally:
            self.abandon()

    def write_table(self, table: Any) -> None:
        """Add one row group. A file needs at least one, which may be empty."""
        import pyarrow.parquet as pq

        table = table.replace_schema_metadata({"credit": CREDIT, "newsvec.format": "1"})
        with _explained(self._path):
            self._writer = self._writer or pq.ParquetWriter(
                self._partial, table.schema, compression="zstd", **self._options
            )
            self._writer.write_table(table)
        self.rows += len(table)

    def finish(self) -> None:
        with _explained(self._path):
            self._writer.close()
            with self._partial.open("rb+") as file:
                os.fsync(file)
            self._partial.replace(self._path)

    def abandon(self) -> None:
        """Remove what was written, unless it is finished."""
        with suppress(OSError):
            if self._writer:
                self._writer.close()
            self._partial.unlink()


class ArticleWriter(ParquetFile):
    """Writes articles with their vectors."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path,
            use_dictionary=["source", "model", "language"],
            use_byte_stream_split=["vector.list.element"],  # smaller, and quicker to compress
            write_statistics=["time"],
        )

    def write(self, vectors: Vectors, articles: Articles, stories: Sequence[str | None]) -> None:
        """Add one row group."""
        self.write_table(_table(vectors, articles, stories))

    def finish(self) -> None:
        if not self.rows:
            self.write([], [], [])
        super().finish()


class ParquetParts:
    """A folder that takes a backfill's articles instead of the topics, one file a checkpoint.

    No file is ever replaced, and no article is written twice in one vector space. The data folder
    lists the files that it has committed. Any other is left from a crash, or from after the backup
    that the data folder was restored from, so its articles will come again, and are skipped.
    """

    def __init__(self, folder: Path) -> None:
        with _explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._unlisted: list[Path] = []
        self._written: dict[str, NDArray[np.uint64]] = {}
        self._vectors: list[VectorRecord] = []
        self._articles: list[ArticleRecord] = []
        self._stories: list[str] = []

    def restore(self, store: Store) -> None:
        """Find the files that the data folder does not list."""
        listed = {key.removeprefix(state.PARQUET) for key in store.keys(state.PARQUET)}
        self._unlisted = [f for f in self._folder.glob("*.parquet") if f.name not in listed]

    def spaces(self) -> set[str]:
        """Return the vector spaces of the folder's files."""
        return {space_of(file.name) for file in self._folder.glob("*-*-*.parquet")}

    def take(self, records: Records) -> Records:
        """Keep a batch's articles, and return the records that still go to topics."""
        vectors = cast(Sequence[VectorRecord], records["vectors"])
        matches = cast(Sequence[MatchesRecord], records["matches"])
        new = self._are_new(vectors) if vectors else []
        self._vectors += compress(vectors, new)
        self._articles += compress(cast(Sequence[ArticleRecord], records["articles"]), new)
        self._stories += (each.story for each in compress(matches, new))
        taken = ("articles", "vectors", "matches")
        return {topic: batch for topic, batch in records.items() if topic not in taken}

    def _are_new(self, vectors: Sequence[VectorRecord]) -> list[bool]:
        space = space_of(vectors[0].model)
        if space not in self._written:
            files = [file for file in self._unlisted if space_of(file.name) == space]
            self._written[space] = np.sort(np.concatenate([id_numbers([]), *map(_ids_in, files)]))
        written, ids = self._written[space], id_numbers([record.id for record in vectors])
        unwritten = written.searchsorted(ids, "left") == written.searchsorted(ids, "right")
        return [new and not record.revision for new, record in zip(unwritten, vectors, strict=True)]

    def finish(self) -> Changes:
        """Write what was kept, named after its first row, and return the change that lists it."""
        if not self._vectors:
            return {}
        first = self._vectors[0]
        space, _, batch = first.model.partition("-")
        name = f"{space}-{int(batch):09}-{first.id}.parquet"
        writer = ArticleWriter(self._folder / name)
        writer.write(self._vectors, self._articles, self._stories)
        writer.finish()
        self._vectors, self._articles, self._stories = [], [], []
        return {state.PARQUET + name: pack(writer.rows)}


def id_numbers(ids: Sequence[str]) -> NDArray[np.uint64]:
    """Return articles' ids as numbers."""
    return np.frombuffer(bytes.fromhex("".join(ids)), ">u8").astype(np.uint64)


def _ids_in(file: Path) -> NDArray[np.uint64]:
    import pyarrow.parquet as pq

    try:
        return id_numbers(pq.read_table(file, columns=["id"])["id"].to_pylist())
    except (OSError, ValueError) as error:
        raise StorageError(f"Cannot read {file}: {error}. Move it out of the folder.") from error


def _table(vectors: Vectors, articles: Articles, stories: Sequence[str | None]) -> Any:
    import pyarrow as pa

    def column(records: Sequence[object], field: str, kind: Any = None) -> dict[str, Any]:
        return {field: pa.array(list(map(attrgetter(field), records)), kind or pa.string())}

    dim, dtype = (vectors[0].dim, vectors[0].dtype) if vectors else (1, "float32")
    stored = b"".join(record.vector for record in vectors)
    values = np.frombuffer(stored, np.dtype(dtype).newbyteorder("<")).astype(np.float32)
    columns = column(vectors, "id") | column(vectors, "url")
    columns |= column(articles, "title") | column(articles, "source")
    columns |= column(vectors, "time", pa.timestamp("us", "UTC"))
    columns |= {"story": pa.array(stories, pa.string())} | column(vectors, "model")
    columns |= {"vector": pa.FixedSizeListArray.from_arrays(values, dim)}
    columns |= column(articles, "language")
    for field in _NAMES:
        columns |= column(articles, field, pa.list_(pa.string()))
    return pa.table(columns | column(articles, "derived_names", pa.bool_()))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StorageError(f"Cannot write {path}: {cause}.") from error
