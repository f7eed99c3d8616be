"""Writes records to the catalog. They may come twice, and one topic may run ahead of another."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TypeVar

import msgspec
import structlog

from newsvec.models.features.urls import page_key
from newsvec.models.match import Match
from newsvec.query.catalog.database import Database, as_json, insert, select
from newsvec.query.catalog.merges import follow_merges, follow_sagas
from newsvec.query.catalog.profile import reported_at
from newsvec.query.catalog.removals import apply_removals
from newsvec.query.catalog.stories import Rank, rank
from newsvec.query.catalog.tokens import tokens_of
from newsvec.streams.records import (
    ArticleRecord,
    EventRecord,
    MatchesRecord,
    SlotRecord,
    StoryRecord,
)

R = TypeVar("R")

log = structlog.wrap_logger(logging.getLogger(__name__))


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
           FROM stories WHERE id IN (SELECT value FROM json_each(:ids)) AND record IS NOT NULL""",
        {"ids": as_json([story.id for story, _ in records])},
    )
    revisions = {id: revision for id, revision, _, _ in known}
    targets = {id: target for id, _, target, _ in known}
    ranks = {id: ranking for id, _, _, ranking in known}
    rows, began = {}, {s.id: s.revision for s, _ in reversed(records)}
    for s, value in records:
        if s.revision > revisions.get(s.id, -1):
            revisions[s.id], ranks[s.id] = s.revision, rank(s, ranks.get(s.id))
            ranking = (
                _seconds(s.first_seen),
                _seconds(s.last_seen),
                s.sources,
                s.articles,
                *ranks[s.id],
            )
            rows[s.id] = (
                s.id,
                s.merged_into,
                s.saga,
                s.saga,
                s.revision,
                *ranking,
                value,
                began[s.id],
            )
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
    db.execute(
        """INSERT OR REPLACE INTO changes (n) SELECT n FROM stories
           WHERE id IN (SELECT value FROM json_each(?)) ORDER BY revision""",
        [as_json(list(rows))],
    )


def _add_slots(db: Database, values: list[bytes]) -> None:
    rows = [
        (s.id, s.revision, s.feed, _seconds(s.slot), s.status == "missing", articles)
        for s, _ in _decoded(SlotRecord, values)
        for articles in [s.counts.get("articles", 0)]
    ]
    insert(db, "INSERT OR IGNORE INTO slots {values}", rows)


INDEXERS: dict[str, Callable[[Database, list[bytes]], None]] = {
    "articles": _add_articles,
    "matches": _add_matches,
    "events": _add_events,
    "stories": _add_stories,
    "slots": _add_slots,
    "removals": apply_removals,
}
"""For each topic that the catalog follows, the function that indexes a page of it."""
