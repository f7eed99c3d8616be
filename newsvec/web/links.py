"""Links that work for whoever asked, on this machine or through a proxy."""

import re
from urllib.parse import quote

from starlette.requests import Request

from newsvec.web.guard import LOCAL_NAMES

_HOST = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?")
_FORWARDED = re.compile(r'(proto|host)="?([^";\s]+)', re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")

_WEB_URL = re.compile(r"(https?://[^/?#]+)([^#]*)(#?)(.*)", re.IGNORECASE | re.DOTALL)
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_NOT_IN_HOST = re.compile(r'[\x00-\x20"<>\\^`{|}\x7f-\xa0\ufff0-\uffff]')
_IN_PATH = "/?:@!$&'()*+,;=%"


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
