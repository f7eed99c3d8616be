"""Tells which parts of a URL name a page, and which only say how a reader came to it."""

import base64
import re
from functools import lru_cache
from urllib.parse import unquote

from newsvec.models.article import stable_id

_TRACKING_TAG = re.compile(
    r"(utm|itm|mtm|pk|mc|ns|hsa|oly|vero|at)_\w+|\w*clid|[gw]braid|gad_\w+|_ga|_gl|_hs(enc|mi)"
    r"|igsh(id)?|mkt_tok|mibextid|srsltid|li_fat_id|ck_subscriber_id|trk|xtor|smid|smtyp|taid"
    r"|(cmp|oc|nc|s_c)id|cmp|ito|ref|ref_(src|url)|referr?er|guccounter|guce_\w+"
    r"|srcref|feed(type|name)|wt[._]mc(_id)?|traffic_source|sr_share|ftag|icid|intcmp",
    re.IGNORECASE,
)
# Parameters that choose a page's form, and those that are tags only with such a value.
_FORM = re.compile(
    r"(_?amp|is_?amp|amp_js_v|amp_gsa|usqp|mobile|rss)(=.*)?|m=[01]"
    r"|(output(type)?|format|view|mode?|src|source|from|via|origin|share)"
    r"=(amp|mobile|(rss|feed|twitter|facebook|newsletter|e?mail)\w*)",
    re.IGNORECASE,
)
_PARTS = re.compile(
    r"(?:https?://)?(?:(?:www\d?|m|mobile|amp)\.)*([^/?#]*)"
    r"(/[^?#]*)?(?:\?([^#]*))?(?:#(.*))?",
    re.IGNORECASE | re.DOTALL,
)
_PATH_FORM = re.compile(r"/amp(?=/|$)|/amp\.html$|[._-]amp(?=\.html?$)|\.amp$|/index\.(html?|php)$")

_GOOGLE = r"google(?:\.com?)?(?:\.[a-z]{2})?"
_AGGREGATOR = re.compile(
    rf"(?:https?://)?+(?:(?P<google>news\.{_GOOGLE})|(?:www\.)?{_GOOGLE}(?=/url|/amp/)"
    r"|feedproxy\.google\.com|(?:www\.)?(?:bing|msn|flipboard|newsbreak|duckduckgo)\.com"
    r"|[\w-]++\.(?:(?:feedburner|feedsportal|smartnews|search\.yahoo)\.com|cdn\.ampproject\.org)"
    r"|lm?\.facebook\.com|out\.reddit\.com|web\.archive\.org"
    r"|apple\.news|flip\.it|t\.co|bit\.ly|ow\.ly|dlvr\.it|trib\.al|lnkd\.in)/",
    re.IGNORECASE,
)
_IN_QUERY = re.compile(r"[?&;/](?:url|u|q|uddg|RU)=(https?(?:%3[Aa][^&#/]+|:[^&#]+))")
_IN_PATH = re.compile(r"(?:amp|[cv])/(?:s/)?([\w-]+\.[\w.-]+/.*)|web/\d+\w*/(https?://.*)")
_GOOGLE_TOKEN = re.compile(r"/(?:articles|read)/([\w-]{20,})", re.ASCII)
_IN_TOKEN = re.compile(rb'\x08\x13"([\x80-\xff]?[\x00-\x7f])(?=https?://)')
_MOST_WRAPPINGS = 3
_aggregator_in = lru_cache(4096)(_AGGREGATOR.match)  # each URL of a batch is asked about thrice


def is_tracking_tag(parameter: str) -> bool:
    """Say whether a query parameter is one that mailers, adverts and social sites add to links."""
    return bool(_TRACKING_TAG.fullmatch(parameter))


def is_aggregator(url: str) -> bool:
    """Say whether a URL is at a service that links to, or carries, other publishers' articles."""
    return bool(_aggregator_in(url))


def is_google_news(url: str) -> bool:
    """Say whether a URL is at Google News, which ends each title with the outlet's name."""
    return bool((aggregator := _aggregator_in(url)) and aggregator["google"])


def unwrapped(url: str) -> str:
    """Return the URL that an aggregator's link holds, or else `url`. Nothing is fetched."""
    for _ in range(_MOST_WRAPPINGS):
        if not (aggregator := _aggregator_in(url)):
            break
        if inner := _IN_PATH.match(url, aggregator.end()):
            url = inner[2] or f"https://{inner[1]}"
        elif inner := _IN_QUERY.search(url):
            url = unquote(inner[1])
        elif (token := _GOOGLE_TOKEN.search(url)) and (decoded := _url_in_token(token[1])):
            url = decoded
        else:
            break
    return url


def _url_in_token(token: str) -> str:
    """Google News's older tokens are protocol buffers that hold the URL. Newer ones are opaque."""
    try:
        message = base64.urlsafe_b64decode(token + "==")
    except ValueError:
        return ""
    if not (field := _IN_TOKEN.match(message)):
        return ""
    length = sum((byte & 127) << 7 * place for place, byte in enumerate(field[1]))
    return message[field.end() :][:length].decode(errors="replace")


def page_key(url: str) -> str:
    """Return an id that the usual variants of a page's URL share.

    It leaves out an aggregator's wrapping, the scheme, `www.`, mobile and AMP forms, a final slash,
    tracking tags, the order of parameters, percent-encoding, and a fragment unless that is a route
    such as `#/story/7`.
    """
    parts = _PARTS.fullmatch(unwrapped(url.strip()))
    assert parts, "every part is optional"
    host, path, query, fragment = parts.groups("")
    if "amp" in path or "/index." in path:
        path = _PATH_FORM.sub("", path)
    pairs = sorted(filter(_names_page, query.replace("&amp;", "&").split("&"))) if query else ()
    route = fragment if fragment.startswith(("/", "!")) else ""
    host = host.removesuffix(":80" if host.endswith(":80") else ":443").removesuffix(".")
    host = host.lower().replace(".m.", ".")
    return stable_id(unquote(f"{host}{path.rstrip('/')}?{'&'.join(pairs)}#{route}"))


def _names_page(pair: str) -> bool:
    return bool(pair) and not is_tracking_tag(pair.partition("=")[0]) and not _FORM.fullmatch(pair)
