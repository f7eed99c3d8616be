"""RSS, Atom and OPML documents, read with lxml.

A feed comes from a stranger, so reading it must take linear time. feedparser's does not: its time
grows with the square of an item's categories.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, cast
from urllib.parse import urljoin

from lxml import etree

from newsvec.models.features.urls import is_aggregator
from newsvec.streams.inputs.parsing.markup import decode_references
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from newsvec.streams.limits import MAX_URL_CHARS, XML_BYTES_A_TAG

Element = etree._Element

_NAMESPACES = {
    "": "",
    "http://backend.userland.com/rss2": "",
    "http://my.netscape.com/rdf/simple/0.9/": "",
    "http://purl.org/rss/1.0/": "",
    "http://purl.org/atom/ns#": "atom:",
    "http://www.w3.org/2005/Atom": "atom:",
    "https://www.w3.org/2005/Atom": "atom:",
    "http://purl.org/dc/elements/1.1/": "dc:",
    "http://purl.org/dc/terms/": "dc:",
    "http://purl.org/rss/1.0/modules/content/": "content:",
    "http://rssnamespace.org/feedburner/ext/1.0": "feedburner:",
    "http://search.yahoo.com/mrss/": "media:",
}
# For each key of an article, the elements that may hold it. The first that has text counts.
_ELEMENTS = {
    "time": (
        *("pubdate", "atom:published", "atom:issued", "dc:date", "dc:issued", "dc:created"),
        *("atom:updated", "atom:modified", "dc:modified"),
    ),
    "title": ("title", "atom:title", "dc:title", "media:title"),
    "text": (
        *("description", "atom:summary", "dc:description", "content:encoded", "atom:content"),
        "media:description",
    ),
    "language": ("language", "dc:language"),
}
_IN_KNOWN_NAMESPACES = [f"{{{namespace}}}*" for namespace in _NAMESPACES]
_XML = "{http://www.w3.org/XML/1998/namespace}"
_BLOCKS = [f"{{*}}{tag}" for tag in ("p", "br", "div", "li", "td", "th", "h1", "h2", "h3", "h4")]
_MOST_LINKS = 10
_KINDS = {"html": "a web page", "opml": "an OPML list", "rss": "a feed", "feed": "a feed"}

# Feeds are full of "AT&T" and "&nbsp;". Escaped, they reach `plain_text` as they were written.
_CDATA_OR_STRAY_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos);)", re.DOTALL
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\x1b"))
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}encoding\s?=\s?["']([\w.-]{1,40})""")


class Item(NamedTuple):
    """An item of a feed: its line, and its values under the keys of JSON Lines."""

    line: int
    values: dict[str, str]


class Channel(NamedTuple):
    """An RSS or Atom document: its title, and `size` items, each read as it is taken."""

    title: str
    size: int
    items: Iterator[Item]


def read_feed(data: bytes, max_bytes: int, url: str = "", charset: str | None = None) -> Channel:
    """Read RSS 0.9 to 2.0, or Atom. Nothing that the document names is opened.

    Args:
        data: The document.
        max_bytes: The limit on its size, from which the limit on its tags follows.
        url: Where it came from, which relative links start from.
        charset: Its encoding, if it declares none and is not UTF-8.

    Raises:
        UnreadableError: It is no feed, or is damaged or past a limit.
    """
    root = _parse(data, max_bytes, charset, "an RSS or Atom feed", ("rss", "rdf", "feed"))
    channel = next(root.iterchildren("{*}channel"), root)
    about = _children(channel)
    language = (_first(about, _ELEMENTS["language"]) or root.get(_XML + "lang", ""))[:40]
    base = _based(url or _link(about, "")[:MAX_URL_CHARS], root)
    parents = [root] if channel is root else [channel, root]  # in RSS 1.0, items follow the channel
    elements = [each for parent in parents for each in parent.iterchildren("{*}item", "{*}entry")]
    items = (_item(each, base, language) for each in elements)
    return Channel(_first(about, _ELEMENTS["title"]), len(elements), items)


def read_opml(data: bytes, max_bytes: int) -> list[tuple[int, str]]:
    """Return the line and address of each feed in an OPML list. Raises UnreadableError."""
    root = _parse(data, max_bytes, None, "an OPML list", ("opml",))
    return [
        (_line(outline), decode_references(str(value)).strip())
        for outline in root.iter("{*}outline")
        for name, value in outline.items()
        if name.lower() == "xmlurl" and value.strip()
    ]


def _parse(
    data: bytes, max_bytes: int, charset: str | None, wanted: str, roots: tuple[str, ...]
) -> Element:
    if data.count(b"<") + data.count(b"=") + data.count(b"&") > max_bytes // XML_BYTES_A_TAG:
        most = f"{max_bytes // XML_BYTES_A_TAG:,} tags, attributes and references"
        raise UnreadableError(f"has more than the limit of {most}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnreadableError("is UTF-16; save it as UTF-8")
    data = data.removeprefix(codecs.BOM_UTF8).translate(None, _CONTROLS).lstrip()
    if b"<!ENTITY" in data:
        raise UnreadableError("declares XML entities, which are not allowed")
    data = _CDATA_OR_STRAY_AMPERSAND.sub(lambda found: found[1] or b"&amp;", data)
    # lxml cannot fall back on the HTTP header's charset, so the declaration is read here.
    declared = _DECLARED_ENCODING.match(data)
    encoding = declared[1].decode() if declared else charset or "utf-8"
    if encoding.lower() in ("utf-8", "utf8"):  # sites cut their leads in the middle of a character
        data = data.decode(errors="replace").encode()
    root, parser = None, _parser(encoding)
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(data, parser)
    kind = "" if root is None else root.tag.rpartition("}")[2].lower()
    if root is None or kind not in roots:
        found = f"{_KINDS[kind]}, " if kind in _KINDS else ""
        raise UnreadableError(f"is {found}not {wanted}")
    for error in parser.error_log.filter_from_fatals():
        # Text after the end does no harm. After any other error, libxml2 recovers wrong text.
        if error.type_name != "ERR_DOCUMENT_END":
            cause = f"line {error.line}: {error.message.strip()[:100]}"
            raise UnreadableError(f"is damaged or cut off ({cause})")
    return root


def _parser(encoding: str) -> etree.XMLParser:
    try:
        return etree.XMLParser(encoding=encoding, recover=True, resolve_entities=False)
    except (LookupError, ValueError):
        raise UnreadableError(f"is in the unknown encoding {encoding[:40]!r}") from None


def _children(parent: Element) -> dict[str, list[Element]]:
    """Return an element's children in the known namespaces, by name as `_ELEMENTS` writes it."""
    children: dict[str, list[Element]] = {}
    for child in parent.iterchildren(*_IN_KNOWN_NAMESPACES):
        namespace, _, name = child.tag.lstrip("{").rpartition("}")
        children.setdefault(_NAMESPACES[namespace] + name.lower(), []).append(child)
    return children


def _item(element: Element, base: str, language: str) -> Item:
    children = _children(element)
    for group in children.get("media:group", ())[:1]:
        children = _children(group) | children
    values = {key: _first(children, names) for key, names in _ELEMENTS.items()}
    values["language"] = values["language"] or element.get(_XML + "lang") or language
    values["url"] = _link(children, _based(base, element))
    if is_aggregator(values["url"]):  # elsewhere, <source> is the feed that was quoted
        values["source"] = _first(children, ("source",))
    return Item(_line(element), values)


def _line(element: Element) -> int:
    return cast(int, element.sourceline)


def _first(children: dict[str, list[Element]], names: tuple[str, ...]) -> str:
    return next(filter(None, (_text(e) for name in names for e in children.get(name, ()))), "")


def _text(element: Element) -> str:
    """Return an element's text. Escaped HTML stays, and XHTML loses its tags."""
    if not len(element):
        return (element.text or "").strip()
    etree.strip_elements(element, "{*}script", "{*}style", with_tail=False)
    for block in element.iter(*_BLOCKS):
        block.tail = f" {block.tail or ''}"
    return etree.tostring(element, encoding="unicode", method="text", with_tail=False).strip()


def _link(children: dict[str, list[Element]], base: str) -> str:
    """Return the address of the page, or "" if none is on the web."""

    def named(*names: str) -> list[Element]:
        return [element for name in names for element in children.get(name, ())]

    pages = [e for e in named("atom:link") if e.get("rel", "alternate") == "alternate"]
    pages.sort(key=lambda page: "html" not in page.get("type", "html"))
    ids = [e for e in named("guid", "atom:id") if e.get("isPermaLink", "").lower() != "false"]
    ids = [e for e in ids if _is_on_web(e.text or "")]
    for element in [*named("feedburner:origlink", "link"), *pages, *ids][:_MOST_LINKS]:
        link = decode_references((element.get("href") or element.text or "").strip())
        if link and _is_on_web(url := _joined(_based(base, element), link)):
            return url
    return ""


def _based(base: str, element: Element) -> str:
    """Return what relative links start from, within an element."""
    return _joined(base, element.get(_XML + "base", ""))[:MAX_URL_CHARS]


def _joined(base: str, link: str) -> str:
    try:
        return link if _is_on_web(link) else urljoin(base, link)
    except ValueError:
        return ""


def _is_on_web(url: str) -> bool:
    return url.lstrip()[:8].lower().startswith(("http://", "https://"))
