"""A caller's rows as the stages need them: distinct articles, each with an id and a source."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self

import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Ints
from newsvec.models.article import Article, stable_id
from newsvec.models.features.publisher import credited
from newsvec.streams.inputs.parsing.articles import (
    NO_TIME,
    NO_URL,
    OwnArticles,
    partial_article,
    read_each,
)
from newsvec.streams.inputs.parsing.validation import site_of

EMPTY = -1
"""The place, and the story label, of a row that holds nothing."""

_NO_SOURCE = site_of(NO_URL)


def id_by_content(article: Article) -> str:
    """Return an id that only the same row has."""
    prose = article.url, article.title, article.text, article.source, article.time.timestamp()
    lists = article.persons, article.organizations, article.names, article.locations, article.themes
    return stable_id(repr(prose + lists))


@dataclass(frozen=True)
class Corpus:
    """The articles in some rows.

    Attributes:
        articles: One for each id, in order of first appearance, as its last row has it.
        places: For each row, its place in `articles`, or `EMPTY`.
    """

    articles: list[Article]
    places: Ints

    @classmethod
    def of(
        cls,
        given: OwnArticles,
        *,
        dated: bool,
        identify: Callable[[Article], str] = id_by_content,
        otherwise: datetime = NO_TIME,
    ) -> Self:
        """Read rows. Their times are read only if `dated`.

        A row with no time takes that of the row before it. If none has one, all take `otherwise`.

        Raises:
            InputError: A row cannot be read; the message says which.
        """
        rows = read_each(given, partial(partial_article, dated=dated))
        time = next((row.time for row in rows if row and row.time != NO_TIME), otherwise)
        articles: dict[str, Article] = {}
        ids: list[str | None] = []
        for row in rows:
            ids.append(id := identify(row) if row else None)
            if row and id:
                time = time if row.time == NO_TIME else row.time
                articles[id] = _completed(row, id, time)
        places = {id: place for place, id in enumerate(articles)}
        found = [places[id] if id else EMPTY for id in ids]
        return cls(list(articles.values()), np.array(found, np.int64))


def _completed(article: Article, id: str, time: datetime) -> Article:
    """An article with no publisher is its own, or what many share would pass for a template."""
    if article.url != NO_URL:
        return credited(replace(article, id=id, time=time))
    source = id if article.source == _NO_SOURCE else article.source
    return replace(article, id=id, url="", time=time, source=source)
