"""The reducer: scores a batch's hits, and forms its stories. It holds no vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from newsvec.models.arrays import Bools, Floats, Ints, look_up
from newsvec.models.features.terms import Features
from newsvec.models.match import Forgetting, Story
from newsvec.models.matching import linking, scorer
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import Edges, cluster
from newsvec.models.matching.density import Density, density_of, note_neighbourhoods
from newsvec.models.matching.evidence import Matches
from newsvec.models.matching.hits import Hits
from newsvec.models.matching.joining import join_stories, remember_conflicts
from newsvec.models.matching.pairs import Pairs, SearchLimits, merged_pairs
from newsvec.models.matching.rows import Rows, Segment, Table, table_of
from newsvec.models.matching.sagas import update_sagas
from newsvec.models.matching.waves import note_successors, split_waves
from newsvec.models.matching.window import Window, block_of
from newsvec.models.pretrained import Networks, pretrained

_SETTLED = ("reprint", "crowding", "close", "stories")
_COLUMNS = ("links", "sizes", "masses", "translated", "countries", *_SETTLED)


@dataclass(frozen=True)
class Outcome:
    """What came of a batch.

    Attributes:
        stories: Those that changed.
        new: For each article, whether it is neither a reprint nor one that came before.
    """

    matches: Matches
    stories: list[Story]
    new: Bools
    segment: Segment


class Reducer(ABC):
    """The window's stories, and the few small columns of its articles that scoring needs."""

    def __init__(
        self,
        window_hours: float,
        threshold: float,
        max_matches: int,
        networks: Networks | None = None,
    ) -> None:
        self.window = Window(window_hours, _COLUMNS)
        self.stories = StoryBook()
        self._publishing = threshold, max_matches
        self._networks = networks or pretrained().networks

    @abstractmethod
    def directions(self, rows: Ints) -> Ints:
        """Return the `directions` of a few of the window's rows, from wherever they are kept."""

    def reduce(self, features: Features, rows: Rows, hits: list[Hits]) -> Outcome:
        """Match the next batch, which must not be empty, given its hits in all of the window."""
        number, window, own = self.window.end, self.window, table_of(rows, len(self.window))
        pairs = self._admit(number, own, hits)
        table, batch, density = window.table, slice(pairs.first, None), density_of(window.table)
        measures, returned = scorer.measure(table, pairs, density), self._recall(pairs.first)
        new = np.ones(len(features.articles), np.bool_)
        new[list(returned)] = False

        links = scorer.score(self._networks.scorer, measures, pairs)
        graph = linking.graph_of(table, pairs, measures, links, self.stories, new, self.directions)
        homes = self.cluster(graph, density)
        waves = split_waves(table, graph, homes)
        table.stories[batch] = join_stories(
            features, table.reprint[batch], graph, homes, self.stories, returned
        )
        note_successors(waves, table.stories[batch], self.stories)
        remember_conflicts(graph, table.stories, self.stories)
        new &= ~table.reprint[batch]
        same_story = self._in_one_story(pairs)
        may_vote = new[pairs.query - pairs.first] & ~same_story
        update_sagas(
            self.stories, table, graph.directions, pairs, measures, may_vote, self.directions
        )

        scorer.note_stories(measures, same_story)
        scores = self.rescore(pairs, measures)
        matches = Matches(table, own, features.terms, pairs, scores, same_story, *self._publishing)
        changed, encoded = self.stories.commit(block_of(number))
        segment = Segment(number, self._settled(rows), encoded)
        self._expire()
        return Outcome(matches, changed, new, segment)

    def forget(self, forgettings: list[Forgetting]) -> tuple[list[Story], dict[int, bytes]]:
        """Take articles out of their stories, and return those as `StoryBook.commit` does."""
        window = self.window
        if not window.blocks:
            return [], {}
        ids = np.array([int(each.id, 16) for each in forgettings], np.uint64)
        table, rows = window.table, window.holding(ids, len(window))
        for at, each in enumerate(forgettings):
            if (row := rows.get(at)) is not None:
                self.stories.remove(int(table.stories[row]), each, bool(table.reprint[row]))
            elif each.story:  # a story can outlive its first rows
                self.stories.remove(int(each.story, 16), each, each.reprint)
        changed, encoded = self.stories.commit(next(reversed(window.blocks)))
        return [story for story in changed if story.articles > 0], encoded

    def restore(self, segments: Iterable[Segment], articles: int = 0) -> None:
        """Take in the segments that `reduce` returned and that have not expired, in order.

        It is quicker if it is told about how many `articles` they hold.
        """
        self.window.expected = articles
        for segment in segments:
            self._restore(segment)
        self._expire()

    def cluster(self, graph: linking.Graph, density: Density) -> Ints:
        """Return the group in which each group of `graph` ends. Training overrides this too."""
        return cluster(graph.groups, graph.links, density, self._linkage)

    def rescore(self, pairs: Pairs, measures: Floats) -> Floats:
        """Return the scores that are published. Training overrides this to collect examples."""
        return scorer.score(self._networks.scorer, measures, pairs)

    def _linkage(self, measures: Floats, edges: Edges, homes: Ints) -> Floats:
        return self._networks.linker.apply(measures)[:, 0]

    def _restore(self, segment: Segment) -> None:
        self._keep(segment.first, table_of(segment.rows, len(self.window)))
        self.stories.keep(block_of(segment.first), segment.stories)

    def _keep(self, number: int, batch: Table) -> None:
        self.window.add(number, batch)

    def _admit(self, number: int, batch: Table, hits: list[Hits]) -> Pairs:
        """Add a batch to the window, make its pairs, and note in its rows what they show."""
        self._keep(number, batch)
        return self._pairs(batch, hits, SearchLimits())

    def _pairs(self, batch: Table, hits: list[Hits], search: SearchLimits) -> Pairs:
        pairs = merged_pairs(self.window.table, batch, hits, search)
        note_neighbourhoods(self.window.table, pairs)
        return pairs

    def _settled(self, rows: Rows) -> Rows:
        """Return the last batch with the columns that were filled in here."""
        table = self.window.table
        return replace(
            rows, **{name: getattr(table, name)[-len(rows) :].copy() for name in _SETTLED}
        )

    def _recall(self, first: int) -> dict[int, int]:
        """Find the articles that come again, as updates or once ingest has forgotten their URLs.

        Each is a reprint only if it was one before. Return their stories, by their indices.
        """
        table = self.window.table
        # A story can outlive the row of the article that began it, and whose id it has.
        ids = enumerate(table.ids[first:].tolist())
        stories = {at: id for at, id in ids if id in self.stories}
        for at, row in self.window.holding(table.ids[first:], first).items():
            stories[at] = int(table.stories[row])
            table.reprint[first + at] = table.reprint[row]
        returned = {at: story for at, story in stories.items() if self.stories.find(story)}
        for at, story in returned.items():
            table.stories[first + at] = story
        return returned

    def _in_one_story(self, pairs: Pairs) -> Bools:
        """Say which pairs are in one story, once the batch's articles have theirs."""
        joined = self.window.table.stories
        current: dict[int, int] = {}
        for id in set(joined[pairs.first :].tolist()):
            if id not in current and (story := self.stories.find(id)):
                current |= dict.fromkeys((id, story.id, *story.merges), story.id)
        ids = np.fromiter(current, np.uint64, len(current))
        now = np.array([*current.values(), 0], np.uint64)
        ours = now[look_up(ids, joined[pairs.first :])]
        return np.asarray(ours[pairs.query - pairs.first] == now[look_up(ids, joined[pairs.other])])

    def _expire(self) -> None:
        for expired in self.window.expire():
            self.stories.drop(expired.block)
