"""Joins the topics into Parquet, with a row for each article and a file for each vector space."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import msgspec

from newsvec.models.match import Merges
from newsvec.query.history import merges_in
from newsvec.streams.records import space_of
from newsvec.streams.storage.parquet import ArticleWriter, Description, Naming, VectorRow
from newsvec.streams.storage.topics import Topics

T = TypeVar("T")

_ROW_GROUP = 8192


class _Matched(msgspec.Struct, gc=False):
    id: str
    title: str
    source: str
    story: str
    revision: int = 0


class _Named(Naming, kw_only=True):
    id: str
    revision: int = 0


class _Embedded(msgspec.Struct):
    id: str
    model: str
    published_at: datetime


class _MixedSpacesError(Exception):
    """The topic has vectors of more than one space."""


def export_articles(
    topics: Topics, path: Path, progress: Callable[[int, int], None]
) -> dict[Path, int]:
    """Write one row for each article that has both a vector and matches. Count each file's rows.

    A file holds one space, and `path` the newest. An article whose last vector is of an earlier
    space goes to a file beside it, with that space in its name.

    The join goes through a temporary file, so memory does not grow with the topics.
    `progress` is told the rows written, and the rows in all.
    """
    with closing(sqlite3.connect("")) as index:
        total = _index_matches(topics, index)
        _index_names(topics, index)
        merges = merges_in(value for page in topics.read("stories") for value in page.values)
        index.commit()
        join = partial(_join, topics, index, merges, lambda done: progress(done, total))
        try:
            return join(path, {})
        except _MixedSpacesError:  # which is rare, so only now are the vectors read twice
            index.rollback()
        newest, *earlier = _index_spaces(topics, index)
        beside = {space: path.with_suffix(f".{space}{path.suffix}") for space in earlier}
        return join(path, {newest: path} | beside)


def _join(
    topics: Topics,
    index: sqlite3.Connection,
    merges: Merges[str],
    progress: Callable[[int], None],
    path: Path,
    paths: dict[str, Path],
) -> dict[Path, int]:
    """Write each space to its file in `paths`. With none, the first space goes to `path`."""
    writers = {path: ArticleWriter(path)}
    with ExitStack() as stack, ThreadPoolExecutor(1, "parquet") as pool:
        stack.callback(_abandon, writers)
        writing: Future[None] | None = None
        for space, by_id in _vectors(topics):
            paths = paths or {space: path}
            if space not in paths:
                raise _MixedSpacesError
            described = _take(
                index, space, {id: each.revision for id, each in by_id.items()}, merges
            )
            if writing:  # one row group is compressed while the next is read
                writing.result()
            progress(sum(writer.rows for writer in writers.values()))
            if ids := [article for article in by_id if article in described]:
                writer = writers.setdefault(paths[space], ArticleWriter(paths[space]))
                rows = [by_id[i] for i in ids], [described[i] for i in ids]
                writing = pool.submit(writer.write, *rows)
        if writing:
            writing.result()
        for writer in writers.values():
            writer.finish()
    return {file: writer.rows for file, writer in writers.items()}


def _abandon(writers: dict[Path, ArticleWriter]) -> None:
    for writer in writers.values():
        writer.abandon()


def _vectors(topics: Topics) -> Iterator[tuple[str, dict[str, VectorRow]]]:
    """Yield the vectors by id, many at a time, with the space that those share."""
    for records in _pages(topics, "vectors", VectorRow):
        spaces: dict[str, dict[str, VectorRow]] = defaultdict(dict)
        for record in sorted(records, key=attrgetter("revision")):
            spaces[space_of(record.model)][record.id] = record
        yield from spaces.items()


def _index_spaces(topics: Topics, index: sqlite3.Connection) -> list[str]:
    """Note the space of each article's last vector, and return all spaces, the newest first."""
    latest: dict[str, datetime] = {}
    for records in _pages(topics, "vectors", _Embedded):
        rows = [(space_of(record.model), record.id) for record in records]
        index.executemany("UPDATE matched SET space = ? WHERE id = ?", rows)
        for (space, _), record in zip(rows, records, strict=True):
            latest[space] = max(record.published_at, latest.get(space, record.published_at))
    return sorted(latest, key=latest.__getitem__, reverse=True)


def _index_matches(topics: Topics, index: sqlite3.Connection) -> int:
    index.execute("PRAGMA cache_size = -65536")
    index.execute(
        "CREATE TABLE matched (id PRIMARY KEY, title, source, story, revision, space, naming)"
    )
    for matched in _pages(topics, "matches", _Matched):
        rows = map(msgspec.structs.astuple, matched)
        index.executemany(
            """INSERT INTO matched VALUES (?1, ?2, ?3, ?4, ?5, NULL, '{}') ON CONFLICT DO UPDATE
               SET (title, source, story, revision) = (?2, ?3, ?4, ?5) WHERE revision < ?5""",
            rows,
        )
    return int(index.execute("SELECT count(*) FROM matched").fetchone()[0])


def _index_names(topics: Topics, index: sqlite3.Connection) -> None:
    encode = msgspec.json.Encoder().encode
    for named in _pages(topics, "articles", _Named):
        rows = ((encode(each), each.id, each.revision) for each in named)
        index.executemany("UPDATE matched SET naming = ? WHERE (id, revision) = (?, ?)", rows)


def _take(
    index: sqlite3.Connection, space: str, revisions: dict[str, int], merges: Merges[str]
) -> dict[str, Description]:
    """Remove articles from the index as they are used, so that a repeated vector finds none.

    Nor does a vector that an update, or one of another space, has replaced.
    """
    rows = index.execute(
        """DELETE FROM matched WHERE rowid IN (
               SELECT matched.rowid FROM json_each(?) CROSS JOIN matched
               ON matched.id = key AND revision <= value AND coalesce(space = ?, TRUE))
           RETURNING id, title, source, story, naming""",
        (msgspec.json.encode(revisions).decode(), space),
    )
    decode = msgspec.json.Decoder(Naming).decode
    return {
        id: (title, source, merges.current(story), decode(naming))
        for id, title, source, story, naming in rows
    }


def _pages(topics: Topics, topic: str, kind: type[T]) -> Iterator[list[T]]:
    decode = msgspec.json.Decoder(kind).decode
    records: list[T] = []
    for page in topics.read(topic):
        records += map(decode, page.values)
        if len(records) >= _ROW_GROUP:
            yield records
            records = []
    yield records
