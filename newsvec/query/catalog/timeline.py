"""Articles over time: those of the stories that pass some filters, and those of each slot."""

import math
from datetime import UTC, datetime
from typing import Literal

import msgspec

from newsvec.query.catalog.database import SLOT_SECONDS, Database, select
from newsvec.query.catalog.filters import Filters, condition
from newsvec.query.status import Gap
from newsvec.streams.ledger import Span
from newsvec.streams.slot import SLOT_LENGTH

_HOUR, _DAY = 3600, 86_400
_STEPS = (_HOUR // 4, _HOUR, 6 * _HOUR, _DAY)
_MOST_STEPS = 120
_LONGEST_DEFAULT = 365 * _DAY  # so that one wrong date does not flatten the chart

_SPAN = """
    SELECT min(time), max(time) FROM (
        SELECT min(time) time FROM members UNION ALL SELECT max(time) FROM members
        UNION ALL SELECT min(time) FROM counts UNION ALL SELECT max(time) FROM counts)"""

_IN_STEP = "time >= value AND time < min(value + :step, :end)"

_OF_ALL = f"""
    SELECT json_array(key, (SELECT count(*) FROM members WHERE {_IN_STEP})
        + (SELECT coalesce(sum(articles), 0) FROM counts WHERE {_IN_STEP})) item
    FROM json_each(:starts)"""

_OF_SOME = """
    WITH passing AS MATERIALIZED (
        SELECT n, id FROM stories {index} WHERE merged_into IS NULL AND {passes})
    SELECT json_array((time - :start) / :step, sum(articles)) item FROM (
        SELECT time, 1 articles FROM passing CROSS JOIN members ON story = passing.id
        UNION ALL SELECT time, articles FROM passing CROSS JOIN counts USING (n))
    WHERE +time >= :start AND +time < :end GROUP BY (time - :start) / :step"""


class Timeline(msgspec.Struct):
    """How many articles came in each step of time from `start`, reprints included.

    Attributes:
        start: Null if there is no news in the span.
    """

    start: datetime | None
    step_minutes: int
    articles: list[int]


def timeline(db: Database, filters: Filters) -> Timeline:
    """Count the articles of the stories that pass, over the filters' dates or else all the news."""
    first, last = db.execute(_SPAN).fetchone()
    if first is None:
        return Timeline(None, _STEPS[0] // 60, [])
    end = math.ceil(filters.until.timestamp()) if filters.until else last + 1
    start = int(filters.since.timestamp()) if filters.since else max(first, end - _LONGEST_DEFAULT)
    least = (end - start) / _MOST_STEPS
    step = next((step for step in _STEPS if step >= least), math.ceil(least / _DAY) * _DAY)
    if start >= end:
        return Timeline(None, step // 60, [])
    if not filters.since:
        start -= start % min(step, _DAY)
    starts = list(range(start, end, step))
    query, values = _OF_ALL, dict[str, object](starts=starts)
    if filters.expression() or filters.min_sources > 1:
        passes, values, is_short = condition(db, filters)
        index = "NOT INDEXED" if is_short else "INDEXED BY stories_newest"
        query = _OF_SOME.format(passes=passes, index=index)
    counts = dict(select(db, tuple[int, int], query, start=start, end=end, step=step, **values))
    articles = [counts.get(place, 0) for place in range(len(starts))]
    return Timeline(datetime.fromtimestamp(start, UTC), step // 60, articles)


class SlotCount(msgspec.Struct):
    """One quarter of an hour, over all feeds.

    Attributes:
        status: `partial` when one feed's slot is missing and another's came; `unread` when nothing
            has been said of it, as between two replayed files.
        overdue: What it lacks is due by the clock, and has not been listed or cannot be fetched.
    """

    slot: datetime
    status: Literal["complete", "partial", "missing", "unread"]
    articles: int
    overdue: bool = False


def recent_slots(db: Database, count: int) -> list[SlotCount]:
    """Return the last `count` quarters of an hour, oldest first, or as many as the stream has."""
    rows = select(
        db,
        tuple[int, int, int, int],
        """SELECT json_array(time, count(*), sum(missing), sum(articles)) item FROM (
               SELECT time, min(missing) missing, sum(articles) articles FROM slots
               WHERE time > (SELECT max(time) FROM slots) - :span GROUP BY time, id)
           GROUP BY time""",
        span=count * SLOT_SECONDS,
    )
    known = {time: rest for time, *rest in rows}
    times = range(min(known), max(known) + 1, SLOT_SECONDS) if known else ()
    return [_count(time, *known.get(time, (0, 0, 0))) for time in times]


def with_overdue(slots: list[SlotCount], gaps: list[Gap], count: int) -> list[SlotCount]:
    """Mark the slots in the overdue gaps, going on past the last that came, and keep `count`."""
    overdue = [gap for gap in gaps if gap.overdue]
    if not overdue:
        return slots
    known = {each.slot: each for each in slots}
    last = max([*known, *(gap.end - SLOT_LENGTH for gap in overdue)])
    first = max(min([*known, *(gap.start for gap in overdue)]), last - (count - 1) * SLOT_LENGTH)
    marked = []
    for time in Span(first, last + SLOT_LENGTH).times():
        slot = known.get(time) or SlotCount(time, "unread", 0)
        if any(gap.start <= time < gap.end for gap in overdue):
            came = slot.status in ("complete", "partial")
            slot = SlotCount(time, "partial" if came else "missing", slot.articles, overdue=True)
        marked.append(slot)
    return marked


def _count(time: int, feeds: int, missing: int, articles: int) -> SlotCount:
    slot = datetime.fromtimestamp(time, UTC)
    if not feeds:
        return SlotCount(slot, "unread", 0)
    if not missing:
        return SlotCount(slot, "complete", articles)
    return SlotCount(slot, "missing" if missing == feeds else "partial", articles)
