"""Trains the whole model online, one slot at a time, and measures its drift."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import msgspec
import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, nested, part_of, unit_rows
from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.gist.learner import GistLearner
from newsvec.models.gist.periods import Period
from newsvec.models.gist.report import GistReport
from newsvec.models.gist.space import GistSpace
from newsvec.models.model import Model
from newsvec.models.pretrained import Pretrained, pretrained
from newsvec.models.verbatim import Verbatim

PROBES_A_DAY = 32
DAYS = 7

_Probe = tuple[int, Article, bytes]
"""A day, one of its articles, and the gist that it had then in float16."""

_REMEMBERED_FINGERPRINTS = 1 << 19


class Probes:
    """The first few articles of each recent day, which are embedded again to measure drift."""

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


@dataclass
class Trainer:
    """A model, with what only training needs.

    Attributes:
        fingerprints: Those seen lately, in a direct-mapped table indexed by their low bits.
    """

    model: Model
    gist: GistLearner
    probes: Probes
    fingerprints: Ints

    @classmethod
    def untrained(cls, space: str, period: Period, start: Pretrained | None = None) -> Self:
        """Begin with a pretrained model, by default the one in use, that has seen no news."""
        model = Model(space, 0, Verbatim(), GistSpace.empty(), start or pretrained())
        fingerprints = np.zeros(_REMEMBERED_FINGERPRINTS, np.uint64)
        return cls(model, GistLearner(period, model.gist, {}), Probes({}), fingerprints)

    def learn(self, features: Features, time: datetime, version: int) -> None:
        """Take in a slot's counts."""
        model = self.model
        if features.articles:
            terms = features.terms
            original = self._not_reprints(terms.fingerprints)
            weights = model.verbatim.learn(terms, original, model.pretrained)
            self.gist.learn(terms, weights, model.pretrained.table, original, time)
            self.probes.add(model, features.articles, self.gist.calendar.day)
        model.version = version

    def report(self) -> GistReport:
        calendar, (vocabulary, cells) = self.gist.calendar, self.gist.sizes()
        return GistReport(
            period=calendar.label,
            loss=self.gist.loss,
            vocabulary=vocabulary,
            cells=cells,
            drift=self.probes.median_cosine(self.model, calendar.day),
        )

    def _not_reprints(self, fingerprints: Ints) -> Bools:
        """Return a mask of the articles that are not reprints, and store their fingerprints."""
        prints = fingerprints.ravel()
        distinct, first, which = np.unique(prints, return_index=True, return_inverse=True)
        places = distinct % np.uint64(len(self.fingerprints))
        known = self.fingerprints[places] == distinct
        self.fingerprints[places] = distinct
        article = np.arange(len(prints)) // fingerprints.shape[1]
        repeats = (prints != 0) & (known[which] | (article[first][which] < article))
        return np.asarray(~repeats.reshape(fingerprints.shape).any(axis=1))

    def arrays(self) -> Arrays:
        """Return the state that is not the model's own."""
        parts = nested(gist=self.gist.arrays(), probes=self.probes.arrays())
        return {"fingerprints": self.fingerprints} | parts

    @classmethod
    def from_arrays(cls, model: Model, period: Period, arrays: Arrays) -> Self:
        gist = GistLearner(period, model.gist, part_of(arrays, "gist"))
        return cls(model, gist, Probes(part_of(arrays, "probes")), arrays["fingerprints"])
