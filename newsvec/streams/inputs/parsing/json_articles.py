"""Users' own articles, as JSON objects."""

import ast
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from newsvec.models.article import Article
from newsvec.streams import limits
from newsvec.streams.inputs.parsing import fields
from newsvec.streams.inputs.parsing.languages import language_code
from newsvec.streams.inputs.parsing.times import parse_past_time

# Each field's keys, as `key_of` writes them. The first that has a value counts.
KEYS = {
    "url": ("url", "link", "uri", "articleurl", "weburl"),
    "time": (
        *("time", "publishedat", "published", "pubdate", "publishdate", "publisheddate"),
        *("datepublished", "datetime", "timestamp", "date", "seendate"),
    ),
    "title": ("title", "headline"),
    "text": ("text", "lead", "description", "summary", "body", "content"),
    "source": ("source", "domain", "site", "publisher"),
    "language": ("language", "lang"),
    "persons": ("persons", "people", "person"),
    "organizations": ("organizations", "organisations", "orgs", "organization", "organisation"),
    "names": ("names",),
    "locations": ("locations", "places", "location"),
    "countries": ("countries",),
    "themes": ("themes", "theme"),
    "tone": ("tone",),
    "word_count": ("wordcount",),
    "events": ("events", "eventids", "event", "eventid"),
}
# In these letter cases only: Nan is a province, and Nat a person.
_MISSING = {
    *("", "-", "N/A", "n/a", "#N/A", "NA", "<NA>", "NaN", "nan", "NaT"),
    *("None", "none", "NULL", "null", "\\N"),
}
_SEPARATOR = re.compile(r"[;|\n]")
_SEPARATOR_OR_COMMA = re.compile(r"[;|\n,]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_LIST_LITERAL_CHARS = 100_000
_key = lru_cache(maxsize=256)(fields.key_of)


def parse_object(line: bytes) -> dict[str, Any]:
    """Read one line of JSON Lines. NaN, which Python writes for a gap, is allowed.

    Raises:
        ValueError: It is not a JSON object, or is nested too deeply.
    """
    too_deep = ValueError(f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep")
    try:
        # An array with an object on each line differs from JSON Lines only at the lines' ends.
        value = json.loads(line.decode("utf-8", "replace").strip().rstrip(","), strict=False)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(value, dict):
        raise ValueError("the line is not a JSON object")
    if line.count(b"[") + line.count(b"{") > limits.MAX_JSON_DEPTH and _is_too_deep(value):
        raise too_deep
    return value


def article_from_json(mapping: Mapping[str, object], **defaults: str) -> Article:
    """Read an article that has a `url` and a `time`. docs/input.md lists the other keys.

    `defaults` stand in for fields that the mapping lacks.

    Raises:
        ValueError: A value is missing, of the wrong kind or ambiguous; the message says which.
    """
    given = {_key(key[:40]): value for key, value in mapping.items() if not is_missing(value)}
    values = {
        field: next((given[key] for key in keys if key in given), defaults.get(field))
        for field, keys in KEYS.items()
    }

    def text(field: str, max_chars: int) -> str:
        return fields.one_line(_text(values[field], field), max_chars)

    def names(field: str) -> tuple[str, ...]:
        return fields.distinct_names(
            " ".join(name.split()) for name in _items(values[field], field)
        )

    url = fields.checked_url(_text(values["url"], "url"))
    if values["time"] is None:
        raise ValueError("the time is missing")
    events = (fields.whole_number(item, "event id") for item in _items(values["events"], "events"))
    word_count = fields.measure(text("word_count", 40).replace(",", ""), 1e9)
    return Article(
        id=fields.article_id(url),
        url=url,
        time=parse_past_time(_text(_with_date(values["time"], given.get("date")), "time")),
        title=text("title", limits.MAX_TITLE_CHARS),
        source=text("source", limits.MAX_NAME_CHARS) or fields.site_of(url),
        text=text("text", limits.MAX_TEXT_CHARS),
        language=language_code(text("language", 40)),
        persons=names("persons"),
        organizations=names("organizations"),
        names=names("names"),
        locations=names("locations"),
        countries=tuple(code for code in names("countries") if len(code) == 2),
        themes=names("themes"),
        tone=fields.measure(text("tone", 40), 100),
        word_count=None if word_count is None or word_count < 0 else int(word_count),
        events=tuple(dict.fromkeys(events))[: limits.MAX_EVENTS],
    )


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
    if isinstance(value, dict) and "name" in value:  # as news APIs give sources and entities
        value = value["name"]
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        kind = {bool: "true or false", dict: "an object"}.get(type(value), "a list")
        raise ValueError(f"{field} holds {kind} where text belongs")
    text = str(value)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _items(value: object, field: str) -> list[str]:
    """Read a list, one item alone, or a list that was saved as text."""
    if isinstance(value, str):
        value = _split(value.strip(), field)
    items = value if isinstance(value, list | tuple) else [value]
    return [_text(item, field) for item in items[: limits.MAX_LIST_ITEMS] if not is_missing(item)]


def _split(text: str, field: str) -> object:
    if text.startswith("[") and text.endswith("]"):
        try:
            return ast.literal_eval(text[:_MAX_LIST_LITERAL_CHARS])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise ValueError(f"{field} is text that only looks like a list") from None
    if field in ("themes", "events", "countries"):
        return _SEPARATOR_OR_COMMA.split(text)
    items = _SEPARATOR.split(text)
    if len(items) == 1 and "," in text and field != "locations":
        raise ValueError(f"{field} {text[:60]!r} may be one name or several; use a JSON list")
    return items
