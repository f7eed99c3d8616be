"""A caller's own articles, which are embedded or matched but never published."""

import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.fields import key_of
from newsvec.streams.inputs.parsing.json_articles import KEYS, article_from_json

OwnArticle = Article | Mapping[str, object] | str
"""An article, the fields of one as in JSON Lines (`url` and `time` are optional), or a headline."""

OwnArticles = OwnArticle | Iterable[OwnArticle] | Iterable[Any]
"""One of those, several, or a pandas, Polars or Arrow table with one in each row."""

_NO_URL = "https://unpublished.invalid/"
_KNOWN_KEYS = {key for keys in KEYS.values() for key in keys}


def own_articles(given: OwnArticles) -> list[Article]:
    """Return what was given as a list of `Article`.

    Raises:
        InputError: One cannot be used; the message says which.
    """
    rows = _rows_of(given)
    if rows is None:
        return [own_article(given)]
    articles = []
    for place, row in enumerate(rows):
        try:
            articles.append(own_article(row))
        except InputError as error:
            raise InputError(f"Row {place}: {error}") from error
    return articles


def own_article(given: object) -> Article:
    """Return an `OwnArticle`, or a row of a table, as an `Article`.

    Raises:
        InputError: A field cannot be read, or there is nothing to embed.
    """
    if isinstance(given, Article):
        return given
    fields = {key: _plain(value) for key, value in _fields_of(given) if _is_known(key)}
    try:
        article = article_from_json(fields, url=_NO_URL, time=datetime.now(UTC).isoformat())
    except ValueError as error:
        raise InputError(f"The article cannot be read: {error}.") from error
    names = article.persons + article.organizations + article.names + article.locations
    if not (article.title or article.text or names or article.themes or article.url != _NO_URL):
        raise InputError("The article is empty. Give it a title, text or names.")
    return article


def _rows_of(given: Any) -> Iterable[object] | None:
    """Return the articles of a table or another collection, or None for one article alone."""
    if _is_pandas(given, "DataFrame"):
        return (dict(zip(given.columns, row, strict=True)) for row in given.to_numpy(object))
    if _is_pandas(given, "Series") and any(map(_is_known, given.index)):
        return None  # a table's row, and not its column
    for method in ("to_dicts", "to_pylist"):  # Polars, and Arrow
        if hasattr(given, method):
            return list(getattr(given, method)())
    is_collection = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    return given if is_collection else None


def _fields_of(given: Any) -> Iterable[tuple[str, object]]:
    if isinstance(given, Mapping) or _is_pandas(given, "Series"):
        return list(given.items())
    if hasattr(given, "_asdict"):  # as from `itertuples`
        return list(given._asdict().items())
    if isinstance(given, str) or _plain(given) is None:
        return [("title", given)]
    raise InputError(f"An article is a headline or a mapping, not {type(given).__name__}.")


def _is_known(key: object) -> bool:
    return isinstance(key, str) and key_of(key[:40]) in _KNOWN_KEYS


def _is_pandas(value: object, kind: str) -> bool:
    """A caller who has such a value has imported pandas. Nobody else should have to."""
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(
        value, getattr(pandas, kind)
    )


def _plain(value: object) -> object:
    """Return a value as JSON would hold it, and None for each kind of gap."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if value is getattr(sys.modules.get("pandas"), "NA", None) or value != value:
        return None
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return value.item() if isinstance(value, np.generic) else value
