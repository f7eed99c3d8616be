"""Names, places and GDELT's themes: how they are compared, and how they are shown."""

import re
from collections.abc import Iterable
from functools import lru_cache

import msgspec
import numpy as np
from anyascii import anyascii
from rapidfuzz import fuzz, process, utils

from newsvec.models.article import Article, short_name

_CLOSE_SPELLING = 72  # of 100
_PART_OF_NAME = 80

_TAXONOMY = re.compile(
    r"^(WB_\d+|CRISISLEX(_[A-Z]\d+)?|TAX_(FNCACT|WORLD[A-Z]+|DISEASE|WEAPONS|ECON"
    r"|FOODSTAPLES|MILITARY_TITLE|RELIGION|POLITICAL_PARTY|TERROR_GROUP|AIDGROUPS)|TAX"
    r"|EPU(_CATS|_POLICY)?|UNGP|USPEC|SOC(_POINTSOFINTEREST)?|ECON(_WORLDCURRENCIES)?"
    r"|ENV|GENERAL|NATURAL_DISASTER|MEDIA)(_|$)"
)
# GDELT sets these on everyday words such as "sea", "fear", "update" and "French".
_MISLEADING = re.compile(
    r"^(CRISISLEX_(CRISISLEXREC|T11|T01|C03)|USPEC_|UNGP_FORESTS|EPU_(ECONOMY_HISTORIC|CATS_MIG)"
    r"|MANMADE_DISASTER_IMPLIED|AFFECT$|MEDIA_MSM|TAX_(WORLDLANGUAGES|ETHNICITY)|ACT_MAKESTATEMENT)"
)
# The commonest themes whose codes run words together, or cut them short.
_SPELLED_OUT = {
    "armedconflict": "armed conflict",
    "chronicdisease": "chronic disease",
    "climatechange": "climate change",
    "earningsreport": "earnings report",
    "electricalgrid": "electrical grid",
    "eth indiginous": "indigenous people",
    "gen holiday": "holiday",
    "generalcrime": "general crime",
    "naturalgas": "natural gas",
    "oilprice": "oil price",
    "social": "social media",
    "stockmarket": "stock market",
    "trafficaccident": "traffic accident",
    "windpower": "wind power",
}


class Label(msgspec.Struct):
    """A value as the filters take it, and the text to show for it."""

    value: str
    text: str


@lru_cache(1 << 15)
def name_key(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return " ".join(name.lower().split())


def place_label(place: str) -> str:
    """Return "Kano, Nigeria" for "Kano, Kano, Nigeria"."""
    parts = place.split(", ")
    return ", ".join(dict.fromkeys((parts[0], parts[-1])))


def entities_of(article: Article) -> dict[str, str]:
    """Return an article's people, organisations and places, by `name_key`."""
    typed = article.persons[:16] + article.organizations[:16]
    places = map(short_name, article.locations[:12])
    return {name_key(name): name for name in (*(typed or article.names[:16]), *places) if name}


def every_name(article: Article) -> dict[str, str]:
    """Return all that an article can be found by, by `name_key`."""
    places = article.locations
    names = (*article.persons, *article.organizations, *article.names, *places)
    whole = {name_key(name): name for name in (*names, *map(short_name, places))}
    return {name_key(word): name for word, name in short_forms(article).items()} | whole


def short_forms(article: Article) -> dict[str, str]:
    """Return the words that derived names are also found by, each with the name that it shows.

    "Macron" finds "Emmanuel Macron" and shows it. "Google" finds "Google Pixel", and stays itself.
    """
    longer = (
        [name.split() for name in article.names if " " in name] if article.derived_names else ()
    )
    return {w[0]: w[0] for w in longer} | {w[-1]: " ".join(w) for w in longer}


def is_variant(key: str, other: str) -> bool:
    """Say whether one name is within the other, as "biden" is in "president joe biden"."""
    return f" {key} " in f" {other} " or f" {other} " in f" {key} "


def close_spellings(name: str, known: Iterable[str], limit: int = 5) -> list[str]:
    """Return the names that `name` may be a misspelling or a part of. Ties keep their order."""
    names = list(known)
    plain = [utils.default_process(anyascii(each)) for each in names]
    query = utils.default_process(anyascii(name))
    whole = process.cdist([query], plain, scorer=fuzz.token_sort_ratio)[0]
    surnames = process.cdist([query], [each.rpartition(" ")[2] for each in plain])[0]
    within = process.cdist([query], plain, scorer=fuzz.token_set_ratio)[0] == 100
    likeness = np.max([whole, 0.95 * surnames, _PART_OF_NAME * within], axis=0)
    close = np.flatnonzero(likeness >= _CLOSE_SPELLING)
    chosen: list[int] = []
    for at in close[np.argsort(-likeness[close], kind="stable")].tolist():
        if len(chosen) < limit and not any(is_variant(plain[at], plain[c]) for c in chosen):
            chosen.append(at)
    return [names[at] for at in chosen]


@lru_cache(1 << 13)
def theme_name(theme: str) -> str:
    """Return "water" for WB_137_WATER, and "" for a theme that says nothing of its article."""
    return "" if _MISLEADING.match(theme) else _words(_TAXONOMY.sub("", theme))


def theme_label(theme: str) -> str:
    """Return "Water" for WB_137_WATER. Unlike `theme_name`, it names every theme."""
    return _words(_TAXONOMY.sub("", theme) or theme).capitalize()


def _words(code: str) -> str:
    name = code.replace("_", " ").lower()
    return _SPELLED_OUT.get(name, name)
