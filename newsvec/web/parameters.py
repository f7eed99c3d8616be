"""The parameters that several routes take, with their limits."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query

from newsvec.streams.catalog import Filters
from newsvec.streams.catalog.terms import Facet
from newsvec.streams.files.languages import language_code

MAX_PAGE = 100
MAX_VALUES = 50
ID_PATTERN = "^[0-9a-f]{16}$"

Id = Annotated[str, Path(pattern=ID_PATTERN, description="Sixteen hex digits.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000, description="The `next` of the page before.")]


def _values(description: str) -> Any:
    return Query(default_factory=list, max_length=MAX_VALUES, description=description)


async def _facets(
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
    return Filters(
        include=_by_facet(entity, theme, source, country, language),
        exclude=_by_facet(not_entity, not_theme, not_source, not_country, not_language),
    )


def _by_facet(*lists: list[str]) -> dict[Facet, list[str]]:
    entity, theme, source, country, language = ([v for v in vs if v.strip()] for vs in lists)
    return {
        "entity": entity,
        "theme": theme,
        "source": source,
        "country": country,
        "language": [language_code(name.strip()) or name for name in language],
    }


Facets = Annotated[Filters, Depends(_facets)]


async def _filters(
    facets: Facets,
    q: Annotated[
        str, Query(max_length=300, description="Words that must all occur in headlines or names.")
    ] = "",
) -> Filters:
    return Filters(q, facets.include, facets.exclude)


StoryFilters = Annotated[Filters, Depends(_filters)]
