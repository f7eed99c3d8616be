"""Indexes of the topics that need no catalog: articles by name, stories by size, and a sample.

Each is made in parts of a few batches, which are cached, so that only new batches are read. A
sample is the articles with the lowest ids. Those are hashes, so it is fair, and it changes little
as the stream moves on.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from typing import TypeVar

import msgspec
import numpy as np
import zstandard

from newsvec.errors import StorageError
from newsvec.models.article import Article, stable_id
from newsvec.models.insights.names import every_name, name_key
from newsvec.models.match import Story, after_merges
from newsvec.query.history import History, Member, StorySize, article_count, decoded
from newsvec.streams.records import SlotRecord, key_of
from newsvec.streams.slot import slot_of
from newsvec.streams.storage.parquet import id_numbers

T = TypeVar("T")
Spans = Mapping[str, Sequence[SlotRecord]]

_BATCHES_A_PART = 16
_LINES_A_BLOCK = 256
_LEAST_SAMPLE = 6000
_IDENTITY = attrgetter("revision", "published_at")  # after a restore, a batch may come again
_NO_TEXT, _NO_NAMES = msgspec.Raw(b'""'), msgspec.Raw(b"[]")


class _Lines(msgspec.Struct):
    """Lines of JSON, compressed in blocks, so that a few can be read without the rest."""

    blocks: list[bytes]

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "_Lines":
        compress, starts = (
            zstandard.ZstdCompressor(1).compress,
            range(0, len(lines), _LINES_A_BLOCK),
        )
        return cls([compress(b"\n".join(lines[at : at + _LINES_A_BLOCK])) for at in starts])

    def at(self, rows: Iterable[int]) -> Iterator[bytes]:
        """Yield some lines. Rows that are in order are read quickest."""
        for block, some in groupby(rows, lambda row: row // _LINES_A_BLOCK):
            lines = zstandard.decompress(self.blocks[block]).split(b"\n")
            yield from (lines[row % _LINES_A_BLOCK] for row in some)

    def having(self, words: str) -> Iterator[bytes]:
        """Yield the lines in which some whole words stand, in any letter case."""
        # `bytes.lower` knows only ASCII, so other letters are tried in each usual case.
        cases = (words, words.lower(), words.upper(), words.title())
        forms = {msgspec.json.encode(case)[1:-1].lower() for case in cases}
        for text in map(zstandard.ZstdDecompressor().decompress, self.blocks):
            lower = text.lower() + b"\n"
            for form in forms:
                at = 0
                while (at := lower.find(form, at + 1)) > 0:
                    if lower[at - 1] in b'" ' and lower[at + len(form)] in b'", ':
                        yield text[lower.rfind(b"\n", 0, at) + 1 : (at := lower.find(b"\n", at))]


class Mention(Article, kw_only=True):
    """An article's names and what says who published it. `story` is its story before any merge."""

    story: str
    reprint: bool


class _RawMention(msgspec.Struct, gc=False):
    """A `Mention` on its way from the topics to the index. Raw fields are copied as they are."""

    id: str
    url: msgspec.Raw
    time: msgspec.Raw
    title: msgspec.Raw = _NO_TEXT
    source: msgspec.Raw = _NO_TEXT
    persons: msgspec.Raw = _NO_NAMES
    organizations: msgspec.Raw = _NO_NAMES
    names: msgspec.Raw = _NO_NAMES
    locations: msgspec.Raw = _NO_NAMES
    derived_names: bool = False
    story: str = ""
    reprint: bool = False


class _Mentions(msgspec.Struct):
    ids: np.ndarray
    lines: _Lines


class Mentions:
    """The articles of some batches, with only their names."""

    def __init__(self, parts: list[_Mentions]) -> None:
        self._parts = parts

    def naming(self, name: str) -> list[Mention]:
        """Return all that have a name, by id."""
        likely = decoded(Mention, chain(*(part.lines.having(name) for part in self._parts)))
        found = {each.id: each for each in likely if name_key(name) in every_name(each)}
        return [found[id] for id in sorted(found)]

    def sample(self, size: int) -> list[Mention]:
        ids = np.concatenate([np.zeros(1, np.uint64), *(part.ids for part in self._parts)])
        highest = np.sort(ids)[: size + 1][-1]
        lines = (each.lines.at(range((each.ids <= highest).sum())) for each in self._parts)
        return decoded(Mention, chain(*lines))


def read_mentions(history: History, spans: Spans) -> dict[str, Mentions]:
    """Return the articles of each of some spans of batches."""

    def make(batches: Sequence[SlotRecord]) -> _Mentions:
        members = {each.id: each for each in decoded(Member, history.records("matches", batches))}
        rows = []
        for page in history.pages("articles", batches):
            for each in decoded(_RawMention, page):
                if member := members.get(each.id):
                    each.story, each.reprint = member.story, member.reprint
                    rows.append((each.id, msgspec.json.encode(each)))
        rows.sort()
        return _Mentions(id_numbers([id for id, _ in rows]), _Lines.of([line for _, line in rows]))

    parts = _parts(history, "mentions", _Mentions, make, spans)
    return {span: Mentions(some) for span, some in parts.items()}


def read_sample(
    history: History, size: int, also: Mapping[str, datetime] = {}
) -> tuple[list[Article], list[Article]]:
    """Return a sample of the window, and the articles in it of `also`, which gives their times."""
    window = history.window()
    halvings = max((article_count(window) // _LEAST_SAMPLE).bit_length() - 1, 0)
    highest = f"{(2**64 - 1) >> halvings:016x}"

    def make(batches: Sequence[SlotRecord]) -> list[bytes]:
        values = history.records("articles", batches)
        return [each for each in values if (id := key_of(each).id) <= highest or id in also]

    parts = _parts(history, "sample", list[bytes], make, {highest: window})[highest]
    lines = {key_of(line).id: line for line in chain(*parts)}
    slots = {slot_of(time) for id, time in also.items() if id not in lines}
    lines |= {key_of(line).id: line for line in make([b for b in window if b.slot in slots])}
    lowest = sorted(id for id in lines if id <= highest)[:size]
    sample, others = ((lines[id] for id in ids if id in lines) for ids in (lowest, also))
    return decoded(Article, sample), decoded(Article, others)


class _Revisions(msgspec.Struct):
    """Some batches' stories. `sizes` has each one's id, revision, sources, articles and target."""

    sizes: np.ndarray
    lines: _Lines


class WindowStories:
    """The latest revision of each story that changed in the window."""

    def __init__(self, history: History) -> None:
        make, window = partial(_revisions_in, history), {"": history.window()}
        self._parts = _parts(history, "stories", _Revisions, make, window)[""]
        sizes = np.hstack([np.zeros((5, 0), np.uint64), *(part.sizes for part in self._parts)])
        ids, revisions, sources, articles, targets = sizes
        newest_first = np.lexsort((revisions, ids))[::-1]
        latest = newest_first[np.unique(ids[newest_first], return_index=True)[1]]
        merged, standing = latest[targets[latest] > 0], latest[targets[latest] == 0]
        self._merges = dict(zip(ids[merged].tolist(), targets[merged].tolist(), strict=True))
        self._by_size = standing[np.lexsort((articles[standing], sources[standing]))[::-1]]
        self._ids = ids[self._by_size]

    def largest(self, limit: int, holding: Iterable[str] | None = None) -> list[Story]:
        """Return the unmerged ones with most sources: of all, or that some others are part of."""
        rows = self._by_size
        if holding is not None:
            ids = np.array([after_merges(int(id, 16), self._merges) for id in holding], np.uint64)
            rows = rows[np.isin(self._ids, ids)]
        rows, found, first = rows[:limit], dict[int, Story](), 0
        for part in self._parts:
            end = first + part.sizes.shape[1]
            own = np.sort(rows[(first <= rows) & (rows < end)])
            stories = decoded(Story, part.lines.at((own - first).tolist()))
            found.update(zip(own.tolist(), stories, strict=True))
            first = end
        return [found[row] for row in rows.tolist()]


def _revisions_in(history: History, batches: Sequence[SlotRecord]) -> _Revisions:
    """Put the largest first, where they share few blocks."""
    lines = list(history.records("stories", batches))
    stories = decoded(StorySize, lines)
    columns = [
        id_numbers([story.id for story in stories]),
        *(list(map(attrgetter(name), stories)) for name in ("revision", "sources", "articles")),
        id_numbers([story.merged_into or "0" * 16 for story in stories]),
    ]
    sizes = np.array(columns, np.uint64)
    order = np.argsort(~sizes[2], kind="stable")
    return _Revisions(sizes[:, order], _Lines.of([lines[at] for at in order.tolist()]))


def _parts(
    history: History,
    name: str,
    kind: type[T],
    make: Callable[[Sequence[SlotRecord]], T],
    spans: Spans,
) -> dict[str, list[T]]:
    """Return an index's parts for each span. A part's key says what it was made from."""
    removals = None
    with suppress(StorageError):  # a cluster of release 0.1.0 has no such topic
        removals = history.topics.end("removals")
    groups = {
        stable_id(repr([label, removals, *map(_IDENTITY, some)])): (label, some)
        for label, batches in spans.items()
        for _, run in groupby(batches, lambda batch: batch.revision // _BATCHES_A_PART)
        for some in [list(run)]
    }
    makers = {key: partial(make, some) for key, (_, some) in groups.items()}
    parts = history.cache.parts(name, kind, makers)
    return {span: [parts[key] for key in groups if groups[key][0] == span] for span in spans}
