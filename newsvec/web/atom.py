"""An Atom feed (RFC 4287), with one entry a story."""

import re
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from fastapi import APIRouter, Header, Query, Request, Response

from newsvec.models.article import stable_id
from newsvec.query.catalog.profile import FirstReport
from newsvec.query.catalog.stories import Sort, StoryCard
from newsvec.query.codes import country_names
from newsvec.query.news import News
from newsvec.streams.storage.state import read_progress
from newsvec.web.dependencies import CurrentNews, StoryFilters, meant_parameters
from newsvec.web.guard import LOCAL_NAMES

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

_HOST = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?")
_FORWARDED = re.compile(r'(proto|host)="?([^";\s]+)', re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")

_WEB_URL = re.compile(r"(https?://[^/?#]+)([^#]*)(#?)(.*)", re.IGNORECASE | re.DOTALL)
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_NOT_IN_HOST = re.compile(r'[\x00-\x20"<>\\^`{|}\x7f-\xa0\ufff0-\uffff]')
_IN_PATH = "/?:@!$&'()*+,;=%"


class AtomResponse(Response):
    """An Atom document."""

    media_type = "application/atom+xml"


@router.head("/feed.atom", include_in_schema=False)
@router.get("/feed.atom", response_class=AtomResponse)
def atom_feed(
    news: CurrentNews,
    request: Request,
    filters: StoryFilters,
    sort: Sort | None = None,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ENTRIES, description=_LIMIT)] = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The stories that pass the filters, for a feed reader. An entry keeps its id as it grows."""
    # A reader sees only what the feed holds when it polls, so a watchlist holds all that it can.
    is_watchlist = bool(filters)
    sort = sort or ("newest" if is_watchlist else "rising")
    limit = limit or (MAX_ENTRIES if is_watchlist else _UNFILTERED_ENTRIES)
    per_saga = None if is_watchlist else _UNFILTERED_PER_SAGA
    page = news.stories(filters, sort, limit, per_saga=per_saga).stories
    firsts = news.first_reports([story.id for story in page])
    state = repr([(story.id, story.revision, firsts.get(story.id)) for story in page])
    headers = {"ETag": f'W/"{stable_id(state)}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    home, updated = home_url(request), max((s.last_seen for s in page), default=datetime.now(UTC))
    feed = _feed(news, request, home, updated)
    if filters.notes:
        _add(feed, "subtitle", " ".join(filters.notes))
    feed.extend(_entry(story, firsts.get(story.id, []), home) for story in page)
    return AtomResponse(tostring(feed, "utf-8", xml_declaration=True), headers=headers)


def _feed(news: News, request: Request, home: str, updated: datetime) -> Element:
    query = sorted(meant_parameters(request))
    watched = ", ".join(_in_words(name, value) for name, value in query if name != "limit")
    name = "newsvec (generated news)" if news.generated else "newsvec"
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", f"urn:newsvec:feed:{_deployment(news, request)}:{stable_id(urlencode(query))}")
    _add(feed, "title", f"{name}: {watched or 'rising stories'}")
    _add(feed, "updated", updated.isoformat())
    _add(feed, "rights", _CREDIT)
    _add(SubElement(feed, "author"), "name", name)
    SubElement(feed, "link", rel="self", href=f"{home}feed.atom?{urlencode(query)}")
    SubElement(feed, "link", href=f"{home}?{urlencode(query)}")
    return feed


def _deployment(news: News, request: Request) -> str:
    """Return an id that a deployment keeps from its first slot on, wherever it is served."""
    progress = read_progress(news.connection.store)
    return stable_id(str(progress.first_updated_at or progress.updated_at or request.base_url))


def _in_words(parameter: str, value: str) -> str:
    if parameter.endswith("country"):
        value = country_names().get(value.upper(), value)
    return f"{parameter.replace('_', ' ')} {value}"


def _entry(story: StoryCard, firsts: list[FirstReport], home: str) -> Element:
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


def _origin(firsts: list[FirstReport]) -> str:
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


def home_url(request: Request) -> str:
    """Return the dashboard's address as the client knows it.

    Where a proxy may have hidden that, it is "./", which the client resolves by itself. The
    headers need no trust, since they shape only the answer to the request that brought them.
    """
    headers = request.headers
    said = {k.lower(): v for k, v in _FORWARDED.findall(_first(headers.get("forwarded")))}
    scheme = (said.get("proto") or _first(headers.get("x-forwarded-proto"))).lower()
    forwarded_host = said.get("host") or _first(headers.get("x-forwarded-host"))
    host = _HOST.fullmatch(forwarded_host or headers.get("host", ""))
    if not host:
        return "./"
    is_own_port = host[2] == str(request.scope["server"][1])
    if scheme in ("http", "https") and (forwarded_host or not is_own_port):
        return f"{scheme}://{host[0]}/"
    # Unless it is told otherwise, nginx adds no header, but speaks HTTP/1.0.
    is_proxied = request.scope["http_version"] == "1.0" or any(
        name.startswith(_PROXY_HEADERS) for name in headers
    )
    is_direct = not is_proxied and host[1].lower() in LOCAL_NAMES
    return f"http://{host[0]}/" if is_direct else "./"


def _first(values: str | None) -> str:
    """Return what the proxy nearest to the client wrote."""
    return (values or "").partition(",")[0].strip()


def valid_iri(url: str) -> str | None:
    """Percent-encode what RFC 3987 forbids in a publisher's URL. Only http and https are links."""
    parts = _WEB_URL.fullmatch(_STRAY_PERCENT.sub("%25", url))
    if not parts or _NOT_IN_HOST.search(parts[1]):
        return None
    origin, path, mark, fragment = parts.groups()
    return origin + quote(path, _IN_PATH) + mark + quote(fragment, _IN_PATH)
