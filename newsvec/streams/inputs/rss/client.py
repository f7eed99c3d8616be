"""One request for a feed: conditional, limited in size and time, and careful with redirects.

It is asynchronous because only so can the whole of a request be given a deadline.
"""

import io
import ipaddress
import socket
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import anyio
import httpx

from newsvec.streams.inputs.http import REQUEST_ERRORS, USER_AGENT, cause_of, checking_environment
from newsvec.streams.inputs.parsing.times import parse_time
from newsvec.streams.inputs.parsing.unpack import UnreadableError, members, read_whole
from newsvec.streams.inputs.rss.addresses import is_web
from newsvec.streams.limits import MAX_RSS_BYTES, MAX_RSS_SECONDS, MIB

_MOST_REDIRECTS = 5
_CONNECT_SECONDS = 10.0
_HEADERS = {
    "User-Agent": USER_AGENT,
    "Accept": "application/rss+xml, application/atom+xml, application/xml;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_TO_PRIVATE = "redirects to a private address; if that is right, name that address itself"


class RssError(Exception):
    """A feed could not be had. The message says why, and holds no part of its URL.

    Attributes:
        retry_seconds: How long the server asked to be left alone.
    """

    def __init__(self, cause: str, retry_seconds: float = 0) -> None:
        super().__init__(cause)
        self.retry_seconds = retry_seconds


class Document(NamedTuple):
    """What a server sent.

    Attributes:
        url: Where it was found, without credentials or query.
        conditions: The headers that ask for it again only if it has changed.
    """

    body: bytes
    url: str
    charset: str | None
    conditions: dict[str, str]

    def unpacked(self) -> bytes:
        """Return the body, gunzipped within the limit. httpx would unpack it without one."""
        if not (held := members(io.BytesIO(self.body), MAX_RSS_BYTES)):
            raise UnreadableError("is an empty zip")
        return read_whole(held[0], MAX_RSS_BYTES)


class RssClient:
    """Fetches feeds. It verifies TLS, and takes proxies and certificates from the environment."""

    def __init__(self) -> None:
        with checking_environment():
            self._tls = httpx.create_ssl_context()
            self._session()

    def _session(self) -> httpx.AsyncClient:
        """Each fetch has its own, so that feeds share neither cookies nor connections."""
        timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
        return httpx.AsyncClient(headers=_HEADERS, verify=self._tls, timeout=timeout)

    async def fetch(self, url: httpx.URL, conditions: dict[str, str]) -> Document | None:
        """Return a feed, or None if it has not changed. Raises RssError."""
        try:
            with anyio.fail_after(MAX_RSS_SECONDS):
                async with self._session() as session:
                    return await _follow(session, url, conditions)
        except TimeoutError:
            raise RssError(f"took longer than {MAX_RSS_SECONDS:g} seconds") from None
        except httpx.ProtocolError:  # its message would repeat the server's words
            raise RssError("the answer is cut off, or is not valid HTTP") from None
        except (*REQUEST_ERRORS, OSError) as error:
            raise RssError(cause_of(error)[:200]) from None


async def _follow(
    session: httpx.AsyncClient, url: httpx.URL, conditions: dict[str, str]
) -> Document | None:
    request, route = session.build_request("GET", url, headers=conditions), _Route()
    for _ in range(_MOST_REDIRECTS + 1):
        await route.check(request)
        response = await session.send(request, stream=True)
        try:
            if response.next_request is None:  # httpx leaves credentials out of one to elsewhere
                return await _read(response, is_conditional=bool(conditions))
        finally:
            await response.aclose()
        request = response.next_request
    raise RssError(f"redirects more than {_MOST_REDIRECTS} times")


class _Route:
    """The hops of one fetch. A redirect must lead to a public address, or stay at the same one.

    A name is checked before it is connected to. Since it may then resolve differently, the address
    that answers is checked too, before anything is sent.
    """

    def __init__(self) -> None:
        self._url: httpx.URL | None = None
        self._peer: str | None = None
        self._is_redirect = self._is_direct = False

    async def check(self, request: httpx.Request) -> None:
        last, url = self._url, request.url
        self._url, self._is_redirect = url, last is not None
        request.extensions = {**request.extensions, "trace": self._trace}
        if last is None:
            return
        if not is_web(url):
            raise RssError("redirects to something other than a web address")
        if (last.scheme, url.scheme) == ("https", "http"):
            raise RssError("redirects from HTTPS to plain HTTP")
        if url.host != last.host:
            for *_, place in await anyio.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM):
                self._allow(str(place[0]))

    def _allow(self, address: str) -> None:
        if self._is_redirect and address != self._peer and not is_public(address):
            raise RssError(_TO_PRIVATE)

    async def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.started" and self._url:
            self._is_direct = details["host"] == self._url.raw_host.decode()  # and not a proxy
        elif event == "connection.connect_tcp.complete" and self._is_direct:
            stream = details["return_value"]
            peer = stream.get_extra_info("server_addr")[0]
            try:
                self._allow(peer)
            except RssError:
                await stream.aclose()
                raise
            self._peer = peer


def is_public(address: str) -> bool:
    """Tell whether an IP address is of one host on the internet."""
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_global and not ip.is_multicast


async def _read(response: httpx.Response, *, is_conditional: bool) -> Document | None:
    headers = response.headers
    if response.status_code == httpx.codes.NOT_MODIFIED and is_conditional:
        return None
    if response.status_code != httpx.codes.OK:
        raise RssError(f"HTTP {response.status_code}", _seconds(headers.get("Retry-After", "")))
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_RSS_BYTES:
            raise RssError(f"is larger than the limit of {MAX_RSS_BYTES // MIB} MiB")
    validators = {asked: headers.get(given, "") for given, asked in _CONDITIONS.items()}
    conditions = {k: v for k, v in validators.items() if 0 < len(v) < 500 and v.isascii()}
    url = str(response.url.copy_with(userinfo=b"", query=None, fragment=None))
    return Document(bytes(body), url, response.charset_encoding, conditions)


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        if retry_after.isdecimal():
            return float(retry_after)
        return (parse_time(retry_after) - datetime.now(UTC)).total_seconds()
    return 0
