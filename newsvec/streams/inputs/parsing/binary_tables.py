"""The rows of Excel workbooks and Parquet files, with values as JSON would hold them.

Both formats can repeat a value at almost no cost, so what they decode to is held to the same limit
as what a zip unpacks to. Each function raises UnreadableError.
"""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from typing import IO, Any

from newsvec.streams.inputs.parsing.unpack import (
    UnreadableError,
    check_size,
    unpacked_limit,
    zip_members,
)
from newsvec.streams.limits import MAX_SHEET_ROWS, MAX_WORKBOOK_TAGS, MAX_WORKBOOK_TAGS_A_BYTE

Sheet = Iterator[tuple[int, tuple[object, ...]]]
"""A sheet's rows that are not empty, each after its number."""

_PARQUET_BATCH_ROWS = 2_048
_BYTES_A_VALUE = 8

# openpyxl warns of each style and extension that it skips.
warnings.filterwarnings("ignore", module="openpyxl")


def workbook_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    """Yield the visible sheets of an .xlsx file. A formula gives the value that was saved with it.

    openpyxl streams rows, where faster readers allocate a sheet's whole rectangle. With defusedxml
    installed, it refuses XML entities.
    """
    from openpyxl import load_workbook

    _check_workbook(file)
    limit, characters = unpacked_limit(file), 0

    def rows(sheet: Any) -> Sheet:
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


def parquet_rows(
    file: IO[bytes], choose: Callable[[list[str]], list[str]]
) -> Iterator[dict[str, object]]:
    """Yield each row's values in the columns that `choose` picks by their names."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    limit = unpacked_limit(file)
    with _naming_damage("Parquet file"):
        metadata = pq.read_metadata(file)
        names = choose(metadata.schema.to_arrow_schema().names)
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
                columns = list(map(_as_json_types, batch.columns))
                yield from pa.RecordBatch.from_arrays(columns, batch.schema.names).to_pylist()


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
