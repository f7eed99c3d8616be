"""Joins the `vectors`, `matches` and `stories` topics into one Parquet file."""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import msgspec

from newsvec.models.match import after_merges
from newsvec.streams.records import VectorRecord
from newsvec.streams.storage.parquet import ArticleWriter, Description
from newsvec.streams.storage.topics.base import Topics

T = TypeVar("T")

_ROW_GROUP = 8192


class _Matched(msgspec.Struct):
    id: str
    title: str
    source: str
    story: str
    revision: int = 0


class _Merge(msgspec.Struct):
    id: str
    merged_into: str | None


def export_articles(topics: Topics, path: Path, progress: Callable[[int, int], None]) -> int:
    """Write one row for each article that has both a vector and matches; return how many.

    The join goes through a temporary file, so memory does not grow with the topics.
    `progress` is told the rows written, and the rows in all.
    """
    writer = ArticleWriter(path)
    with closing(sqlite3.connect("")) as index, ThreadPoolExecutor(1, "parquet") as pool:
        total, merges = _index_matches(topics, index), _merges(topics)
        writing: Future[None] | None = None
        for vectors in _pages(topics, "vectors", VectorRecord):
            by_id = {record.id: record for record in sorted(vectors, key=attrgetter("revision"))}
            described = _take(index, {id: each.revision for id, each in by_id.items()}, merges)
            if writing:  # one row group is compressed while the next is read
                writing.result()
            progress(writer.rows, total)
            if ids := [article for article in by_id if article in described]:
                rows = [by_id[i] for i in ids], [described[i] for i in ids]
                writing = pool.submit(writer.write, *rows)
        if writing:
            writing.result()
    writer.finish()
    return writer.rows


def _index_matches(topics: Topics, index: sqlite3.Connection) -> int:
    index.execute("PRAGMA cache_size = -65536")
    index.execute("CREATE TABLE matched (id PRIMARY KEY, title, source, story, revision)")
    for matched in _pages(topics, "matches", _Matched):
        rows = map(msgspec.structs.astuple, matched)
        index.executemany(
            """INSERT INTO matched VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
               SET (title, source, story, revision) = (?2, ?3, ?4, ?5) WHERE revision < ?5""",
            rows,
        )
    return int(index.execute("SELECT count(*) FROM matched").fetchone()[0])


def _merges(topics: Topics) -> dict[str, str]:
    stories = chain.from_iterable(_pages(topics, "stories", _Merge))
    return {story.id: story.merged_into for story in stories if story.merged_into}


def _take(
    index: sqlite3.Connection, revisions: dict[str, int], merges: dict[str, str]
) -> dict[str, Description]:
    """Remove articles from the index as they are used, so that a repeated vector finds none.

    Nor does a vector that an update has replaced.
    """
    rows = index.execute(
        """DELETE FROM matched WHERE rowid IN (
               SELECT matched.rowid FROM json_each(?) CROSS JOIN matched
               ON matched.id = key AND revision <= value)
           RETURNING id, title, source, story""",
        (msgspec.json.encode(revisions).decode(),),
    )
    return {id: (title, source, after_merges(story, merges)) for id, title, source, story in rows}


def _pages(topics: Topics, topic: str, kind: type[T]) -> Iterator[list[T]]:
    decode = msgspec.json.Decoder(kind).decode
    records: list[T] = []
    for page in topics.read(topic):
        records += map(decode, page.values)
        if len(records) >= _ROW_GROUP:
            yield records
            records = []
    yield records
