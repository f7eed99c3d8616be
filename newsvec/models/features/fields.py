"""The texts that are read in an article: headline, URL, lead text, names, places and themes."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import chain, count
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from newsvec.models.arrays import Ints
from newsvec.models.article import Article
from newsvec.models.features.headline import headline_of
from newsvec.models.features.urls import is_google_news, unwrapped

_LEAD_CHARACTERS = 500
_NAME_CHARACTERS = 100
_MARKUP = re.compile(r"<[a-zA-Z/!][^<>]*>?|https?://\S+")
_SLUG = re.compile(r"(?<![^/,.])[^/,._+-]+(?:[_+-]+[^/,._+-]+)+")
_ID = re.compile(r"(?<![^_+-])(?=[^_+-]{4})[^_+\d-]*\d[^_+-]*")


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
    """

    texts: list[str]
    prose: int
    starts: Ints
    indices: Ints


def items_of(articles: Sequence[Article]) -> Items:
    """Collect the texts of `articles`, field by field."""
    lists = [read(article) for read in _READERS for article in articles]
    first_list = Field.PERSON * len(articles)
    prose = list(chain.from_iterable(lists[:first_list]))
    places: dict[str, int] = defaultdict(count(len(prose)).__next__)
    listed = map(places.__getitem__, chain.from_iterable(lists[first_list:]))
    indices = np.fromiter(chain(range(len(prose)), listed), np.int32)
    starts = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, lists), np.int64, len(lists)), out=starts[1:])
    texts = [text[:_LEAD_CHARACTERS] for text in chain(prose, places)]
    return Items(texts, len(prose), starts, indices)


def slug_of(url: str) -> str:
    """Return the part of a URL's path that reads like a headline, without its ids, if one does."""
    if is_google_news(url := unwrapped(url)):
        return ""
    path = url[:1000].partition("?")[0].partition("#")[0].split("/", 3)[3:]
    slugs = (_ID.sub("", slug) for part in path for slug in _SLUG.findall(unquote(part)))
    return max(slugs, key=len, default="")


def _lead(text: str) -> str:
    return html.unescape(_MARKUP.sub(" ", text[:4000])).lstrip()


_READERS: list[Callable[[Article], Sequence[str]]] = [
    lambda a: (html.unescape(headline_of(a)),),
    lambda a: (slug_of(a.url),),
    lambda a: (_lead(a.text),) if a.text else (),
    lambda a: a.persons[:6],
    lambda a: a.organizations[:4],
    lambda a: [place[:_NAME_CHARACTERS].partition(",")[0] for place in a.locations[:6]],
    lambda a: a.names[:14],
    lambda a: a.themes[:16],
]
