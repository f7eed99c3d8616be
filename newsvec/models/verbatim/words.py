"""Cuts text into words, in any script, and gives each word its key."""

import html
import re
import struct
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from urllib.parse import unquote

import numpy as np
from anyascii import anyascii
from Stemmer import Stemmer
from xxhash import xxh32_intdigest

from newsvec.models.verbatim.static import NO_PIECE, pieces_of

MAX_PIECES = 6
SPELLING = np.dtype([("key", "<u4"), ("pieces", "<u2", MAX_PIECES), ("traits", "u1")])
"""A word's hash, its rows of the static table padded with `NO_PIECE`, and which of these it is."""

CAPITAL = 1  # it starts with one
COMMON = 2  # in lower case, it is an ordinary English word
SHORT = 4  # like most languages' articles and prepositions
NUMBER = 8

# Names are spelled most freely at their ends: Zelensky, Zelenskyy, Zelenskiy.
_STEM_LETTERS = 7
# What the stemmer leaves between a country and its people: Canada, Canadian; China, Chinese.
_NATIONAL_ENDING = re.compile(r"(?<=....)(?:ian|an|ia|es|[aio])$")
_LAST_LATIN = "\u024f"

# `\w` leaves out the vowel signs of Indian scripts, and would cut their words into letters.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[\w{_MARKS}]{{1,40}}")
_ELIDED = re.compile(r"['\u2019](?:[sStdm]|re|ve|ll)\b|\.(?<=\b[A-Z]\.)(?!\w\w)|\u200c|\u200d")
_IDEOGRAPHS = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
_UNSPACED = re.compile(f"([{_IDEOGRAPHS}]+)|[{_UNSPACED_LETTERS}]+")
_EXTENSION = re.compile(r"\.\w{2,5}$")

_stem = Stemmer("english", 0).stemWord
_pack = struct.Struct(f"<I{MAX_PIECES}HB").pack


def words_of(text: str) -> list[str]:
    """Return the words of `text`. A script without spaces gives overlapping runs of letters."""
    text = html.unescape(text)
    if text.isupper():
        text = text.title()
    if not text.isascii():
        text = _UNSPACED.sub(_overlapping_runs, unicodedata.normalize("NFKC", text))
    return _WORD.findall(_ELIDED.sub("", text))


def _overlapping_runs(found: re.Match[str]) -> str:
    text, size = found[0], 2 if found[1] else 4
    runs = (text[at : at + size] for at in range(max(len(text) - size, 0) + 1))
    return f" {' '.join(runs)} "


def slug_words(url: str) -> list[str]:
    """Return the words of the part of a URL's path that reads like a headline, if one does."""
    address = _EXTENSION.sub("", url[:1000].partition("?")[0].partition("#")[0])
    parts = unquote(address).replace("_", "-").replace("+", "-").split("/")[3:]
    best: list[str] = []
    for part in parts:
        if part.count("-") >= max(len(best), 1):
            words = [  # longer runs with digits in them are ids
                word
                for word in part.split("-")
                if (len(word) <= 40 if word.isalpha() else len(word) < 4 and word.isalnum())
            ]
            if len(words) > len(best) and sum(map(str.isdigit, words)) < len(words) - 1:
                best = words
    return best


@lru_cache(1 << 16)
def spell_word(word: str) -> bytes:
    """Return a word's `SPELLING`. Its key ignores case, accents, script and English endings."""
    if _UNSPACED.match(word):
        return _spelling(word, "")
    latin = anyascii(word).replace("'", "")
    stem = latin.lower().replace(",", "")
    if stem.isalpha():
        stem = _NATIONAL_ENDING.sub("", _stem(stem))[:_STEM_LETTERS]
    # To the static table, all the words of another script mean much the same.
    meaning = latin if word[0] <= _LAST_LATIN else ""
    return _spelling(stem, meaning, _traits(word, latin))


@lru_cache(1 << 15)
def spell_name(name: str) -> bytes:
    """Return the `SPELLING` of each word of a name, or of a place's most specific part."""
    own = name[:100].partition(",")[0]
    if own.islower() or own.isupper():
        own = own.title()
    is_plain = own.isascii() and own.replace(" ", "").isalpha()  # most are, and most are new
    return b"".join(map(spell_word, (own.split() if is_plain else words_of(own))[:6]))


@lru_cache(1 << 13)
def spell_theme(theme: str) -> bytes:
    """Return a theme's `SPELLING`. It means its last word, as in NATURAL_DISASTER_FLOOD."""
    return _spelling(f"#{theme}", theme.rpartition("_")[2][:40].lower())


def _traits(word: str, latin: str) -> int:
    if not latin[:1].isalpha():
        return NUMBER
    is_acronym = len(word) > 1 and word.isupper()
    return (
        CAPITAL * word[0].isupper()
        | COMMON * (word.lower() in _common_words() and not (is_acronym and len(word) < 4))
        | SHORT * (len(latin) < 4 and not is_acronym)
    )


@cache
def _common_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("common_words.txt").read_text().split())


def _spelling(key: str, meaning: str, traits: int = 0) -> bytes:
    pieces = pieces_of(meaning) if meaning else []
    padded = (pieces + [NO_PIECE] * MAX_PIECES)[:MAX_PIECES]
    return _pack(xxh32_intdigest(key.encode()), *padded, traits)
