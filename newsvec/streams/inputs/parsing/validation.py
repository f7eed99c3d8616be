"""Checks an article's values and keeps them within the limits, whichever format they came in.

A function here raises ValueError, with the reason, when the row cannot be used.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from newsvec.models.article import stable_id
from newsvec.streams.limits import MAX_NAME_CHARS, MAX_NAMES, MAX_URL_CHARS

_ORIGIN = re.compile(r"(https?)://([^/?#@]*@)?([^/?#]*)", re.IGNORECASE)
_HOST = re.compile(r"(?:[a-z]+:)?(?://)?(?:[^/?#@]*@)?(?:www\.)?([\w-]+(?:\.[\w-]+)+)(?:[/:?#]|$)")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_WHOLE_NUMBER = re.compile(r"(\d{1,19})(\.0*)?", re.ASCII)
_NEGATIVE = re.compile(r"^(?=\u2212|\(.*\)$|.*-$)\W?([\d.,]+)\W?$")
_NOT_KEY = re.compile(r"[\W_]+")

# Where GDELT's code is not ISO 639-3's, or ISO's name is not the usual one.
_LANGUAGES = {
    **dict.fromkeys(["az", "aze", "azerbaijani"], "axe"),
    **{"nb": "nor", "greek": "ell", "malay": "msa", "nepali": "nep", "punjabi": "pan"},
    **{"sinhalese": "sin", "swahili": "swa"},
}


def checked_url(text: str) -> str:
    """Return a URL without the space around it."""
    url = text.strip()
    if not url:
        raise ValueError("the URL is missing")
    if len(url) > MAX_URL_CHARS:
        raise ValueError(f"the URL is longer than {MAX_URL_CHARS:,} characters")
    return url


@lru_cache(1 << 12)  # a URL comes again with each of its mentions
def article_id(url: str) -> str:
    """Return the id of the article at a URL.

    Only spellings that must name the same page (RFC 3986, section 6.2) share an id: the letter case
    of scheme and host, and a default port. Some sites tell articles apart by query or fragment.
    """
    if origin := _ORIGIN.match(url):
        scheme = origin[1].lower()
        host = origin[3].lower().removesuffix(_DEFAULT_PORTS[scheme])
        url = f"{scheme}://{origin[2] or ''}{host}{url[origin.end() :]}"
    return stable_id(url)


def site_of(url: str) -> str:
    """Return a URL's host without "www.", or "" if it has none."""
    host = _HOST.match(url.lower())
    return host[1][:MAX_NAME_CHARS] if host else ""


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the first names, each once. What is too long to be a name is left out."""
    distinct = dict.fromkeys(names)
    distinct.pop("", None)
    if distinct and max(map(len, distinct)) > MAX_NAME_CHARS:
        return tuple(name for name in distinct if len(name) <= MAX_NAME_CHARS)[:MAX_NAMES]
    return tuple(distinct)[:MAX_NAMES]


def one_line(text: str, max_chars: int) -> str:
    """Return the start of a text, with single spaces between its words."""
    text = text.strip()[:max_chars]
    if text.isprintable() and "  " not in text:  # of all spaces, only the plain one is printable
        return text.rstrip()
    return " ".join(text.replace("\0", " ").split())


def whole_number(text: str, what: str) -> int:
    """Read a number that fits in 63 bits. pandas adds ".0" in a column that has gaps."""
    number = _WHOLE_NUMBER.fullmatch(text.strip())
    if not number or int(number[1]) >= 1 << 63:
        raise ValueError(f"the {what} {text[:40]!r} is not a whole number from 0 to 2^63 - 1")
    return int(number[1])


def measure(text: str, bound: float) -> float | None:
    """Read an optional number from `-bound` to `bound`. Anything else is not known."""
    if not text.isascii() or text.endswith((")", "-")):  # as spreadsheets may show a number
        text = _NEGATIVE.sub(r"-\1", unicodedata.normalize("NFKC", text[:40]).strip())
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if -bound <= number <= bound else None


def key_of(name: str) -> str:
    """Return a column's or key's name without letter case, spaces or punctuation."""
    return _NOT_KEY.sub("", name).lower()


@lru_cache(maxsize=256)
def language_code(text: str) -> str:
    """Return GDELT's code: "eng" for "en", "en-GB", "ENG" or "English", and "" if none is known."""
    import pycountry  # GDELT's own rows never need it

    name = re.split(r"[^a-z]", unicodedata.normalize("NFKC", text).lower(), maxsplit=1)[0]
    if name in _LANGUAGES or name in ("", "und"):
        return _LANGUAGES.get(name, "")
    column = {2: "alpha_2", 3: "bibliographic"}.get(len(name), "name")
    language = pycountry.languages.get(**{column: name})
    return language.alpha_3 if language else name if len(name) == 3 else ""
