"""Reads a spreadsheet of names and aliases, with a watch in each row."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from newsvec.alerts.names import without_legal_form
from newsvec.errors import InputError
from newsvec.query.catalog.tokens import words
from newsvec.streams.inputs.files.discovery import explain_bytes, naming_errors
from newsvec.streams.inputs.parsing.articles import is_missing
from newsvec.streams.inputs.parsing.binary_tables import workbook_sheets
from newsvec.streams.inputs.parsing.delimited import DELIMITERS, split_line, split_rows
from newsvec.streams.inputs.parsing.unpack import Member, UnreadableError, lines, members
from newsvec.streams.inputs.parsing.validation import key_of
from newsvec.streams.limits import MAX_NAME_CHARS

Rows = Iterator[tuple[int, list[str]]]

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
_HEADER_WITHIN = 100  # lines
_NO_HEADER = "needs a header with the column name, and perhaps aliases"
_SEPARATOR = re.compile(r"[;|\n]")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


class Row(NamedTuple):
    """One watch. A spreadsheet can name no address."""

    name: str
    aliases: tuple[str, ...]
    exclude: tuple[str, ...]
    min_sources: int | None


def read_spreadsheet(path: Path) -> list[Row]:
    """Read the columns `name`, `aliases`, `exclude` and `min_sources`. A name's rows add up.

    Raises:
        InputError: The file or any row cannot be read, since skipping one would hide its news.
    """
    found: dict[str, Row] = {}
    with naming_errors(str(path)), path.open("rb") as file:
        rows = _rows(file)
        header = list(map(key_of, next(rows)[1]))
        for number, cells in rows:
            try:
                row = _row(header, cells)
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}.") from None
            if row and (same := found.setdefault(row.name, row)) is not row:
                aliases, exclude = same.aliases + row.aliases, same.exclude + row.exclude
                found[row.name] = Row(
                    row.name, aliases, exclude, same.min_sources or row.min_sources
                )
        if not found:
            raise UnreadableError("has no names")
    return list(found.values())


def _rows(file: IO[bytes]) -> Rows:
    """Return the header, and then each row below it, after their numbers."""
    held = members(file)
    if len(held) != 1:
        raise UnreadableError("is a zip of several files; give the spreadsheet alone")
    if next(held[0].chunks(), b"").startswith(b"PK\x03\x04"):
        return _workbook_rows(file)
    return _text_rows(held[0])


def _workbook_rows(file: IO[bytes]) -> Rows:
    for sheet in workbook_sheets(file):
        rows = ((at, ["" if c is None else str(c) for c in cells]) for at, cells in sheet)
        if header := next(
            (row for row in islice(rows, _HEADER_WITHIN) if _is_header(row[1])), None
        ):
            yield header
            yield from ((at, cells[: len(header[1])]) for at, cells in rows)
            return
    raise UnreadableError(_NO_HEADER)


def _text_rows(member: Member) -> Rows:
    texts = lines(member.chunks())
    for number, text in islice(texts, _HEADER_WITHIN):
        splits = ((split_line(text[:10_000], each), each) for each in DELIMITERS)
        header, delimiter = max(splits, key=lambda split: len(split[0]))
        if _is_header(header) and "\0" not in text:
            yield number, header
            for (number, _), cells in split_rows(texts, delimiter, len(header)):
                yield number, cells
            return
    raise UnreadableError(explain_bytes(member) or _NO_HEADER)


def _is_header(cells: list[str]) -> bool:
    return any(key_of(cell) in _NAME_COLUMNS for cell in cells)


def _row(header: list[str], cells: list[str]) -> Row | None:
    if not cells:
        raise ValueError("a quoted cell does not end")
    if any(cell.strip() for cell in cells[len(header) :]):
        raise ValueError("there are more cells than the header has; put lists in quotes")
    if list(map(key_of, cells)) == header:
        return None
    named = [(key, _clean(cell)) for key, cell in zip(header, cells, strict=False)]
    by_key = dict(reversed(named))
    name = " ".join(by_key.get(next(key for key in _NAME_COLUMNS if key in header), "").split())
    aliases, exclude = (
        tuple(item for key, cell in named if column.fullmatch(key) for item in _items(cell))
        for column in (_ALIAS_COLUMN, _EXCLUDE_COLUMN)
    )
    if not name and not aliases:
        return None
    if not words(name):
        raise ValueError("the name is missing")
    if any("\ufffd" in each for each in (name, *aliases, *exclude)):
        raise ValueError("the text is not UTF-8; save the file as UTF-8")
    if max(map(len, (name, *aliases, *exclude))) > MAX_NAME_CHARS:
        raise ValueError(f"a name is longer than {MAX_NAME_CHARS} characters")
    least = by_key.get("minsources", "")
    number = re.fullmatch(r"0*([1-9][0-9]{0,5})(?:[.,]0{1,2})?", least)
    if not number and not is_missing(least):
        raise ValueError("min_sources must be a whole number, 1 or more")
    return Row(name, aliases, exclude, int(number[1]) if number else None)


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()


def _items(cell: str) -> list[str]:
    """Split a list at semicolons, bars or line ends, or else at commas. "Inc." is no item."""
    parts = _SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell.split(",")
    items = (
        " ".join(part.split()) for part in parts if words(part) and not is_missing(part.strip())
    )
    return [item for item in items if without_legal_form(f" {item}")]
