"""Rebuilds the model and the window from the window's articles when the pretrained model changes.

It only reads. A writer stores the result, and a reader that comes before one holds it in memory.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import dropwhile

import msgspec
import numpy as np

from newsvec.models.article import Article, stable_id
from newsvec.models.features.publisher import publisher_of
from newsvec.models.features.terms import Features
from newsvec.models.match import Merges
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import Link, Rows, Segment, decode_links, encoded_links, hex_ids
from newsvec.models.matching.stories import StoryState
from newsvec.models.pretrained import pretrained
from newsvec.models.trainer import Trainer
from newsvec.query.history import History, decoded
from newsvec.streams.inputs.parsing.markup import with_plain_text
from newsvec.streams.records import key_of
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.state.matcher import (
    BareRows,
    BareSegment,
    read_bare_segment,
    segment_firsts,
)

Progress = Callable[[int, int], None]
"""A callback for the number of articles done, and the total."""


class Migration:
    """Learns a new space from the window's articles in order, deterministically.

    Attributes:
        trainer: Once `segments` has ended, it is at the version of the last batch matched.
        stand_ins: How many of the articles so far had no record left.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        settings, last = stored_settings(connection.store), state.read_progress(connection.store)
        space = pretrained().digest + stable_id(f"after {last.model}")[:6]
        self.trainer = Trainer.untrained(space, settings.period)
        self.trainer.model.version = last.batch
        self.stand_ins = 0
        hours = last.window_hours or settings.window_hours
        self._matcher = WindowMatcher(hours, last.threshold, last.max_matches)
        self._publishers: dict[str, str] = {}
        self._originals: dict[int, list[int]] = defaultdict(list)
        self._counted: set[int] = set()
        self._merges = Merges[int]()

    def segments(self, progress: Progress = lambda *_: None) -> Iterator[Segment]:
        """Yield each segment anew, with the same row numbers, slot, reprints and stories."""
        store, done = self._connection.store, 0
        firsts, total = segment_firsts(store), state.read_progress(store).window
        with closing(sqlite3.connect("")) as index:  # on disk, since it is as large as the window
            for _ in self._index_articles(index, firsts):
                progress(0, total)
            for first in firsts:
                old = read_bare_segment(store, first)
                yield self._migrated(old, _articles_of(old.rows, index))
                done += len(old.rows.ids)
                progress(done, total)

    def _index_articles(self, index: sqlite3.Connection, firsts: list[int]) -> Iterator[None]:
        """Copy the window's records from `articles`, and yield after each page."""
        slots, ids = set(), set()
        for first in firsts:
            rows = read_bare_segment(self._connection.store, first).rows
            slots.add(_slot_of(rows))
            ids.update(hex_ids(rows.ids))
        index.execute("CREATE TABLE articles (id, revision, record, PRIMARY KEY (id, revision))")
        history = History(self._connection)
        batches = list(dropwhile(lambda batch: batch.slot not in slots, history.batches))
        for page in history.pages("articles", batches):
            wanted = (
                (of.id, of.revision, value) for value in page if (of := key_of(value)).id in ids
            )
            index.executemany("REPLACE INTO articles VALUES (?, ?, ?)", wanted)
            yield

    def _migrated(self, old: BareSegment, found: dict[str, Article]) -> Segment:
        self._publishers |= {each.source: publisher_of(each) for each in found.values()}
        stories, slot = old.decode_stories(self._publisher), _slot_of(old.rows)
        articles = [
            found.get(id) or _stand_in(id, link, slot, stories.get(story))
            for id, link, story in zip(
                hex_ids(old.rows.ids), _links_of(old.rows), old.rows.stories.tolist(), strict=True
            )
        ]
        self.stand_ins += len(articles) - len(found)
        features, model = Features([*map(with_plain_text, articles)]), self.trainer.model
        self.trainer.learn(features, slot, model.version)
        rows = Rows.of(features, model.embed(features), slot)
        rows.reprint[:], rows.stories[:] = old.rows.reprint, old.rows.stories
        rows = self._matcher.readmit(old.first, rows)
        self._note_members(old, stories)
        self._set_centroids(stories)
        encode = msgspec.msgpack.Encoder().encode
        return Segment(old.first, rows, {id: encode(story) for id, story in stories.items()})

    def _publisher(self, source: str) -> str:
        if source not in self._publishers:
            site = Article(id="", url="", time=datetime.now(UTC), source=source)
            self._publishers[source] = publisher_of(site)
        return self._publishers[source]

    def _note_members(self, segment: BareSegment, stories: dict[int, StoryState]) -> None:
        """Add a batch's originals to their stories, and follow its merges."""
        first = len(self._matcher.window) - len(segment.rows.ids)
        for row in np.flatnonzero(~segment.rows.reprint).tolist():
            if (id := int(segment.rows.ids[row])) not in self._counted:  # an update counts once
                self._counted.add(id)
                self._originals[int(segment.rows.stories[row])].append(first + row)
        for story in stories.values():
            self._merges.note(story.id, story.merged_into, segment.first)

    def _originals_of(self, story: int) -> list[int]:
        return [row for id in self._merges.family(story) for row in self._originals.get(id, ())]

    def _set_centroids(self, stories: dict[int, StoryState]) -> None:
        """Give grown stories their centroids in the new space.

        A merged one gets none, so its merge stands: the cosine that would undo it is of the old.
        """
        for story in stories.values():
            story.centroid = b""
        unmerged = (s for s in stories.values() if s.originals > 1 and s.merged_into is None)
        grown = {s.id: rows for s in unmerged if (rows := self._originals_of(s.id))}
        if members := list(grown.values()):
            dense = self._matcher.directions(np.concatenate(members))
            ends = np.cumsum([len(each) for each in members])
            for id, own in zip(grown, np.split(dense, ends[:-1]), strict=True):
                stories[id].centroid = np.rint(own.mean(axis=0)).astype(np.int8).tobytes()


def _stand_in(id: str, link: Link, slot: datetime, story: StoryState | None) -> Article:
    """Describe an article whose record is gone by what its story knew when it joined."""
    article = Article(id=id, url=link[0], time=slot, events=link[1])
    if story:
        known = story.summary()
        article.title, article.language = known.headline, next(iter(known.languages), "")
        article.names, article.locations = known.entities, known.places
        article.countries = known.countries
    return article


def _articles_of(rows: BareRows, index: sqlite3.Connection) -> dict[str, Article]:
    """Return the articles that have a record, each as it last was by the end of the rows' slot."""
    sql = "SELECT record FROM articles WHERE id IN (SELECT value FROM json_each(?))"
    records = index.execute(sql, [msgspec.json.encode(hex_ids(rows.ids)).decode()])
    end, articles = _slot_of(rows) + SLOT_LENGTH, decoded(Article, (each for (each,) in records))
    return {a.id: a for a in sorted(articles, key=lambda a: (a.time < end, a.revision))}


def _slot_of(rows: BareRows) -> datetime:
    return datetime.fromtimestamp(int(rows.slots[0]), UTC)


def _links_of(rows: BareRows) -> list[Link]:
    starts = np.concatenate([[0], np.cumsum(rows.link_sizes)])
    return decode_links(encoded_links(rows.links, starts, np.arange(len(rows.ids))))
