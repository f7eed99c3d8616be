"""Cuts texts into words, in any script, in compiled code that does not hold the GIL."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Floats, Ints, lean_kernel
from newsvec.models.features.lexicon import (
    CLASS,
    DIGIT,
    JOINER,
    LATIN,
    LOWER,
    LOWERED,
    SEPARATOR,
    UNKNOWN,
    UNSPACED,
    UPPER,
    Lexicon,
    code_points,
    hash_of,
    likely_row,
    offsets_of,
    row_of,
)

CAPITAL, ACRONYM, NUMBER, TRANSLATED = 1, 2, 4, 8
"""The bits of `Words.traits`."""

_LONGEST_WORD = 40
_LONGEST_UNSPACED = 12
_STEM_LETTERS = 7  # names are spelled most freely at their ends: Zelensky, Zelenskyy, Zelenskiy
_SMALLEST_SHARE = 0.3  # a shorter part of a word is an affix, or is there by chance
_STEM_SHARE = 0.7
_FOREIGN_SHARE = 0.2
# As numbers, since compiled code would allocate strings.
_SPACE, _STOP, _COMMA, _NINE, _APOSTROPHE, _CURLY_APOSTROPHE = map(ord, " .,9'\u2019")
_S, _SS, _ING, _ED, _IAN, _IE = map(tuple, b"s ss ing ed ian ie".split())


class Words(NamedTuple):
    """The words of some texts. Text t has the rows from `starts[t]` to `starts[t + 1]`.

    Attributes:
        spans: Where each word begins and ends in the joined texts: (words, 2).
        keys: The hash of its stem, or of its English translation's: uint32.
        traits: Its bits, such as `CAPITAL`: uint8.
        pieces: Its row of the lexicon, or the rows of its two longest known parts: (words, 2).
        shares: How much of the word each piece covers: (words, 2).
    """

    starts: Ints
    spans: Ints
    keys: Ints
    traits: Ints
    pieces: Ints
    shares: Floats


def tokenize(texts: Sequence[str], lexicon: Lexicon, prose: int = 0) -> tuple[str, Words]:
    """Return the texts, normalised and joined, and their words.

    The first `prose` texts may be in any language, and their words take the keys of their English
    translations. A word in ASCII does so only among several such, or a rare name in an English text
    would be taken for a foreign word.
    """
    texts = [text if text.isascii() else unicodedata.normalize("NFKC", text) for text in texts]
    joined = "".join(texts)
    most = len(joined)  # pages that are never written cost nothing
    words = Words(
        starts=np.zeros(len(texts) + 1, np.int64),
        spans=np.empty((most, 2), np.int32),
        keys=np.empty(most, np.uint32),
        traits=np.empty(most, np.uint8),
        pieces=np.empty((most, 2), np.int32),
        shares=np.empty((most, 2), np.float32),
    )
    chars, letters = code_points(joined), np.empty(most + _LONGEST_WORD, np.uint32)
    sizes, hashes = np.empty(most, np.int32), np.empty(most, np.uint64)
    latin, english = np.empty(4 * _LONGEST_WORD, np.uint32), np.empty(most, np.uint32)
    _cut(chars, offsets_of(texts), lexicon, words, letters, sizes, hashes, latin)
    _look_up(chars, lexicon, min(prose, len(texts)), words, letters, sizes, hashes, english)
    return joined, Words._make(
        [words.starts, *(column[: words.starts[-1]] for column in words[1:])]
    )


@lean_kernel
def _cut(
    chars: Ints, offsets: Ints, lexicon: Lexicon, words: Words,
    all_letters: Ints, sizes: Ints, hashes: Ints, latin: Ints,
) -> None:  # fmt: skip
    """Find the words. Put each one's letters where it starts, and note their number and hash."""
    alphabet, index, _, _ = lexicon
    starts, spans, keys, traits, _, _ = words
    word = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            kind = _class_of(alphabet, chars[at])
            if kind in (SEPARATOR, JOINER):
                at += 1
                continue
            letters = all_letters[at : at + _LONGEST_WORD]
            if kind == UNSPACED:
                size = _read_unspaced(chars, at, end, alphabet, index, letters)
                stop, trait = at + size, 0
                key = hash_of(letters, 0, size)
            else:
                stop, size, trait = _read_spaced(chars, at, end, alphabet, letters)
                key = hash_of(latin, 0, _stem(latin, _romanise(letters, size, alphabet, latin)))
            if not _is_clitic(chars, offsets[text], at, stop):
                sizes[word], hashes[word] = size, hash_of(letters, 0, size)
                keys[word], traits[word] = key >> np.uint64(32), trait
                spans[word, 0], spans[word, 1] = at, stop
                word += 1
            at = stop
        starts[text + 1] = word


@lean_kernel
def _look_up(
    chars: Ints, lexicon: Lexicon, prose: int, words: Words,
    letters: Ints, sizes: Ints, hashes: Ints, english: Ints,
) -> None:  # fmt: skip
    """Find each word's pieces and translation.

    The lexicon is larger than a processor's cache. A loop with no branch waits for many reads at
    once, so each table is read in a loop of its own.
    """
    _, index, translations, _ = lexicon
    starts, spans, _, _, pieces, shares = words
    for word in range(starts[-1]):
        pieces[word, 0], pieces[word, 1] = likely_row(index, hashes[word]), UNKNOWN
        shares[word, 0], shares[word, 1], english[word] = 1, 0, 1
    for word in range(starts[-1]):
        if pieces[word, 0] == UNKNOWN:
            spelling = letters[spans[word, 0] :]
            is_prefix = _find_pieces(spelling, sizes[word], index, pieces, shares, word)
            english[word] = is_prefix and shares[word, 0] >= _STEM_SHARE
    for word in range(starts[prose]):
        english[word] *= translations[pieces[word, 0]]
    for text in range(prose):
        _translate(chars, words, english, starts[text], starts[text + 1])


@lean_kernel
def _translate(chars: Ints, words: Words, english: Ints, first: int, end: int) -> None:
    """Give the words of one text the keys in `english`, where they have one."""
    _, spans, keys, traits, _, _ = words
    known = 0
    for word in range(first, end):
        known += english[word] != 0
    is_foreign = known >= 2 and known >= _FOREIGN_SHARE * (end - first)
    for word in range(first, end if known else first):
        if english[word] and (is_foreign or not _is_ascii(chars, spans[word, 0], spans[word, 1])):
            keys[word] = english[word]
            traits[word] |= TRANSLATED


@lean_kernel
def _is_ascii(chars: Ints, at: int, end: int) -> bool:
    while at < end and chars[at] < 128:
        at += 1
    return at == end


@lean_kernel
def _class_of(alphabet: Ints, char: int) -> int:
    return int(alphabet[char, CLASS]) if char < len(alphabet) else SEPARATOR


@lean_kernel
def _read_spaced(
    chars: Ints, at: int, end: int, alphabet: Ints, letters: Ints
) -> tuple[int, int, int]:
    """Put a word in `letters`, in lower case. Return where it ends, its length and its traits.

    A stop or comma inside a number, and the stops of "U.S.", are part of the word but no letters.
    """
    first = last = _class_of(alphabet, chars[at])
    size = capitals = run = 0
    while at < end and size < len(letters):
        kind = _class_of(alphabet, chars[at])
        if kind in (LOWER, UPPER, DIGIT):
            letters[size] = alphabet[chars[at], LOWERED]
            size, capitals, run, last = size + 1, capitals + (kind == UPPER), run + 1, kind
        elif kind != JOINER:
            after = _class_of(alphabet, chars[at + 1]) if at + 1 < end else SEPARATOR
            is_stop = chars[at] == _STOP
            in_number = last == after == DIGIT and (is_stop or chars[at] == _COMMA)
            is_alone = at + 2 >= end or _class_of(alphabet, chars[at + 2]) == SEPARATOR
            if not (in_number or (is_stop and last == after == UPPER and run == 1 and is_alone)):
                break
            run = 0
        at += 1
    is_acronym = capitals > 1 and 2 * capitals > size
    return at, size, CAPITAL * (first == UPPER) | ACRONYM * is_acronym | NUMBER * (first == DIGIT)


@lean_kernel
def _read_unspaced(
    chars: Ints, at: int, end: int, alphabet: Ints, index: Ints, letters: Ints
) -> int:
    """Put the longest known word at `at` in `letters`, or one character. Return its length."""
    size = 0
    while size < min(end - at, _LONGEST_UNSPACED):
        if _class_of(alphabet, chars[at + size]) != UNSPACED:
            break
        letters[size] = chars[at + size]
        size += 1
    while size > 1 and row_of(index, letters, 0, size) == UNKNOWN:
        size -= 1
    return size


@lean_kernel
def _is_clitic(chars: Ints, text_start: int, start: int, end: int) -> bool:
    """Whether a word is the "s" of "Biden's", or the like."""
    if end - start > 2 or start < text_start + 2 or chars[start - 2] == _SPACE:
        return False
    return bool(chars[start - 1] == _APOSTROPHE or chars[start - 1] == _CURLY_APOSTROPHE)


@lean_kernel
def _romanise(letters: Ints, size: int, alphabet: Ints, latin: Ints) -> int:
    """Spell a word in ASCII, so that accents and script do not set it apart. Return the length."""
    length = 0
    for at in range(size):
        packed = np.int64(alphabet[letters[at], LATIN])
        while packed:
            latin[length] = packed & 0xFF
            length, packed = length + 1, packed >> 8
    return length


@lean_kernel
def _stem(latin: Ints, size: int) -> int:
    """Return the length of a word without its ending. Numbers and codes stay whole.

    It drops English inflections, cuts long words short, and drops a last vowel, which in most
    European languages marks case or gender.
    """
    for at in range(size):
        if latin[at] <= _NINE:
            return size
    if size > 3 and _ends(latin, size, _S) and not _ends(latin, size, _SS):
        size -= 1
    if size > 5 and _ends(latin, size, _ING):
        size -= 3
    elif size > 4 and _ends(latin, size, _ED):
        size -= 2
    elif size > 5 and _ends(latin, size, _IAN):
        size -= 1
    if size > 3 and latin[size - 1] == latin[size - 2]:
        size -= 1
    if size > 4 and _ends(latin, size, _IE):
        size -= 1
    size = min(size, _STEM_LETTERS)
    return size - (size > 3 and _is_vowel(latin[size - 1]))


@lean_kernel
def _ends(latin: Ints, size: int, ending: tuple[int, ...]) -> bool:
    for at in range(len(ending)):  # noqa: SIM110 - Numba compiles no generators
        if latin[size - len(ending) + at] != ending[at]:
            return False
    return True


@lean_kernel
def _is_vowel(letter: int) -> bool:
    return letter in (97, 101, 105, 111, 117, 121)


@lean_kernel
def _find_pieces(
    letters: Ints, size: int, index: Ints, pieces: Ints, shares: Floats, word: int
) -> bool:
    """Fill in a word's longest known part, and that of the longer rest. Say if it is a prefix."""
    start, end, is_prefix = 0, size, False
    shortest = max(int(np.ceil(_SMALLEST_SHARE * size)), min(size, 2))
    for piece in range(2):
        row, at, length = _longest_known(letters, start, end, shortest, index)
        pieces[word, piece], shares[word, piece] = row, length / size
        is_prefix |= piece == 0 and at == 0
        start, end = (start, at) if at - start > end - at - length else (at + length, end)
        shortest = max(shortest, 3)
    return is_prefix


@lean_kernel
def _longest_known(
    letters: Ints, start: int, end: int, shortest: int, index: Ints
) -> tuple[int, int, int]:
    """Return the row, the start and the length of the longest known word within a span."""
    for length in range(end - start, shortest - 1, -1):
        for at in range(start, end - length + 1):
            row = row_of(index, letters, at, at + length)
            if row != UNKNOWN:
                return row, at, length
    return UNKNOWN, start, 0
