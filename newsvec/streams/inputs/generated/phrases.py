"""The topics, templates and words of generated news, read from phrases.toml."""

import itertools
import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

_SOURCE = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))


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
