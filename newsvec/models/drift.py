"""Measures how far the space moves, by embedding the same articles again a week later."""

from collections.abc import Sequence

import msgspec
import numpy as np

from newsvec.models.arrays import Arrays, Floats, unit_rows
from newsvec.models.article import Article
from newsvec.models.model import Features, Model

PROBES_A_DAY = 32
DAYS = 7

_Probe = tuple[int, Article, bytes]
"""A day, one of its articles, and the gist that it had then in float16."""


class Probes:
    """The first few articles of each recent day."""

    def __init__(self, arrays: Arrays) -> None:
        stored = arrays["encoded"].tobytes() if arrays else msgspec.msgpack.encode([])
        self._probes = msgspec.msgpack.decode(stored, type=list[_Probe])

    def add(self, model: Model, articles: Sequence[Article], day: int) -> None:
        """Keep some of the articles, if the day still lacks probes."""
        if chosen := articles[: PROBES_A_DAY - sum(probe[0] == day for probe in self._probes)]:
            gists = _gists(model, chosen).astype("<f2")
            self._probes += [(day, a, g.tobytes()) for a, g in zip(chosen, gists, strict=True)]
            del self._probes[: -PROBES_A_DAY * (DAYS + 1)]

    def median_cosine(self, model: Model, day: int) -> float | None:
        """Compare the probes nearest to a week old with their gists now, if any is a day old."""
        days = [probe[0] for probe in self._probes if probe[0] < day]
        if not days:
            return None
        nearest = min(days, key=lambda earlier: abs(day - earlier - DAYS))
        _, articles, stored = zip(*(p for p in self._probes if p[0] == nearest), strict=True)
        then = np.frombuffer(b"".join(stored), "<f2").reshape(len(articles), -1)
        return float(np.median(np.einsum("ij,ij->i", _gists(model, articles), then)))

    def arrays(self) -> Arrays:
        encoded = msgspec.msgpack.encode(self._probes)
        return {"encoded": np.frombuffer(encoded, np.uint8)[None]}


def _gists(model: Model, articles: Sequence[Article]) -> Floats:
    return unit_rows(model.embed(Features(articles, model.pretrained)).part("gist"))
