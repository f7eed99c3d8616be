"""Keeps a space's vocabulary and token vectors current, at a cost that history does not raise."""

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, find, nested, part_of
from newsvec.models.gist import glove
from newsvec.models.gist.cells import ROW_BITS, Cells, count_pairs
from newsvec.models.gist.space import GistSpace, anchored, anchors
from newsvec.models.gist.tables import grow, writable
from newsvec.models.gist.tokens import NAME_BYTES, Tokens

MAX_VOCABULARY = 1 << ROW_BITS
TETHER = 0.5
"""How hard a vector is drawn back to its anchor. It is what keeps the space from turning."""


class EntityTrainer:
    """Counts each slot's tokens and pairs, and trains GloVe where the counts changed."""

    def __init__(self, space: GistSpace, arrays: Arrays) -> None:
        self._space = space
        space.vocabulary = writable(space.vocabulary)
        self.cells = Cells(part_of(arrays, "cells"))
        self._rows = writable(part_of(arrays, "rows")) or {
            "biases": np.zeros(0, np.float32),
            "squares": np.zeros((0, 2), np.float32),
            "last_seen": np.zeros(0, np.float64),
        }

    @property
    def weights(self) -> glove.Weights:
        vectors = self._space.vocabulary["vectors"]
        return glove.Weights(vectors, self._rows["biases"], self._rows["squares"])

    def learn(self, tokens: Tokens, chosen: Bools, rng: np.random.Generator) -> float:
        """Take in the `chosen` articles, and return GloVe's mean loss on the cells trained."""
        owners = tokens.owners()
        counted = chosen[owners]
        counts = np.bincount(tokens.ids[counted], minlength=len(tokens.keys))
        self._space.pooled_articles += int(chosen.sum())
        self._space.learned_articles += int(chosen.sum())
        rows = self._count_tokens(tokens, counts)[tokens.ids]
        paired = counted & tokens.paired & (rows >= 0)
        pairs, added = count_pairs(rows[paired], owners[paired])
        # One article says nothing of what a token usually goes with, so its cells wait for another.
        touched = np.flatnonzero(np.bincount(rows[paired]) > 0)
        ready = touched[self._space.vocabulary["counts"][touched] > 1]
        return self._train(ready, pairs, self.cells.add(pairs, added), rng)

    def decay(self, factor: float) -> None:
        """End a period. Adagrad's sums fade with the counts, or learning would come to a halt."""
        self.cells.decay(factor)
        self._space.vocabulary["counts"] *= np.float32(factor)
        self._space.pooled_articles *= factor
        self._rows["squares"] *= np.float32(factor)

    def arrays(self) -> Arrays:
        return nested(cells=self.cells.arrays(), rows=self._rows)

    def _count_tokens(self, tokens: Tokens, counts: Ints) -> Ints:
        """Add to the tokens' counts, and return their rows: -1 for those that have none."""
        vocabulary = self._space.vocabulary
        rows = find(vocabulary["keys"], tokens.keys)
        new = np.flatnonzero((rows < 0) & (counts > 0))
        # One flood of names must not push out all that was learned.
        new = new[np.argsort(-counts[new], kind="stable")[: MAX_VOCABULARY // 2]]
        free = self._free_rows(len(new), keep=rows[rows >= 0])
        new = new[: len(free)]
        rows[new] = free
        names = np.array([tokens.names[i] for i in new.tolist()], f"S{NAME_BYTES}")
        vocabulary["keys"][free] = tokens.keys[new]
        vocabulary["names"][free] = names.view(np.uint8).reshape(-1, NAME_BYTES)
        for column in (vocabulary["counts"], *self.weights):
            column[free] = 0
        seen = (rows >= 0) & (counts > 0)
        vocabulary["counts"][rows[seen]] += counts[seen]
        self._rows["last_seen"][rows[seen]] = self._space.learned_articles
        return rows

    def _free_rows(self, wanted: int, keep: Ints) -> Ints:
        """Return up to `wanted` free rows, growing the tables or else evicting."""
        vocabulary = self._space.vocabulary
        needed = int(np.count_nonzero(vocabulary["keys"])) + wanted
        grow(vocabulary, needed, MAX_VOCABULARY)
        grow(self._rows, needed, MAX_VOCABULARY)
        if needed > MAX_VOCABULARY:
            # Each eviction scans the cells, so small slots share one.
            self._evict(max(needed - MAX_VOCABULARY, MAX_VOCABULARY // 64), keep)
        return np.flatnonzero(vocabulary["keys"] == 0)[:wanted]

    def _evict(self, number: int, keep: Ints) -> None:
        """Drop the tokens with the lowest count for the time since they were last seen."""
        vocabulary = self._space.vocabulary
        worth = vocabulary["counts"] / (1 + self._space.learned_articles - self._rows["last_seen"])
        candidates = vocabulary["keys"] != 0
        candidates[keep] = False
        rows = np.flatnonzero(candidates)
        rows = rows[np.argsort(worth[rows], kind="stable")[:number]]
        vocabulary["keys"][rows] = 0
        self.cells.forget(rows)

    def _train(self, rows: Ints, pairs: Ints, counts: Floats, rng: np.random.Generator) -> float:
        """Train the cells that changed and a sample of the rest. Only the tokens in `rows` move."""
        vocabulary, weights = self._space.vocabulary, self.weights
        moving = np.zeros(len(weights.vectors), np.bool_)
        moving[rows] = True
        trained = moving | (weights.squares[:, 1] > 0)
        old_pairs, old_counts = self.cells.sample(int(rng.integers(1 << 32)), len(pairs) // 2)
        pairs, counts = np.concatenate([old_pairs, pairs]), np.concatenate([old_counts, counts])
        left, right = np.divmod(pairs.astype(np.intp), 1 << ROW_BITS)
        useful = trained[left] & trained[right] & (moving[left] | moving[right]) & (counts > 0)
        weights.vectors[rows] = anchored(weights.vectors[rows], vocabulary["keys"][rows])
        loss = glove.train(weights, pairs[useful], counts[useful], moving)
        self._tether(rows)
        return loss

    def _tether(self, rows: Ints) -> None:
        """Draw the rows towards their anchors, and put back there any that is not finite."""
        vectors, biases, squares = self.weights
        home = anchors(self._space.vocabulary["keys"][rows])
        offsets = vectors[rows] - home
        broken = ~np.isfinite(offsets.sum(axis=1) + biases[rows] + squares[rows].sum(axis=1))
        offsets[broken] = biases[rows[broken]] = squares[rows[broken]] = 0
        offsets /= 1 + TETHER / np.sqrt(1 + squares[rows, :1])
        vectors[rows] = home + offsets
