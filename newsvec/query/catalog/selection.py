"""Turns filters into SQL on the table `stories`.

The full-text index lists its matches in under 0.1 µs each, but takes a millisecond to say whether
one story is among them, and SQLite is slow to build a large set. So the matches are read first,
and go back into the query as a short list or as a mask with a byte for each row.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from newsvec.query.catalog.database import Database, as_json
from newsvec.query.catalog.filters import Filters

FEW_STORIES = 10_000
"""Up to so many matches are quicker to fetch and sort than to look for along an index."""

_MATCHES = "SELECT coalesce(group_concat(rowid), '') FROM search_index(?) WHERE rowid >= ?"


class Condition(NamedTuple):
    """SQL that is true of the stories that pass, and its values. It names no table.

    Attributes:
        is_short: It lists a few rows, from which a query had best start.
    """

    sql: str
    values: dict[str, Any]
    is_short: bool = False


def condition(db: Database, filters: Filters, lowest: int = 0) -> Condition:
    """Return the test of some filters, which is right for the rows from `lowest` on.

    Each `+` keeps SQLite on the index that gives the order, where it can stop early.
    """
    values: dict[str, Any] = {
        "since": filters.since.timestamp() if filters.since else -math.inf,
        "until": filters.until.timestamp() if filters.until else math.inf,
        "sources": filters.min_sources,
    }
    columns = " AND ".join(
        [
            "true",
            *["+last_seen >= :since"] * bool(filters.since),
            *["+first_seen < :until"] * bool(filters.until),
            *["+sources >= :sources"] * (filters.min_sources > 1),
        ]
    )
    if (tokens := filters.expression()) is None:
        return Condition(columns, values)
    query, is_wanted = tokens
    rows = np.fromstring(db.execute(_MATCHES, [query, lowest]).fetchone()[0], np.int64, sep=",")
    if is_wanted and len(rows) <= FEW_STORIES:
        listed = f"{columns} AND n IN (SELECT value FROM json_each(:rows))"
        return Condition(listed, values | {"rows": as_json(rows.tolist())}, is_short=True)
    mask = np.zeros(rows.max(initial=0) + 1, np.uint8)
    mask[rows] = 1
    test = f"substr(:mask, n + 1, 1) {'IS' if is_wanted else 'IS NOT'} x'01'"
    return Condition(f"{columns} AND {test}", values | {"mask": mask.tobytes()})
