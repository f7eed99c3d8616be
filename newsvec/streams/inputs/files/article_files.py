"""Files of users' own articles other than JSON Lines: tables, and RSS or Atom."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

import structlog

from newsvec.streams.inputs.parsing.articles import KEYS, article_from_json
from newsvec.streams.inputs.parsing.formats import read_rows
from newsvec.streams.inputs.parsing.gdelt_tables import Entry
from newsvec.streams.inputs.parsing.unpack import Line, Member, UnreadableError, read_whole
from newsvec.streams.inputs.parsing.user_tables import (
    HEAD_ROWS,
    PARQUET,
    WORKBOOK,
    Row,
    row_of,
    table_rows,
    text_header,
)
from newsvec.streams.limits import MAX_RSS_FILE_BYTES
from newsvec.streams.slot import Reject, slot_of

log = structlog.get_logger()

_SAYING = ("title", "text", "persons", "organizations", "names", "locations", "themes")
_KNOWN_KEYS = {key for keys in KEYS.values() for key in keys}
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-](\d{4})\b")
_RSS = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?=<).*?<(?:(?:rss|feed|rdf:RDF|!ENTITY)\s|rss>)", re.DOTALL
)


def may_hold_articles(member: Member, head: Sequence[Line]) -> bool:
    """Tell whether a file that starts with these lines is one for `read_articles`."""
    start = next(member.chunks(), b"")
    return bool(start.startswith((PARQUET, WORKBOOK)) or _RSS.match(start) or not lacking(head))


def lacking(head: Sequence[Line]) -> str | None:
    """Return why none of these lines is the header of a table of articles, if none is."""
    try:
        text_header(head, _columns)
    except UnreadableError as error:
        return str(error)
    return None


def article_rows(member: Member, name: str) -> Iterator[Row]:
    """Return a file's rows or items. They raise UnreadableError."""
    if not _RSS.match(next(member.chunks(), b"")):
        return table_rows(member, name, _columns)
    from newsvec.streams.inputs.parsing.syndication import read_feed

    channel = read_feed(read_whole(member, MAX_RSS_FILE_BYTES), MAX_RSS_FILE_BYTES)
    return (row_of(*item) for item in channel.items)


def read_articles(member: Member, name: str) -> Iterator[Entry | Reject]:
    """Yield each row's article, or why it has none."""
    rows, day_first = article_rows(member, name), None
    head = list(islice(rows, HEAD_ROWS))
    keys = {key for _, values in head if not isinstance(values, ValueError) for key in values}
    if keys and all(keys.isdisjoint(KEYS[field]) for field in _SAYING):
        log.warning("No column is named title or text, so only the URLs are read.", file=name)
    if any(_DAY_AND_MONTH.match(text) for _, values in head for _, text in _times(values)):
        day_first = _is_day_first(chain(head, rows))
        head, rows = [], article_rows(member, name)
    return read_rows(chain(head, rows), partial(_entry, day_first), name)


def _columns(keys: list[str]) -> dict[str, int]:
    """Of two columns with one name, the first counts."""
    if absent := [f"`{field}`" for field in ("url", "time") if set(keys).isdisjoint(KEYS[field])]:
        raise UnreadableError(f"has no {' or '.join(absent)} column")
    return {key: keys.index(key) for key in dict.fromkeys(keys) if key in _KNOWN_KEYS}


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
