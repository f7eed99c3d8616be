"""Finds names in text, in a time that does not grow with their number."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from newsvec.query.catalog.tokens import fold, words, written_words

T = TypeVar("T")

_LEGAL_FORM = re.compile(
    r"(?:,? +(?:& co|ab|ag|asa|b\.?v|co|corp|corporation|gmbh|inc|incorporated|limited|llc|l\.?p"
    r"|ltd|n\.?v|oyj|plc|s\.?a|se|s\.?p\.?a|sp\. z o\.o)\.?)+$",
    re.IGNORECASE,
)
# "Ex-Google engineer" and "Google rival" are somebody else.
_BEFORE_OTHERS, _AFTER_OTHERS = ("ex", "former"), ("rival",)
_LONGEST_ABBREVIATION = 3  # longer ones are often written as words: Nasa, Fifa
_SHORTEST_DECLINED = 5
_LONGEST_ENDING = 2


def without_legal_form(name: str) -> str:
    """Return "Tesla" for "Tesla, Inc.", as headlines have it."""
    return _LEGAL_FORM.sub("", name)


class _Name(NamedTuple):
    words: list[str]
    written: str

    def may_be_written(self, text: str) -> bool:
        """Tell "Apple" from "apple", and "WHO" from "Who"."""
        if self.written.isupper() and len(self.written) <= _LONGEST_ABBREVIATION:
            return text.isupper()
        return self.written.islower() or not text.islower()


class NameIndex(Generic[T]):
    """Names, each with a value. Names are whole words, compared without accents or punctuation."""

    def __init__(self, names: Iterable[tuple[str, T]]) -> None:
        self._by_word: dict[str, list[tuple[_Name, int, T]]] = defaultdict(list)
        for name, value in names:
            if written := written_words(name):
                folded = list(map(fold, written))
                rarest = max(folded, key=len)
                entry = _Name(folded, "".join(written)), folded.index(rarest), value
                self._by_word[rarest].append(entry)
        self._keys = frozenset(self._by_word)

    def find(self, text: str, *, declined: bool = False) -> Iterator[T]:
        """Yield the value of each name in a text. If `declined`, words may have a case's ending."""
        folded = words(text)
        if self._keys.isdisjoint(folded) and (
            not declined or self._keys.isdisjoint(stem for w in folded for stem in _stems(w))
        ):
            return
        written = written_words(text)
        forms = [(word, *_stems(word)) if declined else (word,) for word in map(fold, written)]
        for place, some in enumerate(forms):
            for name, offset, value in (e for form in some for e in self._by_word.get(form, ())):
                start, end = place - offset, place - offset + len(name.words)
                if (
                    start >= 0
                    and end <= len(forms)
                    and all(word in forms[at] for at, word in enumerate(name.words, start))
                    and name.may_be_written("".join(written[start:end]))
                    and not (start and forms[start - 1][0] in _BEFORE_OTHERS)
                    and not (end < len(forms) and forms[end][0] in _AFTER_OTHERS)
                ):
                    yield value


def _stems(word: str) -> list[str]:
    lengths = range(max(len(word) - _LONGEST_ENDING, _SHORTEST_DECLINED), len(word))
    return [word[:length] for length in lengths]
