"""The feeds that the operator names, and how each is shown without its secrets."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import structlog

from newsvec.errors import InputError
from newsvec.models.article import stable_id
from newsvec.streams.inputs.parsing.syndication import read_opml
from newsvec.streams.inputs.parsing.unpack import members, naming_errors, read_whole
from newsvec.streams.limits import MAX_RSS_BYTES, MAX_RSS_FEEDS

log = structlog.get_logger()

# Private feeds often carry a key in the path: a long part that is not plain words, or after a sign.
_MAY_BE_SECRET = re.compile(r"(?=[^/.]*(?:[0-9A-Z]|[a-z]{20}))[^/.]{16,}|[=:;][^/]*")
_FILE_NAME = re.compile(r"[^:?@]*\.opml", re.IGNORECASE)
_NOT_AN_ADDRESS = "is not a valid http:// or https:// address"


@dataclass(frozen=True)
class Address:
    """A feed's address.

    Attributes:
        name: All that may be logged or shown of it.
        key: Identifies what is stored about it. It outlives a change of password.
    """

    name: str
    key: str
    url: httpx.URL = field(repr=False)


def read_addresses(given: Sequence[str]) -> list[Address]:
    """Return each feed that is named by its URL or in an OPML file, once.

    Raises:
        InputError: One cannot be used. The message never repeats a URL.
    """
    urls: dict[str, httpx.URL] = {}
    for place, text in enumerate(given, 1):
        if url := _web_url(text):
            urls[_key(url)] = url
        elif os.path.exists(text):  # noqa: PTH110 - Path raises, with the text, if it is too long
            urls |= {_key(each): each for each in _listed(Path(text))}
        else:
            shown = text if _FILE_NAME.fullmatch(text) else f"number {place}"
            raise InputError(f"--rss {shown} {_NOT_AN_ADDRESS}, nor an OPML file.")
    if len(urls) > MAX_RSS_FEEDS:
        raise InputError(f"--rss names {len(urls):,} feeds, and the limit is {MAX_RSS_FEEDS:,}.")
    addresses, taken = [], Counter[str]()
    for key, url in urls.items():
        taken[name := _shown(url)] += 1
        addresses.append(Address(name if taken[name] == 1 else f"{name} ({taken[name]})", key, url))
    return addresses


def _listed(path: Path) -> Iterator[httpx.URL]:
    with naming_errors(str(path)), path.open("rb") as file:
        data = b"".join(read_whole(each, MAX_RSS_BYTES) for each in members(file)[:1])
        outlines = read_opml(data, MAX_RSS_BYTES)
    urls = [(line, _web_url(text)) for line, text in outlines]
    if not any(url for _, url in urls):
        raise InputError(f"{path} names no http:// or https:// feed.")
    for line, url in urls:
        if url:
            yield url
        else:
            log.warning("passed over", file=str(path), line=line, cause=_NOT_AN_ADDRESS)


def _web_url(text: str) -> httpx.URL | None:
    try:
        url = httpx.URL(text.strip())
        return url.copy_with(fragment=None) if is_web(url) else None
    except (httpx.InvalidURL, UnicodeError):
        return None


def is_web(url: httpx.URL) -> bool:
    """Tell whether a URL can be fetched over HTTP."""
    return url.scheme in ("http", "https") and bool(url.host) and 0 <= (url.port or 0) < 1 << 16


def _key(url: httpx.URL) -> str:
    return stable_id(f"{url.username} {url.copy_with(userinfo=b'')}")


def _shown(url: httpx.URL) -> str:
    path = _MAY_BE_SECRET.sub("…", url.path[:200])
    return f"{url.scheme}://{url.netloc.decode()}{path}{'?…' if url.query else ''}"
