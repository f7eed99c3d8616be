"""Turns articles and queries into the tokens of the full-text index: words, and facets' tags.

A word is indexed as it is written, and again by its English stem. Names and abbreviations have no
stem, so that "Hamas" is not "Hama" and "AIDS" is not "aid". Each pair of neighbouring words is a
token too, which is how phrases are found in an index that keeps no positions.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import Literal

from anyascii import anyascii
from Stemmer import Stemmer

from newsvec.models.article import Article, short_name
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import short_forms, theme_name

Facet = Literal["entity", "theme", "source", "country", "language"]

EVERY_STORY = "_"
"""A token that all stories have, since FTS5 can only exclude from something."""

_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TAG_BYTES = bytes.maketrans(_SEPARATORS, b"_" * len(_SEPARATORS))

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_OTHER_LATIN = re.compile("[\u00e6-\u024f]")  # letters such as ø and ł, which do not decompose
# Thai to Myanmar, Khmer, kana and Han. `\w` leaves out the vowel signs of Indic scripts too.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff"
_RUNS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+)")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_WORD_BYTES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

# A pattern that starts with a letter, and not with \b, is searched for several times faster.
_CAPITALS = r"[A-Z](?<!\w.)[A-Z]{1,3}"
_PLURAL = re.compile(rf"({_CAPITALS})s\b")
_DOTTED = re.compile(r"(?<![\w.])[A-Za-z](?:\.[A-Za-z])+\b(?:\.(?!\w))?")
_ABBREVIATION = re.compile(rf"{_CAPITALS}\b")
# Nobody looks for these, so in capitals they are abbreviations, and no other word has their stem.
_FUNCTION_WORDS = {
    *("am", "an", "as", "at", "be", "by", "do", "he", "if", "in", "is", "it", "me", "my", "no"),
    *("of", "on", "or", "so", "to", "up", "us", "we", "who"),
}

# The endings in which systems of romanisation differ: Zelensky, Zelenskyy, Zelenskiy, Zelenski.
_ROMANISED_ENDING = re.compile(r"(?<=[a-z]{3}[^aiouy])[iy][ijy]?$")
_SPELLINGS = """
kyiv kiev, kharkiv kharkov, odesa odessa, lviv lvov, luhansk lugansk, donbas donbass,
mykolaiv nikolaev nikolayev, zaporizhzhia zaporizhzhya zaporizhia zaporozhye, chornobyl chernobyl,
lukashenko lukashenka, yevgeny evgeny yevgueny, alexey aleksey, dmitry dmitrij, prigozhin prigojine,
muhammad mohammed mohammad mohamed mohamad muhammed, gaddafy qaddafy gadhafy qadhafy kadhafy,
hezbollah hizbollah hizbullah hezbullah, qaeda qaida, quran koran, taliban taleban,
uyghur uighur uygur, turkey turkiye
"""
_USUAL = {word: words[0] for words in map(str.split, _SPELLINGS.split(",")) for word in words}


def _joined(value: str) -> str:
    return fold(value).encode(errors="replace").translate(_TAG_BYTES).decode()


@lru_cache(1 << 16)
def tag(facet: Facet, value: str) -> str:
    """Return the token for a value: "Jean-Luc Roy" is `_e_jean_luc_roy`."""
    return _entity_tag(value) if facet == "entity" else f"_{facet[0]}_{_joined(value)}"


def _entity_tag(name: str) -> str:
    return "_e_" + "_".join(map(spelling, _joined(without_dots(name)).split("_")))


def theme_name_tag(name: str) -> str:
    """Return the token that all themes with this name have beside their own."""
    return f"_n_{_joined(name)}"


@lru_cache(1 << 16)
def _theme_tokens(code: str) -> str:
    return f"{tag('theme', code)} {theme_name_tag(theme_name(_joined(code).upper()))}"


def tokens_of(article: Article) -> str:
    """Return an article's tokens, with spaces between them. Some may repeat."""
    names = {*article.persons, *article.organizations, *article.names, *article.locations}
    # A place is found by "Kano" as well as by "Kano, Kano, Nigeria".
    names.update(map(short_name, article.locations), short_forms(article))
    headline = _plain_abbreviations(article.title or article.url)
    text = " ".join((headline, *article.organizations, *article.names))
    short = _abbreviations(text)
    unstemmed = set(words(" ".join((*article.persons, *article.locations))))
    if not headline.isupper():
        unstemmed |= short
    stemmed = set(words(text if headline == article.title else f"{text} {article.title}"))
    return " ".join(
        [
            EVERY_STORY,
            tag("source", article.source),
            tag("source", publisher_of(article)),
            tag("language", article.language),
            *[tag("country", country) for country in article.countries],
            *map(_theme_tokens, article.themes),
            *map(_name_tokens, names),
            *map(spelling, unstemmed),
            *map(_word_tokens, stemmed - unstemmed),
            *map(_in_capitals, short & _FUNCTION_WORDS),
            *_pairs(headline),
        ]
    )


@lru_cache(1 << 17)
def _name_tokens(name: str) -> str:
    return " ".join([_entity_tag(name), *_pairs(_plain_abbreviations(name))])


@lru_cache(1 << 17)
def _word_tokens(word: str) -> str:
    return " ".join(_forms(word))


def fold(text: str) -> str:
    """Return text without letter case or accents."""
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _OTHER_LATIN.sub(lambda letter: anyascii(letter[0]).lower(), text)


@lru_cache(1 << 17)
def spelling(word: str) -> str:
    """Return one spelling for the usual romanisations of a folded word."""
    word = _ROMANISED_ENDING.sub("y", word)
    return _USUAL.get(word, word)


def words(text: str) -> list[str]:
    """Split text, without case or accents. Unspaced scripts give characters and their pairs."""
    text = fold(text)
    if text.isascii():
        return text.encode().translate(_WORD_BYTES).decode().split()
    found = []
    for run, word in _RUNS.findall(text):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def written_words(text: str) -> list[str]:
    """Split text in order, and keep its case. Unspaced scripts give characters."""
    runs = _RUNS.findall(unicodedata.normalize("NFKC", text))
    return [each for run, word in runs for each in ([word] if word else run)]


def _pairs(text: str) -> list[str]:
    """Return a token for each two neighbouring words. Unspaced scripts have theirs in `words`."""
    pairs = pairwise(map(spelling, words(text)))
    if not text.isascii():
        return ["_".join(pair) for pair in pairs if not any(map(_IS_UNSPACED, pair))]
    return list(map("_".join, pairs))


def query_tokens(text: str, *, is_phrase: bool, case_counts: bool) -> list[tuple[str, ...]]:
    """Return what a story needs to have a word or a phrase: a token of each tuple.

    Without `case_counts`, capitals are no sign of an abbreviation.
    """
    undotted = _plain_abbreviations(text)
    short = _abbreviations(undotted) if case_counts else set()
    distinct = dict.fromkeys(words(undotted))
    if not is_phrase:
        return [_abbreviated(word) if word in short else _forms(word) for word in distinct]
    exact = [_abbreviated(word) if word in short else _forms(word)[:1] for word in distinct]
    return exact + [(pair,) for pair in _pairs(undotted)]


def _plain_abbreviations(text: str) -> str:
    """Return "US" for "U.S.", and "EV" for "EVs"."""
    return _PLURAL.sub(itemgetter(1), without_dots(text))


def without_dots(text: str) -> str:
    """Return "US" for "U.S." and "u.s"."""
    return (
        _DOTTED.sub(lambda dotted: dotted[0].replace(".", "").upper(), text)
        if "." in text
        else text
    )


def _abbreviations(text: str) -> set[str]:
    return set(map(str.lower, _ABBREVIATION.findall(text)))


def _abbreviated(word: str) -> tuple[str, ...]:
    return (_in_capitals(word),) if word in _FUNCTION_WORDS else _forms(word)[:1]


def _in_capitals(word: str) -> str:
    return f"{word}_"


def _forms(word: str) -> tuple[str, ...]:
    """Return the token for a word as it is written, and the token for its stem if it has one."""
    if not word.isascii():
        return (word,)
    stem = Stemmer("english", 0).stemWord(word)  # threads cannot share a stemmer
    return (spelling(word),) if stem in _FUNCTION_WORDS else (spelling(word), f"{stem}=")
