"""What a story can be found by: its articles' words, and a tag for each name, theme and so on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import theme_name
from newsvec.query.catalog.words import fold, index_terms, query_terms, spelling

Facet = Literal["entity", "theme", "source", "country", "language"]

EVERY_STORY = "_"
"""A term that all stories have, since FTS5 can only exclude from something."""

_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TAG_BYTES = bytes.maketrans(_SEPARATORS, b"_" * len(_SEPARATORS))


def _joined(value: str) -> str:
    return fold(value).encode(errors="replace").translate(_TAG_BYTES).decode()


@lru_cache(1 << 16)
def _tag(facet: Facet, value: str) -> str:
    """Return the term for a value: "Jean-Luc Roy" is `_e_jean_luc_roy`.

    A theme's starts with its name, so that one prefix finds all the codes that are shown alike:
    TAX_FNCACT_POLICE is `_t_police=tax_fncact_police`.
    """
    value = _joined(value)
    if facet == "entity":
        value = "_".join(map(spelling, value.split("_")))
    elif facet == "theme":
        value = f"{_joined(theme_name(value.upper()))}={value}"
    return f"_{facet[0]}_{value}"


def terms_of(article: Article) -> str:
    """Return an article's terms, with spaces between them. Some may repeat."""
    names = {*article.persons, *article.organizations, *article.names, *article.locations}
    # A place is found by "Kano" as well as by "Kano, Kano, Nigeria".
    names.update([place.partition(",")[0] for place in article.locations])
    return " ".join(
        [
            EVERY_STORY,
            _tag("source", article.source),
            _tag("source", publisher_of(article)),
            _tag("language", article.language),
            *[_tag("country", country) for country in article.countries],
            *[_tag("theme", theme) for theme in article.themes],
            *[_tag("entity", name) for name in names],
            *index_terms(article),
        ]
    )


@dataclass(frozen=True)
class Filters:
    """Which stories to keep. A story has a word or a value when any of its articles does.

    Attributes:
        texts: Queries, of which the story must have all the words of one, in headlines or names.
        include: For each facet, values of which the story must have at least one. A theme in
            capitals is a code; any other is a code or a name.
        exclude: For each facet, values of which it must have none.
    """

    texts: list[str] = field(default_factory=list)
    include: Mapping[Facet, Sequence[str]] = field(default_factory=dict)
    exclude: Mapping[Facet, Sequence[str]] = field(default_factory=dict)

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
        return f"+{column} IN (SELECT rowid FROM terms(:terms))", {"terms": expression}


def _all_words(text: str) -> str:
    each = [_any_of(map(_quoted, terms)) for terms in query_terms(text)]
    return f"({' AND '.join(each)})" if each else '""'  # only punctuation, which no story has


def _any_value(values: Mapping[Facet, Sequence[str]]) -> list[str]:
    return [_any_of(_value(facet, v) for v in given) for facet, given in values.items() if given]


def _value(facet: Facet, value: str) -> str:
    tag = _quoted(_tag(facet, value))
    if facet == "theme" and not value.isupper():
        return f"{tag} OR {_quoted(f'_t_{_joined(value)}=')}*"
    return tag


def _quoted(term: str) -> str:
    return f'"{term}"'


def _any_of(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries)})"
