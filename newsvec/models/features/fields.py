"""The texts that are read in an article: headline, URL, lead text, names, places and themes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, chain, count, repeat
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from newsvec.models.arrays import Ints
from newsvec.models.article import Article, short_name
from newsvec.models.features.headline import headline_of
from newsvec.models.features.urls import is_aggregator, is_google_news, unwrapped

_LEAD_CHARACTERS = 500
_NAME_CHARACTERS = 100
_LINK = re.compile(r"https?://\S+")
_SLUG = re.compile(r"[/,.]([^/,._+-]++(?:[_+-]++[^/,._+-]++)++)")
_ID = re.compile(r"(?<![^_+-])(?=[^_+-]{4})[^_+\d-]*+\d[^_+-]*")
_DIGIT = re.compile(r"\d")


class Field(IntEnum):
    """Where in an article a word stands. The first three are prose, and the rest are lists."""

    HEADLINE = 0
    SLUG = 1
    TEXT = 2
    PERSON = 3
    ORGANIZATION = 4
    PLACE = 5
    NAME = 6
    THEME = 7


class Items(NamedTuple):
    """The texts in each field of n articles. Only the start of a long field is read.

    Attributes:
        texts: The first `prose` of them are prose. Names and themes follow, each only once.
        starts: Field f of article a has the items from `starts[f * n + a]` to the next.
        indices: Each item's place in `texts`.
        headlines: Each article's `headline_of`.
    """

    texts: list[str]
    prose: int
    starts: Ints
    indices: Ints
    headlines: list[str]


def items_of(articles: Sequence[Article]) -> Items:
    """Collect the texts of `articles`, field by field."""
    headlines = [headline_of(article) for article in articles]
    prose = [*headlines, *[slug_of(article.url) for article in articles]]
    prose += [_lead(article.text) for article in articles if article.text]
    lists: list[Sequence[str]] = [article.persons[:6] for article in articles]
    lists += [article.organizations[:4] for article in articles]
    lists += [() if a.derived_names else [*map(_short_place, a.locations[:6])] for a in articles]
    lists += [() if article.derived_names else article.names[:14] for article in articles]
    lists += [article.themes[:16] for article in articles]
    places: dict[str, int] = defaultdict(count(len(prose)).__next__)
    listed = map(places.__getitem__, chain.from_iterable(lists))
    indices = np.fromiter(chain(range(len(prose)), listed), np.int32)
    has_text = [bool(article.text) for article in articles]
    counts = chain(repeat(1, 2 * len(articles)), has_text, map(len, lists))
    starts = np.fromiter(accumulate(counts, initial=0), np.int64)
    texts = [text[:_LEAD_CHARACTERS] for text in chain(prose, places)]
    return Items(texts, len(prose), starts, indices, headlines)


def slug_of(url: str) -> str:
    """Return the part of a URL's path that reads like a headline, without its ids, if one does."""
    if is_aggregator(url) and is_google_news(url := unwrapped(url)):
        return ""
    path = url[:1000].partition("?")[0].partition("#")[0].split("/", 3)[3:]
    longest = ""
    for slug in _SLUG.findall("/" + unquote(path[0])) if path else ():
        if len(slug) > len(longest):
            words = _ID.sub("", slug) if _DIGIT.search(slug) else slug
            longest = words if len(words) > len(longest) else longest
    return longest


@lru_cache(1 << 14)
def _short_place(place: str) -> str:
    return short_name(place[:_NAME_CHARACTERS])


def _lead(text: str) -> str:
    return _LINK.sub(" ", text[:4000]).lstrip()
