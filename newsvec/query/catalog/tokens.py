"""Turns articles and queries into the tokens of the full-text index: words, and facets' tags.

A word is indexed as it is written, and again by its English stem. Names and abbreviations have no
stem, so that "Hamas" is not "Hama" and "AIDS" is not "aid".
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from anyascii import anyascii
from Stemmer import Stemmer

from newsvec.models.article import Article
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
_WORD_BYTES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

_DOTTED_OR_PLURAL = re.compile(r"\b[A-Z](?:(?:\.[A-Z])+|[A-Z]{1,3}s)\b")
_ABBREVIATION = re.compile(r"\b[A-Z]{2,4}\b")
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
    """Return the token for a value: "Jean-Luc Roy" is `_e_jean_luc_roy`.

    A theme's starts with its name, so that one prefix finds all the codes that are shown alike:
    TAX_FNCACT_POLICE is `_t_police=tax_fncact_police`.
    """
    value = _joined(value)
    if facet == "entity":
        value = "_".join(map(spelling, value.split("_")))
    elif facet == "theme":
        return theme_prefix(theme_name(value.upper())) + value
    return f"_{facet[0]}_{value}"


def theme_prefix(name: str) -> str:
    """Return how the tags of all themes with this name start."""
    return f"_t_{_joined(name)}="


def tokens_of(article: Article) -> str:
    """Return an article's tokens, with spaces between them. Some may repeat."""
    names = {*article.persons, *article.organizations, *article.names, *article.locations}
    # A place is found by "Kano" as well as by "Kano, Kano, Nigeria".
    names.update([place.partition(",")[0] for place in article.locations], short_forms(article))
    return " ".join(
        [
            EVERY_STORY,
            tag("source", article.source),
            tag("source", publisher_of(article)),
            tag("language", article.language),
            *[tag("country", country) for country in article.countries],
            *[tag("theme", theme) for theme in article.themes],
            *[tag("entity", name) for name in names],
            *_word_tokens(article),
        ]
    )


def fold(text: str) -> str:
    """Return text without letter case or accents."""
    if text.isascii():
        return text.lower()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _OTHER_LATIN.sub(lambda letter: anyascii(letter[0]).lower(), text)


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


def _word_tokens(article: Article) -> list[str]:
    """Return the tokens for the words of an article's headline and names."""
    headline = _plain_abbreviations(article.title or article.url)
    text = " ".join((headline, *article.organizations, *article.names))
    short = _abbreviations(text)
    unstemmed = set(words(" ".join((*article.persons, *article.locations))))
    if not headline.isupper():
        unstemmed |= short
    stemmed = {*words(text), *words(article.title)} - unstemmed
    return [
        *[_forms(word)[0] for word in unstemmed],
        *[token for word in stemmed for token in _forms(word)],
        *map(_in_capitals, short & _FUNCTION_WORDS),
    ]


def query_tokens(query: str) -> list[tuple[str, ...]]:
    """Return, for each word of a query, the tokens of which a story must have one."""
    query = _plain_abbreviations(query)
    is_phrase_in_capitals = query.isupper() and " " in query
    short = set() if is_phrase_in_capitals else _abbreviations(query)
    distinct = dict.fromkeys(words(query))
    return [_abbreviated(word) if word in short else _forms(word) for word in distinct]


def _plain_abbreviations(text: str) -> str:
    """Return "US" for "U.S.", and "EV" for "EVs"."""
    return _DOTTED_OR_PLURAL.sub(lambda found: found[0].replace(".", "").removesuffix("s"), text)


def _abbreviations(text: str) -> set[str]:
    return set(map(str.lower, _ABBREVIATION.findall(text)))


def _abbreviated(word: str) -> tuple[str, ...]:
    return (_in_capitals(word),) if word in _FUNCTION_WORDS else _forms(word)[:1]


def _in_capitals(word: str) -> str:
    return f"{word}_"


@lru_cache(1 << 17)
def _forms(word: str) -> tuple[str, ...]:
    """Return the token for a word as it is written, and the token for its stem if it has one."""
    if not word.isascii():
        return (word,)
    stem = Stemmer("english", 0).stemWord(word)  # threads cannot share a stemmer
    return (spelling(word),) if stem in _FUNCTION_WORDS else (spelling(word), f"{stem}=")
