"""Applies retention: stories move to the archive, and leave it when their time is up.

A record's `revision` is the number of its batch, and retention removes whole batches.

SQLite cannot commit to two files at once. So each transaction writes to one, in an order that can
stop anywhere and be repeated: a story is in the archive before it leaves the catalog, and its cold
row goes before the archive lets it go.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import msgspec
from msgspec.structs import replace

from newsvec.models.article import Article, places_named_in, stable_id
from newsvec.models.features.headline import headline_of
from newsvec.models.features.publisher import count_publishers, publisher_of
from newsvec.models.features.urls import page_key
from newsvec.query.catalog import archive, cold
from newsvec.query.catalog.archive import KeptArticle, KeptStory
from newsvec.query.catalog.articles import Member, fold_reprints
from newsvec.query.catalog.database import Database, execute, select
from newsvec.query.catalog.indexing import apply_removals
from newsvec.query.catalog.search_index import remove_own_tokens
from newsvec.settings import PipelineSettings
from newsvec.streams.records import RemovalRecord, SlotRecord, StoryRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.state.clocks import news_clock
from newsvec.streams.storage.store import Store
from newsvec.streams.storage.topics import Position, Topics
from newsvec.streams.subscriber import read_records

_STORIES_A_STEP = 1000

_UNREAD = """SELECT json_array(n, id) item FROM archive.kept
             WHERE n > (SELECT archive_read FROM build) ORDER BY n LIMIT :limit"""

# Cold stories that have had a record since.
_REVIVED = "stories INDEXED BY stories_revived WHERE began IS NULL AND record IS NOT NULL"

_UNARCHIVED = """
    SELECT json_quote(id) item FROM (
        SELECT id, revision, (
            SELECT count(*) FROM members JOIN articles USING (id) WHERE story = stories.id) held
        FROM stories INDEXED BY stories_removed
        WHERE removed IS NOT NULL AND merged_into IS NULL AND size > 1) now
    WHERE held AND NOT EXISTS (
        SELECT 1 FROM archive.kept
        WHERE id = now.id AND revision = now.revision AND articles = held)
    LIMIT :limit"""


STORY_SECONDS = 72 * 3600
"""How long a story stays after its last article, in stream time, however short retention is."""

QUORUM = 1000
"""How many articles must have reached a time before it counts. A few wrong dates move nothing."""

_SLOT_SECONDS_KEPT = 7 * 24 * 3600


_REMOVED = (
    """UPDATE stories SET removed = began
       WHERE record IS NOT NULL AND began >= :start AND began < :stop AND removed IS NULL""",
    """UPDATE stories SET removed = revision
       WHERE record IS NOT NULL AND revision >= :start AND revision < :stop
           AND removed IS NOT revision""",
    "DELETE FROM events WHERE revision >= :start AND revision < :stop",
    "DELETE FROM mentions WHERE revision >= :start AND revision < :stop",
)

_GONE = """
    SELECT json_quote(id) item FROM stories old INDEXED BY stories_removed
    WHERE removed >= revision AND last_seen < :before AND NOT EXISTS (
        SELECT 1 FROM stories WHERE id = old.merged_into AND record IS NOT NULL)
    LIMIT :limit"""

_ARTICLES = "(SELECT id FROM members WHERE story IN :ids)"

_DELETIONS = (
    f"DELETE FROM articles WHERE id IN {_ARTICLES}",
    "DELETE FROM members WHERE story IN :ids",
    "DELETE FROM changes WHERE n IN (SELECT n FROM stories WHERE id IN :ids)",
    "DELETE FROM stories WHERE id IN :ids",
)


class Archivist:
    """Keeps the archive and the catalog in step, through the catalog's connection to write.

    Call it only when the catalog has read all that is published.
    """

    def __init__(self, db: Database, topics: Topics, store: Store) -> None:
        self._db, self._topics, self._store = db, topics, store
        self._removed_slots: Position = {}
        self._removals_end: Position = {}

    def note_removed(self, batches: Iterable[range]) -> None:
        """Take it that retention has removed these batches, or is about to."""
        with self._transaction() as db:
            for numbers in batches:
                note_removed(db, numbers)

    def step(self) -> int:
        """Do some of what is due. Return about how many stories are left, or 0 if none is."""
        self._forget()
        if unread := self._read_archive():
            return unread
        self._find_removed()
        settings, clock = state.stored_settings(self._store), news_clock(self._store)
        if settings.history_days and (count := self._archive(clock)):
            return count
        expired = self._expire(clock - settings.history_days * 86_400)
        return expired + self._cool(settings)

    @contextmanager
    def _transaction(self) -> Iterator[Database]:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _read_archive(self) -> int:
        with self._transaction() as db:
            revived = select(db, str, f"SELECT json_quote(id) item FROM {_REVIVED}")
            if unread := dict(select(db, tuple[int, str], _UNREAD, limit=_STORIES_A_STEP)):
                db.execute("UPDATE build SET archive_read = ?", [max(unread)])
            cold.add(db, archive.read(db, [*revived, *unread.values()]))
            db.execute(f"UPDATE stories SET began = revision WHERE n IN (SELECT n FROM {_REVIVED})")
            left = "SELECT coalesce(max(n), 0) - (SELECT archive_read FROM build) FROM archive.kept"
            return max(int(db.execute(left).fetchone()[0]), 0)

    def _find_removed(self) -> None:
        """Learn what retention has done, which in a cluster is the only way to hear of it."""
        removed = self._topics.removed("slots")
        if removed != self._removed_slots and any(removed.values()):
            slots = cast(Iterator[SlotRecord], read_records(self._topics, "slots"))
            self.note_removed([range(min((slot.revision for slot in slots), default=0))])
        self._removed_slots = removed
        with self._transaction() as db:
            note_merged(db)

    def _archive(self, clock: int) -> int:
        """Write the stories that have lost a record, and have changed since they were written."""
        with self._transaction() as db:
            ids = select(db, str, _UNARCHIVED, limit=_STORIES_A_STEP)
            archive.delete(db, parts_of(db, ids))
            archive.write(db, _as_kept(db, ids), clock)
        return len(ids)

    def _cool(self, settings: PipelineSettings) -> int:
        with self._transaction() as db:
            if settings.history_days and select(db, str, _UNARCHIVED, limit=1):
                return 1  # which another process has marked meanwhile
            ids = prune(db, time.time(), settings.window_hours, _STORIES_A_STEP)
            cold.add(db, archive.read(db, ids))
        return len(ids)

    def _expire(self, clock: float) -> int:
        query = "SELECT json_quote(id) item FROM archive.kept WHERE clock <= :clock LIMIT :limit"
        if ids := select(self._db, str, query, clock=clock, limit=_STORIES_A_STEP):
            with self._transaction() as db:
                cold.remove(db, archive.read(db, ids))
            with self._transaction() as db:
                archive.delete(db, ids)
        return len(ids)

    def _forget(self) -> None:
        """Take forgotten pages out. All are looked for, since the archive may be a restored one."""
        end = self._topics.end("removals")
        if end != self._removals_end and any(end.values()):
            records = list(cast(Iterator[RemovalRecord], read_records(self._topics, "removals")))
            pages = {record.page for record in records}
            for id in set(archive.holding(self._db, list(pages)).values()):
                self._forget_in(id, pages, records[-1])
        self._removals_end = end

    def _forget_in(self, id: str, pages: set[str], like: RemovalRecord) -> None:
        with self._transaction() as db:
            stories = archive.read(db, [id])
            cold.remove(db, stories)
            # `forget` finds headlines in the topics, so those of archived articles are new here.
            removals = [
                replace(
                    like, id=each.id, headlines=tuple(map(stable_id, own)), names={}, stories=()
                )
                for story in stories
                for each, own in _own_headlines(story, pages)
            ]
            apply_removals(db, list(map(msgspec.json.encode, removals)))
        with self._transaction() as db:
            for story in archive.read(db, [id]):
                [(clock,)] = db.execute("SELECT clock FROM archive.kept WHERE id = ?", [id])
                archive.delete(db, [id])
                archive.write(db, _without(story, pages), clock)


def _as_kept(db: Database, ids: list[str]) -> list[KeptStory]:
    """Return what the archive is to keep of some of the catalog's stories."""
    query = """SELECT printf('[%s,%s,%s]',
                   json_quote(story), json_array(id, reprint, repeats), record) item
               FROM members JOIN articles USING (id) WHERE story IN :ids
               ORDER BY members.time, id != story, n LIMIT -1"""
    by_story: dict[str, dict[Member, Article]] = defaultdict(dict)
    for story, member, article in select(db, tuple[str, Member, Article], query, ids=ids):
        by_story[story][member] = article
    query = "SELECT printf('[%s,%s]', json_quote(saga), record) item FROM stories WHERE id IN :ids"
    return [
        KeptStory(replace(record, saga=saga), _kept_articles(by_story[record.id]))
        for saga, record in select(db, tuple[str | None, StoryRecord], query, ids=ids)
    ]


def _kept_articles(articles: dict[Member, Article]) -> list[KeptArticle]:
    groups = fold_reprints(list(articles))
    originals = {copy: original for original, copies in groups.items() for copy in copies}
    return [
        KeptArticle(
            *(a.id, a.url, a.title, a.source, a.time, a.page_time, a.language),
            reprint=member.reprint,
            copy_of=originals.get(a.id, ""),
        )
        for member, a in articles.items()
    ]


def _headlines(article: KeptArticle) -> set[str]:
    return {article.title, headline_of(article.as_article())}


def _staying(story: KeptStory, pages: set[str]) -> list[KeptArticle]:
    return [each for each in story.articles if page_key(each.url) not in pages]


def _own_headlines(story: KeptStory, pages: set[str]) -> list[tuple[KeptArticle, set[str]]]:
    """Return the articles at some pages, each with its headlines that no other article has."""
    shared = {text for each in _staying(story, pages) for text in _headlines(each)}
    return [(a, _headlines(a) - shared) for a in story.articles if page_key(a.url) in pages]


def _without(story: KeptStory, pages: set[str]) -> list[KeptStory]:
    """Return a story without some pages, if any article stays.

    The archive does not know which article brought a name, so only those in headlines stay.
    """
    if not (staying := _staying(story, pages)):
        return []
    record, articles = story.record, [each.as_article() for each in staying]
    known = {text for each in staying for text in _headlines(each)}
    titles = "\n".join(known)
    originals = [a for a, kept in zip(articles, staying, strict=True) if not kept.reprint]
    record = replace(
        record,
        headline=record.headline if record.headline in known else headline_of(articles[0]),
        headlines={code: text for code, text in record.headlines.items() if text in known},
        articles=len(staying),
        reprints=len(staying) - len(originals),
        sources=count_publishers(list(map(publisher_of, originals or articles[:1]))),
        entities=tuple(name for name in record.entities if name in titles),
        places=tuple(places_named_in(titles, record.places)),
    )
    return [KeptStory(record, staying)]


def stream_time(db: Database, wall_time: float) -> int | None:
    """Return how far the stream has surely come, in seconds, or None while it is still short."""
    query = "SELECT {0} FROM {1} AND {0} <= ? ORDER BY {0} DESC LIMIT 1 OFFSET ?"
    # Stories count too, since a backfill to Parquet publishes no articles.
    sources = ("time", "members WHERE true"), ("last_seen", "stories WHERE record IS NOT NULL")
    times = [
        time
        for source in sources
        for (time,) in db.execute(query.format(*source), [wall_time, QUORUM - 1])
    ]
    return max(times, default=None)


def note_removed(db: Database, batches: range) -> None:
    """Mark the stories whose first or latest record is in some batches, and drop their events."""
    for statement in _REMOVED:
        execute(db, statement, start=batches.start, stop=batches.stop)


def note_merged(db: Database) -> None:
    """Mark the stories into which marked ones were merged."""
    db.execute(
        """UPDATE stories SET removed = 0 WHERE removed IS NULL AND record IS NOT NULL AND id IN (
               SELECT merged_into FROM stories INDEXED BY stories_removed
               WHERE removed IS NOT NULL)"""
    )


def parts_of(db: Database, stories: list[str]) -> list[str]:
    """Return the stories that were merged into some others."""
    query = "SELECT json_quote(id) item FROM stories WHERE merged_into IN :ids"
    return select(db, str, query, ids=stories)


def prune(db: Database, wall_time: float, window_hours: float, limit: int) -> list[str]:
    """Delete up to `limit` stories that have no record left and cannot grow. Return their ids."""
    if (now := stream_time(db, wall_time)) is None:
        return []
    db.execute("DELETE FROM slots WHERE time < ?", [now - _SLOT_SECONDS_KEPT])
    before = now - max(STORY_SECONDS, window_hours * 3600)
    if gone := select(db, str, _GONE, before=before, limit=limit):
        families = gone + parts_of(db, gone)
        remove_own_tokens(db, families)
        for statement in _DELETIONS:
            execute(db, statement, ids=families)
    return gone
