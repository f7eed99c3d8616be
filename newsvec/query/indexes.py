"""Two indexes of the topics, which need no catalog: of articles by name, and of stories by size.

Each is made in parts of a few batches, which are cached, so that only new batches are read.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

import msgspec
import numpy as np
import zstandard

from newsvec.models.article import Article, stable_id
from newsvec.models.insights.names import every_name, name_key
from newsvec.models.match import Story, after_merges
from newsvec.query.history import History, StorySize, decoded
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage.parquet import id_numbers

T = TypeVar("T")
Spans = Mapping[str, Sequence[SlotRecord]]

_BATCHES_A_PART = 16
_NO_NAMES = msgspec.Raw(b"[]")


class _Named(msgspec.Struct, gc=False):
    """What says who published an article and whom it names. Raw fields are copied as they are."""

    id: str
    url: msgspec.Raw
    time: msgspec.Raw
    title: msgspec.Raw = msgspec.Raw(b'""')
    source: msgspec.Raw = msgspec.Raw(b'""')
    persons: msgspec.Raw = _NO_NAMES
    organizations: msgspec.Raw = _NO_NAMES
    names: msgspec.Raw = _NO_NAMES
    locations: msgspec.Raw = _NO_NAMES
    derived_names: bool = False


class _Member(msgspec.Struct, gc=False):
    id: str
    story: str
    reprint: bool


class _Lines(msgspec.Struct):
    """Rows of JSON, compressed together. `starts` has each one's start, and the last one's end."""

    packed: bytes
    starts: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "_Lines":
        return cls(zstandard.compress(b"".join(lines), 1), np.cumsum([0, *map(len, lines)]))

    def text(self) -> bytes:
        return zstandard.decompress(self.packed)

    def decoded(self, kind: type[T], text: bytes, rows: np.ndarray) -> list[T]:
        spans = zip(self.starts[rows].tolist(), self.starts[rows + 1].tolist(), strict=True)
        return decoded(kind, (text[start:end] for start, end in spans))


class Mentions(msgspec.Struct):
    """Some batches' articles, a row each.

    Attributes:
        stories: The story that each joined, before any merge.
        lines: Each article, with only its names and what says who published it.
    """

    ids: np.ndarray
    stories: np.ndarray
    reprints: np.ndarray
    lines: _Lines

    def find(self, name: str, highest_id: int) -> tuple[dict[int, Article], list[Article]]:
        """Return the articles that have a name, by row, and all those up to an id."""
        lines, text, key = self.lines, self.lines.text(), name_key(name)
        rows = np.unique(lines.starts.searchsorted(list(_places_of(name, text)), "right") - 1)
        likely = zip(rows.tolist(), lines.decoded(Article, text, rows), strict=True)
        naming = {row: article for row, article in likely if key in every_name(article)}
        return naming, lines.decoded(Article, text, np.flatnonzero(self.ids <= highest_id))


def _places_of(name: str, json: bytes) -> Iterator[int]:
    """Yield each place at which some JSON has a name as whole words, in any letter case."""
    json = json.lower()  # which knows only ASCII, so other letters are tried in each usual case
    cases = (name, name.lower(), name.upper(), name.title())
    for form in {msgspec.json.encode(case)[1:-1].lower() for case in cases}:
        at = 0
        while (at := json.find(form, at + 1)) > 0:
            if json[at - 1] in b'" ' and json[at + len(form) : at + len(form) + 1] in b'", ':
                yield at


def read_mentions(history: History, spans: Spans) -> dict[str, list[Mentions]]:
    """Return the articles of each of some spans of batches."""
    return _parts(history, "mentions", Mentions, _mentions_in, spans)


def _mentions_in(history: History, batches: Sequence[SlotRecord]) -> Mentions:
    members = {each.id: each for each in decoded(_Member, history.records("matches", batches))}
    rows, lines, encode = [], list[bytes](), msgspec.json.Encoder().encode
    for page in history.pages("articles", batches):
        matched = [each for each in decoded(_Named, page) if each.id in members]
        rows += [members[each.id] for each in matched]
        lines += map(encode, matched)
    return Mentions(
        ids=id_numbers([row.id for row in rows]),
        stories=id_numbers([row.story for row in rows]),
        reprints=np.array([row.reprint for row in rows], np.bool_),
        lines=_Lines.of(lines),
    )


class _Revisions(msgspec.Struct):
    """Some batches' stories. `sizes` has each one's id, revision, sources, articles and target."""

    sizes: np.ndarray
    lines: _Lines


class WindowStories:
    """The latest revision of each story that changed in the window."""

    def __init__(self, history: History) -> None:
        window = {"": history.window()}
        self._parts = _parts(history, "stories", _Revisions, _revisions_in, window)[""]
        sizes = np.hstack([np.zeros((5, 0), np.uint64), *(part.sizes for part in self._parts)])
        ids, revisions, sources, articles, targets = sizes
        newest_first = np.lexsort((revisions, ids))[::-1]
        latest = newest_first[np.unique(ids[newest_first], return_index=True)[1]]
        merged, standing = latest[targets[latest] > 0], latest[targets[latest] == 0]
        self._merges = dict(zip(ids[merged].tolist(), targets[merged].tolist(), strict=True))
        self._by_size = standing[np.lexsort((articles[standing], sources[standing]))[::-1]]
        self._ids = ids[self._by_size]

    def largest(self, limit: int, holding: Iterable[int] | None = None) -> list[Story]:
        """Return the unmerged ones with most sources: of all, or that some others are part of."""
        rows = self._by_size
        if holding is not None:
            ids = np.array([after_merges(id, self._merges) for id in holding], np.uint64)
            rows = rows[np.isin(self._ids, ids)]
        rows, found, first = rows[:limit], dict[int, Story](), 0
        for lines in (part.lines for part in self._parts):
            end = first + len(lines.starts) - 1
            if len(own := rows[(first <= rows) & (rows < end)]):
                stories = lines.decoded(Story, lines.text(), own - first)
                found.update(zip(own.tolist(), stories, strict=True))
            first = end
        return [found[row] for row in rows.tolist()]


def _revisions_in(history: History, batches: Sequence[SlotRecord]) -> _Revisions:
    lines = list(history.records("stories", batches))
    stories = decoded(StorySize, lines)
    sizes = [
        id_numbers([story.id for story in stories]),
        *(list(map(attrgetter(name), stories)) for name in ("revision", "sources", "articles")),
        id_numbers([story.merged_into or "0" * 16 for story in stories]),
    ]
    return _Revisions(np.array(sizes, np.uint64), _Lines.of(lines))


def _parts(
    history: History,
    name: str,
    kind: type[T],
    make: Callable[[History, Sequence[SlotRecord]], T],
    spans: Spans,
) -> dict[str, list[T]]:
    """Return an index's parts for each span. A part's key says which batches it has."""
    groups = {
        stable_id(repr([(batch.revision, batch.published_at) for batch in some])): (label, some)
        for label, batches in spans.items()
        for _, run in groupby(batches, lambda batch: batch.revision // _BATCHES_A_PART)
        for some in [list(run)]
    }
    makers = {key: partial(make, history, some) for key, (_, some) in groups.items()}
    parts = history.cache.parts(name, kind, makers)
    return {span: [parts[key] for key in groups if groups[key][0] == span] for span in spans}
