"""Reads GDELT's codes: FIPS 10-4 for countries, and CAMEO for events (Gerner et al. 2002)."""

import re
import tomllib
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from newsvec.query.catalog.tokens import fold
from newsvec.streams.slot import Event

_IGNORED = re.compile(r"\b(the|and|of)\b|[\W_]")


class _Table(NamedTuple):
    names: dict[str, str]  # by FIPS code
    codes: dict[str, dict[str, None]]  # FIPS codes, by the `_key` of a name or an ISO code


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


def _key(name: str) -> str:
    """Return what "St. Kitts & Nevis" and "Saint Kitts and Nevis" have in common."""
    name = fold(name)
    return name if len(name) <= 3 else _IGNORED.sub("", re.sub(r"^st\b", "saint", name))


@cache
def _table() -> _Table:
    import pycountry  # slow to import

    data = _read("countries.toml")
    iso_of = dict(pair.split(":") for pair in data["different"].split())
    taken = {*iso_of, *iso_of.values(), "AX", "BQ"}  # Åland and Bonaire have no FIPS code
    iso_of |= {c.alpha_2: c.alpha_2 for c in pycountry.countries if c.alpha_2 not in taken}
    table = _Table({}, defaultdict(dict))
    for fips in iso_of | data["names"]:
        country = pycountry.countries.get(alpha_2=iso_of.get(fips, ""))
        fields = ("common_name", "name", "official_name", "alpha_2", "alpha_3")
        in_iso = filter(None, (getattr(country, field, None) for field in fields))
        names = [*data["names"].get(fips, ()), *in_iso]
        table.names[fips] = names[0]
        for name in names:
            table.codes[_key(name)][fips] = None
    return table


def country_codes(text: str) -> list[str]:
    """Return the FIPS codes that a name or a code stands for. Two letters are FIPS if they can be.

    A few countries have several: GDELT writes Serbia as RI or RB, and Palestine as WE and GZ.
    """
    names, codes = _table()
    code = _key(text).upper()
    if code in names:
        return [each for each, name in names.items() if name == names[code]]
    return list(codes.get(_key(text), ()))


def ambiguity(text: str) -> str | None:
    """Say which country was taken, if two letters mean one in FIPS and another in ISO."""
    names, codes = _table()
    code, others = _key(text).upper(), list(codes.get(_key(text), ()))
    if code not in names or not others or code in others:
        return None
    meant = _name_of(others)
    return f"{code} is taken as {names[code]}, its FIPS 10-4 meaning. For {meant}, give the name."


@cache
def country_names() -> dict[str, str]:
    """Return the name for each FIPS code, and then for each ISO code that is not one as well."""
    names, codes = _table()
    in_iso = (key.upper() for key in codes if len(key) == 2 and key.upper() not in names)
    return names | {code: _name_of(country_codes(code)) for code in in_iso}


def _name_of(codes: list[str]) -> str:
    return " and ".join(dict.fromkeys(_table().names[code] for code in codes))


def describe_event(event: Event) -> str:
    """Return a sentence such as "Police arrested or charged Protester"."""
    code, phrases = event.action, _read("cameo.toml")
    phrase = phrases.get(code[:3]) or phrases.get(code[:2], "dealt with")
    actor, target = (name.title() if name.isupper() else name for name in event.actors)
    verb, _, link = phrase.partition("|")
    ending = (link, target) if target else () if link else ("someone",)
    return " ".join(filter(None, (actor or "Someone", verb, *ending)))
