"""Labels files, which say which articles report the same story."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.articles import KEYS, is_missing
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from newsvec.streams.inputs.parsing.user_tables import normal_name, read_table
from newsvec.streams.inputs.parsing.validation import article_id, checked_url, measure

_COLUMNS = {
    "url": KEYS["url"],
    "story": ("story", "storyid", "cluster", "clusterid", "label"),
    "reprint": ("reprint", "isreprint", "duplicate"),
}
_YES = {"true", "t", "yes", "y", "x"}
_NO = {"false", "f", "no", "n"}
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
    read_table(path, _columns, partial(_add, labels))
    if not labels:
        raise InputError(f"{path} labels no article.")
    return labels


def _columns(keys: list[str]) -> dict[str, int]:
    found = {c: keys.index(n) for c, names in _COLUMNS.items() for n in names[::-1] if n in keys}
    if not {"url", "story"} <= found.keys():
        raise UnreadableError("needs a header with the columns url and story")
    return found


def _is_true(reprint: str) -> bool:
    number = measure(reprint, 1)
    if number not in (0, 1) and reprint.lower() not in _YES | _NO:
        raise ValueError(f"reprint is {reprint[:40]!r}; write 0 or 1")
    return number == 1 or reprint.lower() in _YES


def _add(labels: dict[str, Label], row: dict[str, str]) -> None:
    if not {"url", "story"} <= row.keys():
        raise ValueError("the row has fewer columns than the header")
    cells = row["url"], normal_name(row["story"]), normal_name(row.get("reprint", ""))
    url, story, reprint = (_FLOAT_OF_WHOLE.sub(r"\1", cell.strip()) for cell in cells)
    if is_missing(story):
        return
    label = Label(story, not is_missing(reprint) and _is_true(reprint))
    if labels.setdefault(article_id(checked_url(url)), label) != label:
        raise ValueError(f"{url[:200]!r} has another label on an earlier line")
