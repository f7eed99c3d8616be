"""Labels a group of articles by its most distinctive words, names and themes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, unit_rows
from newsvec.models.features.fields import Field
from newsvec.models.features.terms import Kind, Terms
from newsvec.models.features.tokenizer import TRANSLATED
from newsvec.models.insights.names import theme_name
from newsvec.models.pretrained import pretrained

_LABEL_TERMS = 3

_CANDIDATES = 80
_LISTED_WEIGHT = 0.4  # beside 1 for a term of the headline
_SAME_EVENT = 0.65  # the cosine of two articles
_SYNONYMS = 0.7  # the cosine of two terms
_WHOLE_SHARE = 0.5  # of a word's articles, for a phrase to stand for it
_PHRASE_WEIGHT = 0.5
_FOREIGN_WEIGHT = 0.4
_TELLING_LENGTH = 1.1
_WORD = re.compile(r"\w+")
_PLAIN_PHRASE = re.compile(r"\w+(?:['\u2019]s)?[ -]\w+")


class Mark(NamedTuple):
    """A distinctive term of a group: its spelling, its unit vector, and the articles with it."""

    text: str
    vector: Floats
    articles: Ints


class Vocabulary:
    """The terms of some articles' headlines and lists. Lead text and URLs are left out.

    Args:
        vectors: Each article's subject vector.
        is_english: Whether each is in English, whose words are preferred.
    """

    def __init__(self, terms: Terms, vectors: Floats, is_english: Bools) -> None:
        ranks, kinds = terms.entries.ranks, terms.entries.kinds
        in_headline, is_listed = ranks[:, Field.HEADLINE] > 0, ranks[:, Field.PERSON :].any(axis=1)
        is_telling = (kinds == Kind.THEME) | (~terms.is_light & (kinds != Kind.NUMBER))
        self._terms, self._vectors, self._is_english = terms, vectors, is_english
        self._entries = np.flatnonzero((in_headline | is_listed) & is_telling)
        self._owners = terms.owners[self._entries]
        self._weights = np.where(in_headline[self._entries], 1, _LISTED_WEIGHT)
        _, self._columns = np.unique(terms.entries.keys[self._entries], return_inverse=True)
        self._counts = np.bincount(self._columns, self._weights)
        # One site's boilerplate marks nothing, unless that site is nearly all that there is.
        self._fewest_sites = min(2, 1 + len(np.unique(terms.sources)) // 10)

    def marks(self, members: Bools, count: int) -> list[Mark]:
        """Return the terms that mark some of the articles, best first.

        A term marks them if it runs through many of their events, few other articles have it, and
        its meaning is theirs. No two say the same, and a word that mostly stands in one phrase
        gives way to the phrase.
        """
        own = np.flatnonzero(members[self._owners])
        scores = self._scores(own, members)
        best = np.argsort(-scores, kind="stable")[: min(_CANDIDATES, np.count_nonzero(scores))]
        uses = [own[self._columns[own] == column] for column in best]
        if not uses:
            return []
        vectors, specificity = self._meanings(self._entries[[use[0] for use in uses]])
        closeness = (vectors @ self._vectors[members].mean(axis=0)).clip(0.01)
        found = [
            Mark(self._text(u), v, self._owners[u]) for u, v in zip(uses, vectors, strict=True)
        ]
        weights = [_FOREIGN_WEIGHT if self._is_foreign_word(mark) else 1 for mark in found]
        merits = scores[best] * specificity * np.sqrt(closeness) * weights
        found = [found[at] for at in np.argsort(-merits, kind="stable") if len(found[at].text) > 1]
        chosen: list[Mark] = []
        for mark in found:
            if len(chosen) == count:
                break
            whole = mark._replace(text=_whole(mark, found))
            if not any(_say_the_same(whole, other) for other in chosen):
                chosen.append(whole)
        return chosen

    def _is_foreign_word(self, mark: Mark) -> bool:
        """An RSS feed may give a wrong language, so one English article shows nothing."""
        return mark.text.islower() and self._is_english[mark.articles].sum() < 2

    def _scores(self, own: Ints, members: Bools) -> Floats:
        """Score every term. An event that many articles report counts little more than one."""
        columns, owners, size = self._columns[own], self._owners[own], len(self._counts)
        alike = np.ones(len(members))
        alike[members] = (self._vectors[members] @ self._vectors[members].T > _SAME_EVENT).sum(1)
        events = np.bincount(
            columns, self._weights[own] / np.maximum(alike[owners], 1) ** 0.7, size
        )
        purity = np.bincount(columns, self._weights[own], size) / (self._counts + 2)
        by_site = np.unique(columns << 32 | self._terms.sources[owners])
        sites = np.bincount(by_site >> 32, minlength=size)
        usable = (np.bincount(columns, minlength=size) > 1) & (sites >= self._fewest_sites)
        return np.asarray(usable * np.sqrt(events * np.minimum(events, sites) * purity))

    def _meanings(self, entries: Ints) -> tuple[Floats, Floats]:
        """Return terms' unit vectors, and their specificity: low for "goes", 1 for "election"."""
        found, table = self._terms.entries, pretrained().table
        pieces, shares, kinds = found.pieces[entries], found.shares[entries], found.kinds[entries]
        vectors = unit_rows(table.pool(np.arange(len(entries) + 1), pieces, shares))
        of_word = np.minimum(table.lengths[pieces[:, 0]] / _TELLING_LENGTH, 1) ** 2
        specificity = np.where((kinds == Kind.WORD) & (shares[:, 0] == 1), of_word, 1)
        return vectors, np.where(kinds == Kind.PHRASE, _PHRASE_WEIGHT, specificity)

    def _text(self, use: Ints) -> str:
        """Return how a term is mostly written, in English if it can be, or "" if it reads badly."""
        entries, found = self._entries[use], self._terms.entries
        if found.kinds[entries[0]] == Kind.THEME:
            return theme_name(self._terms.labels(entries[:1])[0])
        english = entries[found.traits[entries] & TRANSLATED == 0]
        spans = found.spans[english if len(english) else entries, :2].tolist()
        written = Counter(self._terms.text[start:end] for start, end in spans)
        [(text, count)] = written.most_common(1)
        # Title Case and a headline's start give capitals to words that are no names.
        text = text.lower() if 3 * written[text.lower()] >= count else text
        if found.kinds[entries[0]] != Kind.PHRASE:
            return text
        if found.ranks[entries, Field.PERSON :].any():
            return text if text.count(" ") < _LABEL_TERMS else ""
        is_mixed = len({word[0].islower() for word in text.split()}) > 1  # "capital Riyadh"
        return text if _PLAIN_PHRASE.fullmatch(text) and not is_mixed else ""


def _whole(mark: Mark, found: Sequence[Mark]) -> str:
    """Return "Cyber Monday" for "Cyber", if most of the articles with the one have the other."""
    least, stems = _WHOLE_SHARE * len(mark.articles), _stems(mark.text)
    longer = (m.text for m in found if len(m.articles) >= least and stems < _stems(m.text))
    return next(longer, mark.text)


def _say_the_same(one: Mark, other: Mark) -> bool:
    return bool(_stems(one.text) & _stems(other.text) or one.vector @ other.vector > _SYNONYMS)


def _stems(text: str) -> set[str]:
    return {word[:4] for word in _WORD.findall(text.lower())}


def labels_of(groups: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield a label for each group's terms, such as "Police, crime, Paris".

    A label that would duplicate an earlier one gets further terms.
    """
    taken: set[frozenset[str]] = set()
    for terms in groups:
        count = _LABEL_TERMS
        while count < len(terms) and frozenset(terms[:count]) in taken:
            count += 1
        taken.add(frozenset(terms[:count]))
        text = ", ".join(terms[:count])
        yield text[0].upper() + text[1:] if terms[0].islower() else text  # "iPhone" stays
