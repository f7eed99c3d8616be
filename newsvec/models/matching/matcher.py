"""Matches each batch against the window, and then adds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.features.terms import Terms
from newsvec.models.match import Match, Story
from newsvec.models.matching import linking, scorer
from newsvec.models.matching.clustering import Edges, cluster
from newsvec.models.matching.density import Density, density_of, note_neighbourhoods
from newsvec.models.matching.evidence import explained_matches
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs, candidate_pairs, strongest
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.sagas import update_sagas
from newsvec.models.matching.stories import StoryBook
from newsvec.models.matching.window import Selection, Window, block_of
from newsvec.models.model import Embedding, Features
from newsvec.models.pretrained import Networks, pretrained

ALL_TIME = (-(1 << 62), 1 << 62)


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
        joined: For each article, its best match within its story, whatever the threshold.
        stories: Those that changed.
        new: For each article, whether it is neither a reprint nor one that came before.
    """

    matches: list[list[Match]]
    joined: list[Match | None]
    stories: list[Story]
    new: Bools
    segment: Segment


class WindowMatcher:
    """The window and its stories."""

    def __init__(
        self,
        window_hours: float,
        threshold: float,
        max_matches: int,
        networks: Networks | None = None,
    ) -> None:
        self.window = Window(window_hours)
        self.stories = StoryBook()
        self._threshold = threshold
        self._max_matches = max_matches
        self._networks = networks or pretrained().networks

    def add(self, features: Features, embedding: Embedding, slot: datetime) -> Outcome:
        """Match a batch, which must not be empty, with itself and the window, and keep it."""
        batch = Run(self.window.end, Rows.of(features, embedding, slot))
        runs = [*self.window.runs, batch]
        pairs = self._neighbours(runs, batch, self.window.reach(int(slot.timestamp())))
        density = density_of(runs)
        measures, returned = scorer.measure(batch.rows, pairs, density), self._recall(runs)

        links = scorer.score(self._networks.scorer, measures, pairs)
        graph = linking.graph_of(batch, pairs, links, self.stories, returned)
        homes = self.cluster(graph, density)
        batch.rows.stories[:] = linking.assign(
            features.articles, batch, graph, homes, self.stories, returned
        )

        new = ~batch.rows.reprint
        new[list(returned)] = False
        ours = self._stories_of(Selection([batch], batch.first + pairs.query), batch)
        theirs = self._stories_of(pairs.other, batch)
        voting = new[pairs.query] & ~pairs.other.column("reprint")
        update_sagas(self.stories, batch.rows, pairs, measures, theirs, voting)

        scores = self.rescore(pairs, scorer.with_stories(measures, ours == theirs))
        matches = self._best_matches(batch, features.terms, pairs, scores)
        within = strongest(pairs, np.where(ours == theirs, scores, -1), 0, 1)
        reasons = explained_matches(batch, features.terms, pairs.take(within), scores[within])
        joined = [each[0] if each else None for each in reasons]
        changed, encoded = self.stories.take_changes()
        self._keep(batch, encoded)
        self._expire()
        return Outcome(matches, joined, changed, new, Segment(batch.first, batch.rows, encoded))

    def match(self, query: Run, terms: Terms) -> list[list[Match]]:
        """Return the matches of articles that are not kept, with all of a window that has some."""
        runs = self.window.runs
        pairs = self._neighbours(runs, query, ALL_TIME)
        measures = scorer.measure(query.rows, pairs, density_of(runs))
        scores = scorer.score(self._networks.scorer, measures, pairs)
        return self._best_matches(query, terms, pairs, scores)

    def cluster(self, graph: linking.Graph, density: Density) -> Ints:
        """Return the group in which each group of `graph` ends. Training listens here."""
        return cluster(graph.groups, graph.links, density, self._linkage)

    def rescore(self, pairs: Pairs, measures: Floats) -> Floats:
        """Return the scores that are published. Training listens here too."""
        return scorer.score(self._networks.scorer, measures, pairs)

    def _linkage(self, measures: Floats, edges: Edges, homes: Ints) -> Floats:
        return self._networks.linker.apply(measures)[:, 0]

    def _neighbours(self, runs: list[Run], batch: Run, reach: tuple[int, int]) -> Pairs:
        """Return a batch's pairs that are worth scoring, and note in its rows what they show."""
        pairs = scorer.worth_scoring(candidate_pairs(runs, batch, reach))
        batch.rows.reprint[:] = False
        batch.rows.reprint[pairs.query[pairs.reprint & pairs.earlier]] = True
        note_neighbourhoods(batch, pairs)
        return pairs

    def _stories_of(self, articles: Selection, batch: Run) -> Ints:
        """Return some articles' stories. Those now part of a story of the batch have its id."""
        ours = filter(None, map(self.stories.find, set(batch.rows.stories.tolist())))
        merges = {merged: story.id for story in ours for merged in story.merges}
        joined, which = np.unique(articles.column("stories"), return_inverse=True)
        return np.array([merges.get(story, story) for story in joined.tolist()], np.uint64)[which]

    def _recall(self, runs: list[Run]) -> dict[int, int]:
        """Find the articles that come again, as updates or once ingest has forgotten their URLs.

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

    def readmit(self, batch: Run) -> None:
        """Keep a batch that was matched under another model. Its reprints and stories stand."""
        reprint = batch.rows.reprint.copy()
        reach = self.window.reach(int(batch.slots[0]))
        self._neighbours([*self.window.runs, batch], batch, reach)
        batch.rows.reprint[:] = reprint
        self.window.add(batch)

    def _keep(self, run: Run, stories: dict[int, bytes]) -> None:
        self.window.add(run)
        self.stories.file(block_of(run.first), stories)

    def _expire(self) -> None:
        for block in self.window.expire():
            self.stories.drop(block)

    def _best_matches(
        self, batch: Run, terms: Terms, pairs: Pairs, scores: Floats
    ) -> list[list[Match]]:
        """Return each article's matches above the threshold, best first."""
        chosen = strongest(pairs, scores, self._threshold, self._max_matches)
        return explained_matches(batch, terms, pairs.take(chosen), scores[chosen])
