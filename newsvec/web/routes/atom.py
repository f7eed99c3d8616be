"""An Atom feed (RFC 4287), with one entry a story."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Request, Response

from newsvec.models.article import stable_id
from newsvec.streams.readers.catalog import stories
from newsvec.streams.readers.catalog.ranking import Sort
from newsvec.streams.readers.catalog.stories import StoryCard
from newsvec.web.parameters import Limit, StoryFilters
from newsvec.web.site import CurrentSite

router = APIRouter(tags=["Feeds"])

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
    sort: Sort = "rising",
    limit: Limit = 50,
) -> AtomResponse:
    """The stories that pass the filters, for a feed reader. An entry keeps its id as it grows."""
    with site.catalog.reading() as db:
        page, _ = stories.list_stories(db, filters, sort, limit)
    home, query = str(request.base_url), sorted(request.query_params.multi_items())
    watched = ", ".join(f"{k.replace('_', ' ')} {v}" for k, v in query if k != "limit")
    name = "newsvec (generated news)" if site.generated else "newsvec"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", f"urn:newsvec:feed:{stable_id(urlencode(query))}")
    _add(feed, "title", f"{name}: {watched or 'rising stories'}")
    updated = max((story.last_seen for story in page), default=datetime.now(UTC))
    _add(feed, "updated", updated.isoformat())
    _add(feed, "rights", _CREDIT)
    _add(SubElement(feed, "author"), "name", name)
    SubElement(feed, "link", rel="self", href=f"{home}feed.atom?{urlencode(query)}")
    SubElement(feed, "link", href=f"{home}?{urlencode(query)}")
    feed.extend(_entry(story, home) for story in page)
    return AtomResponse(tostring(feed, "utf-8", xml_declaration=True))


def _entry(story: StoryCard, home: str) -> Element:
    entry = Element("entry")
    _add(entry, "id", f"urn:newsvec:story:{story.id}")
    _add(entry, "title", story.headline or "Untitled story")
    _add(entry, "published", story.first_seen.isoformat())
    _add(entry, "updated", story.last_seen.isoformat())
    counts = f"Independent sources: {story.sources}. Reprints: {story.reprints}."
    _add(entry, "summary", f"{counts} {'; '.join(story.entities + story.places[:1])}".strip())
    SubElement(entry, "link", href=f"{home}story/{story.id}")
    return entry


def _add(parent: Element, tag: str, text: str) -> None:
    """Add an element of plain text, which is Atom's default."""
    SubElement(parent, tag).text = _NOT_XML.sub(" ", text)
