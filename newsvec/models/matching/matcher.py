"""Matches each batch against the window, and then adds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.match import Match, Story
from newsvec.models.matching.density import count_close, density_of
from newsvec.models.matching.evidence import explained_matches
from newsvec.models.matching.index import STRONG_WORDS, Run, find_candidates, find_repeats
from newsvec.models.matching.linking import link
from newsvec.models.matching.pairs import Pairs, compare, strongest
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.scorer import score
from newsvec.models.matching.stories import StoryBook
from newsvec.models.matching.window import Selection, Window, block_of
from newsvec.models.model import Embedding, Features
from newsvec.models.verbatim.terms import Terms


class Segment(msgspec.Struct):
    """All that one batch added to a matcher: its rows, numbered from `first`, and its stories."""

    first: int
    rows: Rows
    stories: dict[int, bytes]


@dataclass(frozen=True)
class Outcome:
    """What came of a batch.

    Attributes:
        matches: For each article, best first.
        stories: Those that changed.
        new: For each article, whether it is neither a reprint nor one that came before.
    """

    matches: list[list[Match]]
    stories: list[Story]
    new: Bools
    segment: Segment


class WindowMatcher:
    """The window and its stories."""

    def __init__(self, window_hours: float, threshold: float, max_matches: int) -> None:
        self.window = Window(window_hours)
        self.stories = StoryBook()
        self._threshold = threshold
        self._max_matches = max_matches

    def add(self, features: Features, embedding: Embedding, slot: datetime) -> Outcome:
        """Match a batch, which must not be empty, with itself and the window, and keep it."""
        runs, pairs, density = self.measure(features, embedding, slot)
        batch, scores = runs[-1], score(pairs, density)
        matches = self.best_matches(runs, batch, features.terms, pairs, scores)
        returned = self._recall(runs)
        batch.rows.stories[:] = link(
            features.articles, batch, pairs, scores, density, self.stories, returned
        )
        changed, encoded = self.stories.take_changes()
        self._keep(batch, encoded)
        self._expire()
        new = ~batch.rows.reprint
        new[list(returned)] = False
        return Outcome(matches, changed, new, Segment(batch.first, batch.rows, encoded))

    def measure(
        self, features: Features, embedding: Embedding, slot: datetime
    ) -> tuple[list[Run], Pairs, float]:
        """Return the window's runs with the batch's last, the batch's pairs, and the density."""
        batch = Run(self.window.end, Rows.of(features, embedding, slot))
        runs, reach = [*self.window.runs, batch], self.window.reach(int(slot.timestamp()))
        batch.rows.reprint[:] = find_repeats(runs, batch, reach)
        pairs = candidate_pairs(runs, batch, reach)
        # Fingerprints only raise the suspicion; the pairs confirm it.
        batch.rows.reprint[:] = False
        batch.rows.reprint[pairs.query[pairs.reprint & pairs.earlier]] = True
        batch.rows.close[:] = count_close(batch, pairs)
        return runs, pairs, density_of(runs)

    def _recall(self, runs: list[Run]) -> dict[int, int]:
        """Find the articles that come again, once ingest has forgotten their URLs.

        Each is a reprint only if it was one before. Return their stories, by their rows.
        """
        batch = runs[-1]
        rows, numbers = self.window.holding(batch.rows.ids)
        earlier = Selection(runs, numbers)
        batch.rows.reprint[rows] = earlier.column("reprint")
        stories = zip(rows.tolist(), earlier.column("stories").tolist(), strict=True)
        # A story can outlive the row of the article that began it, and whose id it has.
        ids = batch.rows.ids.tolist()
        founders = {ids.index(story): story for story in self.stories.among(ids)}
        return {
            row: story
            for row, story in (founders | dict(stories)).items()
            if self.stories.find(story)
        }

    def restore(self, segments: Iterable[Segment]) -> None:
        """Take in the segments that `add` returned and that have not expired, in order."""
        for _, group in groupby(segments, key=lambda segment: block_of(segment.first)):
            block = list(group)
            stories: dict[int, bytes] = {}
            for segment in block:
                stories |= segment.stories
            self._keep(Run(block[0].first, Rows.joined([part.rows for part in block])), stories)
        if self.window.blocks:
            self._expire()

    def _keep(self, run: Run, stories: dict[int, bytes]) -> None:
        self.window.add(run)
        self.stories.file(block_of(run.first), stories)

    def _expire(self) -> None:
        for block in self.window.expire():
            self.stories.drop(block)

    def best_matches(
        self, runs: list[Run], batch: Run, terms: Terms, pairs: Pairs, scores: Floats
    ) -> list[list[Match]]:
        """Return each article's matches above the threshold, best first."""
        chosen = strongest(pairs, scores, self._threshold, self._max_matches)
        other = Selection(runs, pairs.other.numbers[chosen])
        return explained_matches(
            batch, terms, pairs.query[chosen], other, scores[chosen], pairs.reprint[chosen]
        )


def candidate_pairs(
    runs: list[Run], batch: Run, reach: tuple[int, int], strong: float = STRONG_WORDS
) -> Pairs:
    """Find and measure the candidates of each article of `batch`."""
    query, numbers = find_candidates(runs, batch, reach, strong)
    # A URL that came again has two rows. It is no match for itself, and one match for others.
    ids = Selection(runs, numbers).column("ids")
    kept = (ids != batch.rows.ids[query]) & _earliest(ids + query.astype(np.uint64), numbers)
    return compare(batch, query[kept], Selection(runs, numbers[kept]))


def _earliest(keys: Ints, numbers: Ints) -> Bools:
    """Say which places have the lowest number among those with their key."""
    earliest = np.ones(len(keys), np.bool_)
    if not np.diff(np.sort(keys)).all():  # seldom so, and far quicker to rule out
        order = np.lexsort((numbers, keys))
        earliest[order[1:]] = np.diff(keys[order]) != 0
    return earliest
