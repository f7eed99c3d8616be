"""Users' tables, in delimited text, Excel or Parquet, as rows of values by column.

Excel and Parquet can repeat a value at almost no cost, so what they decode to is held to the same
limit as what a zip unpacks to.
"""

import io
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.articles import FORMULA_ERRORS
from newsvec.streams.inputs.parsing.delimited import (
    DELIMITERS,
    checking_utf8,
    split_line,
    split_rows,
)
from newsvec.streams.inputs.parsing.unpack import (
    Line,
    Member,
    UnreadableError,
    check_size,
    lines,
    members,
    naming_errors,
    seekable,
    unpacked_limit,
    zip_members,
)
from newsvec.streams.inputs.parsing.validation import key_of
from newsvec.streams.limits import (
    MAX_REJECT_CHARS,
    MAX_SHEET_ROWS,
    MAX_WORKBOOK_TAGS,
    MAX_WORKBOOK_TAGS_A_BYTE,
)

Row = tuple[Line, Mapping[str, object] | ValueError]
"""A row's number and text, with its values as JSON would hold them, or why it has none."""

Columns = Callable[[list[str]], dict[str, int]]
"""Takes a row's cells as `key_of` writes them, and returns the position of each column to read, by
name. It raises UnreadableError, saying what is lacking, if the row is not the header."""

_Sheet = Iterator[tuple[int, tuple[object, ...]]]

HEAD_ROWS = 100
NOT_TEXT = (
    "is not UTF-8 text; save it as UTF-8, or as an unlocked .xlsx, or unpack it if it is an archive"
)
# Pipes have no extension, and exports are often misnamed, so the first bytes choose the reader.
PARQUET, WORKBOOK = b"PAR1", b"PK\x03\x04"

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_PARQUET_BATCH_ROWS = 2_048
_BYTES_A_VALUE = 8

# openpyxl warns of each style and extension that it skips.
warnings.filterwarnings("ignore", module="openpyxl")


def table_rows(
    member: Member, name: str, columns: Columns, most_sheets: int | None = None
) -> Iterator[Row]:
    """Yield the rows below a table's header, but not empty ones. Raises UnreadableError."""
    start = next(member.chunks(), b"")
    if not start.startswith((PARQUET, WORKBOOK)):
        yield from _text_rows(checking_utf8(lines(member.chunks()), name), columns)
        return
    with seekable(member) as file:
        if start.startswith(PARQUET):
            yield from map(row_of, count(1), _parquet_rows(file, columns))
        else:
            yield from _workbook_rows(file, columns, most_sheets)


def read_table(
    path: Path,
    columns: Columns,
    take: Callable[[dict[str, str]], None],
    most_sheets: int | None = None,
) -> None:
    """Give `take` each row of a table in which no row may be bad, as text.

    Raises:
        InputError: The file or a row cannot be read, or `take` raised ValueError for one.
    """
    with naming_errors(str(path)), path.open("rb") as file:
        if len(held := members(file)) != 1:
            raise UnreadableError("is a zip of several files; give the table alone")
        for (number, _), values in table_rows(held[0], str(path), columns, most_sheets):
            try:
                if isinstance(values, ValueError):
                    raise values
                take({key: "" if value is None else str(value) for key, value in values.items()})
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}.") from None


def normal_name(text: str) -> str:
    """Return a name from a table such that two that look the same are equal. Raises ValueError."""
    if "\ufffd" in text:
        raise ValueError("the text is not UTF-8; save the file as UTF-8")
    if text.strip() in FORMULA_ERRORS:
        raise ValueError(f"a cell holds the spreadsheet's error {text.strip()}; mend its formula")
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def row_of(number: int, values: Mapping[str, object]) -> Row:
    """Return a row that was no line of text, with its values joined for a reject to show."""
    text = " | ".join(str(value)[:MAX_REJECT_CHARS] for value in values.values() if value)
    return (number, text), values


def text_header(texts: Iterable[Line], columns: Columns) -> tuple[str, list[str]]:
    """Read up to the header, and return its delimiter and its keys. Raises UnreadableError.

    `csv.Sniffer` guesses from statistics, but the header's known names settle the delimiter.
    """
    causes, is_binary = [], False
    for _, text in islice((line for line in texts if line[1].strip()), HEAD_ROWS):
        if "\0" in text:
            is_binary = True
            continue
        splits = [(each, split_line(text[:100_000], each)) for each in DELIMITERS]
        for delimiter, cells in sorted(splits, key=lambda split: -len(split[1])):
            try:
                columns(keys := _keys(cells))
            except UnreadableError as error:
                causes.append(str(error))
            else:
                return delimiter, keys
    raise UnreadableError(NOT_TEXT if is_binary else min(causes, key=len, default="is empty"))


def _keys(cells: Iterable[object]) -> list[str]:
    return [key_of(str(cell)[:40]) for cell in cells]


def _is_header(cells: Sequence[object], keys: list[str]) -> bool:
    """The header comes again where files were joined end to end."""
    return _keys(cells[:1]) == keys[:1] and _keys(cells) == keys


def _text_rows(texts: Iterator[Line], columns: Columns) -> Iterator[Row]:
    delimiter, keys = text_header(texts, columns)
    positions, width = columns(keys).items(), len(keys)
    for line, cells in split_rows(texts, delimiter, width):
        if not cells:
            yield line, ValueError("a quoted field does not end where it should")
        elif any(map(str.strip, cells[width:])):
            yield (
                line,
                ValueError(f"{len(cells)} columns where the header has {width}; quote lists"),
            )
        elif not _is_header(cells, keys):
            yield line, {key: cells[at] for key, at in positions if at < len(cells)}


def _workbook_rows(file: IO[bytes], columns: Columns, most_sheets: int | None) -> Iterator[Row]:
    """Read each sheet that has a header among its first rows."""
    causes, read = set(), 0
    for sheet in _sheets(file):
        for _, header in islice(sheet, HEAD_ROWS):
            try:
                positions = columns(keys := _keys(header)).items()
            except UnreadableError as error:
                causes.add(str(error))
                continue
            for number, cells in sheet:
                values = {key: cells[at] if at < len(cells) else None for key, at in positions}
                if any(str(v or "").strip() for v in values.values()) and not _is_header(
                    cells, keys
                ):
                    yield row_of(number, values)
            if (read := read + 1) == most_sheets:
                return
    if not read:
        raise UnreadableError(min(sorted(causes), key=len, default="is empty"))


def _sheets(file: IO[bytes]) -> Iterator[_Sheet]:
    """Yield the visible sheets of an .xlsx file. A formula gives the value that was saved with it.

    openpyxl streams rows, where calamine allocates a sheet's whole rectangle. With defusedxml
    installed, it refuses XML entities.
    """
    from openpyxl import load_workbook

    _check_workbook(file)
    limit, characters = unpacked_limit(file), 0

    def rows(sheet: Any) -> _Sheet:
        nonlocal characters
        sheet.reset_dimensions()  # some programs state a sheet's size wrongly
        with _naming_damage("workbook"):
            for number, cells in enumerate(sheet.values, 1):
                if number > MAX_SHEET_ROWS:
                    raise UnreadableError(f"has a sheet of over {MAX_SHEET_ROWS:,} rows")
                if any(cells):
                    characters += sum(len(c) if type(c) is str else _BYTES_A_VALUE for c in cells)
                    check_size(characters, limit)
                    yield number, tuple(map(_cell_value, cells))

    with _naming_damage("workbook"):
        workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        yield from (rows(each) for each in workbook.worksheets if each.sheet_state == "visible")


def _check_workbook(file: IO[bytes]) -> None:
    parts = zip_members(file, unpacked_limit(file))
    if not any(
        part.name.startswith("xl/") and part.name.endswith("workbook.xml") for part in parts
    ):
        raise UnreadableError("is neither an .xlsx workbook nor data; save it as one, or unzip it")
    tags, most = 0, max(MAX_WORKBOOK_TAGS, MAX_WORKBOOK_TAGS_A_BYTE * file.seek(0, io.SEEK_END))
    for chunk in (chunk for part in parts for chunk in part.chunks()):
        if (tags := tags + chunk.count(b"<")) > most:
            raise UnreadableError(f"has more than the limit of {most:,} XML tags")


def _cell_value(cell: object) -> object:
    if isinstance(cell, datetime) and cell.time() == time():  # its time may have a column too
        cell = cell.date()
    return cell.isoformat() if isinstance(cell, date | time) else cell


def _parquet_rows(file: IO[bytes], columns: Columns) -> Iterator[dict[str, object]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    limit = unpacked_limit(file)
    with _naming_damage("Parquet file"):
        metadata = pq.read_metadata(file)
        header = metadata.schema.to_arrow_schema().names
        chosen = {key: header[at] for key, at in columns(_keys(header)).items()}
        names = list(chosen.values())
        paths = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
        leaves = [
            at for at, path in enumerate(paths) if path in names or path.split(".")[0] in names
        ]
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(at) for group in groups for at in leaves]
        stated = (c.total_uncompressed_size + _BYTES_A_VALUE * c.num_values for c in chunks)
        check_size(sum(stated), limit)
        # As dictionaries, repeated texts can be measured before they are copied.
        reader = pq.ParquetFile(
            file, metadata=metadata, read_dictionary=[paths[at] for at in leaves]
        )
        decoded = 0
        for group in range(metadata.num_row_groups):
            for batch in reader.iter_batches(
                _PARQUET_BATCH_ROWS, [group], names, use_threads=False
            ):
                check_size(decoded := decoded + sum(map(_decoded_bytes, batch.columns)), limit)
                arrays = {key: _as_json_types(batch[name]) for key, name in chosen.items()}
                yield from pa.record_batch(arrays).to_pylist()


def _decoded_bytes(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_bytes, array.flatten()))
    return _decoded_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _as_json_types(array: Any) -> Any:
    import pyarrow as pa

    kinds = pa.types.is_dictionary, pa.types.is_temporal, pa.types.is_decimal
    return array.cast(pa.large_string()) if any(is_kind(array.type) for is_kind in kinds) else array


@contextmanager
def _naming_damage(kind: str) -> Iterator[None]:
    """Neither library has one class of error for a bad file."""
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0][:150] or type(error).__name__
        raise UnreadableError(f"is a damaged or cut-off {kind} ({cause})") from error
