"""Why a file is in no known format, in words that say what to do."""

import codecs
import re
from collections.abc import Sequence

from newsvec.streams.inputs.parsing.delimited import DELIMITERS
from newsvec.streams.inputs.parsing.json_articles import parse_object
from newsvec.streams.inputs.parsing.unpack import Line
from newsvec.streams.limits import MAX_ROW_BYTES, MIB

_LIST_LINE = re.compile(rb"\d+ [0-9a-f]{32} \S+\s*")
_SAVE_AS_UTF8 = "is UTF-16 or UTF-32; save it as UTF-8"
_UNPACK = "is an archive that cannot be read in place; unpack it first"
_BY_FIRST_BYTES = {
    codecs.BOM_UTF16_LE: _SAVE_AS_UTF8,
    codecs.BOM_UTF16_BE: _SAVE_AS_UTF8,
    b"PK\x03\x04": "is a workbook, or a zip in a zip; save it as CSV, or unzip it",
    b"\xd0\xcf\x11\xe0": "is a workbook; save it as CSV",
    b"PAR1": "is Parquet; save it as CSV or JSON Lines",
    **dict.fromkeys((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc"), _UNPACK),
    b"<": "is a web page or XML, not data; download it again",
    b"[": "is a JSON array; write one article a line, as `jq -c '.[]'` does",
}


def is_list_file(head: Sequence[Line]) -> bool:
    """Tell whether these are the lines of lastupdate.txt or of a master list."""
    return any(_LIST_LINE.fullmatch(text[:500]) for _, text in head)


def explain(head: Sequence[Line]) -> str:
    """Return what follows the name of a file whose first lines, blank ones aside, are `head`."""
    if not head:
        return "is empty"
    number, first = head[0][0], head[0][1].lstrip()
    if cause := explain_bytes(first):
        return cause
    if len(first) > MAX_ROW_BYTES:
        return f"has a first row longer than the limit of {MAX_ROW_BYTES // MIB} MiB"
    if is_list_file(head):
        return "is a list of GDELT's files; give the files themselves"
    if first.startswith(b"{"):
        return _explain_json(number, first)
    columns = 1 + max(first.count(delimiter) for delimiter in DELIMITERS)
    return (
        f"is neither JSON Lines nor a GDELT 2.0 table: it has {columns} column(s), not GKG's 27, "
        "and no header with DATE and DocumentIdentifier"
    )


def explain_bytes(first: bytes) -> str | None:
    """Return the cause if a file's first line shows that it is not lines of text at all."""
    for start, cause in _BY_FIRST_BYTES.items():
        if first.startswith(start):
            return cause
    if first[257:262] == b"ustar":
        return _UNPACK
    if b"\0" in first:
        return "is not UTF-8 text"
    return None


def _explain_json(number: int, line: bytes) -> str:
    try:
        keys = list(parse_object(line))
    except ValueError as error:
        return f"must hold one whole JSON object a line, as `jq -c` writes (line {number}: {error})"
    return f"has no `url` key (line {number} has {', '.join(repr(k[:30]) for k in keys[:8])})"
