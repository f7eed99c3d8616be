"""Reads the filters that the story list, search, the stream and the Atom feed share."""

from dataclasses import replace
from typing import Annotated, Any, get_args

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from newsvec.errors import InputError
from newsvec.query.catalog import Filters, stories
from newsvec.query.catalog.terms import Facet
from newsvec.streams.inputs.parsing.fields import language_code, site_of
from newsvec.web.countries import ambiguity, country_codes
from newsvec.web.site import CurrentSite, Site

MAX_VALUES = 50

_Words = Annotated[str, StringConstraints(max_length=300)]


def _values(description: str) -> Any:
    return Query(default_factory=list, max_length=MAX_VALUES, description=description)


def _facets(
    site: CurrentSite,
    entity: Annotated[list[str], _values("A person, organisation or place, by its whole name.")],
    theme: Annotated[list[str], _values("A GDELT theme, as `TAX_FNCACT_POLICE` or `Police`.")],
    source: Annotated[list[str], _values("A site, such as `example.com`.")],
    country: Annotated[list[str], _values("A country, as `Germany`, `GM` (FIPS), `DE` or `DEU`.")],
    language: Annotated[list[str], _values("A language, as `fra`, `fr` or `French`.")],
    not_entity: Annotated[list[str], _values("Leave out stories with this entity.")],
    not_theme: Annotated[list[str], _values("Leave out stories with this theme.")],
    not_source: Annotated[list[str], _values("Leave out stories that this site ran.")],
    not_country: Annotated[list[str], _values("Leave out stories that name this country.")],
    not_language: Annotated[list[str], _values("Leave out stories told in this language.")],
) -> Filters:
    return Filters(
        include=_by_facet(site, entity, theme, source, country, language),
        exclude=_by_facet(site, not_entity, not_theme, not_source, not_country, not_language),
    )


def _by_facet(site: Site, *lists: list[str]) -> dict[Facet, list[str]]:
    entity, theme, source, country, language = map(_not_blank, lists)
    values = (
        entity,
        [_theme(site, value) for value in theme],
        [name for value in source for name in _sites(value)],
        [code for value in country for code in _countries(site, value)],
        [_language(value) for value in language],
    )
    return dict(zip(get_args(Facet), values, strict=True))


def _not_blank(values: list[str]) -> list[str]:
    return [" ".join(value.split()) for value in values if value.strip()]


def _occurs(site: Site, facet: Facet, value: str) -> bool:
    with site.catalog.reading() as db:
        return stories.any_passes(db, Filters(include={facet: [value]}))


def _theme(site: Site, value: str) -> str:
    """Take capitals that are no story's code, such as POLICE, as a name as well."""
    return value if value.isupper() and _occurs(site, "theme", value) else value.lower()


def _sites(value: str) -> list[str]:
    """Return the sources that a site's name or a URL may be stored under.

    GDELT files a page of news.yahoo.com under yahoo.com, so a URL stands for its parent sites too.
    """
    host = site_of(value if "://" in value else f"https://{value}")
    labels = host.split(".") if "/" in value else []
    parents = [".".join(labels[-count:]) for count in (2, 3, 4) if count < len(labels)]
    return [value, host or value, *parents]


def _countries(site: Site, value: str) -> list[str]:
    """Return a country's FIPS codes, and the value itself, since users' articles may hold any."""
    codes = country_codes(value)
    fictional = site.generated and len(value) == 2
    if not (codes or fictional or _occurs(site, "country", value)):
        raise InputError(
            f"There is no country {value[:40]!r}. Give its English name, or a FIPS or ISO code."
        )
    return [*codes, value]


def _language(value: str) -> str:
    if code := language_code(value):
        return code
    raise InputError(f"There is no language {value[:40]!r}. Give it as fra, fr or French.")


Facets = Annotated[Filters, Depends(_facets)]


async def _filters(
    facets: Facets,
    q: Annotated[list[_Words], _values("Words that must all occur in headlines or names.")],
) -> Filters:
    return replace(facets, texts=_not_blank(q))


StoryFilters = Annotated[Filters, Depends(_filters)]


async def _notes(request: Request) -> list[str]:
    given = (v for name in ("country", "not_country") for v in request.query_params.getlist(name))
    return list(dict.fromkeys(filter(None, (ambiguity(value.strip()) for value in given))))


Notes = Annotated[list[str], Depends(_notes)]
"""A sentence for each filter that could have been read in two ways, saying which was taken."""
