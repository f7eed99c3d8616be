"""Users' own articles: JSON objects, Python mappings, headlines and data frames."""

import ast
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.streams import limits
from newsvec.streams.inputs.parsing import validation
from newsvec.streams.inputs.parsing.markup import plain_text
from newsvec.streams.inputs.parsing.times import parse_past_time
from newsvec.streams.inputs.parsing.validation import language_code

# Each field's keys, as `key_of` writes them. The first that has a value counts.
KEYS = {
    "url": ("url", "link", "uri", "articleurl", "weburl"),
    "time": (
        *("time", "publishedat", "published", "pubdate", "publishdate", "publisheddate"),
        *("datepublished", "datetime", "timestamp", "date", "seendate"),
    ),
    "title": ("title", "headline"),
    "text": ("text", "lead", "description", "summary", "body", "content"),
    "source": ("source", "sourcename", "domain", "site", "publisher"),
    "language": ("language", "lang"),
    "persons": ("persons", "people", "person"),
    "organizations": ("organizations", "organisations", "orgs", "organization", "organisation"),
    "names": ("names",),
    "locations": ("locations", "places", "location"),
    "derived_names": ("derivednames",),
    "countries": ("countries",),
    "themes": ("themes", "theme"),
    "tone": ("tone",),
    "word_count": ("wordcount",),
    "events": ("events", "eventids", "event", "eventid"),
}
FORMULA_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#ERROR!"}
# In these letter cases only: Nan is a province, and Nat a person.
_MISSING = {
    *("", "-", "N/A", "n/a", "#N/A", "NA", "<NA>", "NaN", "nan", "NaT"),
    *("None", "none", "NULL", "null", "\\N"),
    *FORMULA_ERRORS,
}
_SEPARATOR = re.compile(r"[;|\n]")
_SEPARATOR_OR_COMMA = re.compile(r"[;|\n,]")
# pandas saves an array as ['A' 'B'], which Python would read as the one name "AB".
_NO_COMMA = re.compile(r"""(?<=[^\s\[,])(['"])\s+(['"])(?=[^,\]])""")
_THOUSANDS = re.compile(r"(?<!\d{4})[,.'\u2019 ](?=\d{3}\b)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_LIST_LITERAL_CHARS = 100_000
_TOO_DEEP = f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep"
_NAME_LISTS = ("persons", "organizations", "names", "locations", "countries", "themes")
_decode_json = json.JSONDecoder(strict=False).decode

OwnArticle = Article | Mapping[str, object] | str
"""An article, the fields of one as in JSON Lines (`url` and `time` are optional), or a headline."""

OwnArticles = OwnArticle | Iterable[OwnArticle] | Iterable[Any]
"""One of those, several, or a pandas, Polars or Arrow table with one in each row."""

NO_URL = "https://unpublished.invalid/"
NO_TIME = datetime(1900, 1, 1, tzinfo=UTC)

T = TypeVar("T")

_STAND_INS = {"url": NO_URL, "time": NO_TIME.isoformat()}
_CONTENT = {"title", "text", "url", "persons", "organizations", "names", "locations", "themes"}
_FIELDS = {key: (rank, field) for field, keys in KEYS.items() for rank, key in enumerate(keys)}


def parse_object(line: str) -> dict[str, Any]:
    """Read one line of JSON Lines. NaN, which Python writes for a gap, is allowed.

    Raises:
        ValueError: It is not a JSON object, or is nested too deeply.
    """
    try:
        # An array with an object on each line differs from JSON Lines only at the lines' ends.
        value = _decode_json(line.strip().rstrip(","))
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if not isinstance(value, dict):
        raise ValueError("the line is not a JSON object")
    if line.count("[") + line.count("{") > limits.MAX_JSON_DEPTH and _is_too_deep(value):
        raise ValueError(_TOO_DEEP)
    return value


def article_from_json(mapping: Mapping[str, object], **defaults: str) -> Article:
    """Read an article that has a `url` and a `time`. docs/input.md lists the other keys.

    `defaults` stand in for fields that the mapping lacks.

    Raises:
        ValueError: A value is missing, of the wrong kind or ambiguous; the message says which.
    """
    values: dict[str, object] = dict(defaults)
    for key, field in _fields_by_key(tuple(mapping)):
        if not is_missing(value := mapping[key]):
            values[field] = value

    def text(field: str, max_chars: int) -> str:
        return (
            validation.one_line(_text(values[field], field), max_chars) if field in values else ""
        )

    def prose(field: str, max_chars: int) -> str:
        marked_up = _text(values.get(field), field)[: 10 * max_chars]
        return validation.one_line(plain_text(marked_up), max_chars)

    url = validation.checked_url(_text(values.get("url"), "url"))
    if "time" not in values:
        raise ValueError("the time is missing")
    article = Article(
        id=validation.article_id(url),
        url=url,
        time=parse_past_time(_text(_with_date(values["time"], values.get("date")), "time")),
        title=prose("title", limits.MAX_TITLE_CHARS),
        source=text("source", limits.MAX_NAME_CHARS) or validation.site_of(url),
        text=prose("text", limits.MAX_TEXT_CHARS),
        language=language_code(text("language", 40)),
    )
    if str(values.get("derived_names")).strip().lower() in ("true", "1", "1.0"):
        values = {f: value for f, value in values.items() if f not in ("names", "locations")}
    for field in _NAME_LISTS:
        if field in values:
            names = (" ".join(name.split()) for name in _items(values[field], field))
            setattr(article, field, validation.distinct_names(names))
    if article.countries:
        article.countries = tuple(code for code in article.countries if len(code) == 2)
    if "tone" in values:
        article.tone = validation.measure(text("tone", 40), 100)
    if "word_count" in values:
        words = validation.measure(_THOUSANDS.sub("", text("word_count", 40)), 1e9)
        article.word_count = None if words is None or words < 0 else int(words)
    if "events" in values:
        ids = (
            validation.whole_number(item, "event id") for item in _items(values["events"], "events")
        )
        article.events = tuple(dict.fromkeys(ids))[: limits.MAX_EVENTS]
    return article


@lru_cache(maxsize=16)  # a file's rows nearly all have the same keys
def _fields_by_key(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pair each known key with its field. Of a field's keys, the one that counts comes last."""
    plain = [(key, validation.key_of(key[:40])) for key in keys]
    known = sorted((pair for pair in plain if pair[1] in _FIELDS), key=lambda p: -_FIELDS[p[1]][0])
    dates = [(key, "date") for key, name in known if name == "date"]
    return [(key, _FIELDS[name][1]) for key, name in known] + dates


def is_missing(value: object) -> bool:
    """Tell whether a value is one of the ways to write that there is none."""
    if isinstance(value, str):
        return len(value) < 20 and value.strip() in _MISSING
    return value is None or value != value or value == [] or value == {}


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.MAX_JSON_DEPTH):
        level = [
            item
            for parent in level
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(item, dict | list)
        ]
    return bool(level)


def _with_date(time: object, date: object) -> object:
    """Put a time of day together with the date that stands under a key of its own."""
    return f"{date} {time}" if date and isinstance(time, str) and ":" in time[:3] else time


def _text(value: object, field: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() or value.isprintable() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict) and "name" in value:  # as news APIs give sources and entities
        return _text(value["name"], field)
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        kind = {bool: "true or false", dict: "an object"}.get(type(value), "a list")
        raise ValueError(f"{field} holds {kind} where text belongs")
    return str(value)


def _items(value: object, field: str) -> list[str]:
    """Read a list, one item alone, or a list that was saved as text."""
    if isinstance(value, str):
        value = _split(value.strip(), field)
    items = value if isinstance(value, list | tuple) else [value]
    return [_text(item, field) for item in items[: limits.MAX_LIST_ITEMS] if not is_missing(item)]


def _split(text: str, field: str) -> object:
    if text.startswith("[") and text.endswith("]"):
        try:  # pandas writes a list into CSV as Python's `repr`, which is not JSON
            return ast.literal_eval(_NO_COMMA.sub(r"\1,\2", text[:_MAX_LIST_LITERAL_CHARS]))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError(f"{field} is text that only looks like a list") from None
    if field in ("themes", "events", "countries"):
        return _SEPARATOR_OR_COMMA.split(text)
    items = _SEPARATOR.split(text)
    if len(items) == 1 and "," in text and field != "locations":
        raise ValueError(f"{field} {text[:60]!r} may be one name or several; use a JSON list")
    return items


def own_articles(given: OwnArticles) -> list[Article]:
    """Return what was given as a list of `Article`.

    Raises:
        InputError: One cannot be used; the message says which.
    """
    return read_each(given, own_article)


def read_each(given: OwnArticles, read: Callable[[object], T]) -> list[T]:
    """Apply `read` to one article, or to each of several. Its errors then name their row."""
    rows = _rows_of(given)
    if rows is None:
        return [read(given)]
    articles = []
    for place, row in enumerate(rows):
        try:
            articles.append(read(row))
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
    article = partial_article(given)
    if article is None:
        raise InputError("The article is empty. Give it a title, text or names.")
    if article.time == NO_TIME:
        article.time = datetime.now(UTC)
    return article


def partial_article(given: object, *, dated: bool = True) -> Article | None:
    """Like `own_article`, but leave `NO_URL` and `NO_TIME` in the gaps, and give None if empty.

    Unless `dated`, a time is not read, so none can be wrong.
    """
    if isinstance(given, Article):
        return given
    items = _fields_of(given)
    known = {key: field for key, _ in items if (field := _field_of(key))}
    if items and _CONTENT.isdisjoint(known.values()):
        keys = ", ".join(str(key) for key, _ in items)[:200]
        raise InputError(f"The article is empty. It needs a title, text or names, and has: {keys}.")
    values = {k: _plain(v) for k, v in items if k in known and (dated or known[k] != "time")}
    try:
        article = article_from_json(values, **_STAND_INS)
    except ValueError as error:
        raise InputError(f"The article cannot be read: {error}.") from error
    names = article.persons + article.organizations + article.names + article.locations
    says = article.title or article.text or names or article.themes or article.url != NO_URL
    return article if says else None


def _rows_of(given: Any) -> Iterable[object] | None:
    """Return the articles of a table or another collection, or None for one article alone."""
    if getattr(given, "shape", ())[1:] == (1,):  # a table of one column, whatever its name
        [name] = getattr(given, "column_names", getattr(given, "columns", [None]))
        if not _field_of(name):
            return list(np.asarray(given, object)[:, 0])
    if _is_pandas(given, "DataFrame"):
        return (dict(zip(given.columns, row, strict=True)) for row in given.to_numpy(object))
    if _is_pandas(given, "Series") and any(map(_field_of, given.index)):
        return None  # a table's row, and not its column
    for method in ("to_dicts", "to_pylist"):  # Polars, and Arrow
        if hasattr(given, method):
            return list(getattr(given, method)())
    is_collection = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    return given if is_collection else None


def _fields_of(given: Any) -> list[tuple[str, object]]:
    if isinstance(given, Mapping) or _is_pandas(given, "Series"):
        return list(given.items())
    if hasattr(given, "_asdict"):  # as from `itertuples`
        return list(given._asdict().items())
    if isinstance(given, str) or _plain(given) is None:
        return [("title", given)]
    raise InputError(f"An article is a headline or a mapping, not {type(given).__name__}.")


@lru_cache(maxsize=256)
def _field_of(key: object) -> str | None:
    known = _FIELDS.get(validation.key_of(key[:40])) if isinstance(key, str) else None
    return known[1] if known else None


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
