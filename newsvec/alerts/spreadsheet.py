"""Reads a spreadsheet of names and aliases, with a watch in each row."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import structlog

from newsvec.alerts.footers import Footers
from newsvec.alerts.names import without_legal_form
from newsvec.errors import InputError
from newsvec.query.catalog.tokens import words
from newsvec.streams.inputs.parsing.articles import is_missing
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from newsvec.streams.inputs.parsing.user_tables import normal_name, read_table
from newsvec.streams.limits import MAX_NAME_CHARS

log = structlog.get_logger(__name__)

_NAME_COLUMNS = (
    "name",
    "watch",
    "companyname",
    "company",
    "organization",
    "organisation",
    "entity",
)
_ALIAS_COLUMN = re.compile(r"(?:alias(?:es)?|any|aka|alsoknownas|othernames?)\d*")
_EXCLUDE_COLUMN = re.compile(r"(?:exclude|exclusions?)\d*")
_SEPARATOR = re.compile(r"[;|\n]")


class Row(NamedTuple):
    """One watch. A spreadsheet can name no address."""

    name: str
    aliases: tuple[str, ...]
    exclude: tuple[str, ...]
    min_sources: int | None


def read_spreadsheet(path: Path) -> list[Row]:
    """Read the columns `name`, `aliases`, `exclude` and `min_sources`. A name's rows add up.

    Totals and notes are left out.

    Raises:
        InputError: The file or any row cannot be read, since skipping one would hide its news.
    """
    found: dict[str, Row] = {}
    footers = Footers()
    read_table(path, _columns, partial(_add, found, footers), most_sheets=1)
    if name := footers.doubt():
        raise InputError(
            f"{path}: the row {name!r} may be a sum and not a name. Delete it, or to watch that "
            "name, write it in the column aliases too."
        )
    if not found:
        raise InputError(f"{path} has no names.")
    return list(found.values())


def _columns(keys: list[str]) -> dict[str, int]:
    """Number the columns of aliases and of exclusions, since there may be several of each."""
    name = next((key for key in _NAME_COLUMNS if key in keys), None)
    if not name:
        raise UnreadableError("needs a header with the column name, and perhaps aliases")
    listed = (_ALIAS_COLUMN, _EXCLUDE_COLUMN)
    found = {
        f"{key}{at}": at for at, key in enumerate(keys) if any(c.fullmatch(key) for c in listed)
    }
    if "minsources" in keys:
        found["minsources"] = keys.index("minsources")
    found["name"] = keys.index(name)
    return found | {f"other{at}": at for at in range(len(keys)) if at not in found.values()}


def _add(found: dict[str, Row], footers: Footers, cells: dict[str, str]) -> None:
    name = normal_name(cells.get("name", ""))
    aliases, exclude = (
        tuple(item for key in cells if column.fullmatch(key) for item in _items(cells[key]))
        for column in (_ALIAS_COLUMN, _EXCLUDE_COLUMN)
    )
    if not name and not aliases:
        return
    if not words(name) or (is_missing(name) and name != "NA"):  # a share's symbol
        raise ValueError("the name is missing")
    others = {key: cell for key, cell in cells.items() if key.removeprefix("other").isdigit()}
    has_lists = any(item[0].isalpha() for item in (*aliases, *exclude))  # and not just a count
    if footers.is_footer(name, others, has_lists=has_lists):
        log.info("passed over a watchlist's total or note", row=name[:MAX_NAME_CHARS])
        return
    if max(map(len, (name, *aliases, *exclude))) > MAX_NAME_CHARS:
        raise ValueError(f"a name is longer than {MAX_NAME_CHARS} characters")
    least = normal_name(cells.get("minsources", ""))
    number = re.fullmatch(r"0*([1-9][0-9]{0,5})(?:[.,]0{1,2})?", least)
    if not number and not is_missing(least):
        raise ValueError("min_sources must be a whole number, 1 or more")
    same = found.get(name) or Row(name, (), (), None)
    min_sources = same.min_sources or (int(number[1]) if number else None)
    found[name] = Row(name, same.aliases + aliases, same.exclude + exclude, min_sources)


def _items(cell: str) -> list[str]:
    """Split a list at semicolons, bars or line ends, or else at commas. "Inc." is no item."""
    parts = _SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell.split(",")
    items = (part for part in map(normal_name, parts) if words(part) and not is_missing(part))
    return [item for item in items if without_legal_form(f" {item}")]
