"""Story filters: parsed from what users write, and compiled to full-text queries."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from newsvec.errors import InputError
from newsvec.models.features.titles import without_title
from newsvec.query.catalog.database import Database
from newsvec.query.catalog.tokens import EVERY_STORY, Facet, query_tokens, tag, theme_prefix
from newsvec.query.codes import ambiguity, country_codes
from newsvec.streams.inputs.parsing.fields import language_code, site_of


@dataclass(frozen=True)
class Filters:
    """Which stories to keep. A story has a word or a value when any of its articles does.

    Attributes:
        texts: Queries, of which the story must have all the words of one, in headlines or names.
        include: For each facet, values of which the story must have at least one. A theme in
            capitals is a code; any other is a code or a name.
        exclude: For each facet, values of which it must have none.
        notes: A sentence for each value that had two readings, saying which was taken.
    """

    texts: list[str] = field(default_factory=list)
    include: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    exclude: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def expression(self) -> str | None:
        """Return the FTS5 query, or None when every story passes."""
        wanted = [_any_of(map(_all_words, self.texts))] if self.texts else []
        wanted += _any_value(self.include)
        if unwanted := _any_value(self.exclude):
            return f"({' AND '.join(wanted) or _quoted(EVERY_STORY)}) NOT {_any_of(unwanted)}"
        return " AND ".join(wanted) or None

    def condition(self, column: str) -> tuple[str, dict[str, str]]:
        """Return SQL that is true where `column` is the `n` of a story that passes, and its values.

        The `+` keeps SQLite on the index that gives the order, where it can stop early.
        """
        if (expression := self.expression()) is None:
            return "1", {}
        return f"+{column} IN (SELECT rowid FROM search_index(:tokens))", {"tokens": expression}


def parse_filters(
    given: Mapping[str, Sequence[str]], occurs: Callable[[Facet, str], bool]
) -> Filters:
    """Normalise filters as users write them: `q`, each `Facet`, and each with `not_` before it.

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
    filters = Filters(values.pop("q", []), by_facet(""), by_facet("not_"), notes)
    if values:
        raise InputError(f"There is no filter {min(values)!r}.")
    return filters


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


def _all_words(text: str) -> str:
    each = [_any_of(map(_quoted, tokens)) for tokens in query_tokens(text)]
    return f"({' AND '.join(each)})" if each else '""'  # only punctuation, which no story has


def _any_value(values: Mapping[Facet, Sequence[str]]) -> list[str]:
    return [_any_of(_value(facet, v) for v in given) for facet, given in values.items() if given]


def _value(facet: Facet, value: str) -> str:
    exact = _quoted(tag(facet, value))
    if facet == "theme" and not value.isupper():
        return f"{exact} OR {_quoted(theme_prefix(value))}*"
    return exact


def _quoted(token: str) -> str:
    return f'"{token}"'


def _any_of(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries)})"
