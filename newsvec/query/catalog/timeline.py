"""Coverage over time: how many articles the stories that pass some filters had in each step."""

import math
from datetime import UTC, datetime

import msgspec

from newsvec.query.catalog.database import Database, as_json, select
from newsvec.query.catalog.filters import Filters, condition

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
    query, values = _OF_ALL, {"starts": as_json(starts)}
    if filters.expression() or filters.min_sources > 1:
        passes, values, is_short = condition(db, filters)
        index = "NOT INDEXED" if is_short else "INDEXED BY stories_newest"
        query = _OF_SOME.format(passes=passes, index=index)
    span = {"start": start, "end": end, "step": step}
    counts = dict(select(db, tuple[int, int], query, values | span))
    articles = [counts.get(place, 0) for place in range(len(starts))]
    return Timeline(datetime.fromtimestamp(start, UTC), step // 60, articles)
