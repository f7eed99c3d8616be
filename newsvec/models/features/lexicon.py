"""The characters and words that the encoder knows, in a form that compiled code can search."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from newsvec.models.arrays import Floats, Ints, lean_kernel

SEPARATOR, LOWER, UPPER, DIGIT, UNSPACED, JOINER = range(6)
"""The classes of characters. `UNSPACED` is of scripts that put no space between words."""
CLASS, LOWERED, LATIN = range(3)
"""The columns of an alphabet. `LATIN` packs up to four ASCII letters, the first lowest."""
SALIENCE, RARITY, PROPER, PLACE = range(4)
"""The columns of `Lexicon.priors`."""

UNKNOWN = 0
"""The row of no word. Its vector is zero."""

_NEWLINE = ord("\n")
_ROW_BITS = np.uint64(20)
_ROW_MASK = np.uint64((1 << 20) - 1)


class Lexicon(NamedTuple):
    """An alphabet and a list of lower-case words. Each word has a row in the static table.

    Attributes:
        alphabet: A row for each of the first 65,536 code points: uint32, (65536, 3).
        hashes: An open-addressed table of each word's hash, with its row in the low bits.
        translations: For each row, the key of its English translation, or 0: uint32.
        priors: For each row, the length of its vector, how rare it is in news, and the
            probabilities that it is a proper noun and a place: float32, (rows, 4).
    """

    alphabet: Ints
    hashes: Ints
    translations: Ints
    priors: Floats

    @classmethod
    def of(cls, alphabet: Ints, words: str, translations: Ints, priors: Floats) -> Self:
        """Index `words`, each of which ends with a newline. The first is `UNKNOWN`, and empty."""
        index = np.zeros(2 << len(priors).bit_length(), np.uint64)
        _fill_index(code_points(words), index)
        return cls(alphabet, index, translations, priors)


def code_points(text: str) -> Ints:
    """Return the characters of `text` as uint32."""
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def offsets_of(texts: Sequence[str]) -> Ints:
    """Return where each of `texts` begins when they are joined, and where the last ends."""
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
    return offsets


@lean_kernel
def mix(state: np.uint64, value: int | np.integer) -> np.uint64:
    """Return the hash of a sequence that had the hash `state`, after one more value."""
    mixed = (np.uint64(state) + np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(29)


@lean_kernel
def hash_of(values: Ints, start: int, end: int) -> np.uint64:
    """Return the hash of `values[start:end]`."""
    state = np.uint64(0)
    for at in range(start, end):
        state = mix(state, values[at])
    return mix(state, 0)


@lean_kernel
def row_of(index: Ints, letters: Ints, start: int, end: int) -> int:
    """Return the row of the word `letters[start:end]`, which may be `UNKNOWN`."""
    wanted = hash_of(letters, start, end) >> _ROW_BITS
    at = np.int64(wanted) & (len(index) - 1)
    while index[at] and index[at] >> _ROW_BITS != wanted:
        at = (at + 1) & (len(index) - 1)
    return int(np.int64(index[at] & _ROW_MASK))


@lean_kernel
def likely_row(index: Ints, word_hash: np.uint64) -> int:
    """Return a word's row if it is in the first place that `row_of` tries, or else `UNKNOWN`."""
    wanted = word_hash >> _ROW_BITS
    entry = index[np.int64(wanted) & (len(index) - 1)]
    return int(np.int64(entry & _ROW_MASK) * (entry >> _ROW_BITS == wanted))


@lean_kernel
def _fill_index(words: Ints, index: Ints) -> None:
    start = row = 0
    for end in range(len(words)):
        if words[end] == _NEWLINE:
            word = hash_of(words, start, end) >> _ROW_BITS
            at = np.int64(word) & (len(index) - 1)
            while index[at]:
                at = (at + 1) & (len(index) - 1)
            index[at] = word << _ROW_BITS | np.uint64(row)
            start, row = end + 1, row + 1
