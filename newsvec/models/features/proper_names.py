"""Finds the proper names in headlines and lead text, by their capitals and the lexicon's priors.

Inside a sentence, a capital marks a name. At its start, in Title Case and in German it says
nothing, and a word is a name only if news usually gives it a capital, or if it is unknown.
"""

import calendar
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, lean_kernel
from newsvec.models.article import TITLES
from newsvec.models.features.lexicon import PLACE, PROPER, SALIENCE, Lexicon, code_points, mix
from newsvec.models.features.tokenizer import ACRONYM, CAPITAL, NUMBER, Words, tokenize

_BEFORE_TITLES = "former prime vice deputy foreign"
_PARTICLES = "al bin da de del der di du el la le van von"
_NEVER_ALONE = """
    ai tv pc ev gb suv ipo pro max plus ultra jr inc ltd corp co st rs ii iii new
    north south east west jan et pt ct est gmt utc cet bst
    afghan african american arab argentine asian australian belgian brazilian british canadian
    catholic chinese christian cuban czech danish democrat democratic dutch egyptian english
    european finnish french german greek hungarian indian indonesian iranian iraqi irish islamic
    israeli italian japanese jew jewish korean lebanese mexican muslim nigerian norwegian pakistani
    palestinian polish portuguese republican russian saudi scottish spanish swedish swiss syrian
    taiwanese thai turkish ukrainian welsh western eastern northern southern black white united
"""

# A word's role. Only the first three may begin a name, and only the first may be one alone.
_WORD, _PARTIAL, _PARTICLE, _OF, _WEEKDAY, _MONTH, _TITLE, _BEFORE_TITLE = range(8)
# What stands before a word. The first three may be inside a name.
_SPACE, _HYPHEN, _GLUE, _PAUSE, _STOP = range(5)
_ENGLISH, _GERMAN, _OTHER = range(3)
_STYLES = {"": _ENGLISH, "eng": _ENGLISH, "deu": _GERMAN}
_BLANK, _DASH, _DOT, _AMPERSAND, _APOSTROPHE, _CURLY, _COMMA, _S = map(ord, " -.&'\u2019,s")
_A, _Z = map(ord, "AZ")

_MOST_WORDS, _MOST_LETTERS = 5, 80
_KNOWN_SHARE = 0.6  # of a word, for the prior of its longest known part to count
# Of the prior that a word is a proper noun. It is about 0.2 for "Court", and 0.7 for "House".
_UNLIKELY, _POSSIBLE, _LIKELY, _SURE = 0.05, 0.15, 0.5, 0.8
# Of a word's salience: "the" is light, "how" and "three" are plain, and an unknown word is rare.
_LIGHT, _PLAIN, _RARE = 0.3, 0.55, 1.35

Mention = tuple[int, str, int, int, int]
"""A name's text, by its place; the name as it is written; the hash of its words' stems, which most
of its inflected forms share; that of its last word's, the same if it has one word; and its bits."""

IS_PLACE, IS_TITLED, IS_CERTAIN = 1, 2, 4
"""The bits: it is one word that usually names a place; a title comes before it; and capitals show
where it begins and ends."""


class _Cues(NamedTuple):
    """The features of each word. It is `marked` if it has a capital that only a name would."""

    role: Ints
    gap: Ints
    proper: Floats
    place: Floats
    salience: Floats
    capital: Bools
    marked: Bools


class NameFinder:
    """Finds names with one lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._roles = lexicon, np.zeros(len(lexicon.priors), np.uint8)
        for role, listed in {
            _PARTIAL: [word + end for word in _NEVER_ALONE.split() for end in ("", "s")]
            + [f"{title}s" for title in sorted(TITLES)],
            _PARTICLE: _PARTICLES.split(),
            _OF: ["of"],
            _WEEKDAY: list(calendar.day_name),
            _MONTH: [*calendar.month_name[1:], *calendar.month_abbr[2:], "sept"],
            _TITLE: sorted(TITLES),
            _BEFORE_TITLE: _BEFORE_TITLES.split(),
        }.items():
            words = tokenize(listed, lexicon)[1]
            self._roles[words.pieces[words.shares[:, 0] == 1, 0]] = role

    def find(self, texts: Sequence[str], languages: Sequence[str]) -> Iterator[Mention]:
        """Return the names in some texts, in order, given the code of each text's language."""
        joined, words = tokenize(texts, self._lexicon)
        styles = np.array([_STYLES.get(language, _OTHER) for language in languages])
        kinds = np.uint8, np.uint8, np.float32, np.float32, np.float32, np.bool_, np.bool_
        cues = _Cues._make(np.empty(len(words.keys), kind) for kind in kinds)
        found = np.empty((len(words.keys), 6), np.int64)
        chars, priors = code_points(joined), self._lexicon.priors
        count = _find(chars, words, priors, self._roles, styles, cues, found)
        owners, starts, ends, stems, lasts, bits = found[:count].T.tolist()
        written = [joined[start:end] for start, end in zip(starts, ends, strict=True)]
        return zip(owners, written, stems, lasts, bits, strict=True)


@lean_kernel
def _find(
    chars: Ints, words: Words, priors: Floats, roles: Ints, styles: Ints, cues: _Cues, found: Ints
) -> int:
    """Fill in a row for each `Mention`, with its span in place of its spelling. Count them."""
    count, spans, keys = 0, words.spans, words.keys
    for text, style in enumerate(styles):
        start, end = words.starts[text], words.starts[text + 1]
        for word in range(start, end):
            _look_up(chars, words, priors, roles, start, word, cues)
        is_certain = _read_capitals(words, start, end, style, cues)
        first = start
        while first < end:
            last = _last_word(first, end, style, cues)
            if last >= first and _is_name(first, last, is_certain, style, spans, cues):
                stems = np.uint64(0)
                for word in range(first, last + 1):
                    stems = mix(stems, keys[word])
                is_place = first == last and cues.place[first] > _LIKELY
                is_titled = _is_titled(first, cues)
                row, count = found[count], count + 1
                row[0], row[1], row[2], row[4] = text, spans[first, 0], spans[last, 1], keys[last]
                row[3] = keys[last] if first == last else np.int64(stems >> np.uint64(1))
                row[5] = IS_PLACE * is_place | IS_TITLED * is_titled | IS_CERTAIN * is_certain
            first = max(first, last) + 1
    return count


@lean_kernel
def _look_up(
    chars: Ints, words: Words, priors: Floats, roles: Ints, start: int, word: int, cues: _Cues
) -> None:
    """Fill in a word's cues, but for `marked`. Its text's first word is `start`."""
    at, size = words.spans[word, 0], words.spans[word, 1] - words.spans[word, 0]
    row, share, traits = words.pieces[word, 0], words.shares[word, 0], words.traits[word]
    is_camel = size > 2 and not traits & (NUMBER | CAPITAL) and _A <= chars[at + 1] <= _Z  # iPhone
    cues.capital[word] = is_camel or traits & CAPITAL > 0
    cues.role[word] = roles[row] if share == 1 else _WORD
    cues.gap[word] = _STOP if word == start else _gap(chars, words.spans, cues.role, word)
    cues.proper[word] = cues.place[word] = 0
    cues.salience[word] = priors[row, SALIENCE] if share == 1 else _RARE
    if cues.capital[word]:
        cues.proper[word] = priors[row, PROPER] if share >= _KNOWN_SHARE and not is_camel else 1
        is_short = size <= 3 and traits & ACRONYM > 0  # "US" has half its prior from "us"
        cues.place[word] = priors[row, PLACE] * (share == 1) * (1.5 if is_short else 1)


@lean_kernel
def _gap(chars: Ints, spans: Ints, role: Ints, word: int) -> int:
    start, end = spans[word - 1, 1], spans[word, 0]
    char = chars[start]
    if end - start == 1 and char in (_BLANK, _DASH, _AMPERSAND, _APOSTROPHE, _CURLY):
        return _SPACE if char == _BLANK else _HYPHEN if char == _DASH else _GLUE
    if end - start == 2 and char == _DOT:
        is_initial = start - spans[word - 1, 0] == 1
        return _SPACE if is_initial or role[word - 1] == _TITLE else _STOP
    for at in range(start, end):
        if chars[at] not in (_BLANK, _COMMA, _APOSTROPHE, _CURLY, _S):
            return _STOP
    return _PAUSE


@lean_kernel
def _read_capitals(words: Words, start: int, end: int, style: int, cues: _Cues) -> bool:
    """Say whether a text's capitals mark its names, and update its words' cues accordingly."""
    upper = lower = acronyms = 0
    for word in range(start, end):
        acronyms += words.traits[word] & ACRONYM > 0
        is_plain = cues.role[word] == _WORD and not words.traits[word] & NUMBER
        if is_plain and cues.gap[word] != _STOP and words.spans[word, 1] - words.spans[word, 0] > 3:
            upper += cues.capital[word] and cues.proper[word] < _POSSIBLE
            lower += not (cues.capital[word] or cues.salience[word] < _LIGHT)
    is_shouted = 2 * acronyms > end - start
    is_certain = lower >= upper and style != _GERMAN and not is_shouted
    for word in range(start, end):
        cues.marked[word] = cues.capital[word] and is_certain and cues.gap[word] != _STOP
        size = words.spans[word, 1] - words.spans[word, 0]
        if words.traits[word] & ACRONYM and size < 5 and not is_shouted:
            if cues.marked[word] or cues.proper[word] > _UNLIKELY:
                cues.proper[word] = 1
        elif cues.role[word] == _WORD and size > 1 and cues.salience[word] < _LIGHT:
            cues.proper[word], cues.marked[word] = 0, False
        elif cues.capital[word] and not cues.marked[word] and style != _ENGLISH:
            # The priors are of English: they know neither these small words nor all inflections.
            if size <= 3:
                cues.proper[word] = 0
            elif words.shares[word, 0] < _KNOWN_SHARE:
                cues.proper[word] = _LIKELY
    return is_certain


@lean_kernel
def _may_begin(word: int, end: int, style: int, cues: _Cues) -> bool:
    """Say whether a name may begin with a word. At a sentence's start, the next word may show it.

    "Games" is hardly a name without "Epic", but "Musk" needs no "Watch".
    """
    role, gap, proper, _, salience, capital, marked = cues
    if role[word] > _PARTICLE:
        return False
    if marked[word] or proper[word] >= _LIKELY:
        return True
    if style != _ENGLISH or word + 1 == end or not (capital[word] and marked[word + 1]):
        return False
    if gap[word + 1] != _SPACE or role[word + 1] != _WORD:
        return False
    return bool(proper[word] >= _POSSIBLE and salience[word] >= _PLAIN and proper[word + 1] < _SURE)


@lean_kernel
def _last_word(first: int, end: int, style: int, cues: _Cues) -> int:
    """Return the last word of the run of name-like words that begins with `first`, or -1."""
    role, gap, proper, place, _, capital, marked = cues
    if not _may_begin(first, end, style, cues):
        return -1
    last = first
    for word in range(first + 1, end):
        is_after_place = place[last] > _LIKELY and role[last] == _WORD
        if gap[word] > _GLUE or role[word] >= _TITLE or role[last] == _WEEKDAY:
            break
        is_link = role[word] == _PARTICLE and style == _ENGLISH and not capital[word]
        if is_after_place and (gap[word] == _HYPHEN or not (marked[word] or is_link)):
            break  # "Israel-Hamas War", but not "Rio de Janeiro"
        if role[word] in (_OF, _WEEKDAY) and proper[last] > _SURE:
            break  # "Bank of England" and "Black Friday", but not "Biden of Delaware"
        if role[word] not in (_OF, _PARTICLE):
            is_likely = proper[word] >= _POSSIBLE or role[word] == _WEEKDAY or gap[word] == _GLUE
            if not (marked[word] or (capital[word] and is_likely)):
                break
            last = word
    return last


@lean_kernel
def _is_titled(word: int, cues: _Cues) -> bool:
    return bool(cues.gap[word] != _STOP and cues.role[word - 1] == _TITLE)


@lean_kernel
def _is_name(first: int, last: int, is_certain: bool, style: int, spans: Ints, cues: _Cues) -> bool:
    """Say whether a run of words is likely enough to be a name. One word alone needs more."""
    likeliest, is_partial = 0.0, True
    for word in range(first, last + 1):
        likeliest = max(likeliest, cues.proper[word])
        is_partial &= cues.role[word] == _PARTIAL
    if is_partial:
        return False  # "South Korean"
    if first < last:
        is_short = last - first < _MOST_WORDS and spans[last, 1] - spans[first, 0] <= _MOST_LETTERS
        return bool(is_short and likeliest >= _UNLIKELY)
    least = _UNLIKELY if cues.marked[first] else _LIKELY + 0.1 if is_certain else _SURE
    if style == _ENGLISH and cues.salience[first] < _RARE and not _is_titled(first, cues):
        # Feeds join paragraphs without a stop, so a common word's capital is weak evidence.
        least = max(least, _LIKELY if cues.salience[first] < _PLAIN else _POSSIBLE)
    return bool(
        cues.role[first] == _WORD and spans[first, 1] - spans[first, 0] > 1 and likeliest >= least
    )
