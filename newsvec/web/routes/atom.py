"""An Atom feed (RFC 4287), with one entry a story."""

import re
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Header, Query, Request, Response

from newsvec.models.article import stable_id
from newsvec.query.catalog import stories
from newsvec.query.catalog.origins import Arrival, first_to_report
from newsvec.query.catalog.ranking import Sort
from newsvec.query.catalog.stories import StoryCard
from newsvec.streams.storage.state import read_progress
from newsvec.web.countries import country_names
from newsvec.web.filters import Notes, StoryFilters
from newsvec.web.links import home_url, valid_iri
from newsvec.web.parameters import meant_parameters
from newsvec.web.site import CurrentSite, Site

router = APIRouter(tags=["Feeds"])

MAX_ENTRIES = 1000
_UNFILTERED_ENTRIES = 50
_UNFILTERED_PER_SAGA = 3
_SITES_NAMED = 3
_LIMIT = (
    f"The most entries: by default {MAX_ENTRIES} with a filter, and {_UNFILTERED_ENTRIES} without."
)
_CREDIT = "Data from the GDELT Project, https://www.gdeltproject.org/"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class AtomResponse(Response):
    """An Atom document."""

    media_type = "application/atom+xml"


@router.head("/feed.atom", include_in_schema=False)
@router.get("/feed.atom", response_class=AtomResponse)
def atom_feed(
    site: CurrentSite,
    request: Request,
    filters: StoryFilters,
    notes: Notes,
    sort: Sort | None = None,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ENTRIES, description=_LIMIT)] = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The stories that pass the filters, for a feed reader. An entry keeps its id as it grows."""
    # A reader sees only what the feed holds when it polls, so a watchlist holds all that it can.
    is_watchlist = bool(filters.expression())
    sort = sort or ("newest" if is_watchlist else "rising")
    limit = limit or (MAX_ENTRIES if is_watchlist else _UNFILTERED_ENTRIES)
    per_saga = None if is_watchlist else _UNFILTERED_PER_SAGA
    with site.catalog.reading() as db:
        page, _ = stories.list_stories(db, filters, sort, limit, per_saga=per_saga)
        firsts = first_to_report(db, [story.id for story in page])
    state = repr([(story.id, story.revision, firsts.get(story.id)) for story in page])
    headers = {"ETag": f'W/"{stable_id(state)}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    home, updated = home_url(request), max((s.last_seen for s in page), default=datetime.now(UTC))
    feed = _feed(site, request, home, updated)
    if notes:
        _add(feed, "subtitle", " ".join(notes))
    feed.extend(_entry(story, firsts.get(story.id, []), home) for story in page)
    return AtomResponse(tostring(feed, "utf-8", xml_declaration=True), headers=headers)


def _feed(site: Site, request: Request, home: str, updated: datetime) -> Element:
    query = sorted(meant_parameters(request))
    watched = ", ".join(_in_words(name, value) for name, value in query if name != "limit")
    name = "newsvec (generated news)" if site.generated else "newsvec"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", f"urn:newsvec:feed:{_deployment(site, request)}:{stable_id(urlencode(query))}")
    _add(feed, "title", f"{name}: {watched or 'rising stories'}")
    _add(feed, "updated", updated.isoformat())
    _add(feed, "rights", _CREDIT)
    _add(SubElement(feed, "author"), "name", name)
    SubElement(feed, "link", rel="self", href=f"{home}feed.atom?{urlencode(query)}")
    SubElement(feed, "link", href=f"{home}?{urlencode(query)}")
    return feed


def _deployment(site: Site, request: Request) -> str:
    """Return an id that a deployment keeps from its first slot on, wherever it is served."""
    progress = read_progress(site.connection.store)
    return stable_id(str(progress.first_updated_at or progress.updated_at or request.base_url))


def _in_words(parameter: str, value: str) -> str:
    if parameter.endswith("country"):
        value = country_names().get(value.upper(), value)
    return f"{parameter.replace('_', ' ')} {value}"


def _entry(story: StoryCard, firsts: list[Arrival], home: str) -> Element:
    entry = Element("entry")
    _add(entry, "id", f"urn:newsvec:story:{story.id}")
    _add(entry, "title", story.headline or "Untitled story")
    _add(entry, "published", story.first_seen.isoformat())
    _add(entry, "updated", story.last_seen.isoformat())
    counts = f"Independent sources: {story.sources}. Reprints: {story.reprints}."
    names = "; ".join(story.entities + story.places[:1])
    _add(entry, "summary", f"{_origin(firsts)} {counts} {names}".strip())
    SubElement(entry, "link", href=f"{home}story/{story.id}")
    if firsts and (link := valid_iri(firsts[0].url)):
        SubElement(entry, "link", rel="related", href=link)
    return entry


def _origin(firsts: list[Arrival]) -> str:
    sites = [first.source for first in firsts if first.source]
    if not sites:
        return ""
    if len(firsts) == 1:
        return f"First at {sites[0]}{', by the time on its page' if firsts[0].by_page else ''}."
    others = " and others" if len(firsts) > len(sites[:_SITES_NAMED]) else ""
    return f"Earliest, in a tie: {', '.join(sites[:_SITES_NAMED])}{others}."


def _add(parent: Element, tag: str, text: str) -> None:
    """Add an element of plain text, which is Atom's default."""
    SubElement(parent, tag).text = _NOT_XML.sub(" ", text)
