"""Turns filters into SQL on the table `stories`, in the form that is quickest for each use.

SQLite cannot tell how many stories a full-text query will match, so the choice is made here.
"""

import math
from typing import Any, NamedTuple

from newsvec.query.catalog.database import Database
from newsvec.query.catalog.filters import Filters

FEW_STORIES = 10_000
"""Up to so many matches are quicker to fetch and sort than to look for along an index."""

_MATCHES = "SELECT rowid FROM search_index(:tokens)"


class Condition(NamedTuple):
    """SQL that is true of the stories that pass, and its values. It names no table."""

    sql: str
    values: dict[str, Any]


def by_columns(filters: Filters) -> Condition:
    """Test only dates and sources, which each index of an order holds."""
    values = {
        "since": filters.since.timestamp() if filters.since else -math.inf,
        "until": filters.until.timestamp() if filters.until else math.inf,
        "sources": filters.min_sources,
    }
    tests = [
        *["+last_seen >= :since"] * bool(filters.since),
        *["+first_seen < :until"] * bool(filters.until),
        *["+sources >= :sources"] * (filters.min_sources > 1),
    ]
    return Condition(" AND ".join(tests) or "1", values)


def one_by_one(filters: Filters) -> Condition:
    """Ask the full-text index about each story, which suits a few hundred of them."""
    return _with_tokens(filters, f"EXISTS ({_MATCHES} WHERE rowid = n)")


def among_all_matches(filters: Filters, lowest: str = "0") -> Condition:
    """Collect the matches first, from the row that the SQL `lowest` gives.

    The `+` keeps SQLite on the index that gives the order, where it can stop early.
    """
    return _with_tokens(filters, f"+n IN ({_MATCHES} WHERE rowid >= ({lowest}))")


def among_few_matches(db: Database, filters: Filters) -> Condition | None:
    """List the rows that match, unless there are many. SQLite may start from that list."""
    if (tokens := filters.expression()) is None:
        return None
    count, rows = db.execute(
        f"SELECT count(*), json_group_array(rowid) FROM ({_MATCHES} LIMIT :most + 1)",
        {"tokens": tokens, "most": FEW_STORIES},
    ).fetchone()
    if count > FEW_STORIES:
        return None
    sql, values = by_columns(filters)
    return Condition(
        f"{sql} AND n IN (SELECT value FROM json_each(:rows))", values | {"rows": rows}
    )


def _with_tokens(filters: Filters, test: str) -> Condition:
    sql, values = columns = by_columns(filters)
    if (tokens := filters.expression()) is None:
        return columns
    return Condition(f"{sql} AND {test}", values | {"tokens": tokens})
