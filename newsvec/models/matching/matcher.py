"""The whole matcher in one process: a reducer, with one shard that has all of the window."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np

from newsvec.models.arrays import Floats, Ints
from newsvec.models.features.terms import Features, Terms
from newsvec.models.match import Forgetting, Match, Story
from newsvec.models.matching import scorer
from newsvec.models.matching.density import density_of
from newsvec.models.matching.evidence import Matches
from newsvec.models.matching.pairs import SearchLimits
from newsvec.models.matching.reducer import Outcome, Reducer
from newsvec.models.matching.rows import Rows, Segment, table_of
from newsvec.models.matching.shard import Shard
from newsvec.models.model import Embedding
from newsvec.models.pretrained import Networks

_LEAST_MEANING = 0.35  # for a hit that has no word of the query


class WindowMatcher(Reducer):
    """Matches each batch against the window, and then keeps it. It also answers queries."""

    def __init__(
        self,
        window_hours: float,
        threshold: float,
        max_matches: int,
        networks: Networks | None = None,
    ) -> None:
        super().__init__(window_hours, threshold, max_matches, networks)
        self.shard = Shard(window_hours)

    def directions(self, rows: Ints) -> Ints:
        return self.shard.directions(self.window.numbers(rows))

    def add(self, features: Features, embedding: Embedding, slot: datetime) -> Outcome:
        """Match a batch, which must not be empty, with itself and the window, and keep it."""
        rows = Rows.of(features, embedding, slot)
        return self.reduce(features, rows, [self.shard.search(rows)])

    def readmit(self, number: int, rows: Rows) -> Rows:
        """Keep a batch that was matched under another model. Its reprints and stories stand."""
        batch, in_reach = self.shard.add(number, rows), self.shard.window.in_reach(rows.slots[0])
        first = self._admit(number, batch, [self.shard.find(batch, in_reach, SearchLimits())]).first
        self.window.table.reprint[first:] = rows.reprint
        return self._settled(rows)

    def forget(self, forgettings: list[Forgetting]) -> tuple[list[Story], dict[int, bytes]]:
        self.shard.hide(each.id for each in forgettings)
        return super().forget(forgettings)

    def restore(self, segments: Iterable[Segment], articles: int = 0) -> None:
        self.shard.window.expected = articles
        super().restore(segments, articles)
        self.shard.finish_restoring()

    def _restore(self, segment: Segment) -> None:
        super()._restore(segment)
        self.shard.add(segment.first, segment.rows)

    def match(self, query: Rows, terms: Terms) -> list[list[Match]]:
        """Return the matches of articles that are not kept, with all of a window that has some."""
        density, batch = density_of(self.window.table), table_of(query, len(self.window))
        hits = self.shard.find(batch, self.shard.window.visible(), SearchLimits())
        with self.window.visited_by(batch):
            pairs = self._pairs(batch, [hits], SearchLimits())
            measures = scorer.measure(self.window.table, pairs, density)
            scores = scorer.score(self._networks.scorer, measures, pairs)
            table, apart = self.window.table, np.zeros(len(scores), np.bool_)
            return Matches(table, batch, terms, pairs, scores, apart, *self._publishing).published

    def closest(self, query: Rows, limit: int) -> tuple[Ints, Floats]:
        """Return the rows of the whole window that are closest to an article, with the cosines."""
        kept, batch = len(self.window), table_of(query, len(self.window))
        search = SearchLimits(strong=0.0, scanned=2 * kept + 2, least_cosine=0.0, most=kept)
        hits = self.shard.find(batch, self.shard.window.visible(), search)
        with self.window.visited_by(batch):
            pairs = self._pairs(batch, [hits], search)
        best = np.flatnonzero((pairs.common > 0) | (pairs.parts[:, 1] > _LEAST_MEANING))[:limit]
        return pairs.other[best], pairs.cosine[best]

    def row_of(self, article_id: str) -> Rows | None:
        """Return an article's last row, unless it is hidden or has left the window."""
        window, ids = self.window, np.array([int(article_id, 16)], np.uint64)
        row = window.holding(ids, len(window)).get(0) if window else None
        if row is None or not self.shard.window.visible()[row]:
            return None
        columns = window.copy(row, row + 1) | self.shard.window.copy(row, row + 1)
        columns["link_sizes"] = np.array([len(columns["links"])], np.int32)
        return Rows(**{name: columns[name] for name in Rows.__struct_fields__})
