"""Joins the topics into Parquet: articles with their vectors, stories, and matches as pairs.

A row is of a record's last revision, and story ids are those after merges. Memory grows by a few
numbers for each record, and text waits in a temporary file.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from mmap import ACCESS_READ, mmap
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Protocol, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import asdict
from numpy.typing import ArrayLike, NDArray

from newsvec.models.match import Merges
from newsvec.query.history import Member, decoded, read_merges
from newsvec.streams.records import MatchesRecord, RecordKey, StoryRecord, space_of
from newsvec.streams.storage.parquet import (
    ArticleWriter,
    Description,
    ParquetFile,
    VectorRow,
    id_numbers,
)
from newsvec.streams.storage.topics import Topics

_ROW_GROUP = 2048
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
_MATCH_FIELDS = "score", "kind", "evidence.names", "evidence.words", "evidence.events"


class _Identified(Protocol):
    id: str


class _Revision(_Identified, Protocol):
    revision: int


T = TypeVar("T")
R = TypeVar("R", bound=_Revision)


class _Branch(RecordKey):
    merged_into: str | None = None
    saga: str | None = None


class _Embedded(RecordKey, kw_only=True):
    model: str
    published_at: datetime


class _MixedSpacesError(Exception):
    """The topic has vectors of more than one space."""


class _Latest:
    """The last revision of each id on a topic, with the number that `value_of` gives its record."""

    def __init__(
        self, groups: Iterable[Sequence[R]], value_of: Callable[[Sequence[R]], ArrayLike]
    ) -> None:
        rows = [np.zeros((3, 1), np.uint64)]  # stands for every id that is unknown
        for some in groups:
            revisions = [each.revision for each in some]
            rows.append(np.array([_ids(some), revisions, value_of(some)], np.uint64))
        table = np.hstack(rows)
        table = table[:, np.lexsort(table[1::-1])]
        self._ids, self._revisions, self._values = table[:, np.append(np.diff(table[0]) > 0, True)]

    def __len__(self) -> int:
        return len(self._ids) - 1

    def values(self, records: Sequence[_Identified]) -> list[int]:
        """Return the number of each one's id, or 0 if it is unknown."""
        return list(self._values[self._places(records)].tolist())

    def sieve(self) -> Callable[[Sequence[R]], list[R]]:
        """Return a filter that lets through each known id once, at its last revision."""
        passed = self._ids == 0

        def sift(records: Sequence[R]) -> list[R]:
            places, revisions = self._places(records), [each.revision for each in records]
            due = np.flatnonzero((self._revisions[places] <= revisions) & ~passed[places])
            places, firsts = np.unique(places[due], return_index=True)
            passed[places] = True
            return [records[at] for at in np.sort(due[firsts]).tolist()]

        return sift

    def _places(self, records: Sequence[_Identified]) -> NDArray[np.intp]:
        places = self._ids.searchsorted(ids := _ids(records), "right") - 1
        return np.asarray(places * (self._ids[places] == ids))


class _Members(_Latest):
    """The articles that have been matched, and their stories."""

    def __init__(self, topics: Topics) -> None:
        groups = _groups(topics, "matches", Member)
        super().__init__(groups, lambda some: id_numbers([each.story for each in some]))
        self._merges = read_merges(topics)

    def stories(self, articles: Sequence[_Identified]) -> list[str | None]:
        return [self._merges.current(f"{n:016x}") if n else None for n in self.values(articles)]


class _Descriptions(_Latest):
    """The articles' headlines and names, as the lines of a file."""

    def __init__(self, topics: Topics, file: IO[bytes]) -> None:
        def append(some: Sequence[Description]) -> ArrayLike:
            lines = [msgspec.json.encode(each) + b"\n" for each in some]
            starts = np.cumsum([file.tell(), *map(len, lines)])[:-1]
            file.writelines(lines)
            return starts

        file.write(b'{"id":""}\n')  # for an article whose record is gone
        super().__init__(_groups(topics, "articles", Description), append)
        file.flush()
        self._file = mmap(file.fileno(), 0, access=ACCESS_READ)

    def of(self, articles: Sequence[_Identified]) -> list[Description]:
        return decoded(Description, map(self._line, self.values(articles)))

    def _line(self, start: int) -> bytes:
        self._file.seek(start)
        return self._file.readline()


def export_articles(
    topics: Topics, path: Path, progress: Callable[[int, int], None]
) -> dict[Path, int]:
    """Write one row for each article that has both a vector and matches. Count each file's rows.

    A file holds one space, and `path` the newest. An article whose last vector is of an earlier
    space goes to a file beside it, with that space in its name. `progress` is told the rows
    written, and the rows in all.
    """
    with TemporaryFile() as file:
        join = partial(_join, _Members(topics), _Descriptions(topics, file), progress, path)
        with suppress(_MixedSpacesError):  # which is rare, so only then are the vectors read again
            return join(_in_one_space(_groups(topics, "vectors", VectorRow), path))
        return join(_by_last_space(topics, path))


def _join(
    members: _Members,
    descriptions: _Descriptions,
    progress: Callable[[int, int], None],
    path: Path,
    groups: Iterable[tuple[Path, list[VectorRow]]],
) -> dict[Path, int]:
    with ExitStack() as stack, ThreadPoolExecutor(1, "parquet") as pool:
        writers, sift = {path: stack.enter_context(ArticleWriter(path))}, members.sieve()
        writing = pool.submit(lambda: None)
        for file, group in groups:
            if vectors := sift(group):
                if file not in writers:
                    writers[file] = stack.enter_context(ArticleWriter(file))
                rows = vectors, descriptions.of(vectors), members.stories(vectors)
                writing.result()  # one row group is compressed while the next is read
                progress(sum(writer.rows for writer in writers.values()), len(members))
                writing = pool.submit(writers[file].write, *rows)
        writing.result()
    return {file: writer.rows for file, writer in writers.items()}


def _in_one_space(
    groups: Iterable[list[VectorRow]], path: Path
) -> Iterator[tuple[Path, list[VectorRow]]]:
    spaces: set[str] = set()
    for vectors in groups:
        spaces.update(map(space_of, {each.model for each in vectors}))
        if len(spaces) > 1:
            raise _MixedSpacesError
        yield path, vectors


def _by_last_space(topics: Topics, path: Path) -> Iterator[tuple[Path, list[VectorRow]]]:
    """Yield the vectors that are of their articles' last spaces, with those spaces' files."""
    times: dict[str, datetime] = {}

    def number(vector: _Embedded) -> int:
        space = space_of(vector.model)
        times[space] = max(vector.published_at, times.get(space, vector.published_at))
        return list(times).index(space)

    last = _Latest(_groups(topics, "vectors", _Embedded), lambda some: list(map(number, some)))
    newest = max(times, key=times.__getitem__)
    for vectors in _groups(topics, "vectors", VectorRow):
        numbered = list(zip(vectors, last.values(vectors), strict=True))
        for n, space in enumerate(times):
            file = path if space == newest else path.with_suffix(f".{space}{path.suffix}")
            yield (
                file,
                [each for each, own in numbered if (own, space_of(each.model)) == (n, space)],
            )


def export_stories(topics: Topics, path: Path) -> int:
    """Write each story that is not merged into another, as it now stands. Count the rows."""
    merges, sagas = read_merges(topics), Merges[str]()

    def note_sagas(stories: Sequence[_Branch]) -> ArrayLike:
        for story in stories:  # a saga goes where its first story goes
            leader = story.merged_into or story.saga
            sagas.note(story.id, None if leader == story.id else leader, story.revision)
        return [0] * len(stories)

    sift = _Latest(_groups(topics, "stories", _Branch), note_sagas).sieve()
    with ParquetFile(path) as file:
        for stories in map(sift, _groups(topics, "stories", StoryRecord)):
            rows = [
                asdict(story)
                | {"saga": story.saga and sagas.current(story.saga)}
                | {"merged": merges.family(story.id)[1:]}
                for story in stories
                if story.id not in merges
            ]
            file.write_table(pa.Table.from_pylist(rows, _STORIES))
    return file.rows


def export_matches(topics: Topics, path: Path) -> int:
    """Write a row for each match of each article. Count the rows."""
    members = _Members(topics)
    with ParquetFile(path) as file:
        for records in map(members.sieve(), _groups(topics, "matches", MatchesRecord)):
            matches = [match for record in records for match in record.matches]
            owners = np.repeat(np.arange(len(records)), [len(each.matches) for each in records])
            own = [r.id for r in records], [r.url for r in records], members.stories(records)
            columns = [
                *(pa.array(column, _TEXT).take(owners) for column in own),
                *(list(map(attrgetter(field), matches)) for field in ("id", "url")),
                members.stories(matches),
                *(list(map(attrgetter(field), matches)) for field in _MATCH_FIELDS),
            ]
            file.write_table(pa.table(columns, schema=_MATCHES))
    return file.rows


def _ids(records: Sequence[_Identified]) -> NDArray[np.uint64]:
    return id_numbers([each.id for each in records])


def _groups(topics: Topics, topic: str, kind: type[T]) -> Iterator[list[T]]:
    """Yield a topic's records, a row group at a time, and at least one group."""
    records: list[T] = []
    for page in topics.read(topic):
        records += decoded(kind, page.values)
        if len(records) >= _ROW_GROUP:
            yield records
            records = []
    yield records
