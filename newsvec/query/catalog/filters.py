"""Story filters: parsed from what users write, and compiled to SQL on the table `stories`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, get_args

import numpy as np

from newsvec.errors import InputError
from newsvec.models.article import without_title
from newsvec.query.catalog.database import Database
from newsvec.query.catalog.tokens import EVERY_STORY, Facet, query_tokens, tag, theme_name_tag
from newsvec.query.codes import ambiguity, country_codes
from newsvec.streams.inputs.parsing.times import parse_time_or_age
from newsvec.streams.inputs.parsing.validation import language_code, site_of

_QUOTES = str.maketrans(dict.fromkeys("“”„«»", '"'))
# A minus before a digit is a sign, as in "-5 degrees". A quote that is left open runs to the end.
_TERM = re.compile(r'(-(?![\d\s]))?(?:"([^"]*)"?|([^\s"]+))')
_HAS_WORD = re.compile(r"[^\W_]")


_NO_STORY = '"__"'
_TIME_OF_DAY = re.compile(r":|\dT\d|\d{9}|\d ?[ap]\.?m\b", re.IGNORECASE)
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")  # in a URL, a bare + is a space


FEW_STORIES = 10_000
"""Up to so many matches are quicker to fetch and sort than to look for along an index."""

_MATCHES = "SELECT coalesce(group_concat(rowid), '') FROM search_index(?) WHERE rowid >= ?"


class Term(NamedTuple):
    """A word, or with `is_phrase` some words that must stand together as they are written."""

    text: str
    is_phrase: bool = False


class WordQuery(NamedTuple):
    """A parsed query. A story must have a term of each of `wanted`, and none of `unwanted`.

    Attributes:
        is_plain: It is only words, with no phrase and no operator.
    """

    wanted: list[list[Term]]
    unwanted: list[Term]
    is_plain: bool

    @property
    def subject(self) -> str:
        """The words that are looked for, without operators and exclusions."""
        return " ".join(term.text for terms in self.wanted for term in terms)


def parse_query(text: str) -> WordQuery:
    """Parse what a user typed. Nothing is an error: an operator that joins nothing is a word."""
    found = [
        (bool(minus), Term(phrase or word, not word))
        for minus, phrase, word in _TERM.findall(text.translate(_QUOTES))
        if _HAS_WORD.search(phrase or word)
    ]
    wanted: list[list[Term]] = []
    unwanted: list[Term] = []
    operator, is_plain = "", True
    for place, (is_excluded, term) in enumerate(found, 1):
        operators = ("NOT", "AND", "OR") if wanted else ("NOT",)
        if term.text in operators and not (term.is_phrase or is_excluded) and place < len(found):
            operator, is_plain = term.text, False
            continue
        if is_excluded or operator == "NOT":
            unwanted.append(term)
        elif operator == "OR":
            wanted[-1].append(term)
        else:
            wanted.append([term])
        operator, is_plain = "", is_plain and not (is_excluded or term.is_phrase)
    return WordQuery(wanted, unwanted, is_plain)


@dataclass(frozen=True)
class Filters:
    """Which stories to keep. A story has a word or a value when any of its articles does.

    Attributes:
        texts: Queries, of which the story must meet one, in its headlines and names.
        include: For each facet, values of which the story must have at least one. A theme in
            capitals is a code; any other is a code or a name.
        exclude: For each facet, values of which it must have none.
        notes: A sentence for each value that had two readings, saying which was taken.
        not_texts: Queries, of which it must meet none.
        since: Its last article must be from then or later.
        until: Its first article must be from before then.
        min_sources: The fewest independent sources that it may have.
    """

    texts: list[str] = field(default_factory=list)
    include: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    exclude: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    not_texts: list[str] = field(default_factory=list)
    since: datetime | None = None
    until: datetime | None = None
    min_sources: int = 1

    def __bool__(self) -> bool:
        """Say whether any story could fail."""
        return bool(self.expression() or self.since or self.until or self.min_sources > 1)

    def expression(self) -> tuple[str, bool] | None:
        """Return the FTS5 query for the words and values, if any, and whether its matches pass."""
        wanted = [_any_of(map(_query, self.texts))] if self.texts else []
        wanted += _any_value(self.include)
        unwanted = [*map(_query, self.not_texts), *_any_value(self.exclude)]
        if wanted:
            return _all_but(wanted, unwanted), True
        return (_any_of(unwanted), False) if unwanted else None


def parse_filters(
    given: Mapping[str, Sequence[str]], occurs: Callable[[Facet, str], bool]
) -> Filters:
    """Normalise filters as users write them: `q` and each `Facet`, with or without `not_`.

    Args:
        given: The values of each filter.
        occurs: Says whether some story has a value of a facet.

    Raises:
        InputError: A filter, a country or a language is unknown.
    """
    values = {
        name: [" ".join(v.split()) for v in each if v.strip()] for name, each in given.items()
    }
    countries = values.get("country", []) + values.get("not_country", [])

    def by_facet(prefix: str) -> dict[Facet, list[str]]:
        return {
            facet: [s for v in values.pop(prefix + facet, ()) for s in _stored(facet, v, occurs)]
            for facet in get_args(Facet)
        }

    notes = list(dict.fromkeys(filter(None, map(ambiguity, countries))))
    texts, not_texts = values.pop("q", []), values.pop("not_q", [])
    filters = Filters(texts, by_facet(""), by_facet("not_"), notes, not_texts)
    if values:
        raise InputError(f"There is no filter {min(values)!r}.")
    return filters


def parse_span(since: object, until: object) -> tuple[datetime | None, datetime | None]:
    """Read `since` and `until`, each a time, an age or None. A day in `until` is included whole.

    Raises:
        InputError: One is no time, or they are in the wrong order.
    """
    start, end = _time("since", since), _time("until", until)
    if end and end.time() == datetime.min.time() and not _TIME_OF_DAY.search(str(until)):
        end = min(end, datetime(9999, 12, 30, tzinfo=UTC)) + timedelta(days=1)
    if start and end and start >= end:
        raise InputError("since must be earlier than until.")
    return start, end


def _time(name: str, value: object) -> datetime | None:
    if value is None or not (text := str(value).strip()):
        return None
    try:
        return parse_time_or_age(_LOST_PLUS.sub(r"\1+\2", text))
    except ValueError as error:
        raise InputError(f"{name}: {error}.") from None


def _stored(facet: Facet, value: str, occurs: Callable[[Facet, str], bool]) -> list[str]:
    """Return the values that records may hold for one that a user gave."""
    if facet == "theme":  # capitals that are no story's code, such as POLICE, are a name
        return [value if value.isupper() and occurs(facet, value) else value.lower()]
    if facet == "source":
        return _sites(value)
    if facet == "country":  # users' articles may hold any value
        if (codes := country_codes(value)) or occurs(facet, value):
            return [*codes, value]
        raise InputError(
            f"There is no country {value[:40]!r}. Give its English name, or a FIPS or ISO code."
        )
    if facet == "language":
        if code := language_code(value):
            return [code]
        raise InputError(f"There is no language {value[:40]!r}. Give it as fra, fr or French.")
    return list(dict.fromkeys([value, without_title(value)]))


def _sites(value: str) -> list[str]:
    """Return the sources that a site's name or a URL may be stored under.

    GDELT files a page of news.yahoo.com under yahoo.com, so a URL stands for its parent sites too.
    """
    host = site_of(value if "://" in value else f"https://{value}")
    labels = host.split(".") if "/" in value else []
    parents = [".".join(labels[-count:]) for count in (2, 3, 4) if count < len(labels)]
    return [value, host or value, *parents]


def facet_occurs(db: Database, facet: Facet, value: str) -> bool:
    """Say whether some story, merged or not, has a value."""
    return bool(
        db.execute("SELECT 1 FROM search_index(?) LIMIT 1", [_value(facet, value)]).fetchone()
    )


def _query(text: str) -> str:
    """Return the FTS5 query for a user's. Only tokens go into it, and they hold no syntax."""
    query = parse_query(text)
    case_counts = not (query.is_plain and text.isupper() and " " in text)

    def all_tokens(term: Term) -> str:
        tokens = query_tokens(term.text, is_phrase=term.is_phrase, case_counts=case_counts)
        return f"({' AND '.join(_any_of(map(_quoted, each)) for each in tokens) or _NO_STORY})"

    wanted = [_any_of(map(all_tokens, terms)) for terms in query.wanted]
    return f"({_all_but(wanted, list(map(all_tokens, query.unwanted)))})"


def _all_but(wanted: list[str], unwanted: list[str]) -> str:
    if unwanted:
        return f"({' AND '.join(wanted) or _quoted(EVERY_STORY)}) NOT {_any_of(unwanted)}"
    return " AND ".join(wanted) or _NO_STORY


def _any_value(values: Mapping[Facet, Sequence[str]]) -> list[str]:
    return [_any_of(_value(facet, v) for v in given) for facet, given in values.items() if given]


def _value(facet: Facet, value: str) -> str:
    exact = _quoted(tag(facet, value))
    if facet == "theme" and not value.isupper():
        return f"{exact} OR {_quoted(theme_name_tag(value))}"
    return exact


def _quoted(token: str) -> str:
    return f'"{token}"'


def _any_of(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries)})"


class Condition(NamedTuple):
    """SQL that is true of the stories that pass, and its values. It names no table.

    Attributes:
        is_short: It lists a few rows, from which a query had best start.
    """

    sql: str
    values: dict[str, Any]
    is_short: bool = False


def condition(db: Database, filters: Filters, lowest: int = 0) -> Condition:
    """Return the test of some filters, which is right for the rows from `lowest` on.

    The full-text index lists its matches in under 0.1 µs each, but takes a millisecond to say
    whether one story is among them, and SQLite is slow to build a large set. So the matches are
    read first, and go back into the query as a short list or as a mask with a byte for each row.

    Each `+` keeps SQLite on the index that gives the order, where it can stop early.
    """
    values: dict[str, Any] = {
        "since": filters.since.timestamp() if filters.since else -math.inf,
        "until": filters.until.timestamp() if filters.until else math.inf,
        "sources": filters.min_sources,
    }
    columns = " AND ".join(
        [
            "true",
            *["+last_seen >= :since"] * bool(filters.since),
            *["+first_seen < :until"] * bool(filters.until),
            *["+sources >= :sources"] * (filters.min_sources > 1),
        ]
    )
    if (tokens := filters.expression()) is None:
        return Condition(columns, values)
    query, is_wanted = tokens
    rows = np.fromstring(db.execute(_MATCHES, [query, lowest]).fetchone()[0], np.int64, sep=",")
    if is_wanted and len(rows) <= FEW_STORIES:
        listed = f"{columns} AND n IN :rows"
        return Condition(listed, values | {"rows": rows.tolist()}, is_short=True)
    mask = np.zeros(rows.max(initial=0) + 1, np.uint8)
    mask[rows] = 1
    test = f"substr(:mask, n + 1, 1) {'IS' if is_wanted else 'IS NOT'} x'01'"
    return Condition(f"{columns} AND {test}", values | {"mask": mask.tobytes()})
