"""Teaches the whole model, one slot at a time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Ints, nested, part_of
from newsvec.models.gist.learner import GistLearner
from newsvec.models.gist.periods import Period
from newsvec.models.model import Features, Model
from newsvec.models.verbatim.route import Verbatim

_REMEMBERED_FINGERPRINTS = 1 << 19


@dataclass
class Trainer:
    """A model, with what only training needs.

    Attributes:
        fingerprints: Those seen lately, each in the place that its low bits choose.
    """

    model: Model
    gist: GistLearner
    fingerprints: Ints

    @classmethod
    def untrained(cls, space: str, period: Period) -> Self:
        gist = GistLearner(period)
        model = Model(space, 0, Verbatim(), gist.space)
        return cls(model, gist, np.zeros(_REMEMBERED_FINGERPRINTS, np.uint64))

    def learn(self, features: Features, time: datetime, version: int) -> None:
        """Take in a slot's counts. Its event ids are only noted, and train later versions."""
        if features.articles:
            original = self._originals(features.terms.fingerprints)
            self.model.verbatim.learn(features.terms, original)
            self.gist.learn(features.articles, features.tokens, original, time, seed=version)
        self.model.version = version

    def _originals(self, fingerprints: Ints) -> Bools:
        """Say which articles repeat none that came before them, and remember them all."""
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
        return {"fingerprints": self.fingerprints} | nested(gist=self.gist.arrays())

    @classmethod
    def from_arrays(cls, model: Model, period: Period, arrays: Arrays) -> Self:
        gist = GistLearner.from_arrays(period, model.gist, part_of(arrays, "gist"))
        return cls(model, gist, arrays["fingerprints"])
