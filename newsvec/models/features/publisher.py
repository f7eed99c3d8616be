"""Who published an article, so that one publisher counts as one source."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from newsvec.models.article import Article

_HOST = re.compile(r"[^/]*//(?:[^/?#@]*@)?([^/?#:]*)")


def publisher_of(article: Article) -> str:
    """Return the registered domain of an article's URL, such as "gazette.co.uk"."""
    host = _HOST.match(article.url)
    return _domain((host[1] if host else article.source).lower())


@lru_cache(1 << 15)
def _domain(host: str) -> str:
    return _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
