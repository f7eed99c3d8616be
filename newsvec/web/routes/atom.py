"""An Atom feed (RFC 4287), with one entry a story."""

import re
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Header, Query, Request, Response

from newsvec.models.article import stable_id
from newsvec.streams.readers.catalog import articles, stories
from newsvec.streams.readers.catalog.articles import Headline
from newsvec.streams.readers.catalog.ranking import Sort
from newsvec.streams.readers.catalog.stories import StoryCard
from newsvec.web.countries import country_names
from newsvec.web.filters import Notes, StoryFilters
from newsvec.web.parameters import meant_parameters
from newsvec.web.site import CurrentSite, Site

router = APIRouter(tags=["Feeds"])

MAX_ENTRIES = 1000
_UNFILTERED_ENTRIES = 50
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
    with site.catalog.reading() as db:
        page, _ = stories.list_stories(db, filters, sort, limit)
        firsts = articles.earliest(db, [story.id for story in page])
    state = repr([(story.id, story.revision, story.id in firsts) for story in page])
    headers = {"ETag": f'W/"{stable_id(state)}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    feed = _feed(site, request, max((s.last_seen for s in page), default=datetime.now(UTC)))
    if notes:
        _add(feed, "subtitle", " ".join(notes))
    feed.extend(_entry(story, firsts.get(story.id), str(request.base_url)) for story in page)
    return AtomResponse(tostring(feed, "utf-8", xml_declaration=True), headers=headers)


def _feed(site: Site, request: Request, updated: datetime) -> Element:
    home, query = str(request.base_url), sorted(meant_parameters(request))
    watched = ", ".join(_in_words(name, value) for name, value in query if name != "limit")
    name = "newsvec (generated news)" if site.generated else "newsvec"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", f"urn:newsvec:feed:{stable_id(urlencode(query))}")
    _add(feed, "title", f"{name}: {watched or 'rising stories'}")
    _add(feed, "updated", updated.isoformat())
    _add(feed, "rights", _CREDIT)
    _add(SubElement(feed, "author"), "name", name)
    SubElement(feed, "link", rel="self", href=f"{home}feed.atom?{urlencode(query)}")
    SubElement(feed, "link", href=f"{home}?{urlencode(query)}")
    return feed


def _in_words(parameter: str, value: str) -> str:
    if parameter.endswith("country"):
        value = country_names().get(value.upper(), value)
    return f"{parameter.replace('_', ' ')} {value}"


def _entry(story: StoryCard, first: Headline | None, home: str) -> Element:
    entry = Element("entry")
    _add(entry, "id", f"urn:newsvec:story:{story.id}")
    _add(entry, "title", story.headline or "Untitled story")
    _add(entry, "published", story.first_seen.isoformat())
    _add(entry, "updated", story.last_seen.isoformat())
    counts = f"Independent sources: {story.sources}. Reprints: {story.reprints}."
    origin = f"First at {first.source}. " if first and first.source else ""
    names = "; ".join(story.entities + story.places[:1])
    _add(entry, "summary", f"{origin}{counts} {names}".strip())
    SubElement(entry, "link", href=f"{home}story/{story.id}")
    if first and first.url.lower().startswith(("http://", "https://")):
        SubElement(entry, "link", rel="related", href=_NOT_XML.sub("", first.url))
    return entry


def _add(parent: Element, tag: str, text: str) -> None:
    """Add an element of plain text, which is Atom's default."""
    SubElement(parent, tag).text = _NOT_XML.sub(" ", text)
