"""Moves stories to the archive as retention removes their records, and out when their time is up.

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
from newsvec.query.catalog import archive, archived, pruning
from newsvec.query.catalog.archive import KeptArticle, KeptStory
from newsvec.query.catalog.articles import Member, fold_reprints
from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.removals import apply_removals
from newsvec.settings import PipelineSettings
from newsvec.streams.records import RemovalRecord, SlotRecord, StoryRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.state.clocks import news_clock
from newsvec.streams.storage.store import Store
from newsvec.streams.storage.topics import Position, Topics
from newsvec.streams.subscriber import read_records

_STORIES_A_STEP = 1000

_GIVEN = "(SELECT value FROM json_each(:ids))"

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
                pruning.note_removed(db, numbers)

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
            if unread := dict(select(db, tuple[int, str], _UNREAD, {"limit": _STORIES_A_STEP})):
                db.execute("UPDATE build SET archive_read = ?", [max(unread)])
            archived.add(db, archive.read(db, [*revived, *unread.values()]))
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
            pruning.note_merged(db)

    def _archive(self, clock: int) -> int:
        """Write the stories that have lost a record, and have changed since they were written."""
        with self._transaction() as db:
            ids = select(db, str, _UNARCHIVED, {"limit": _STORIES_A_STEP})
            archive.delete(db, pruning.parts_of(db, ids))
            archive.write(db, _as_kept(db, ids), clock)
        return len(ids)

    def _cool(self, settings: PipelineSettings) -> int:
        with self._transaction() as db:
            if settings.history_days and select(db, str, _UNARCHIVED, {"limit": 1}):
                return 1  # which another process has marked meanwhile
            ids = pruning.prune(db, time.time(), settings.window_hours, _STORIES_A_STEP)
            archived.add(db, archive.read(db, ids))
        return len(ids)

    def _expire(self, clock: float) -> int:
        query = "SELECT json_quote(id) item FROM archive.kept WHERE clock <= :clock LIMIT :limit"
        if ids := select(self._db, str, query, {"clock": clock, "limit": _STORIES_A_STEP}):
            with self._transaction() as db:
                archived.remove(db, archive.read(db, ids))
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
            archived.remove(db, stories)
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
    given = {"ids": as_json(ids)}
    query = f"""SELECT printf('[%s,%s,%s]',
                    json_quote(story), json_array(id, reprint, repeats), record) item
                FROM members JOIN articles USING (id) WHERE story IN {_GIVEN}
                ORDER BY members.time, id != story, n LIMIT -1"""
    by_story: dict[str, dict[Member, Article]] = defaultdict(dict)
    for story, member, article in select(db, tuple[str, Member, Article], query, given):
        by_story[story][member] = article
    query = (
        f"SELECT printf('[%s,%s]', json_quote(saga), record) item FROM stories WHERE id IN {_GIVEN}"
    )
    return [
        KeptStory(replace(record, saga=saga), _kept_articles(by_story[record.id]))
        for saga, record in select(db, tuple[str | None, StoryRecord], query, given)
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
