"""Applies records to the catalog, with the merges and removals that they announce.

Records may come twice, and one topic may run ahead of another.
"""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TypeVar

import msgspec
import structlog

from newsvec.models.features.urls import page_key
from newsvec.models.match import Match, merge_path
from newsvec.query.catalog.database import Database, execute, insert, select
from newsvec.query.catalog.profile import reported_at
from newsvec.query.catalog.search_index import copy_tokens, remove_copies, remove_own_tokens
from newsvec.query.catalog.stories import Rank, rank
from newsvec.query.catalog.tokens import tokens_of
from newsvec.streams.records import (
    ArticleRecord,
    EventRecord,
    MatchesRecord,
    RemovalRecord,
    SlotRecord,
    StoryRecord,
)
from newsvec.streams.storage.removals import Removals

R = TypeVar("R")

log = structlog.wrap_logger(logging.getLogger(__name__))


_WITH_THEIR_PARTS = """
    WITH RECURSIVE family (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT stories.id FROM family JOIN stories ON named_target = family.id)
    SELECT json_array(id, coalesce(merged_into, id)) item FROM family JOIN stories USING (id)"""

_TARGETS = """
    WITH RECURSIVE above (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT named_target FROM above JOIN stories USING (id))
    SELECT json_array(id, named_target) item FROM above JOIN stories USING (id)
    WHERE named_target IS NOT NULL"""

_LONGEST_CHAIN = 8

# A saga is named after its first story, and goes where that story goes.
_FOLLOW = """
    UPDATE stories SET saga = moved.next FROM (
        SELECT first.id, coalesce(kept.saga, first.saga, first.id) next FROM stories first
        LEFT JOIN stories kept ON kept.id = first.merged_into
        WHERE first.id IN (
            SELECT saga FROM stories WHERE id IN :ids
            UNION ALL SELECT id FROM stories
                WHERE merged_into IN :ids
            UNION ALL SELECT value FROM json_each(:ids))) moved
    WHERE moved.next != moved.id AND saga = moved.id"""

# The stories whose saga may have come by way of some others.
_LED = """
    WITH RECURSIVE led (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT stories.id FROM led JOIN stories ON named_saga = led.id
        UNION SELECT stories.id FROM led JOIN stories ON merged_into = led.id)
    SELECT json_quote(id) item FROM led"""


_DELETIONS = (
    "DELETE FROM articles WHERE id IN :ids",
    "DELETE FROM members WHERE id IN :ids",
    "DELETE FROM pending WHERE id IN :ids",
    "DELETE FROM mentions WHERE article IN :ids",
)

# All that are, or were, one story with these, and so may have had their headlines.
_FAMILIES = """
    WITH tops (id) AS (SELECT coalesce(merged_into, id) FROM stories WHERE id IN :ids)
    SELECT printf('[%d,%s]', n, record) item FROM stories
    WHERE (id IN tops OR merged_into IN tops) AND record IS NOT NULL"""


def _decoded(kind: type[R], values: list[bytes]) -> Iterator[tuple[R, bytes]]:
    decode = msgspec.json.Decoder(kind).decode
    for value in values:
        try:
            yield decode(value), value
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            log.warning("record left out of the catalog", kind=kind.__name__, reason=str(error))


def _seconds(time: datetime) -> int:
    return int(time.timestamp())


def _add_articles(db: Database, values: list[bytes]) -> None:
    articles, pending = [], []
    for article, value in _decoded(ArticleRecord, values):
        time = _seconds(article.time)
        reported = _seconds(reported_at(article))
        articles.append(
            (article.id, time, reported, page_key(article.url), article.revision, value)
        )
        pending.append((article.id, time, tokens_of(article)))
    insert(
        db,
        """INSERT INTO articles {values} ON CONFLICT (id) DO UPDATE
           SET revision = excluded.revision, record = CAST(json_set(
               CAST(excluded.record AS TEXT),
               '$.updated', json_extract(CAST(excluded.record AS TEXT), '$.time'),
               '$.time', json_extract(CAST(record AS TEXT), '$.time'),
               '$.page_time', json_extract(CAST(record AS TEXT), '$.page_time')) AS BLOB)
           WHERE excluded.revision > revision""",
        articles,
    )
    insert(db, "INSERT INTO pending (id, time, text) {values}", pending)


def _add_matches(db: Database, values: list[bytes]) -> None:
    rows = []
    for r, _ in _decoded(MatchesRecord, values):
        repeats = " ".join([m.id for m in r.matches if m.kind == "reprint"]) if r.reprint else ""
        joined, matches = _stored([r.joined] if r.joined else []), _stored(r.matches)
        time = _seconds(r.time)
        rows.append((r.id, r.story, time, r.reprint, repeats, r.revision, joined, matches))
    insert(
        db,
        """INSERT INTO members (id, story, time, reprint, repeats, revision, joined, matches, named)
           SELECT column1, coalesce(merged_into, column2), column3, column4, column5, column6,
               column7, column8, column2
           FROM ({values}) LEFT JOIN stories ON stories.id = column2 WHERE true
           ON CONFLICT (id) DO UPDATE
           SET story = excluded.story, named = excluded.named, revision = excluded.revision,
               matches = excluded.matches,
               joined = iif(length(excluded.joined) > 2, excluded.joined, joined)
           WHERE excluded.revision > revision""",
        rows,
    )


def _stored(matches: list[Match]) -> bytes:
    return msgspec.json.encode(
        [(m.id, m.score, m.kind, *msgspec.structs.astuple(m.evidence)) for m in matches]
    )


def _add_events(db: Database, values: list[bytes]) -> None:
    events, mentions = [], []
    for event, value in _decoded(EventRecord, values):
        if event.action:
            events.append((event.id, event.revision, value))
        mentions += [(article, event.id, event.revision) for article in event.mentions]
    insert(db, "INSERT OR REPLACE INTO events {values}", events)
    insert(db, "INSERT OR IGNORE INTO mentions {values}", mentions)


def _add_stories(db: Database, values: list[bytes]) -> None:
    records = list(_decoded(StoryRecord, values))
    known = select(
        db,
        tuple[str, int, str | None, Rank],
        """SELECT json_array(
               id, revision, named_target, json_array(weight, heat, rising, largest, newest)) item
           FROM stories WHERE id IN :ids AND record IS NOT NULL""",
        ids=[story.id for story, _ in records],
    )
    revisions = {id: revision for id, revision, _, _ in known}
    targets = {id: target for id, _, target, _ in known}
    ranks = {id: ranking for id, _, _, ranking in known}
    rows, began = {}, {s.id: s.revision for s, _ in reversed(records)}
    for s, value in records:
        if s.revision > revisions.get(s.id, -1):
            revisions[s.id], ranks[s.id] = s.revision, rank(s, ranks.get(s.id))
            ties = s.merged_into, s.saga, s.saga
            size = _seconds(s.first_seen), _seconds(s.last_seen), s.sources, s.articles
            rows[s.id] = s.id, *ties, s.revision, *size, *ranks[s.id], value, began[s.id]
    columns = (
        "named_target, named_saga, saga, revision, first_seen, last_seen, sources, size, "
        "weight, heat, rising, largest, newest, record"
    )
    insert(
        db,
        f"""INSERT INTO stories (id, {columns}, began) {{values}} ON CONFLICT (id)
            DO UPDATE SET ({columns}) = (excluded.{columns.replace(", ", ", excluded.")})""",
        list(rows.values()),
    )
    parted = follow_merges(
        db, [id for id, target, *_ in rows.values() if target != targets.get(id)]
    )
    follow_sagas(db, list(rows), parted)
    execute(
        db,
        """INSERT OR REPLACE INTO changes (n) SELECT n FROM stories
           WHERE id IN :ids ORDER BY revision""",
        ids=list(rows),
    )


def _add_slots(db: Database, values: list[bytes]) -> None:
    rows = [
        (s.id, s.revision, s.feed, _seconds(s.slot), s.status == "missing", articles)
        for s, _ in _decoded(SlotRecord, values)
        for articles in [s.counts.get("articles", 0)]
    ]
    insert(db, "INSERT OR IGNORE INTO slots {values}", rows)


def follow_merges(db: Database, changed: list[str]) -> list[str]:
    """Point stories whose `named_target` has changed, and their parts, at where they now belong.

    Return those that have left the story that they were part of. The ids that each record names are
    kept, so the outcome depends only on stories' latest revisions.
    """
    if not changed:
        return []
    homes = dict(select(db, tuple[str, str], _WITH_THEIR_PARTS, ids=changed))
    targets = dict(select(db, tuple[str, str], _TARGETS, ids=list(homes)))
    paths = {story: merge_path(story, targets) for story in homes}
    moves = [(id, homes[id], path[-1]) for id, path in paths.items() if path[-1] != homes[id]]
    for statement in (
        """UPDATE members SET story = column3 FROM ({values})
           WHERE story = column2 AND named = column1""",
        "UPDATE stories SET merged_into = nullif(column3, id) FROM ({values}) WHERE id = column1",
    ):
        insert(db, statement, moves)
    remove_copies(db, paths)
    copy_tokens(db, [story for story, _, home in moves if home != story])
    return [story for story, path in paths.items() if homes[story] not in path]


def follow_sagas(db: Database, changed: list[str], parted: list[str]) -> None:
    """Move the stories of each saga whose first story has joined another, or was merged into it.

    Those that went with one of `parted`, whose merges were undone, start again from their records.
    """
    if parted:
        led = select(db, str, _LED, ids=parted)
        again = "UPDATE stories SET saga = named_saga WHERE id IN :ids"
        execute(db, again, ids=led)
        changed = changed + led
    for _ in range(_LONGEST_CHAIN):
        if not execute(db, _FOLLOW, ids=changed).rowcount:
            break


def apply_removals(db: Database, values: list[bytes]) -> None:
    """Index a page of `removals`. Others' matches are shown only with their articles' rows."""
    records = list(map(msgspec.json.Decoder(RemovalRecord).decode, values))
    if not records:
        return
    ids = [record.id for record in records]
    query = "SELECT DISTINCT json_quote(named) item FROM members WHERE id IN :ids"
    stories = select(db, str, query, ids=ids)
    for statement in _DELETIONS:
        execute(db, statement, ids=ids)
    emptied = [story for record in records for story in record.stories]
    _index_again(db, stories)
    removals = Removals(records)
    _redact_stories(db, removals, [*stories, *emptied, *ids])
    _redact_events(db, removals)


def _index_again(db: Database, stories: list[str]) -> None:
    """Tokens are kept by story, so a story's are made anew from the articles that stay."""
    remove_own_tokens(db, stories)
    staying = select(
        db,
        ArticleRecord,
        """SELECT record item FROM members JOIN articles USING (id) WHERE named IN :ids
           AND story IN (SELECT coalesce(merged_into, id) FROM stories WHERE id IN :ids)""",
        ids=stories,
    )
    pending = [(each.id, int(each.time.timestamp()), tokens_of(each)) for each in staying]
    insert(db, "INSERT INTO pending (id, time, text) {values}", pending)


def _redact_events(db: Database, removals: Removals) -> None:
    record = "CAST(record AS TEXT)"
    url = f"json_extract({record}, '$.url')"
    urls = select(db, str, f"SELECT DISTINCT json_quote({url}) item FROM events")
    if gone := list(filter(removals.has_page, urls)):
        blanked = f"CAST(json_set({record}, '$.url', '') AS BLOB)"
        statement = f"UPDATE events SET record = {blanked} WHERE {url} IN :ids"
        execute(db, statement, ids=gone)


def _redact_stories(db: Database, removals: Removals, stories: list[str]) -> None:
    for n, record in select(db, tuple[int, msgspec.Raw], _FAMILIES, ids=stories):
        if shown := removals.story(bytes(record)):
            db.execute("UPDATE stories SET record = ? WHERE n = ?", [shown, n])
        else:
            db.execute("DELETE FROM stories WHERE n = ?", [n])
            db.execute("DELETE FROM changes WHERE n = ?", [n])


INDEXERS: dict[str, Callable[[Database, list[bytes]], None]] = {
    "articles": _add_articles,
    "matches": _add_matches,
    "events": _add_events,
    "stories": _add_stories,
    "slots": _add_slots,
    "removals": apply_removals,
}
"""For each topic that the catalog follows, the function that indexes a page of it."""
