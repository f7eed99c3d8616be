"""Measures how far the space moves, by embedding the same articles again a week later."""

import numpy as np

from newsvec.models.arrays import Arrays, Bools
from newsvec.models.gist.space import DIM, GistSpace
from newsvec.models.gist.tables import Ring
from newsvec.models.gist.tokens import MAX_TOKENS, Tokens

PROBES_A_DAY = 32
DAYS = 7


class Probes:
    """A few articles of each recent day, with the vectors that they were published with."""

    def __init__(self, arrays: Arrays) -> None:
        empty: Arrays = {
            "days": np.zeros(0, np.int64),
            "keys": np.zeros((0, MAX_TOKENS), np.uint64),
            "weights": np.zeros((0, MAX_TOKENS), np.float32),
            "vectors": np.zeros((0, DIM), np.float32),
        }
        self._ring = Ring(PROBES_A_DAY * (DAYS + 1), arrays or empty)

    def add(self, space: GistSpace, tokens: Tokens, chosen: Bools, day: int) -> None:
        """Keep some of the `chosen` articles, if the day still lacks probes."""
        lacking = PROBES_A_DAY - np.count_nonzero(self._ring.held("days") == day)
        articles = np.flatnonzero(chosen)[:lacking]
        if len(articles):
            mentions = tokens.starts[articles, None] + np.arange(MAX_TOKENS)
            used = mentions < tokens.starts[articles + 1, None]
            mentions *= used
            self._ring.append(
                days=np.full(len(articles), day),
                keys=tokens.keys[tokens.ids[mentions]],
                weights=tokens.weights[mentions] * used,
                vectors=space.embed(tokens)[articles],
            )

    def median_cosine(self, space: GistSpace, day: int) -> float | None:
        """Compare the probes nearest to a week old with their vectors now, if any is a day old."""
        ages = day - self._ring.held("days")
        if not (ages > 0).any():
            return None
        chosen = ages == min(ages[ages > 0], key=lambda age: abs(age - DAYS))
        keys, ids = np.unique(self._ring.held("keys")[chosen].ravel(), return_inverse=True)
        starts = np.arange(0, len(ids) + 1, MAX_TOKENS)
        weights = self._ring.held("weights")[chosen].ravel()
        now = space.embed(Tokens([], keys, starts, ids, weights, weights > 0))
        return float(np.median((now * self._ring.held("vectors")[chosen]).sum(axis=1)))

    def arrays(self) -> Arrays:
        return self._ring.arrays()
