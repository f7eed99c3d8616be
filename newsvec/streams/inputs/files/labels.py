"""Labels files, which say which articles report the same story."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from newsvec.errors import InputError
from newsvec.streams.inputs.files.discovery import explain_bytes, naming_errors
from newsvec.streams.inputs.parsing.articles import KEYS, is_missing
from newsvec.streams.inputs.parsing.delimited import DELIMITERS, split_line, split_rows
from newsvec.streams.inputs.parsing.unpack import Line, Member, UnreadableError, lines, members
from newsvec.streams.inputs.parsing.validation import article_id, checked_url, key_of, measure

_COLUMNS = (
    KEYS["url"],
    ("story", "storyid", "cluster", "clusterid", "label"),
    ("reprint", "isreprint", "duplicate"),
)
_YES = {"true", "t", "yes", "y", "x"}
_NO = {"false", "f", "no", "n"}
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_FLOAT_OF_WHOLE = re.compile(r"^(\d+)[.,]0+$")


class Label(NamedTuple):
    """An article's story, and whether it only repeats another article."""

    story: str
    reprint: bool


def read_labels(path: Path) -> dict[str, Label]:
    """Read a table with the columns `url`, `story` and optionally `reprint`, by article id.

    A row with no story was not judged, and is left out.

    Raises:
        InputError: The file or any row cannot be read, since skipping one would change the scores.
    """
    labels: dict[str, Label] = {}
    with naming_errors(str(path)), path.open("rb") as file:
        held = members(file)
        if len(held) != 1:
            raise UnreadableError("is a zip of several files; give the labels alone")
        rows = lines(held[0].chunks())
        delimiter, header, positions = _find_header(held[0], rows)
        for (number, _), fields in split_rows(rows, delimiter, len(header)):
            try:
                if fields != header:
                    _add(labels, *_cells(fields, len(header), positions))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}.") from None
        if not labels:
            raise UnreadableError("labels no article")
    return labels


def _find_header(member: Member, rows: Iterator[Line]) -> tuple[str, list[str], list[int | None]]:
    for number, text in rows:
        if "\0" in text or number > 100:
            break
        for delimiter in DELIMITERS:
            header = split_line(text[:10_000], delimiter)
            keys = [key_of(field) for field in header]
            found = [next((keys.index(n) for n in names if n in keys), None) for names in _COLUMNS]
            if None not in found[:2]:
                return delimiter, header, found
    raise UnreadableError(explain_bytes(member) or "needs a header with the columns url and story")


def _cells(fields: list[str], width: int, positions: list[int | None]) -> list[str]:
    if not fields:
        raise ValueError("a quoted field does not end, or the row is too long")
    if any(fields[width:]) or len(fields) <= max(positions[0] or 0, positions[1] or 0):
        raise ValueError(f"{len(fields)} column(s) where the header has {width}")
    cells = ["" if at is None or at >= len(fields) else fields[at] for at in positions]
    if "\ufffd" in cells[1]:  # two stories' names could have become one
        raise ValueError("the text is not UTF-8; save the file as UTF-8")
    cells[1] = " ".join(unicodedata.normalize("NFC", cells[1]).translate(_INVISIBLE).split())
    return [_FLOAT_OF_WHOLE.sub(r"\1", cell.strip()) for cell in cells]


def _is_true(reprint: str) -> bool:
    number = measure(reprint, 1)
    if number not in (0, 1) and reprint.lower() not in _YES | _NO:
        raise ValueError(f"reprint is {reprint[:40]!r}; write 0 or 1")
    return number == 1 or reprint.lower() in _YES


def _add(labels: dict[str, Label], url: str, story: str, reprint: str) -> None:
    if is_missing(story):
        return
    label = Label(story, not is_missing(reprint) and _is_true(reprint))
    if labels.setdefault(article_id(checked_url(url)), label) != label:
        raise ValueError(f"{url[:200]!r} has another label on an earlier line")
