"""The paper's recipe as a stream: each slot moves the gist space a little."""

from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from typing import Self

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, nested, part_of, unit_rows
from newsvec.models.article import Article
from newsvec.models.gist import can_train, siamese
from newsvec.models.gist.drift import Probes
from newsvec.models.gist.entities import EntityTrainer
from newsvec.models.gist.examples import Examples
from newsvec.models.gist.periods import Calendar, Period
from newsvec.models.gist.report import GistReport
from newsvec.models.gist.space import GistSpace
from newsvec.models.gist.tokens import Tokens

HISTORY_WEIGHT = {"day": 0.9, "week": 0.5, "month": 0.25}
"""What is left of all earlier counts when a period ends."""
MIN_WORDS = 50
MIN_TOKENS = 3
MIN_NEW_LINKS = 5_000
MIN_PAIRS = 200
"""With fewer new event ids, or fewer pairs on either side, training is not worth its seconds."""


class GistLearner:
    """Trains a `GistSpace` in place. The same slots and seeds give the same bits."""

    def __init__(self, period: Period) -> None:
        self._restore(period, GistSpace(), {})

    @classmethod
    def from_arrays(cls, period: Period, space: GistSpace, arrays: Arrays) -> Self:
        """Go on from a saved state. Writable arrays are taken over, and others copied."""
        learner = cls.__new__(cls)
        learner._restore(period, space, arrays)
        return learner

    def _restore(self, period: Period, space: GistSpace, arrays: Arrays) -> None:
        self.space = space
        self._history_weight = HISTORY_WEIGHT[period]
        self._calendar = Calendar(period, part_of(arrays, "calendar"))
        self._entities = EntityTrainer(space, part_of(arrays, "entities"))
        self._examples = Examples(part_of(arrays, "examples"))
        self._probes = Probes(part_of(arrays, "probes"))
        self._loss = float(arrays.get("loss", [0])[0])
        self._adopted, self._refused, self._links_used = map(int, arrays.get("heads", (0, 0, 0)))

    def arrays(self) -> Arrays:
        """Return the state that only training needs, without copying. The space has the rest."""
        parts = nested(
            calendar=self._calendar.arrays(),
            entities=self._entities.arrays(),
            examples=self._examples.arrays(),
            probes=self._probes.arrays(),
        )
        heads = np.array([self._adopted, self._refused, self._links_used])
        return {**parts, "loss": np.array([self._loss]), "heads": heads}

    def closes_period(self, time: datetime) -> str | None:
        """Return the label of the period that learning a slot at `time` would end."""
        return self._calendar.closes(time)

    def learn(
        self,
        articles: Sequence[Article],
        tokens: Tokens,
        original: Bools,
        time: datetime,
        seed: int,
    ) -> None:
        """Take in a slot's counts. Its event ids wait for the head's training on a later day.

        Reprints, for which `original` is False, and very short articles are left out.
        """
        rng = np.random.default_rng(seed)
        if self.closes_period(time):
            self._entities.decay(self._history_weight)
            self.space.common = self.space.common * self._history_weight
        if self._calendar.advance(time):
            self._retrain_head(rng)
        long_enough = [a.word_count is None or a.word_count >= MIN_WORDS for a in articles]
        chosen = original & np.array(long_enough, np.bool_) & (np.diff(tokens.starts) >= MIN_TOKENS)
        if not chosen.any():
            return
        self._loss = self._entities.learn(tokens, chosen, rng)
        averages = self.space.average(tokens)[chosen]
        self._track_common(averages)
        self._examples.add(list(compress(articles, chosen)), self.space.without_common(averages))
        self._probes.add(self.space, tokens, chosen, self._calendar.day)

    def note_mentions(self, pairs: Sequence[tuple[int, str]]) -> None:
        """Keep (event id, article id) pairs that came after their article, for the next head.

        Call it after `learn`, so that a slot's mentions cannot shape that slot's own vectors.
        """
        if pairs:
            self._examples.link(pairs)

    def report(self) -> GistReport:
        return GistReport(
            period=self._calendar.label,
            loss=self._loss,
            vocabulary=int(np.count_nonzero(self.space.vocabulary["keys"])),
            cells=len(self._entities.cells),
            heads_adopted=self._adopted,
            heads_refused=self._refused,
            drift=self._probes.median_cosine(self.space, self._calendar.day),
        )

    def _track_common(self, averages: Floats) -> None:
        """Take a step of incremental PCA (Weng, Zhang and Hwang, 2003), starting from the mean."""
        common = self.space.common
        direction = unit_rows((common if common.any() else averages.sum(axis=0))[None])[0]
        along = np.einsum("ij,j->i", averages, direction)
        self.space.common = common + np.einsum("i,ij->j", along, averages)

    def _retrain_head(self, rng: np.random.Generator) -> None:
        if self._examples.links_seen - self._links_used < MIN_NEW_LINKS or not can_train():
            return
        training, held_out = self._examples.split(rng)
        if min(len(training), len(held_out)) < MIN_PAIRS:
            return
        self._links_used = self._examples.links_seen
        candidate = siamese.train_head(self.space.head, training, rng)
        if siamese.is_no_worse(candidate, self.space.head, held_out):
            self.space.head = candidate
            self._adopted += 1
        else:
            self._refused += 1
