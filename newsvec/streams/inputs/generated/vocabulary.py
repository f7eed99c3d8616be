"""The vocabulary of generated news: invented names, and the phrases in phrases.toml.

Each person, place and site is a function of a number, so there is no end of them.
"""

import itertools
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_STEMS = """Al Am Ans Ar Ash Bal Bel Bram Bren Cal Car Cor Dal Dar Del Dor Dun El Em Es Fal Far Fen
Gal Gar Glen Hal Har Hol Il Is Jas Jor Kel Kes Kir Lan Lar Lin Lor Lum Mal Mar Mel Mir Mor Nar Nel
Nor Od Ol Or Os Pel Per Quen Ral Ren Ros Sal Sel Sol Tal Tam Tar Tel Thal Tor Ul Val Var Vel Ver Wen
Wil Wyn Yar Zan Zel"""
_LINKS = "a e i o a e i o ar er en in el il an or ow am is et av ev ad ol"
_GIVEN = """Ada Adam Agnes Ali Alma Amir Ana Anton Arthur Bruno Carla Clara Cora Daniel Dara Diego
Edith Elena Eli Elsa Emil Eva Felix Flora Greta Hana Hassan Hazel Hugo Ida Igor Imogen Ines Iris
Ivan Ivy Jonas Jude Julia Kai Karim Lara Leila Lena Leo Lina Lucia Luis Mara Marco Maya Mei
Milo Mina Nadia Naomi Nico Nina Noah Nora Olga Omar Oscar Otto Pablo Petra Rafael Ravi
Ruth Sami Sara Silas Simon Sofia Stella Tara Tessa Theo Tomas Uma Vera Victor Viola Yuri Zara"""
_FAMILY_ENDS = "by dane ford gard holt kin lake lund mont nova quist rell sen ski stone thorn vane"
_TOWN_ENDS = "bridge brook bury cliff combe dale fell field gate haven mere moor mouth port wick"
_WORD_ENDS = "ra lis na ris via tis lia don nex mar sia ron dra lo nis rin tra vo"
_SYLLABLES = {
    "stem": _STEMS.split(),
    "link": _LINKS.split(),
    "given": _GIVEN.split(),
    "family": _FAMILY_ENDS.split(),
    "town": _TOWN_ENDS.split(),
    "word": _WORD_ENDS.split(),
}
_REGIONS = ("Highlands", "Midlands", "Coast", "Lakes", "Plains", "Isles", "Downs", "Marches")
_LANDMARKS = ("Hall", "Park", "Street", "Square", "Prize", "Fund", "Festival", "Report", "Valley")
_MASTHEADS = ("Herald", "Courier", "Gazette", "Post", "Observer", "Times", "Dispatch", "Beacon")
_ARABIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ابكديفغهيجكلمنوبقرستوفوسيز")
_CHINESE = (
    "阿巴贝达德多尔法菲格哈赫吉卡凯克拉莱兰勒雷里利林卢伦罗洛"
    "马梅米莫纳尼诺帕佩奇萨塞森斯索塔特托瓦维温西亚伊泽"
)
_COUNTRIES = 26

_SOURCE = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))


class Place(NamedTuple):
    """A town or a country. `country` is a code that FIPS 10-4 leaves unassigned."""

    name: str
    full_name: str
    country: str
    latitude: float
    longitude: float
    feature: int


class Site(NamedTuple):
    """A news site. `suffix` is what it adds to each of its titles, often nothing."""

    host: str
    suffix: str


def pick(rng: Random, items: Sequence[T]) -> T:
    """Choose an item, like `Random.choice` in a third of the time."""
    return items[int(rng.random() * len(items))]


def zipf(rng: Random, size: int, flat: float = 1.0) -> int:
    """Draw a rank below `size`, with a chance of about 1 / (rank + `flat`)."""
    return int(flat * ((size / flat + 1) ** rng.random() - 1))


def _scrambled(number: int) -> int:
    mixed = (number + 1) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64 >> 16


def _spell(number: int, *kinds: str) -> str:
    digits, text = _scrambled(number), ""
    for kind in kinds:
        digits, index = divmod(digits, len(_SYLLABLES[kind]))
        text += _SYLLABLES[kind][index]
    return text


def word(number: int) -> str:
    """Return a proper name of one word, as for a storm, a product or a firm."""
    return _spell(number, "stem", "link", "word")


def person(number: int) -> str:
    """Return a given name and a family name."""
    return f"{_spell(~number, 'given')} {_spell(number, 'stem', 'link', 'family')}"


def landmark(number: int) -> str:
    """Return a name that is no person's, organisation's or town's."""
    return f"{word(number)} {_LANDMARKS[number % len(_LANDMARKS)]}"


@lru_cache(maxsize=_COUNTRIES)
def _country(number: int) -> Place:
    name, code = _SYLLABLES["stem"][3 * number + 2] + "ovia", "X" + chr(ord("A") + number)
    return Place(name, name, code, number * 4.0 - 50, number * 37 % 340 - 170.0, 0)


def country_of(place: Place) -> Place:
    """Return the country that a place lies in."""
    return _country(ord(place.country[1]) - ord("A"))


@lru_cache(maxsize=1 << 15)
def town(number: int) -> Place:
    """Return a town. A few countries have most of them."""
    digits = _scrambled(~number)
    country = _country(int((_COUNTRIES + 1) ** (digits % 1000 / 1000)) - 1)
    name = _spell(number, "stem", "link", "town")
    return Place(
        name,
        f"{name}, {_REGIONS[digits % len(_REGIONS)]}, {country.name}",
        country.country,
        round(country.latitude + digits % 30011 / 1e4, 4),
        round(country.longitude + digits % 50021 / 1e4, 4),
        1_000_000 + number,
    )


@lru_cache(maxsize=1 << 13)
def site(number: int) -> Site:
    """Return a site under .example. One in five puts its name in its titles."""
    name = f"{_spell(number, 'stem', 'town')} {_MASTHEADS[number % len(_MASTHEADS)]}"
    suffix = f" {'|-'[number % 2]} {name}" if number % 5 == 2 else ""
    return Site(name.replace(" ", "").lower() + ".example", suffix)


def transliterate(name: str, language: str) -> str:
    """Write a name in the script of a language."""
    if language == "ara":
        return name.lower().translate(_ARABIC)
    if language == "zho":
        letters = name.encode()
        pairs = zip(letters[::2], letters[1::2], strict=False)
        return "".join(_CHINESE[(31 * first + second) % len(_CHINESE)] for first, second in pairs)
    return name


@dataclass(frozen=True, eq=False)
class Topic:
    """A field of news, with its own themes and words.

    Attributes:
        bodies: What its organisations are called, such as "Railways".
        themes: Most common first.
        plots: For each kind of event, the paraphrases of its headline.
        translations: A headline for each language of the translated feed.
    """

    name: str
    tone: float
    bodies: list[str]
    themes: list[str]
    things: list[str]
    plots: list[list[str]]
    translations: dict[str, str]


@dataclass(frozen=True)
class Template:
    """A notice that one site prints again and again, each time about something else."""

    section: str
    headlines: list[str]
    themes: list[str]
    boilerplate: list[str]


def _listed(text: str) -> list[str]:
    return re.split(r",\s+", text)


def _spelled_out(*patterns: str) -> list[str]:
    """Return every wording that the `[a|b]` choices in the patterns allow."""
    return [
        "".join(wording)
        for pattern in patterns
        for wording in itertools.product(*(part.split("|") for part in re.split(r"[][]", pattern)))
    ]


def _topic(entry: dict[str, Any]) -> Topic:
    things = _listed(entry["things"])
    rare_themes = [
        re.sub(r"\W", "_", f"TAX_{thing}_{aspect}").upper()
        for aspect in _SOURCE["aspects"].split()
        for thing in things
    ]
    return Topic(
        name=entry["name"],
        tone=entry["tone"],
        bodies=_listed(entry["bodies"]),
        themes=entry["themes"].split() + rare_themes,
        things=things,
        plots=[_spelled_out(*paraphrases) for paraphrases in entry["plots"]],
        translations={language: entry[language] for language in _SOURCE["languages"]},
    )


TOPICS = [_topic(entry) for entry in _SOURCE["topics"]]
TEMPLATES = [
    Template(
        entry["section"],
        _spelled_out(entry["headline"]),
        entry["themes"].split(),
        _listed(entry["boilerplate"]),
    )
    for entry in _SOURCE["templates"]
]
FRAMES = [_spelled_out(frame) for frame in _SOURCE["frames"]]
FOREIGN_FRAMES: dict[str, list[str]] = _SOURCE["languages"]
COMMON_THEMES: list[str] = _SOURCE["themes"].split()
QUALITIES: list[str] = _SOURCE["qualities"].split()
GROUPS: list[str] = _SOURCE["groups"].split()
MOODS: list[str] = _SOURCE["moods"].split()
OCCASIONS: list[str] = _SOURCE["occasions"].split()
REACTIONS = _listed(_SOURCE["reactions"])
OUTCOMES = _listed(_SOURCE["outcomes"])
