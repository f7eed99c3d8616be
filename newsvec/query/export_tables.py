"""Exports stories, and matches as pairs, to Parquet. Story ids are those after merges."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from newsvec.models.match import Merges, Story
from newsvec.query.history import decoded, merges_in
from newsvec.streams.records import MatchesRecord, key_of
from newsvec.streams.storage.parquet import ParquetFile
from newsvec.streams.storage.topics import Topics

_RECORDS_A_GROUP = 16_384
_TEXT, _TEXTS, _TIME = pa.string(), pa.list_(pa.string()), pa.timestamp("us", "UTC")

_STORIES = pa.schema(
    {
        **dict.fromkeys(("id", "headline", "saga"), _TEXT),
        **dict.fromkeys(("articles", "reprints", "sources"), pa.int64()),
        **dict.fromkeys(("first_seen", "last_seen"), _TIME),
        **dict.fromkeys(("entities", "places", "countries", "languages"), _TEXTS),
        "tone": pa.float64(),
        "merged": _TEXTS,
    }
)
_MATCHES = pa.schema(
    {
        **dict.fromkeys(("id", "url", "story", "match_id", "match_url", "match_story"), _TEXT),
        "score": pa.float64(),
        "kind": _TEXT,
        **dict.fromkeys(("names", "words"), _TEXTS),
        "events": pa.list_(pa.int64()),
    }
)


class _Member(msgspec.Struct, gc=False):
    id: str
    story: str


def export_stories(topics: Topics, path: Path) -> int:
    """Write each story that is not merged into another, as it now stands. Count the rows."""
    with closing(_Latest(topics, "stories")) as latest, ParquetFile(path) as file:
        merges, sagas = _merges(topics), Merges[str]()
        for values in latest.groups():
            for story in decoded(Story, values):  # a saga goes where its first story goes
                if (leader := story.merged_into or story.saga) not in (None, story.id):
                    sagas.note(story.id, leader, 0)
        for values in latest.groups():
            rows = [
                msgspec.structs.asdict(story)
                | {"saga": story.saga and sagas.current(story.saga)}
                | {"merged": merges.family(story.id)[1:]}
                for story in decoded(Story, values)
                if not story.merged_into
            ]
            file.write_table(pa.Table.from_pylist(rows, _STORIES))
    return file.rows


def export_matches(topics: Topics, path: Path) -> int:
    """Write a row for each match of each article's last revision. Count the rows."""
    with closing(_Latest(topics, "matches")) as latest, ParquetFile(path) as file:
        merges = _merges(topics)
        for values in latest.groups():
            records = decoded(MatchesRecord, values)
            others = latest.of([match.id for record in records for match in record.matches])
            stories = {each.id: merges.current(each.story) for each in decoded(_Member, others)}
            rows = [
                (r.id, r.url, merges.current(r.story), m.id, m.url, stories.get(m.id),
                 m.score, m.kind, *msgspec.structs.astuple(m.evidence))
                for r in records
                for m in r.matches
            ]  # fmt: skip
            columns: list[Any] = list(zip(*rows, strict=True)) or [()] * len(_MATCHES)
            file.write_table(pa.table(columns, schema=_MATCHES))
    return file.rows


def _merges(topics: Topics) -> Merges[str]:
    return merges_in(value for page in topics.read("stories") for value in page.values)


class _Latest:
    """The highest revision of each of a topic's ids, in a temporary file."""

    def __init__(self, topics: Topics, topic: str) -> None:
        self._index = sqlite3.connect("")
        self._index.execute("PRAGMA cache_size = -65536")
        self._index.execute("CREATE TABLE latest (id PRIMARY KEY, revision, record)")
        for page in topics.read(topic):
            self._index.executemany(
                """INSERT INTO latest VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE
                   SET (revision, record) = (?2, ?3) WHERE revision <= ?2""",
                ((*msgspec.structs.astuple(key_of(value)), value) for value in page.values),
            )

    def groups(self) -> Iterator[list[bytes]]:
        """Yield the records, many at a time, and at least one group."""
        rows, is_full = self._index.execute("SELECT record FROM latest ORDER BY rowid"), True
        while is_full:
            group = [record for (record,) in rows.fetchmany(_RECORDS_A_GROUP)]
            is_full = len(group) == _RECORDS_A_GROUP
            yield group

    def of(self, ids: list[str]) -> list[bytes]:
        """Return the records of some ids."""
        sql = "SELECT record FROM latest WHERE id IN (SELECT value FROM json_each(?))"
        return [each for (each,) in self._index.execute(sql, [msgspec.json.encode(ids).decode()])]

    def close(self) -> None:
        self._index.close()
