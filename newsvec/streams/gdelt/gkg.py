"""A row of GDELT's Global Knowledge Graph (GKG 2.1), as an article.

Every article passes through here, so only the columns that are used are decoded.
"""

import html
import re
from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter

from newsvec.models.article import Article, stable_id
from newsvec.streams.files.fields import (
    article_id,
    checked_url,
    distinct_names,
    measure,
    one_line,
    site_of,
)
from newsvec.streams.limits import MAX_NAME_CHARS, MAX_TITLE_CHARS

_LANGUAGE = re.compile(rb"srclc:([a-z]{3})")
# Without its semicolon, "&copy" in "R&D&copycats" is text, which html.unescape would replace.
_REFERENCE = re.compile(r"&#?\w{1,32};")
_PLACE_PARTS = 9
_first = itemgetter(0)
_second = itemgetter(1)


def read_article(row: Sequence[bytes], time: datetime, translated: bool) -> Article:
    """Read the 27 columns of a row. Raises ValueError if it has no usable URL."""
    url = checked_url(_text(row[4]))
    locations, countries = _places(row[10], row[9])
    tone, word_count = _tone(row[15])
    return Article(
        # A citation in place of a URL, as broadcasts have, is shared by many articles.
        id=article_id(url) if row[2] != b"2" else stable_id(f"{url} {_text(row[0])}"),
        url=url,
        time=time,
        title=_title(row[26]),
        source=_text(row[3]).strip()[:MAX_NAME_CHARS] or site_of(url),
        language=_language(row[25]) if translated else "eng",
        persons=_by_offset(row[12]) or _listed(row[11]),
        organizations=_by_offset(row[14]) or _listed(row[13]),
        names=_by_offset(row[23]),
        locations=locations,
        countries=countries,
        # The plain list is already in order of first mention, and a third as long.
        themes=_listed(row[7]) or _by_offset(row[8]),
        tone=tone,
        word_count=word_count,
    )


def _text(field: bytes) -> str:
    return field.decode("utf-8", "replace")


def _listed(field: bytes) -> tuple[str, ...]:
    return distinct_names(_text(field).split(";")) if field else ()


def _by_offset(field: bytes) -> tuple[str, ...]:
    """Read `name,offset;...`. A name may hold commas."""
    if not field:
        return ()
    mentions = []
    for item in _text(field).split(";"):
        name, _, offset = item.rpartition(",")
        if offset.isdecimal() and len(offset) < 10:
            mentions.append((int(offset), name.strip()))
    mentions.sort(key=_first)
    return distinct_names(map(_second, mentions))


def _places(mentions: bytes, listed: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names and the countries of places, from their mentions or else the plain list."""
    places = []
    for item in _text(mentions or listed).split(";"):
        parts = item.split("#")
        if len(parts) > 2:
            offset = parts[-1] if len(parts) == _PLACE_PARTS else ""
            position = int(offset) if offset.isdecimal() and len(offset) < 10 else 0
            places.append((position, parts[1], parts[2][:2]))
    if not places:
        return (), ()
    places.sort(key=_first)
    _, names, countries = zip(*places, strict=True)
    return distinct_names(names), distinct_names(countries)


def _tone(field: bytes) -> tuple[float | None, int | None]:
    values = _text(field).split(",", 7)
    words = measure(values[6], 1e9) if len(values) > 6 else None
    return measure(values[0], 100), None if words is None or words < 0 else int(words)


def _title(extras: bytes) -> str:
    """Cut the headline out of the extras, which are not well-formed XML."""
    _, _, rest = extras.partition(b"<PAGE_TITLE>")
    title = _text(rest.partition(b"</PAGE_TITLE>")[0][: 10 * MAX_TITLE_CHARS])
    if "&" in title:
        title = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), title)
    return one_line(title, MAX_TITLE_CHARS)


def _language(translation: bytes) -> str:
    code = _LANGUAGE.search(translation)
    return code[1].decode() if code else ""
