"""Every word that articles use, and where: headline, URL, lead text, names, places and themes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from newsvec.models.arrays import Bools, Ints
from newsvec.models.article import Article
from newsvec.models.verbatim.headline import clean_headline
from newsvec.models.verbatim.static import NO_PIECE
from newsvec.models.verbatim.words import (
    CAPITAL,
    COMMON,
    SPELLING,
    slug_words,
    spell_name,
    spell_theme,
    spell_word,
    words_of,
)

FIELDS = ("headline", "slug", "text", "name", "place", "theme")
HEADLINE, SLUG, TEXT, NAME, PLACE, THEME = range(len(FIELDS))

_MARKUP = re.compile(r"<[a-zA-Z/!][^<>]*>?|https?://\S+")


@dataclass(frozen=True)
class Mentions:
    """m mentions of words by n articles, field after field. Each array has m rows.

    Attributes:
        article: Whose mention it is, from 0 to n.
        field: Where it stands, as a place in `FIELDS`.
        rank: The place of its word or name in that field, from 0.
        field_size: How many words or names the field has.
        foreign: It is in a language other than English, or a script other than Latin.
        spellings: Of `SPELLING`.
        item: Its place in `items`.
        items: The words and names, as written.
        headlines: The words of each article's headline.
    """

    article: Ints
    field: Ints
    rank: Ints
    field_size: Ints
    foreign: Bools
    spellings: np.ndarray
    item: Ints
    items: list[str]
    headlines: list[list[str]]

    def proper_nouns(self) -> Bools:
        """Say which words of English headlines and lead text are names."""
        traits, in_headline = self.spellings["traits"], self.field == HEADLINE
        lower = np.bincount(self.article, in_headline & (traits == COMMON), len(self.headlines))
        # A capital says nothing at the start, or in a headline that gives every word one.
        telling = (self.rank > 0) & (lower >= 2)[self.article]
        proper = (traits == CAPITAL) | ((traits == CAPITAL | COMMON) & telling & in_headline)
        return np.asarray(proper & (in_headline | (self.field == TEXT)) & ~self.foreign)


def find_mentions(articles: Sequence[Article]) -> Mentions:
    """Return the mentions of `articles`. Only the start of a long field is read."""
    headlines = [words_of(clean_headline(a.title, a.source))[:40] for a in articles]
    fields: list[tuple[Callable[[str], bytes], Sequence[Sequence[str]]]] = [
        (spell_word, headlines),
        (spell_word, [slug_words(a.url)[:24] for a in articles]),
        (spell_word, [_lead_words(a.text) if a.text else () for a in articles]),
        (spell_name, [a.names[:16] or a.persons[:8] + a.organizations[:8] for a in articles]),
        (spell_name, [a.locations[:6] for a in articles]),
        (spell_theme, [a.themes[:16] for a in articles]),
    ]
    items: list[str] = []
    spelled: list[bytes] = []
    for spell, lists in fields:
        items += chain.from_iterable(lists)
        spelled += map(spell, items[len(spelled) :])
    sizes = np.array([list(map(len, lists)) for _, lists in fields], np.int32).ravel()
    words_an_item = np.fromiter(map(len, spelled), np.int32, len(spelled)) // SPELLING.itemsize
    item = np.repeat(np.arange(len(items)), words_an_item)
    holder = np.repeat(np.arange(len(sizes)), sizes)[item]
    field, article = np.divmod(holder, max(len(articles), 1))
    spellings = np.frombuffer(b"".join(spelled), SPELLING)
    prose = (field == HEADLINE) | (field == TEXT)
    foreign = _not_english(articles, article[prose], spellings["traits"][prose])
    return Mentions(
        article=article,
        field=field,
        rank=item - (np.cumsum(sizes) - sizes)[holder],
        field_size=sizes[holder],
        foreign=(foreign[article] | (spellings["pieces"][:, 0] == NO_PIECE)) & (field <= TEXT),
        spellings=spellings,
        item=item,
        items=items,
        headlines=headlines,
    )


def _not_english(articles: Sequence[Article], article: Ints, traits: Ints) -> Bools:
    """Go by an article's language or, if it gives none, by its longer words in lower case."""
    known = np.bincount(article, traits & ~np.uint8(CAPITAL) == COMMON, len(articles))
    unknown = np.bincount(article, traits == 0, len(articles))
    languages = np.array([each.language for each in articles], np.str_)
    return np.where(languages == "", unknown > 2 * known + 1, languages != "eng")


def _lead_words(text: str) -> list[str]:
    return words_of(_MARKUP.sub(" ", text[:4000]).lstrip()[:600])[:70]
