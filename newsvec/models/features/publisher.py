"""Who published an article, so that one publisher counts as one source."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from typing import Protocol

from anyascii import anyascii
from msgspec.structs import replace
from publicsuffixlist import PublicSuffixList

from newsvec.models.article import Article
from newsvec.models.features.urls import is_aggregator, is_google_news, unwrapped

_HOST = re.compile(r"[^/]*//(?:[^/?#@]*@)?(\[[^/\]]*\]|[^/?#:]*)")
_DOMAIN = re.compile(r"(?:https?://)?((?:[\w-]+\.)+[^\W\d_][\w-]+)(?:/\S*)?", re.IGNORECASE)
_FEED_NAME = re.compile(r"/~r/([\w-]+)")
_NOT_LETTERS = re.compile(r"^the\b|[^a-z0-9]")
_EDITION = re.compile(r"(?<=...)(?:news|online)$")
_MAX_NAME_CHARACTERS = 100
# Each of their subdomains is another publisher, which the public suffix list does not say of all.
_PLATFORMS = frozenset(
    f"{name}.com" for name in ("beehiiv", "blogspot", "medium", "substack", "tumblr", "wordpress")
)


class Published(Protocol):
    """An article, or any record with the fields that name its publisher."""

    url: str
    title: str
    source: str


def publisher_of(article: Published) -> str:
    """Return the registered domain of an article's URL, such as "gazette.co.uk".

    Behind an aggregator's link that hides the URL, it is the outlet's name, if that is given.
    """
    url = article.url
    if is_aggregator(url) and is_aggregator(url := unwrapped(url)):
        return _as_publisher(_outlet(article, url)[:_MAX_NAME_CHARACTERS] or _host(url))
    host = _host(url)
    return _domain(host) if host else _as_publisher(article.source)


def credited(article: Article) -> Article:
    """Return an article whose `source` is its publisher, where it was only an aggregator."""
    if is_aggregator(article.url) and not _names_outlet(article.source, article.url):
        return replace(article, source=publisher_of(article))
    return article


def same_publishers(publishers: Collection[str]) -> dict[str, str]:
    """Map each of a story's publishers to the one that it counts as.

    "The Harbour Gazette" counts as harbourgazette.co.uk if that is among them, and a name's
    spellings count as the first. Two domains are never one.
    """
    same = {publisher: publisher for publisher in publishers}
    names = list(filter(_is_name, same))
    if names:
        domains = sorted(same.keys() - names, reverse=True)
        known = {_folded(domain.partition(".")[0]): domain for domain in domains}
        same |= {name: known.setdefault(_folded(name), name) for name in names}
    return same


def count_publishers(publishers: Collection[str]) -> int:
    """Return how many different ones some results of `publisher_of` are."""
    if len(publishers) < 2 or not any(map(_is_name, publishers)):
        return len(set(publishers))
    return len(set(same_publishers(publishers).values()))


def _is_name(publisher: str) -> bool:
    return " " in publisher or "." not in publisher


def _outlet(article: Published, url: str) -> str:
    """Return whom an aggregator credits: in the source field, the title or a feed's address."""
    if _names_outlet(article.source, url):
        return article.source
    if is_google_news(url) and " - " in article.title:
        return article.title.rpartition(" - ")[2]
    return feed[1] if (feed := _FEED_NAME.search(url)) else ""


def _names_outlet(source: str, url: str) -> bool:
    """Say whether `source` is something else than the aggregator at `url`."""
    own = _domain(_host(url))
    is_own = _as_publisher(source) == own or _folded(source) == _folded(own.partition(".")[0])
    return bool(source) and not is_own


def _host(url: str) -> str:
    host = _HOST.match(url) or _DOMAIN.fullmatch(url)
    return host[1] if host else ""


def _as_publisher(source: str) -> str:
    domain = _DOMAIN.fullmatch(source)
    return _domain(domain[1]) if domain else source.strip()


@lru_cache(1 << 15)
def _folded(name: str) -> str:
    """Return what a name shares with its domain: "The Sun Online" and "thesun" are both "sun"."""
    letters = _NOT_LETTERS.sub("", anyascii(name).lower()).removeprefix("the")
    return _EDITION.sub("", letters) or name


@lru_cache(1 << 15)
def _domain(host: str) -> str:
    host = host.lower().rstrip(".")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    if host.replace(".", "").isdigit():
        return host
    domain: str = _suffixes().privatesuffix(host) or host
    if domain in _PLATFORMS:
        domain = ".".join(host.split(".")[-3:])
    return domain.removeprefix("www.")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
