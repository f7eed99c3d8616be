"""Files of users' own articles other than JSON Lines: delimited text, Excel, Parquet and feeds."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from newsvec.streams.inputs.parsing.articles import KEYS, article_from_json
from newsvec.streams.inputs.parsing.binary_tables import parquet_rows, workbook_sheets
from newsvec.streams.inputs.parsing.delimited import DELIMITERS, split_line, split_rows
from newsvec.streams.inputs.parsing.formats import checking_utf8, read_rows
from newsvec.streams.inputs.parsing.gdelt_tables import Entry
from newsvec.streams.inputs.parsing.unpack import (
    Line,
    Member,
    UnreadableError,
    lines,
    read_whole,
    seekable,
)
from newsvec.streams.inputs.parsing.validation import key_of
from newsvec.streams.limits import MAX_REJECT_CHARS, MAX_RSS_FILE_BYTES
from newsvec.streams.slot import Reject, slot_of

Row = tuple[Line, Mapping[str, object] | ValueError]
"""A row's number and text, with its values by key or the reason why it has none."""

HEAD_ROWS = 100
_KNOWN_KEYS = {key for keys in KEYS.values() for key in keys}
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-](\d{4})\b")


@dataclass(frozen=True)
class ArticleFile:
    """A way to read a file that has one article in each row.

    Attributes:
        rows: Reads the rows from the start, given the file and its name. Raises UnreadableError.
    """

    rows: Callable[[Member, str], Iterator[Row]]

    def read(self, member: Member, name: str) -> Iterator[Entry | Reject]:
        """Yield each row's article, or why it has none."""
        rows, day_first = self.rows(member, name), None
        head = list(islice(rows, HEAD_ROWS))
        if any(_DAY_AND_MONTH.match(text) for _, values in head for _, text in _times(values)):
            day_first = _is_day_first(chain(head, rows))
            head, rows = [], self.rows(member, name)
        return read_rows(chain(head, rows), partial(_entry, day_first), name)


def article_file(member: Member, head: Sequence[Line]) -> ArticleFile | None:
    """Return the way to read a file that starts with these lines, if it may hold articles."""
    start = next(member.chunks(), b"").removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"PAR1"):
        return ArticleFile(_parquet_rows)
    if start.startswith(b"PK\x03\x04"):
        return ArticleFile(_workbook_rows)
    if start.startswith(b"<") and re.search(rb"<(rss|feed|rdf:RDF|!ENTITY)\s|<rss>", start):
        return ArticleFile(_feed_rows)
    for number, text in head:
        for delimiter in DELIMITERS:
            if _is_header(header := split_line(text[:100_000], delimiter)):
                return ArticleFile(partial(_delimited_rows, delimiter, header, number))
    return None


def lacking_column(names: Iterable[object]) -> str | None:
    """Return what to say of a table whose columns have these names, if it cannot hold articles."""
    keys = {key_of(str(name)[:40]) for name in names}
    lacking = [field for field in ("url", "time") if keys.isdisjoint(KEYS[field])]
    return f"has no {' or '.join(f'`{field}`' for field in lacking)} column" if lacking else None


def _is_header(names: Iterable[object]) -> bool:
    return lacking_column(names) is None


def _known_columns(header: Iterable[object]) -> dict[str, int]:
    """Return the place of each column that is read. Of two with one name, the first counts."""
    keys = [key_of(str(name)[:40]) for name in header]
    return {key: keys.index(key) for key in keys if key in _KNOWN_KEYS}


def _delimited_rows(
    delimiter: str, header: list[str], header_line: int, member: Member, name: str
) -> Iterator[Row]:
    columns, width = _known_columns(header), len(header)
    texts = islice(checking_utf8(lines(member.chunks()), name), header_line, None)
    for line, cells in split_rows(texts, delimiter, width):
        if not cells:
            yield line, ValueError("a quoted field does not end where it should")
        elif any(map(str.strip, cells[width:])):
            yield line, ValueError(f"{len(cells)} columns where the header has {width}")
        elif cells != header:  # it comes again where files were joined end to end
            yield line, {key: cells[at] for key, at in columns.items() if at < len(cells)}


def _workbook_rows(member: Member, name: str) -> Iterator[Row]:
    """Read each sheet that has a header among its first rows."""
    found = False
    with seekable(member) as file:
        for sheet in workbook_sheets(file):
            header = next((cells for _, cells in islice(sheet, HEAD_ROWS) if _is_header(cells)), ())
            if columns := _known_columns(header):
                found = True
                for number, cells in sheet:
                    values = {key: cells[at] for key, at in columns.items() if at < len(cells)}
                    if cells != header and any(str(v or "").strip() for v in values.values()):
                        yield _row(number, values)
    if not found:
        raise UnreadableError("has no sheet with a `url` and a `time` column")


def _parquet_rows(member: Member, name: str) -> Iterator[Row]:
    def choose(names: list[str]) -> list[str]:
        if cause := lacking_column(names):
            raise UnreadableError(cause)
        return [names[at] for at in _known_columns(names).values()]

    with seekable(member) as file:
        for number, values in enumerate(parquet_rows(file, choose), 1):
            yield _row(number, {key_of(key): value for key, value in values.items()})


def _feed_rows(member: Member, name: str) -> Iterator[Row]:
    from newsvec.streams.inputs.parsing.syndication import read_feed

    channel = read_feed(read_whole(member, MAX_RSS_FILE_BYTES), MAX_RSS_FILE_BYTES)
    return (_row(*item) for item in channel.items)


def _row(number: int, values: Mapping[str, object]) -> Row:
    text = " | ".join(str(value)[:MAX_REJECT_CHARS] for value in values.values() if value)
    return (number, text), values


def _times(values: Mapping[str, object] | ValueError) -> list[tuple[str, str]]:
    cells = () if isinstance(values, ValueError) else values.items()
    return [(key, text) for key, text in cells if key in KEYS["time"] and isinstance(text, str)]


def _is_day_first(rows: Iterable[Row]) -> bool | None:
    """Tell how a file writes 05/03/2024, if its other dates show it and all of them agree."""
    dates = (_DAY_AND_MONTH.match(text) for _, values in rows for _, text in _times(values))
    shown = {int(d[1]) > 12 for d in dates if d and (int(d[1]) > 12) != (int(d[2]) > 12)}
    return shown.pop() if len(shown) == 1 else None


def _entry(day_first: bool | None, values: Mapping[str, object] | ValueError) -> Entry:
    if isinstance(values, ValueError):
        raise values
    if day_first is not None:
        year_first = r"\3/\2/\1" if day_first else r"\3/\1/\2"
        times = {key: _DAY_AND_MONTH.sub(year_first, text, 1) for key, text in _times(values)}
        values = {**values, **times}
    article = article_from_json(values)
    return slot_of(article.time), "files", article
