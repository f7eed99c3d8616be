"""Tells which parts of a URL name a page, and which only say how a reader came to it."""

import re
from urllib.parse import unquote

from newsvec.models.article import stable_id

_TRACKING_TAG = re.compile(
    r"(utm|itm|mtm|pk|mc|ns|hsa|oly|vero|at)_\w+|\w*clid|[gw]braid|gad_\w+|_ga|_gl|_hs(enc|mi)"
    r"|igsh(id)?|mkt_tok|mibextid|srsltid|li_fat_id|ck_subscriber_id|trk|xtor|smid|smtyp|taid"
    r"|(cmp|oc|nc|s_c)id|cmp|ito|ref|ref_(src|url)|referr?er|guccounter|guce_\w+",
    re.IGNORECASE,
)
_PARTS = re.compile(
    r"(?:https?://)?(?:(?:www\d?|m|amp)\.)?([^/?#]*?)(?::80|:443)?"
    r"(/[^?#]*)?(?:\?([^#]*))?(?:#(.*))?",
    re.IGNORECASE | re.DOTALL,
)


def is_tracking_tag(parameter: str) -> bool:
    """Say whether a query parameter is one that mailers, adverts and social sites add to links."""
    return bool(_TRACKING_TAG.fullmatch(parameter))


def page_key(url: str) -> str:
    """Return an id that the usual variants of a page's URL share.

    It leaves out the scheme, `www.`, mobile and AMP forms, a final slash, tracking tags, the order
    of parameters, percent-encoding, and a fragment unless that is a route such as `#/story/7`.
    """
    parts = _PARTS.fullmatch(url.strip())
    assert parts, "every part is optional"
    host, path, query, fragment = parts.groups("")
    path = path.rstrip("/").removesuffix("/amp")
    pairs = sorted(p for p in query.split("&") if p and not is_tracking_tag(p.partition("=")[0]))
    route = fragment if fragment.startswith(("/", "!")) else ""
    return stable_id(unquote(f"{host.lower()}{path}?{'&'.join(pairs)}#{route}"))
