"""A row of GDELT's Global Knowledge Graph (GKG 2.1), as an article.

Every article passes through here, so only the columns that are used are decoded.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from operator import itemgetter

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.parsing.fields import (
    article_id,
    checked_url,
    distinct_names,
    measure,
    one_line,
    site_of,
)
from newsvec.streams.limits import MAX_LIST_ITEMS, MAX_NAME_CHARS, MAX_NAMES, MAX_TITLE_CHARS

_LANGUAGE = re.compile(rb"srclc:([a-z]{3})")
_PAGE_TIME = re.compile(rb"<PAGE_PRECISEPUBTIMESTAMP>(\d{8})(\d{6})<")
_SPACE_AT_AN_END = re.compile(r" ?([;#]) ?| (?=,)")
# Without its semicolon, "&copy" in "R&D&copycats" is text, which html.unescape would replace.
_REFERENCE = re.compile(r"(&#?\w{1,32};)")
_unescape = lru_cache(maxsize=1 << 14)(html.unescape)
_first = itemgetter(0)
_second = itemgetter(1)


def read_article(row: Sequence[bytes], time: datetime, translated: bool) -> Article:
    """Read the 27 columns of a row. Raises ValueError if it has no usable URL."""
    url = checked_url(_text(row[4]))
    locations, countries = _places(row[9], row[10])
    tone, word_count = _tone(row[15])
    return Article(
        # A citation in place of a URL, as broadcasts have, is shared by many articles.
        id=article_id(url) if row[2] != b"2" else stable_id(f"{url} {_text(row[0])}"),
        url=url,
        time=time,
        page_time=_page_time(row[26]),
        title=_title(row[26]),
        source=_text(row[3]).strip()[:MAX_NAME_CHARS] or site_of(url),
        language=_language(row[25]) if translated else "eng",
        persons=_by_offset(row[12]) or _listed(row[11]),
        organizations=_by_offset(row[14]) or _listed(row[13]),
        names=_by_offset(row[23]),
        locations=locations,
        countries=countries,
        # The plain list is half as long, and GDELT writes it in order of first mention.
        themes=_listed(row[7]) or _by_offset(row[8]),
        tone=tone,
        word_count=word_count,
    )


def _text(field: bytes) -> str:
    return field.decode("utf-8", "replace")


def _items(field: bytes) -> list[str]:
    text = field.decode("utf-8", "replace")
    if not (text.isascii() or text.isprintable()):  # of all spaces, only the plain one is printable
        text = _SPACE_AT_AN_END.sub(r"\1", " ".join(text.split()))
    return text.split(";", MAX_LIST_ITEMS)[:MAX_LIST_ITEMS]


def _listed(field: bytes) -> tuple[str, ...]:
    return distinct_names(_items(field)) if field else ()


def _mentions(field: bytes, separator: str, splits: int) -> list[list[str]]:
    """Return the parts of each item of a list, in order of the offset that ends the item."""
    mentions = [item.rsplit(separator, splits) for item in _items(field) if item]
    if len(mentions) > 1:
        try:  # noqa: SIM105 (`suppress` would take a fifth of this function's time)
            mentions.sort(key=lambda parts: int(parts[-1]))
        except ValueError:
            pass  # with a damaged offset, the order stays as it was written
    return mentions


def _by_offset(field: bytes) -> tuple[str, ...]:
    """Read `name,offset;...`. A name may hold commas."""
    return distinct_names(map(_first, _mentions(field, ",", 1))) if field else ()


def _places(listed: bytes, mentioned: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names and the countries of places.

    Mentions give the order, but their names are as written, such as "French". The plain list has
    each place's own name, and the two share a feature id.
    """
    if not listed and not mentioned:
        return (), ()
    places = {parts[7]: parts for parts in _mentions(mentioned, "#", 8) if len(parts) == 9}
    for item in _items(listed):
        if len(parts := item.split("#", 6)) == 7:
            places[parts[6]] = parts
    countries = dict.fromkeys([parts[2] for parts in places.values() if len(parts[2]) == 2])
    return distinct_names(map(_second, places.values())), tuple(countries)[:MAX_NAMES]


def _tone(field: bytes) -> tuple[float | None, int | None]:
    values = _text(field).split(",", 7)
    words = measure(values[6], 1e9) if len(values) > 6 else None
    return measure(values[0], 100), None if words is None or words < 0 else int(words)


def _title(extras: bytes) -> str:
    """Cut the headline out of the extras, which are not well-formed XML."""
    _, _, rest = extras.partition(b"<PAGE_TITLE>")
    title = _text(rest.partition(b"</PAGE_TITLE>")[0][: 10 * MAX_TITLE_CHARS])
    if "&" in title:
        parts = _REFERENCE.split(title)
        parts[1::2] = map(_unescape, parts[1::2])
        title = "".join(parts)
    return one_line(title, MAX_TITLE_CHARS)


def _page_time(extras: bytes) -> datetime | None:
    stamp = _PAGE_TIME.search(extras)
    try:
        return datetime.fromisoformat((b"%sT%sZ" % stamp.groups()).decode()) if stamp else None
    except ValueError:
        return None


def _language(translation: bytes) -> str:
    if not translation.isascii():  # full-width letters
        translation = unicodedata.normalize("NFKC", _text(translation)).encode()
    code = _LANGUAGE.search(translation)
    return code[1].decode() if code else ""
