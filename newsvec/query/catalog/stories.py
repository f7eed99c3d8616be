"""Lists of stories."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from newsvec.models.match import Story
from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.ranking import Sort
from newsvec.query.catalog.terms import Filters
from newsvec.streams.slot import SLOT_LENGTH

SLOT_SECONDS = int(SLOT_LENGTH.total_seconds())
_COVERAGE_SLOTS = 7 * 96

Cursor = tuple[float, int]
"""A place in a sorted list: the last story's sort key, and its row."""


class Coverage(msgspec.Struct):
    """Articles in each quarter of an hour from `start`, for a story's last seven days at most."""

    start: datetime
    counts: list[int]


class StoryCard(Story, kw_only=True):
    """A story as it stands, with its coverage over time.

    Attributes:
        saga_stories: How many stories its saga has, or 0 if it is in none.
    """

    revision: int
    backfill: bool
    coverage: Coverage | None = None
    saga_stories: int = 0


class Change(NamedTuple):
    """A story, and the number of its latest change in this build of the catalog."""

    number: int
    story: StoryCard


def list_stories(
    db: Database,
    filters: Filters,
    sort: Sort,
    limit: int,
    after: Cursor | None = None,
    per_saga: int | None = None,
) -> tuple[list[StoryCard], Cursor | None]:
    """Return a page of the stories that pass, and the cursor of the next page if there is one.

    With `per_saga`, only so many of each saga's stories are listed: those that come first.
    """
    passes, values = filters.condition("n")
    if per_saga:
        passes += f""" AND (saga IS NULL OR NOT EXISTS (
            SELECT 1 FROM stories ahead INDEXED BY stories_saga
            WHERE saga = stories.saga AND merged_into IS NULL AND {passes}
                AND ({sort}, n) > (stories.{sort}, stories.n)
            LIMIT 1 OFFSET {per_saga - 1:d}))"""
    key, n = after or (float("inf"), 0)
    # SQLite's JSON rounds numbers to 15 digits, so the cursor's key is fetched apart.
    rows = select(
        db,
        tuple[int, str],
        f"""SELECT json_array(n, id) item FROM stories INDEXED BY stories_{sort}
            WHERE merged_into IS NULL AND ({sort}, n) < (:key, :n) AND {passes}
            ORDER BY {sort} DESC, n DESC LIMIT :limit""",
        {**values, "key": key, "n": n, "limit": limit + 1},
    )
    stories = list(cards(db, [id for _, id in rows[:limit]]).values())
    if len(rows) <= limit:
        return stories, None
    last, _ = rows[limit - 1]
    return stories, db.execute(f"SELECT {sort}, n FROM stories WHERE n = ?", [last]).fetchone()


def any_passes(db: Database, filters: Filters) -> bool:
    """Say whether some story, merged or not, passes filters that are not empty."""
    return bool(db.execute("SELECT 1 FROM terms(?) LIMIT 1", [filters.expression()]).fetchone())


def current_id(db: Database, story: str) -> str | None:
    """Return the id that a story goes by after any merges, or None if it is unknown."""
    row = db.execute("SELECT coalesce(merged_into, id) FROM stories WHERE id = ?", [story])
    return next((str(id) for (id,) in row), None)


def cards(db: Database, ids: Sequence[str], filters: Filters | None = None) -> dict[str, StoryCard]:
    """Return those of the stories that are known and pass `filters`, in the order of `ids`."""
    passes, values = (filters or Filters()).condition("n")
    stories = select(
        db,
        tuple[str | None, int, StoryCard],
        f"""SELECT printf('[%s,%d,%s]', json_quote(saga), (
                SELECT count(*) FROM stories other INDEXED BY stories_saga
                WHERE saga = stories.saga AND merged_into IS NULL), record) item FROM stories
            WHERE id IN (SELECT value FROM json_each(:ids)) AND {passes}""",
        {**values, "ids": as_json(ids)},
    )
    by_id = {
        story.id: msgspec.structs.replace(story, saga=saga, saga_stories=size)
        for saga, size, story in stories
    }
    for id, counts in _counts_by_slot(db, list(by_id)):
        last = max(counts)
        first = max(min(counts), last - _COVERAGE_SLOTS + 1)
        by_id[id].coverage = Coverage(
            datetime.fromtimestamp(first * SLOT_SECONDS, UTC),
            [counts.get(slot, 0) for slot in range(first, last + 1)],
        )
    return {id: by_id[id] for id in ids if id in by_id}


def _counts_by_slot(db: Database, ids: list[str]) -> list[tuple[str, dict[int, int]]]:
    return select(
        db,
        tuple[str, dict[int, int]],
        f"""SELECT json_array(story, json_group_object(CAST(slot AS TEXT), articles)) item FROM (
                SELECT story, time / {SLOT_SECONDS} slot, count(*) articles FROM members
                WHERE story IN (SELECT value FROM json_each(:ids)) GROUP BY story, slot)
            GROUP BY story""",
        {"ids": as_json(ids)},
    )


def last_change(db: Database) -> tuple[int, int]:
    """Return the number of the latest change, and the revision of its story."""
    row = db.execute(
        "SELECT number, revision FROM changes JOIN stories USING (n) ORDER BY number DESC LIMIT 1"
    ).fetchone()
    return row or (0, 0)


def changes(
    db: Database, filters: Filters, after: int, limit: int, *, from_revision: int = 0
) -> list[Change]:
    """Return the stories that pass and have changed since change number `after`, oldest first.

    Merged stories are among them. A story that changed several times comes once.
    """
    passes, values = filters.condition("changes.n")
    rows = select(
        db,
        tuple[int, str],
        f"""SELECT json_array(number, id) item FROM changes CROSS JOIN stories USING (n)
            WHERE number > :after AND {passes} AND revision >= :revision
            ORDER BY number LIMIT :limit""",
        {**values, "after": after, "revision": from_revision, "limit": limit},
    )
    stories = cards(db, [id for _, id in rows])
    return [Change(number, stories[id]) for number, id in rows]
