"""Articles with their vectors as Parquet, one row each."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np

from newsvec.errors import StorageError
from newsvec.streams.records import (
    MatchesRecord,
    Records,
    SlotRecord,
    VectorRecord,
    space_of,
)

CREDIT = "Made by newsvec. News metadata: the GDELT Project, https://www.gdeltproject.org/"

Description = tuple[str, str, str]
"""An article's title, source and story."""


class ArticleWriter:
    """Writes a Parquet file that appears under its name only when it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._partial = path.with_name(f".{path.name}.partial")
        self._writer: Any = None
        self.rows = 0

    def write(self, vectors: Sequence[VectorRecord], described: Sequence[Description]) -> None:
        """Add one row group."""
        import pyarrow.parquet as pq

        table = _table(vectors, described)
        with _explained(self._path):
            self._writer = self._writer or pq.ParquetWriter(
                self._partial,
                table.schema,
                compression="zstd",
                use_dictionary=["source", "model"],
                use_byte_stream_split=["vector.list.element"],  # smaller, and quicker to compress
                write_statistics=["time"],
            )
            self._writer.write_table(table)
        self.rows += len(vectors)

    def finish(self) -> None:
        if self._writer is None:
            self.write([], [])
        with _explained(self._path):
            self._writer.close()
            with self._partial.open("rb+") as file:
                os.fsync(file)
            self._partial.replace(self._path)


class ParquetParts:
    """A folder that takes a backfill's articles instead of the topics, one file a checkpoint."""

    def __init__(self, folder: Path) -> None:
        with _explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._vectors: list[VectorRecord] = []
        self._described: list[Description] = []

    def take(self, records: Records) -> Records:
        """Keep a batch's articles, and return the records that still go to topics."""
        self._vectors += cast(Sequence[VectorRecord], records["vectors"])
        matches = cast(Sequence[MatchesRecord], records["matches"])
        self._described += [(record.title, record.source, record.story) for record in matches]
        taken = ("articles", "vectors", "matches")
        return {topic: batch for topic, batch in records.items() if topic not in taken}

    def finish(self, first: SlotRecord) -> None:
        """Write what was kept, named after its first batch. Work that is redone replaces it."""
        path = self._folder / f"{space_of(first.model)}-{first.revision:09}.parquet"
        if self._vectors:
            writer = ArticleWriter(path)
            writer.write(self._vectors, self._described)
            writer.finish()
        else:
            path.unlink(missing_ok=True)
        self._vectors, self._described = [], []


def _table(vectors: Sequence[VectorRecord], described: Sequence[Description]) -> Any:
    import pyarrow as pa

    def text(values: list[str]) -> Any:
        return pa.array(values, pa.string())

    dim, dtype = (vectors[0].dim, vectors[0].dtype) if vectors else (1, "float32")
    stored = b"".join(record.vector for record in vectors)
    values = np.frombuffer(stored, np.dtype(dtype).newbyteorder("<")).astype(np.float32)
    columns = {
        "id": text([record.id for record in vectors]),
        "url": text([record.url for record in vectors]),
        "title": text([title for title, _, _ in described]),
        "source": text([source for _, source, _ in described]),
        "time": pa.array([record.time for record in vectors], pa.timestamp("us", "UTC")),
        "story": text([story for _, _, story in described]),
        "model": text([record.model for record in vectors]),
        "vector": pa.FixedSizeListArray.from_arrays(values, dim),
    }
    return pa.table(columns, metadata={"credit": CREDIT, "newsvec.format": "1"})


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StorageError(f"Cannot write {path}: {cause}.") from error
