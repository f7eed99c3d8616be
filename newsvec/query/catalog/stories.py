"""Queries on stories and sagas, and the keys that they are sorted by."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Literal, NamedTuple

import msgspec

from newsvec.errors import NotFoundError
from newsvec.models.article import places_named_in
from newsvec.models.insights.names import Label, place_label
from newsvec.models.match import Story
from newsvec.query.catalog import archive
from newsvec.query.catalog.database import SLOT_SECONDS, Database, execute, select
from newsvec.query.catalog.filters import Filters, condition
from newsvec.streams.records import StoryRecord
from newsvec.streams.slot import SLOT_LENGTH

Sort = Literal["rising", "largest", "newest"]

_HALF_LIFE_SECONDS = 3600

_COVERAGE_SLOTS = 7 * 96

_MOST_LOG_WEIGHT = 24

_SAGA_STORIES = "stories WHERE saga = :saga AND merged_into IS NULL"


class Rank(NamedTuple):
    """A story's sort keys at one revision. None depends on the clock, so all can be indexed.

    Attributes:
        weight: Its coverage so far. Each independent source after the first counts 1.
        heat: log2 of the sum of its gains in weight, each doubled for every half-life after 1970.
            That orders stories as decayed sums would, at any time (forward decay, Cormode et al.
            2009), so an old replay ranks as it did on its day.
    """

    weight: float
    heat: float
    rising: float
    largest: float
    newest: float


def rank(story: StoryRecord, before: Rank | None) -> Rank:
    """Rank a story, given its rank at its previous revision."""
    weight = 0.1 + max(story.sources - 1, 0) + 0.1 * math.log1p(story.reprints)
    # A wrong date in the future must not hold the top of the list until that day comes.
    seen = min(story.last_seen, story.published_at + SLOT_LENGTH).timestamp()
    now = seen / _HALF_LIFE_SECONDS
    if before is None:
        heat = now + math.log2(weight)
    elif weight > before.weight:
        low, high = sorted((before.heat, now + math.log2(weight - before.weight)))
        heat = high + math.log2(1 + 2 ** (low - high))
    else:  # What an undone merge takes away takes its share of the heat.
        heat = before.heat + math.log2(weight / before.weight)
    size = story.sources + story.articles / (story.articles + 1)
    return Rank(
        weight=weight,
        heat=heat,
        rising=heat - 0.5 * math.log2(max(weight, 1)),  # The same gain is more to a small story.
        largest=size,
        newest=min(story.first_seen.timestamp(), seen) + size / (size + 1),
    )


class Coverage(msgspec.Struct):
    """Articles in each quarter of an hour from `start`, for a story's last seven days at most."""

    start: datetime
    counts: list[int]


class StoryCard(Story, kw_only=True):
    """A story as it stands, with its coverage over time.

    Attributes:
        saga_stories: How many stories its saga has, or 0 if it is in none.
        place: The place that its headline names, or else the one that most articles do.
        archived: Its records are gone, and only its articles' headlines and links are kept.
    """

    revision: int
    backfill: bool
    coverage: Coverage | None = None
    saga_stories: int = 0
    place: Label | None = None
    archived: bool = False


class StoryPage(msgspec.Struct, omit_defaults=True):
    """Some stories. Pass `next` as `after` for more; it is null on the last page.

    Attributes:
        notes: How filters were read, where they could have meant two things.
    """

    stories: list[StoryCard]
    next: str | None
    notes: list[str] = []


class Change(NamedTuple):
    """A story, and the number of its latest change in this build of the catalog."""

    number: int
    story: StoryCard


def list_stories(
    db: Database,
    filters: Filters,
    sort: Sort,
    limit: int,
    after: str | None = None,
    per_saga: int | None = None,
) -> StoryPage:
    """Return a page of the stories that pass. A cursor is the last story's sort key and row.

    With `per_saga`, only so many of each saga's stories are listed: those that come first.
    """
    key, _, n = (after or "inf_0").partition("_")
    start = min((float(key), int(n)), (_highest_key(db, sort, filters.until), 0))
    passes, values, is_short = condition(db, filters)
    is_shown = "true"
    if per_saga:
        is_shown = f"""saga IS NULL OR NOT EXISTS (
            SELECT 1 FROM stories INDEXED BY stories_saga
            WHERE saga = listed.saga AND merged_into IS NULL
                AND ({sort}, n) > (listed.key, listed.row) AND {passes}
            LIMIT 1 OFFSET {per_saga - 1:d})"""
    rows = select(
        db,
        tuple[int, str],
        f"""SELECT json_array(row, id) item FROM (
                SELECT n row, id, saga, {sort} key
                FROM stories {"NOT INDEXED" if is_short else f"INDEXED BY stories_{sort}"}
                WHERE merged_into IS NULL AND ({sort}, n) < (:key, :n) AND {passes}
                ORDER BY {sort} DESC, n DESC LIMIT -1) listed
            WHERE {is_shown} LIMIT :limit""",
        **values,
        key=start[0],
        n=start[1],
        limit=limit + 1,
    )
    stories = list(cards(db, [id for _, id in rows[:limit]]).values())
    if len(rows) <= limit:
        return StoryPage(stories, None, filters.notes)
    # SQLite's JSON rounds numbers to 15 digits, so the cursor's key is fetched apart.
    last, _ = rows[limit - 1]
    [(last_key,)] = db.execute(f"SELECT {sort} FROM stories WHERE n = ?", [last])
    return StoryPage(stories, f"{last_key:.20f}_{last}", filters.notes)


def _highest_key(db: Database, sort: Sort, until: datetime | None) -> float:
    """Return a sort key above that of every story that began before a time, for a list to start."""
    if until is None or sort == "largest":
        return math.inf
    if sort == "newest":
        return until.timestamp() + 1
    [(longest,)] = db.execute(
        """SELECT coalesce(max(last_seen - first_seen), 0) FROM stories
           WHERE last_seen > first_seen"""
    )
    return float(until.timestamp() + longest) / _HALF_LIFE_SECONDS + _MOST_LOG_WEIGHT


def current_cards(
    db: Database, ids: Sequence[str], filters: Filters | None = None
) -> dict[str, StoryCard]:
    """Return, for each known id, the story that it is part of after merges, if that passes."""
    current = select(
        db,
        tuple[str, str],
        """SELECT json_array(id, coalesce(merged_into, id)) item FROM stories
           WHERE id IN :ids""",
        ids=ids,
    )
    current += archive.holding(db, list(set(ids) - {id for id, _ in current})).items()
    found = cards(db, [now for _, now in current], filters)
    return {id: found[now] for id, now in current if now in found}


def card(db: Database, id: str) -> StoryCard:
    """Return the story that an id is part of after merges, or raise `NotFoundError`."""
    if found := current_cards(db, [id]):
        return found[id]
    raise NotFoundError("There is no such story, or it is too old to be kept.")


def cards(db: Database, ids: Sequence[str], filters: Filters | None = None) -> dict[str, StoryCard]:
    """Return those of the stories that are known and pass `filters`, in the order of `ids`."""
    query = "SELECT coalesce(min(n), 0) FROM stories WHERE id IN :ids"
    [(lowest,)] = execute(db, query, ids=ids)
    passes, values, _ = condition(db, filters or Filters(), lowest)
    stories = select(
        db,
        tuple[str, str | None, int, StoryCard | None],
        f"""SELECT printf('[%s,%s,%d,%s]', json_quote(id), json_quote(saga), (
                SELECT count(*) FROM stories other INDEXED BY stories_saga
                WHERE saga = stories.saga AND merged_into IS NULL), coalesce(record, 'null')) item
            FROM stories WHERE id IN :ids AND {passes}""",
        **values,
        ids=ids,
    )
    records = archive.records(db, [id for id, *_, story in stories if story is None])
    cold = {id: msgspec.json.decode(record, type=StoryCard) for id, record in records.items()}
    by_id = {
        id: msgspec.structs.replace(
            story, saga=saga, saga_stories=size, place=_place(story), archived=id in cold
        )
        for id, saga, size, own in stories
        if (story := own or cold.get(id))
    }
    for id, counts in _counts_by_slot(db, list(by_id)):
        last = max(counts)
        first = max(min(counts), last - _COVERAGE_SLOTS + 1)
        by_id[id].coverage = Coverage(
            datetime.fromtimestamp(first * SLOT_SECONDS, UTC),
            [counts.get(slot, 0) for slot in range(first, last + 1)],
        )
    return {id: by_id[id] for id in ids if id in by_id}


def _place(story: Story) -> Label | None:
    in_headline = places_named_in(story.headline, story.places)
    return next((Label(p, place_label(p)) for p in chain(in_headline, story.places)), None)


def _counts_by_slot(db: Database, ids: list[str]) -> list[tuple[str, dict[int, int]]]:
    return select(
        db,
        tuple[str, dict[int, int]],
        f"""SELECT json_array(story, json_group_object(CAST(slot AS TEXT), articles)) item FROM (
                SELECT story, time / {SLOT_SECONDS} slot, count(*) articles FROM main.members
                WHERE story IN :ids GROUP BY story, slot
                UNION ALL SELECT id, time / {SLOT_SECONDS}, articles
                FROM stories CROSS JOIN counts USING (n)
                WHERE id IN :ids)
            GROUP BY story""",
        ids=ids,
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
    [(lowest,)] = db.execute("SELECT min(+n) FROM changes WHERE number > ?", [after])
    if lowest is None:
        return []
    passes, values, _ = condition(db, filters, lowest)
    rows = select(
        db,
        tuple[int, str],
        f"""SELECT json_array(number, id) item FROM changes CROSS JOIN stories USING (n)
            WHERE number > :after AND {passes} AND revision >= :revision
            ORDER BY number LIMIT :limit""",
        **values,
        after=after,
        revision=from_revision,
        limit=limit,
    )
    stories = cards(db, [id for _, id in rows])
    return [Change(number, stories[id]) for number, id in rows]


class Saga(msgspec.Struct, kw_only=True):
    """A running affair, as far as its stories are still kept.

    Attributes:
        lead: Its largest story.
        total: How many stories it has.
        articles: How many articles they have together.
        stories: Some of them, earliest first. Pass `next` as `offset` for more.
    """

    id: str
    lead: StoryCard
    total: int
    articles: int
    first_seen: datetime
    last_seen: datetime
    stories: list[StoryCard]
    next: int | None


class _Span(NamedTuple):
    id: str
    articles: int
    first_seen: datetime
    last_seen: datetime


def saga(db: Database, id: str, min_sources: int = 1, limit: int = 30, offset: int = 0) -> Saga:
    """Return the saga with this id, or else the one that the story with this id is now in."""
    named = current_cards(db, [id]).get(id)
    id = (named and named.saga) or id
    query = f"""SELECT json_array(id, size, first_seen, last_seen) item
                FROM {_SAGA_STORIES} ORDER BY largest DESC LIMIT -1"""
    stories = select(db, _Span, query, saga=id)
    if not stories:
        raise NotFoundError("There is no such saga, or it is too old to be kept.")
    page = select(
        db,
        str,
        f"""SELECT json_quote(id) item FROM {_SAGA_STORIES} AND largest >= :sources
            ORDER BY newest, n LIMIT :limit OFFSET :offset""",
        saga=id,
        sources=min_sources,
        limit=limit + 1,
        offset=offset,
    )
    return Saga(
        id=id,
        lead=card(db, stories[0].id),
        total=len(stories),
        articles=sum(story.articles for story in stories),
        first_seen=min(story.first_seen for story in stories),
        last_seen=max(story.last_seen for story in stories),
        stories=list(cards(db, page[:limit]).values()),
        next=offset + limit if len(page) > limit else None,
    )
