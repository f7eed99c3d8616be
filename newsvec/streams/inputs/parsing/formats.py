"""Which format a file is in, from its first lines, and its rows in that format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import structlog

from newsvec.streams.inputs.parsing.articles import (
    KEYS,
    article_from_json,
    is_missing,
    parse_object,
)
from newsvec.streams.inputs.parsing.delimited import DELIMITERS, TAB, split_line, split_rows
from newsvec.streams.inputs.parsing.fields import key_of
from newsvec.streams.inputs.parsing.tables import GKG, TABLES, Entry, Table
from newsvec.streams.inputs.parsing.unpack import Line, UnreadableError
from newsvec.streams.limits import MAX_BAD_ROWS_RUNNING, MAX_REJECT_CHARS, MAX_ROW_BYTES, MIB
from newsvec.streams.slot import Reject, slot_of

log = structlog.get_logger()
T = TypeVar("T")

_NULLS = {b"NULL", b"null", b"NaN", b"nan", b"None", b"N/A", b"#N/A", b"NA", b"<NA>", b"\\N"}


class Format(Protocol):
    """A way to read lines."""

    def read(self, lines: Iterator[Line], file: str) -> Iterator[Entry | Reject]:
        """Yield what each row holds, or why it cannot be used."""


@dataclass(frozen=True)
class Delimited:
    """One of GDELT's tables, as GDELT wrote it or as it was exported.

    Attributes:
        width: The fields of a row in this file.
        positions: For each of the table's columns, its field or None. Empty if they are the same.
        header: The fields of the header, which ends at the line `header_line`.
    """

    table: Table
    width: int
    delimiter: bytes = TAB
    positions: tuple[int | None, ...] = ()
    header: tuple[bytes, ...] = ()
    header_line: int = 0

    def read(self, lines: Iterator[Line], file: str) -> Iterator[Entry | Reject]:
        header = list(self.header)  # it comes again where exports were joined end to end
        rows = split_rows(
            _checking_utf8(lines, file) if header else lines, self.delimiter, self.width
        )
        body = (row for row in rows if row[0][0] > self.header_line and row[1] != (header or None))
        return _entries(
            body, partial(self._entry, ".translation." in file.rpartition("/")[2]), file
        )

    def _entry(self, translated: bool, fields: list[bytes]) -> Entry:
        if len(fields) != self.width:
            fields = self._fitted(fields)
        if self.positions:
            fields = [b"" if at is None else fields[at].strip() for at in self.positions]
            fields = [b"" if len(field) < 5 and field in _NULLS else field for field in fields]
        return self.table.read(fields, translated)

    def _fitted(self, fields: list[bytes]) -> list[bytes]:
        if not fields:
            raise ValueError("a quoted field does not end where it should")
        spare = fields[self.width :]
        if spare and not any(spare):
            return fields[: self.width]
        if not self.positions:
            if self.table.min_width <= len(fields) < self.width:
                return fields + [b""] * (self.width - len(fields))
            if spare and self.table is GKG and fields[self.width - 1].startswith(b"<"):
                return [*fields[: self.width - 1], b" ".join(fields[self.width - 1 :])]
        raise ValueError(
            f"{len(fields)} columns where a row of {self.table.title} has {self.width}"
        )


class JsonLines:
    """Users' articles, or GDELT's tables as BigQuery and pandas write them in JSON."""

    def read(self, lines: Iterator[Line], file: str) -> Iterator[Entry | Reject]:
        rows = ((line, line[1]) for line in _checking_utf8(lines, file) if line[1].strip(b" \t[]"))
        return _entries(rows, self._entry, file)

    def _entry(self, text: bytes) -> Entry:
        values = parse_object(text)
        if "url" not in values and (found := _table_with(values)):
            table, positions = found
            cells = ["" if is_missing(value) else str(value) for value in values.values()]
            row = [b"" if at is None else cells[at].encode(errors="replace") for at in positions]
            return table.read(row, False)
        article = article_from_json(values)
        return slot_of(article.time), "files", article


def recognise(head: Iterable[Line]) -> Format | None:
    """Return the format of a file that starts with these lines, which need not all be sound."""
    for number, text in head:
        if len(text) <= MAX_ROW_BYTES and (found := _format_of(number, text)):
            return found
    return None


def _format_of(number: int, text: bytes) -> Format | None:
    if text.lstrip().startswith(b"{"):
        return JsonLines() if _is_article(text) else None
    for delimiter in DELIMITERS:
        fields = split_line(text, delimiter)
        if len(text) < 10_000 and (found := _table_with(f.decode("latin-1") for f in fields)):
            table, positions = found
            return Delimited(table, len(fields), delimiter, positions, tuple(fields), number)
        if found_bare := _without_header(number, fields, delimiter):
            return found_bare
    return None


def _is_article(text: bytes) -> bool:
    try:
        keys = parse_object(text)
    except ValueError:
        return False
    return any(key_of(key) in KEYS["url"] for key in keys) or _table_with(keys) is not None


def _table_with(names: Iterable[str]) -> tuple[Table, tuple[int | None, ...]] | None:
    """Return the table that has columns of these names, and where each of its columns is."""
    keys = [key_of(name) for name in names]
    for table in TABLES.values():
        found = {table.columns[key]: at for at, key in enumerate(keys) if key in table.columns}
        if all(columns & found.keys() for columns in table.required):
            return table, tuple(map(found.get, range(table.width)))
    return None


def _without_header(number: int, fields: list[bytes], delimiter: bytes) -> Delimited | None:
    """Know a table by its width and its stamp, or by a header of column numbers."""
    for table in sorted(TABLES.values(), key=lambda table: -table.width):
        for index_columns in (0, 1):
            row = fields[index_columns:]
            if len(row) < table.min_width or any(row[table.width :]):
                continue
            width = table.width + index_columns
            positions = tuple(range(1, width)) if index_columns else ()
            if row == [b"%d" % column for column in range(table.width)]:
                return Delimited(table, width, delimiter, positions, tuple(fields), number)
            if table.is_row(row):
                return Delimited(table, width, delimiter, positions)
    return None


def _checking_utf8(lines: Iterator[Line], file: str) -> Iterator[Line]:
    """Say so, once, if a user's file seems to have been saved in another encoding."""
    for number, text in lines:
        yield number, text
        try:
            text.decode()
        except UnicodeDecodeError:
            log.warning("Bytes that are not UTF-8 were replaced.", file=file, first_line=number)
            yield from lines


def _entries(
    rows: Iterable[tuple[Line, T]], read: Callable[[T], Entry], file: str
) -> Iterator[Entry | Reject]:
    bad_running = 0
    for (number, text), row in rows:
        try:
            if len(text) > MAX_ROW_BYTES:
                raise ValueError(f"the row is longer than {MAX_ROW_BYTES // MIB} MiB")
            entry = read(row)
        except ValueError as error:
            bad_running += 1
            if bad_running > MAX_BAD_ROWS_RUNNING:
                raise UnreadableError(
                    f"has over {MAX_BAD_ROWS_RUNNING:,} bad rows running (line {number}: {error})"
                ) from None
            shown = text[:MAX_REJECT_CHARS].decode("utf-8", "replace")
            yield Reject(file=file, line=number, reason=str(error), text=shown)
        else:
            bad_running = 0
            yield entry
