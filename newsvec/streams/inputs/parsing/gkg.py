"""A row of GDELT's Global Knowledge Graph (GKG 2.1), as an article."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import itemgetter
from typing import TypeVar

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.parsing.gkg_kernels import LIST_COLUMNS, read_lists
from newsvec.streams.inputs.parsing.markup import decode_references
from newsvec.streams.inputs.parsing.validation import (
    article_id,
    checked_url,
    measure,
    one_line,
    site_of,
)
from newsvec.streams.limits import (
    MAX_NAME_CHARS,
    MAX_TITLE_CHARS,
    MIB,
)

T = TypeVar("T")

_LANGUAGE = re.compile(r"srclc:([a-z]{3})")
_PAGE_TIME = re.compile(r"<PAGE_PRECISEPUBTIMESTAMP>([0-9]{8})([0-9]{6})<")
_SPACE_AT_AN_END = re.compile(r" ?([;#]) ?| (?=,)")

_list_cells = itemgetter(*LIST_COLUMNS)
_ROWS_AT_ONCE = 1_000


def read_article(row: Sequence[str], time: datetime, translated: bool) -> Article:
    """Read a row, all but its lists: see `ListReader`. Raises ValueError if it has no URL."""
    url, extras, tone = checked_url(row[4]), row[26], row[15].split(",", 7)
    words = measure(tone[6], 1e9) if len(tone) > 6 else None
    return Article(
        # A citation in place of a URL, as broadcasts have, is shared by many articles.
        id=article_id(url) if row[2] != "2" else stable_id(f"{url} {row[0]}"),
        url=url,
        time=time,
        page_time=_page_time(extras),
        title=_title(extras),
        source=row[3].strip()[:MAX_NAME_CHARS] or site_of(url),
        language=_language(row[25]) if translated else "eng",
        tone=measure(tone[0], 100),
        word_count=None if words is None or words < 0 else int(words),
    )


def _title(extras: str) -> str:
    """Cut the headline out of the extras, which are not well-formed XML."""
    _, _, rest = extras.partition("<PAGE_TITLE>")
    title = rest.partition("</PAGE_TITLE>")[0][: 10 * MAX_TITLE_CHARS]
    if "&" in title:
        title = decode_references(title)
    return one_line(title, MAX_TITLE_CHARS)


def _page_time(extras: str) -> datetime | None:
    stamp = _PAGE_TIME.search(extras)
    try:
        return datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}Z") if stamp else None
    except ValueError:
        return None


def _language(translation: str) -> str:
    code = _LANGUAGE.search(unicodedata.normalize("NFKC", translation))  # full-width letters
    return code[1] if code else ""


class ListReader:
    """Gives articles their names, places and themes, for many rows at a time."""

    def __init__(self) -> None:
        self._articles: list[Article] = []
        self._cells: list[str] = []
        self._characters = 0

    def add(self, article: Article, row: Sequence[str]) -> None:
        """Note an article from `read_article`, with its row."""
        self._articles.append(article)
        self._cells += (cells := _list_cells(row))
        self._characters += sum(map(len, cells))

    def completed(self, items: Iterable[T]) -> Iterator[T]:
        """Yield each item once the articles that were added in making it have their lists."""
        held = []
        for item in items:
            held.append(item)
            if len(held) == _ROWS_AT_ONCE or self._characters > 4 * MIB:
                self._fill()
                yield from held
                held = []
        self._fill()
        yield from held

    def _fill(self) -> None:
        if not self._articles:
            return
        cells = [(c if c.isascii() else _with_plain_spaces(c)).encode() for c in self._cells]
        for a, lists in zip(self._articles, read_lists(cells), strict=True):
            a.persons, a.organizations, a.names, a.themes, a.locations, a.countries = lists
        self._articles, self._cells, self._characters = [], [], 0


def _with_plain_spaces(cell: str) -> str:
    if cell.isprintable():  # of all spaces, only the plain one is
        return cell
    return _SPACE_AT_AN_END.sub(r"\1", " ".join(cell.split()))
