"""The parameters that several routes take, with their limits."""

from difflib import get_close_matches
from typing import Annotated, Any, get_args

from fastapi import Depends, Path, Query, Request

from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.fields import site_of
from newsvec.streams.inputs.parsing.languages import language_code
from newsvec.streams.readers.catalog import Filters
from newsvec.streams.readers.catalog.terms import Facet

MAX_PAGE = 100
MAX_VALUES = 50
ID_PATTERN = "^[0-9a-f]{16}$"

Id = Annotated[str, Path(pattern=ID_PATTERN, description="Sixteen hex digits.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000, description="The `next` of the page before.")]


def _values(description: str) -> Any:
    return Query(default_factory=list, max_length=MAX_VALUES, description=description)


def _refuse_near_misses(request: Request) -> None:
    """A misspelt filter would otherwise pass every story, and look as if it had worked."""
    known = [prefix + facet for prefix in ("", "not_") for facet in get_args(Facet)]
    for name in request.query_params:
        if name not in known and (close := get_close_matches(name.lower()[:40], known, 1, 0.7)):
            raise InputError(f"There is no filter {name[:40]!r}. Did you mean {close[0]!r}?")


async def _facets(
    request: Request,
    entity: Annotated[list[str], _values("A person, organisation or place, by its whole name.")],
    theme: Annotated[list[str], _values("A GDELT theme, such as `ELECTION`.")],
    source: Annotated[list[str], _values("A site, such as `example.com`.")],
    country: Annotated[list[str], _values("A FIPS 10-4 code, such as `GM` for Germany.")],
    language: Annotated[list[str], _values("A language, as `fra`, `fr` or `French`.")],
    not_entity: Annotated[list[str], _values("Leave out stories with this entity.")],
    not_theme: Annotated[list[str], _values("Leave out stories with this theme.")],
    not_source: Annotated[list[str], _values("Leave out stories that this site ran.")],
    not_country: Annotated[list[str], _values("Leave out stories that name this country.")],
    not_language: Annotated[list[str], _values("Leave out stories told in this language.")],
) -> Filters:
    _refuse_near_misses(request)
    return Filters(
        include=_by_facet(entity, theme, source, country, language),
        exclude=_by_facet(not_entity, not_theme, not_source, not_country, not_language),
    )


def _by_facet(*lists: list[str]) -> dict[Facet, list[str]]:
    entity, theme, source, country, language = (
        [" ".join(value.split()) for value in values if value.strip()] for values in lists
    )
    if wrong := [code for code in country if len(code) != 2]:
        raise InputError(f"Give {wrong[0][:40]!r} by its FIPS 10-4 code, such as GM for Germany.")
    return {
        "entity": entity,
        "theme": theme,
        "source": [site for value in source for site in _sites(value)],
        "country": country,
        "language": [language_code(name) or name for name in language],
    }


def _sites(value: str) -> list[str]:
    """Return the sources that a site's name or a URL may be stored under.

    GDELT files a page of news.yahoo.com under yahoo.com, so a URL stands for its parent sites too.
    """
    host = site_of(value if "://" in value else f"https://{value}")
    labels = host.split(".") if "/" in value else []
    parents = [".".join(labels[-count:]) for count in (2, 3, 4) if count < len(labels)]
    return [value, host or value, *parents]


Facets = Annotated[Filters, Depends(_facets)]


async def _filters(
    facets: Facets,
    q: Annotated[
        str, Query(max_length=300, description="Words that must all occur in headlines or names.")
    ] = "",
) -> Filters:
    return Filters(q, facets.include, facets.exclude)


StoryFilters = Annotated[Filters, Depends(_filters)]
