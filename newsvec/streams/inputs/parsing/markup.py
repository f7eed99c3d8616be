"""Plain text from titles and leads, which publishers often send as HTML."""

import html
import re
from functools import lru_cache
from html.entities import html5

from msgspec.structs import replace

from newsvec.models.article import Article

# Without its semicolon, "&copy" in "R&D&copycats" is text, which html.unescape would replace.
_REFERENCE = re.compile(r"&(#?\w{1,32};)")
# Angle brackets alone prove nothing: "vector<int>" and "the <dialog> element" are plain text.
_SIGN_OF_HTML = re.compile(
    r"""</[a-z][\w:-]{0,20}(?:\s?>|$)    # an end tag, which may be cut off
    | <[a-z][\w:-]{0,20}\s{1,20}[\w:-]{1,30}=  # a tag with an attribute
    | <(?:br|hr|p|li|div)\s?/?> | <!--""",
    re.IGNORECASE | re.VERBOSE,
)
_CUT_OFF_TAG = re.compile(
    r"(?:(?<!\S)<(?:a|p|img|div|span|h[1-6]|figure|figcaption)(?: [a-z]{0,10})?|</)$"
)
_INLINE = {
    *("a", "abbr", "b", "bdi", "big", "cite", "code", "em", "font", "i", "mark", "q", "s"),
    *("small", "span", "strong", "sub", "sup", "time", "u", "wbr"),
}
_UNSEEN = {"script", "style", "template"}
_MOST_LAYERS = 3
_MOST_TAGS = 2_000  # each stray end tag costs the parser a pass over all that are open


def plain_text(text: str) -> str:
    """Return text without HTML's tags and character references, even if it was escaped twice.

    >>> plain_text("<p>Caf&eacute; <b>re</b>opens &amp;amp; hires</p>").strip()
    'Café reopens & hires'
    >>> plain_text("AT&T says 1 < 2 in the <dialog> element")
    'AT&T says 1 < 2 in the <dialog> element'
    """
    for _ in range(_MOST_LAYERS):
        if "<" not in text and "&" not in text:
            break
        if "<![CDATA[" in text:
            text = text.replace("<![CDATA[", "").replace("]]>", "")
        text = _text_of_html(text) if _SIGN_OF_HTML.search(text) else decode_references(text)
    return _CUT_OFF_TAG.sub("", text) if "<" in text else text


def with_plain_text(article: Article) -> Article:
    """Return a stored article without markup, which release 0.1.0 kept in titles and leads."""
    return replace(article, title=plain_text(article.title), text=plain_text(article.text))


def decode_references(text: str) -> str:
    """Replace character references such as `&eacute;` and `&#39;`."""
    return _REFERENCE.sub(lambda found: _character(found[1]), text)


@lru_cache(maxsize=1 << 14)
def _character(name: str) -> str:
    return html.unescape("&" + name) if name[0] == "#" else html5.get(name, "&" + name)


def _text_of_html(text: str) -> str:
    from lxml import etree  # most input never needs it

    parser = etree.HTMLParser(target=_TextCollector(), encoding="utf-8")  # type: ignore[arg-type]
    start = "<".join(text.split("<", _MOST_TAGS)[:_MOST_TAGS])
    return str(etree.fromstring(b"<body>" + start.encode(), parser))


class _TextCollector:
    """A target for lxml's parser. It keeps what a reader would see, with spaces between blocks.

    lxml's own tree would drop whatever follows a stray `</html>`.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._unseen = 0

    def start(self, tag: str, attributes: object) -> None:
        self._unseen += tag in _UNSEEN
        self._pieces.append("" if tag in _INLINE else " ")

    def end(self, tag: str) -> None:
        self._unseen -= tag in _UNSEEN
        self._pieces.append("" if tag in _INLINE else " ")

    def data(self, text: str) -> None:
        if not self._unseen:
            self._pieces.append(text)

    def close(self) -> str:
        return " ".join("".join(self._pieces).split())
