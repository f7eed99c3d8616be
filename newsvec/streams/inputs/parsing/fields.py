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
_NOT_KEY = re.compile(r"[\W_]+")

_LANGUAGES = """
afr af afrikaans, ara ar arabic, axe az aze azerbaijani, ben bn bengali, bod bo tib tibetan,
bos bs bosnian, bul bg bulgarian, cat ca catalan, ces cs cze czech, dan da danish,
deu de ger german, ell el gre greek, eng en english, est et estonian, fas fa per persian,
fin fi finnish, fra fr fre french, glg gl galician, guj gu gujarati, heb he hebrew, hin hi hindi,
hrv hr croatian, hun hu hungarian, hye hy arm armenian, ind id indonesian, isl is ice icelandic,
ita it italian, jpn ja japanese, kan kn kannada, kat ka geo georgian, kaz kk kazakh, kor ko korean,
lav lv latvian, lit lt lithuanian, mal ml malayalam, mar mr marathi, mkd mk mac macedonian,
mon mn mongolian, msa ms may malay, nep ne nepali, nld nl dut dutch, nno nn, nor no nb norwegian,
pan pa punjabi, pol pl polish, por pt portuguese, ron ro rum romanian, rus ru russian,
sin si sinhalese, slk sk slo slovak, slv sl slovenian, som so somali, spa es spanish,
sqi sq alb albanian, srp sr serbian, swa sw swahili, swe sv swedish, tam ta tamil, tel te telugu,
tha th thai, tur tr turkish, ukr uk ukrainian, urd ur urdu, vie vi vietnamese, zho zh chi chinese
"""
_CODES = {name: names[0] for names in map(str.split, _LANGUAGES.split(",")) for name in names}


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
    return " ".join(text.strip()[:max_chars].replace("\0", " ").split())


def whole_number(text: str, what: str) -> int:
    """Read a number that fits in 63 bits. pandas adds ".0" in a column that has gaps."""
    number = _WHOLE_NUMBER.fullmatch(text.strip())
    if not number or int(number[1]) >= 1 << 63:
        raise ValueError(f"the {what} {text[:40]!r} is not a whole number from 0 to 2^63 - 1")
    return int(number[1])


def measure(text: str, bound: float) -> float | None:
    """Read an optional number from `-bound` to `bound`. Anything else is not known."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if -bound <= number <= bound else None


def key_of(name: str) -> str:
    """Return a column's or key's name without letter case, spaces or punctuation."""
    return _NOT_KEY.sub("", name).lower()


def language_code(text: str) -> str:
    """Return "eng" for "en", "en-GB", "ENG" or "English", and "" for what is not known."""
    name = re.split(r"[^a-z]", unicodedata.normalize("NFKC", text).lower(), maxsplit=1)[0]
    return _CODES.get(name, name if len(name) == 3 and name != "und" else "")
