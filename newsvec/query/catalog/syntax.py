"""The syntax of a query in words: quoted phrases, OR, and exclusions."""

import re
from typing import NamedTuple

_QUOTES = str.maketrans(dict.fromkeys("“”„«»", '"'))
# A minus before a digit is a sign, as in "-5 degrees". A quote that is left open runs to the end.
_TERM = re.compile(r'(-(?![\d\s]))?(?:"([^"]*)"?|([^\s"]+))')
_HAS_WORD = re.compile(r"[^\W_]")


class Term(NamedTuple):
    """A word, or with `is_phrase` some words that must stand together as they are written."""

    text: str
    is_phrase: bool = False


class WordQuery(NamedTuple):
    """A parsed query. A story must have a term of each of `wanted`, and none of `unwanted`.

    Attributes:
        is_plain: It is only words, with no phrase and no operator.
    """

    wanted: list[list[Term]]
    unwanted: list[Term]
    is_plain: bool

    @property
    def subject(self) -> str:
        """The words that are looked for, without operators and exclusions."""
        return " ".join(term.text for terms in self.wanted for term in terms)


def parse_query(text: str) -> WordQuery:
    """Parse what a user typed. Nothing is an error: an operator that joins nothing is a word."""
    found = [
        (bool(minus), Term(phrase or word, not word))
        for minus, phrase, word in _TERM.findall(text.translate(_QUOTES))
        if _HAS_WORD.search(phrase or word)
    ]
    wanted: list[list[Term]] = []
    unwanted: list[Term] = []
    operator, is_plain = "", True
    for place, (is_excluded, term) in enumerate(found, 1):
        operators = ("NOT", "AND", "OR") if wanted else ("NOT",)
        if term.text in operators and not (term.is_phrase or is_excluded) and place < len(found):
            operator, is_plain = term.text, False
            continue
        if is_excluded or operator == "NOT":
            unwanted.append(term)
        elif operator == "OR":
            wanted[-1].append(term)
        else:
            wanted.append([term])
        operator, is_plain = "", is_plain and not (is_excluded or term.is_phrase)
    return WordQuery(wanted, unwanted, is_plain)
