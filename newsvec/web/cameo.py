"""Says a GDELT event in words, from its CAMEO code (Gerner, Schrodt and others, 2002)."""

import tomllib
from pathlib import Path

from newsvec.streams.slot import Event

_PHRASES: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def in_words(event: Event) -> str:
    """Return a sentence such as "Police arrested or charged Protester"."""
    code = event.action
    phrase = _PHRASES.get(code[:3]) or _PHRASES.get(code[:2], "dealt with")
    actor, target = (name.title() if name.isupper() else name for name in event.actors)
    verb, _, link = phrase.partition("|")
    ending = (link, target) if target else () if link else ("someone",)
    return " ".join(filter(None, (actor or "Someone", verb, *ending)))
