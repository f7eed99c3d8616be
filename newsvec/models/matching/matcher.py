"""Matches each batch against the window, and then adds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, look_up
from newsvec.models.features.terms import Features, Terms
from newsvec.models.match import Forgetting, Match, Story
from newsvec.models.matching import linking, scorer
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.clustering import Edges, cluster
from newsvec.models.matching.density import Density, density_of, note_neighbourhoods
from newsvec.models.matching.evidence import explained_matches
from newsvec.models.matching.joining import join_stories, remember_conflicts
from newsvec.models.matching.pairs import Pairs, Search, find_pairs, strongest
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.sagas import update_sagas
from newsvec.models.matching.window import Window, block_of
from newsvec.models.model import Embedding
from newsvec.models.pretrained import Networks, pretrained

_LEAST_MEANING = 0.35  # for a hit that has no word of the query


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
        number, window = self.window.end, self.window
        pairs = self._admit(number, Rows.of(features, embedding, slot))
        table, batch, density = window.table, slice(pairs.first, None), density_of(window.table)
        measures, returned = scorer.measure(table, pairs, density), self._recall(pairs.first)
        new = np.ones(len(features.articles), np.bool_)
        new[list(returned)] = False

        links = scorer.score(self._networks.scorer, measures, pairs)
        graph = linking.graph_of(table, pairs, measures, links, self.stories, new)
        table.stories[batch] = join_stories(
            features, table.reprint[batch],
            graph, self.cluster(graph, density), self.stories, returned,
        )  # fmt: skip
        remember_conflicts(graph, table.stories, self.stories)
        new &= ~table.reprint[batch]
        same_story = self._in_one_story(pairs)
        may_vote = new[pairs.query - pairs.first] & ~same_story
        update_sagas(self.stories, table, graph.directions, pairs, measures, may_vote)

        scorer.note_stories(measures, same_story)
        matches, joined = self._explain(
            features.terms, pairs, self.rescore(pairs, measures), same_story
        )
        changed, encoded = self.stories.commit(block_of(number))
        segment = Segment(number, window.copy(pairs.first, len(window)), encoded)
        self._expire()
        return Outcome(matches, joined, changed, new, segment)

    def match(self, query: Rows, terms: Terms) -> list[list[Match]]:
        """Return the matches of articles that are not kept, with all of a window that has some."""
        density, kept = density_of(self.window.table), len(self.window)
        with self.window.visited_by(query):
            table = self.window.table
            pairs = find_pairs(self.window, kept, self._before(kept), Search())
            note_neighbourhoods(table, pairs)
            scores = scorer.score(
                self._networks.scorer, scorer.measure(table, pairs, density), pairs
            )
            return self._explain(terms, pairs, scores, np.zeros(len(scores), np.bool_))[0]

    def closest(self, query: Rows, limit: int) -> tuple[Ints, Floats]:
        """Return the rows of the whole window that are closest to an article, with the cosines."""
        kept = len(self.window)
        with self.window.visited_by(query):
            search = Search(strong=0.0, scanned=2 * kept + 2, least_cosine=0.0, most=kept)
            pairs = find_pairs(self.window, kept, self._before(kept), search)
        best = np.flatnonzero((pairs.common > 0) | (pairs.parts[:, 1] > _LEAST_MEANING))[:limit]
        return pairs.other[best], pairs.cosine[best]

    def forget(self, forgettings: list[Forgetting]) -> tuple[list[Story], dict[int, bytes]]:
        """Hide articles, and take them out of their stories. Return those as `StoryBook.commit`."""
        window = self.window
        window.hide(each.id for each in forgettings)
        if not window.blocks:
            return [], {}
        ids = np.array([int(each.id, 16) for each in forgettings], np.uint64)
        table, rows = window.table, window.holding(ids, len(window))
        for place, each in enumerate(forgettings):
            if (row := rows.get(place)) is not None:
                self.stories.remove(int(table.stories[row]), each, bool(table.reprint[row]))
            elif each.story:  # a story can outlive its first rows
                self.stories.remove(int(each.story, 16), each, each.reprint)
        changed, encoded = self.stories.commit(next(reversed(window.blocks)))
        return [story for story in changed if story.articles > 0], encoded

    def restore(self, segments: Iterable[Segment], articles: int = 0) -> None:
        """Take in the segments that `add` returned and that have not expired, in order.

        It is quicker if it is told about how many `articles` they hold.
        """
        self.window.expected = articles
        for segment in segments:
            self.window.add(segment.first, segment.rows)
            self.stories.file(block_of(segment.first), segment.stories)
        if self.window.blocks:
            self._expire()

    def readmit(self, number: int, rows: Rows) -> Rows:
        """Keep a batch that was matched under another model. Its reprints and stories stand."""
        first = self._admit(number, rows).first
        self.window.table.reprint[first:] = rows.reprint
        return self.window.copy(first, len(self.window))

    def cluster(self, graph: linking.Graph, density: Density) -> Ints:
        """Return the group in which each group of `graph` ends. Training overrides this too."""
        return cluster(graph.groups, graph.links, density, self._linkage)

    def rescore(self, pairs: Pairs, measures: Floats) -> Floats:
        """Return the scores that are published. Training overrides this to collect examples."""
        return scorer.score(self._networks.scorer, measures, pairs)

    def _linkage(self, measures: Floats, edges: Edges, homes: Ints) -> Floats:
        return self._networks.linker.apply(measures)[:, 0]

    def _before(self, row: int) -> Bools:
        """Say which rows come before one, and are not hidden."""
        visible = self.window.visible()
        visible[row:] = False
        return visible

    def _admit(self, number: int, rows: Rows) -> Pairs:
        """Add a batch to the window, find its pairs, and note in its rows what they show."""
        window, first = self.window, len(self.window)
        window.add(number, rows)
        pairs = find_pairs(window, first, window.in_reach(int(rows.slots[0])), Search())
        note_neighbourhoods(window.table, pairs)
        return pairs

    def _recall(self, first: int) -> dict[int, int]:
        """Find the articles that come again, as updates or once ingest has forgotten their URLs.

        Each is a reprint only if it was one before. Return their stories, by their places.
        """
        table = self.window.table
        # A story can outlive the row of the article that began it, and whose id it has.
        ids = enumerate(table.ids[first:].tolist())
        stories = {place: id for place, id in ids if id in self.stories}
        for place, row in self.window.holding(table.ids[first:], first).items():
            stories[place] = int(table.stories[row])
            table.reprint[first + place] = table.reprint[row]
        returned = {place: story for place, story in stories.items() if self.stories.find(story)}
        for place, story in returned.items():
            table.stories[first + place] = story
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

    def _explain(
        self, terms: Terms, pairs: Pairs, scores: Floats, same_story: Bools
    ) -> tuple[list[list[Match]], list[Match | None]]:
        """Return each query's matches above the threshold, and its best within its story."""
        scores = scores.round(5)  # `strongest` tells no finer ones apart
        published = strongest(pairs, scores, self._threshold, self._max_matches)
        within = strongest(pairs, np.where(same_story, scores, np.float32(-1)), 0, 1)
        places, which = np.unique(np.concatenate([published, within]), return_inverse=True)
        explained = explained_matches(self.window, terms, pairs, scores, places)
        matches = [explained[at] for at in which.tolist()]
        ends = np.searchsorted(pairs.query[published] - pairs.first, np.arange(len(terms) + 1))
        queries = (pairs.query[within] - pairs.first).tolist()
        joined = dict(zip(queries, matches[len(published) :], strict=True))
        by_query = [matches[start:end] for start, end in pairwise(ends.tolist())]
        return by_query, list(map(joined.get, range(len(terms))))

    def _expire(self) -> None:
        for block in self.window.expire():
            self.stories.drop(block)
