"""What a story can be found by: its articles' words, and a tag for each name, theme and so on."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from newsvec.models.article import Article

Facet = Literal["entity", "theme", "source", "country", "language"]

EVERY_STORY = "_"
"""A term that all stories have, since FTS5 can only exclude from something."""

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Thai to Myanmar, Khmer, kana and Han. `\w` leaves out the vowel signs of Indic scripts too.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff"
_RUNS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+)")
_PUNCTUATION = bytes(byte for byte in range(1, 128) if not chr(byte).isalnum())
_WORD_BYTES = bytes.maketrans(b"\0" + _PUNCTUATION, b" " * (len(_PUNCTUATION) + 1))
_TAG_BYTES = bytes.maketrans(_PUNCTUATION, b"_" * len(_PUNCTUATION))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def words(text: str) -> list[str]:
    """Split text, without case or accents. Unspaced scripts give characters and their pairs."""
    text = _fold(text)
    if text.isascii():
        return text.encode().translate(_WORD_BYTES).decode().split()
    found = []
    for run, word in _RUNS.findall(text):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def tags(facet: Facet, values: Iterable[str]) -> str:
    """Return a term for each value, spaced: "Jean-Luc Roy" is `_e_jean_luc_roy_`.

    The whole list goes through each string method at once, which is what keeps this cheap. The
    underscores set tags apart from words, and keep the stemmer off them.
    """
    opening = f"_{facet[0]}_"
    joined = _fold("\0".join(values)).encode(errors="replace").translate(_TAG_BYTES).decode()
    return opening + joined.replace("\0", f"_ {opening}") + "_"


def terms_of(article: Article) -> str:
    """Return an article's terms, with spaces between them. Some may repeat."""
    names = {*article.persons, *article.organizations, *article.names, *article.locations}
    # A place is found by "Kano" as well as by "Kano, Kano, Nigeria".
    places = [place.partition(",")[0] for place in article.locations]
    return " ".join(
        [
            EVERY_STORY,
            tags("source", [article.source]),
            tags("language", [article.language]),
            tags("country", article.countries),
            tags("theme", article.themes),
            tags("entity", names.union(places)),
            *set(words(" ".join([article.title or article.url, *names]))),
        ]
    )


@dataclass(frozen=True)
class Filters:
    """Which stories to keep. A story has a word or a value when any of its articles does.

    Attributes:
        text: Words that must all occur, in headlines or names.
        include: For each facet, values of which the story must have at least one.
        exclude: For each facet, values of which it must have none.
    """

    text: str = ""
    include: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    exclude: Mapping[Facet, Sequence[str]] = field(default_factory=dict)

    def expression(self) -> str | None:
        """Return the FTS5 query, or None when every story passes."""
        wanted = [_any_of([word]) for word in dict.fromkeys(words(self.text))]
        if self.text.strip() and not wanted:
            return '""'  # Only punctuation, which no story has.
        wanted += [_any_of(tags(f, vs).split(" ")) for f, vs in self.include.items() if vs]
        unwanted = [tag for f, vs in self.exclude.items() if vs for tag in tags(f, vs).split(" ")]
        if not unwanted:
            return " AND ".join(wanted) or None
        return f"({' AND '.join(wanted) or _any_of([EVERY_STORY])}) NOT {_any_of(unwanted)}"

    def condition(self, column: str) -> tuple[str, dict[str, str]]:
        """Return SQL that is true where `column` is the `n` of a story that passes, and its values.

        The `+` keeps SQLite on the index that gives the order, where it can stop early.
        """
        if (expression := self.expression()) is None:
            return "1", {}
        return f"+{column} IN (SELECT rowid FROM terms(:terms))", {"terms": expression}


def _any_of(terms: Iterable[str]) -> str:
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"
