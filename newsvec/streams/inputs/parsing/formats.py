"""Which format a file is in, from its first lines, and its rows in that format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.articles import (
    KEYS,
    article_from_json,
    is_missing,
    parse_object,
)
from newsvec.streams.inputs.parsing.delimited import (
    DELIMITERS,
    TAB,
    checking_utf8,
    split_line,
    split_rows,
)
from newsvec.streams.inputs.parsing.gdelt_tables import GKG, TABLES, Entry, Table
from newsvec.streams.inputs.parsing.gkg import ListReader
from newsvec.streams.inputs.parsing.gkg_kernels import only_columns
from newsvec.streams.inputs.parsing.unpack import Line, UnreadableError, is_too_long, lines
from newsvec.streams.inputs.parsing.validation import key_of
from newsvec.streams.limits import MAX_BAD_ROWS_RUNNING, MAX_REJECT_CHARS, MAX_ROW_BYTES, MIB
from newsvec.streams.slot import Reject, slot_of

T = TypeVar("T")

_NULLS = {"NULL", "null", "NaN", "nan", "None", "N/A", "#N/A", "NA", "<NA>", "\\N"}


class Format(Protocol):
    """A way to read a file."""

    def read(self, chunks: Iterable[bytes], file: str) -> Iterator[Entry | Reject]:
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
    delimiter: str = TAB
    positions: tuple[int | None, ...] = ()
    header: tuple[str, ...] = ()
    header_line: int = 0

    def read(self, chunks: Iterable[bytes], file: str) -> Iterator[Entry | Reject]:
        is_native_gkg = self.table is GKG and self.delimiter == TAB and not self.positions
        trim = partial(only_columns, columns=GKG.columns.values()) if is_native_gkg else memoryview
        texts = checking_utf8(lines(chunks, trim), file) if self.header else lines(chunks, trim)
        rows = split_rows(texts, self.delimiter, self.width)
        if header := list(self.header):  # it comes again where exports were joined end to end
            rows = (row for row in rows if row[0][0] > self.header_line and row[1] != header)
        lists, translated = ListReader(), ".translation." in file.rpartition("/")[2]
        return lists.completed(read_rows(rows, partial(self._entry, lists, translated), file))

    def _entry(self, lists: ListReader, translated: bool, fields: list[str]) -> Entry:
        if len(fields) != self.width:
            fields = self._fitted(fields)
        if self.positions:
            fields = ["" if at is None else fields[at].strip() for at in self.positions]
            fields = ["" if len(field) < 5 and field in _NULLS else field for field in fields]
        return _table_entry(self.table, fields, lists, translated)

    def _fitted(self, fields: list[str]) -> list[str]:
        if not fields:
            raise ValueError("a quoted field does not end where it should")
        spare = fields[self.width :]
        if spare and not any(spare):
            return fields[: self.width]
        if not self.positions:
            if self.table.min_width <= len(fields) < self.width:
                return fields + [""] * (self.width - len(fields))
            if spare and self.table is GKG and fields[self.width - 1].startswith("<"):
                return [*fields[: self.width - 1], " ".join(fields[self.width - 1 :])]
        raise ValueError(
            f"{len(fields)} columns where a row of {self.table.title} has {self.width}"
        )


class JsonLines:
    """Users' articles, or GDELT's tables as BigQuery and pandas write them in JSON."""

    def read(self, chunks: Iterable[bytes], file: str) -> Iterator[Entry | Reject]:
        texts, lists = checking_utf8(lines(chunks), file), ListReader()
        rows = ((line, line[1]) for line in texts if line[1].strip(" \t[]"))
        return lists.completed(read_rows(rows, partial(self._entry, lists), file))

    def _entry(self, lists: ListReader, text: str) -> Entry:
        values = parse_object(text)
        if "url" not in values and (found := _table_with(values)):
            table, positions = found
            cells = ["" if is_missing(value) else str(value) for value in values.values()]
            cells = [cell.encode(errors="replace").decode() for cell in cells]  # lone surrogates
            row = ["" if at is None else cells[at] for at in positions]
            return _table_entry(table, row, lists, translated=False)
        article = article_from_json(values)
        return slot_of(article.time), "files", article


def _table_entry(table: Table, row: list[str], lists: ListReader, translated: bool) -> Entry:
    entry = table.read(row, translated)
    if isinstance(entry[2], Article):
        lists.add(entry[2], row)
    return entry


def recognise(head: Iterable[Line]) -> Format | None:
    """Return the format of a file that starts with these lines, which need not all be sound."""
    for number, text in head:
        if not is_too_long(text) and (found := _format_of(number, text)):
            return found
    return None


def _format_of(number: int, text: str) -> Format | None:
    if text.lstrip().startswith("{"):
        return JsonLines() if _is_article(text) else None
    for delimiter in DELIMITERS:
        fields = split_line(text, delimiter)
        if len(text) < 10_000 and (found := _table_with(fields)):
            table, positions = found
            return Delimited(table, len(fields), delimiter, positions, tuple(fields), number)
        if found_bare := _without_header(number, fields, delimiter):
            return found_bare
    return None


def _is_article(text: str) -> bool:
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


def _without_header(number: int, fields: list[str], delimiter: str) -> Delimited | None:
    """Know a table by its width and its stamp, or by a header of column numbers."""
    for table in sorted(TABLES.values(), key=lambda table: -table.width):
        for index_columns in (0, 1):
            row = fields[index_columns:]
            if len(row) < table.min_width or any(row[table.width :]):
                continue
            width = table.width + index_columns
            positions = tuple(range(1, width)) if index_columns else ()
            if row == [str(column) for column in range(table.width)]:
                return Delimited(table, width, delimiter, positions, tuple(fields), number)
            if table.is_row(row):
                return Delimited(table, width, delimiter, positions)
    return None


def read_rows(
    rows: Iterable[tuple[Line, T]], read: Callable[[T], Entry], file: str
) -> Iterator[Entry | Reject]:
    """Yield what `read` makes of each row, or a reject where it raises ValueError."""
    bad_running = 0
    for (number, text), row in rows:
        try:
            if is_too_long(text):
                raise ValueError(f"the row is longer than {MAX_ROW_BYTES // MIB} MiB")
            entry = read(row)
        except ValueError as error:
            bad_running += 1
            if bad_running > MAX_BAD_ROWS_RUNNING:
                raise UnreadableError(
                    f"has over {MAX_BAD_ROWS_RUNNING:,} bad rows running (line {number}: {error})"
                ) from None
            shown = text[:MAX_REJECT_CHARS].encode()[:MAX_REJECT_CHARS].decode(errors="replace")
            yield Reject(file=file, line=number, reason=str(error), text=shown)
        else:
            bad_running = 0
            yield entry
