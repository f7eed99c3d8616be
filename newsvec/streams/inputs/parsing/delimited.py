"""Lines of delimited text as rows, such that one bad row never takes others with it.

No table library does that. After a row that is cut off inside quotes, pyarrow, DuckDB and CleverCSV
lose later rows too, and Polars refuses the whole file.
"""

import csv
from collections import deque
from collections.abc import Iterator

import structlog

from newsvec.streams.inputs.parsing.unpack import Line, is_too_long
from newsvec.streams.limits import MAX_ROW_BYTES

log = structlog.get_logger()

TAB = "\t"
DELIMITERS = (TAB, ",", ";", "|")
_MAX_LINES_A_ROW = 1_000

# The limit is the whole process's, and at 128 kB it is below the size of real fields.
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


def checking_utf8(texts: Iterator[Line], file: str) -> Iterator[Line]:
    """Say so, once, if a user's file seems to have been saved in another encoding."""
    for line in texts:
        yield line
        if "\ufffd" in line[1]:
            log.warning("Some text is unreadable. Is it UTF-8?", file=file, first_line=line[0])
            yield from texts


def split_line(text: str, delimiter: str) -> list[str]:
    """Split one line, or return [] if its quotes do not close.

    GDELT's own tab-separated files have no quoting, so there a stray quote is only text.
    """
    if '"' not in text:
        return text.split(delimiter)
    if delimiter == TAB:
        return [_unquoted(field) if field[:1] == '"' else field for field in text.split(TAB)]
    return _split_quoted(iter([text]), delimiter)


def split_rows(
    lines: Iterator[Line], delimiter: str, width: int
) -> Iterator[tuple[Line, list[str]]]:
    """Yield each row's first line with its fields, leaving out empty rows.

    A quoted field may run over several lines, but only if that gives a row of `width` fields.
    Otherwise the first line stands alone, and the next is read afresh.
    """
    unread: deque[Line] = deque()
    blank = delimiter + ' \t"'
    while line := unread.popleft() if unread else next(lines, None):
        text = line[1]
        if text[:1] in blank and not text.strip(blank):
            continue
        fields = [] if is_too_long(text) else split_line(text, delimiter)
        if len(fields) != width or (delimiter == TAB and fields[-1][:1] == '"'):
            fields = _read_on(text, unread, lines, delimiter, width) or fields
        yield line, fields


def _read_on(
    first: str, unread: deque[Line], lines: Iterator[Line], delimiter: str, width: int
) -> list[str]:
    """Return the row that a quote carries past the line `first`, or [] and consume nothing."""
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        size = len(first)
        yield first
        while len(taken) < _MAX_LINES_A_ROW and (
            line := unread.popleft() if unread else next(lines, None)
        ):
            taken.append(line)
            size += len(line[1])
            whole_row = delimiter == TAB and line[1].count(TAB) >= width - 1
            if whole_row or size > MAX_ROW_BYTES:
                return
            yield "\n" + line[1]

    usable = '"' in first and len(first) <= MAX_ROW_BYTES
    fields = _split_quoted(texts(), delimiter) if usable else []
    if len(fields) == width:
        return fields
    unread.extendleft(reversed(taken))
    return []


def _split_quoted(texts: Iterator[str], delimiter: str) -> list[str]:
    texts = (text.replace("\r", " ") for text in texts)
    try:
        return next(csv.reader(texts, delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return []


def _unquoted(field: str) -> str:
    if field.endswith('"', 1) and '"' not in field[1:-1].replace('""', ""):
        return field[1:-1].replace('""', '"')
    return field
