"""Decides which story each article joins, and when two stories are one.

A batch's articles and the stories that they match are clustered together, by their mean score.
Stories remember their scores with each other, so a merge rests on all of their articles, and a
single article that touches on two events cannot chain them.

In the clustering, an article's group is its row in the batch, and a story's is below zero.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from newsvec.models.arrays import Floats, Ints
from newsvec.models.article import Article
from newsvec.models.matching.grouping import Grouping
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs, strongest
from newsvec.models.matching.stories import StoryBook, StoryState

_MOST_LINKS = 48
_FAINTEST_LINK = 0.08
# The mean score that joins, at a density of 0 and of 1. In a sparse stream most articles are alone.
_JOIN = (0.35, 0.22)

_Link = tuple[int, int, float]
"""An article's row, the group of an earlier article, and their score."""


class _OpenStories:
    """The stories that a batch can join, numbered as groups when they are first met."""

    def __init__(self, book: StoryBook, time: float) -> None:
        self.states: dict[int, StoryState] = {}
        self._groups: dict[int, int | None] = {}
        self._book = book
        self._time = time

    def group_of(self, story: int) -> int | None:
        """Return the group of a story as it is after merges, unless it has closed."""
        if story not in self._groups:
            state = self._book.find(story)
            if state is None or not state.is_open_at(self._time):
                self._groups[story] = None
            elif state.id != story:
                self._groups[story] = self.group_of(state.id)
            else:
                self._groups[story] = group = -1 - len(self.states)
                self.states[group] = state
        return self._groups[story]

    def grouping(self) -> Grouping:
        """Return the stories that were met, with what they remember of each other."""
        grouping = Grouping()
        for group, state in self.states.items():
            grouping.sizes[group] = max(state.articles - state.reprints, 1)
            for story, score in state.ties.items():
                if (other := self._groups.get(story)) not in (None, group):
                    grouping.tie(group, other, score)
        return grouping


def link(
    articles: Sequence[Article], queries: Run, pairs: Pairs, scores: Floats, density: float,
    book: StoryBook, returned: Mapping[int, int],
) -> Ints:  # fmt: skip
    """Put a batch's articles into stories, and return their stories' ids.

    `returned` gives the story that already counts an article, by its row. It stays there.
    """
    known = _OpenStories(book, max(article.time for article in articles).timestamp())
    links, originals = _links(queries, pairs, scores, known, returned)
    grouping = known.grouping()
    for row, group, score in links:
        grouping.tie(row, group, score)
    grouping.join_above(float(np.interp(density, (0, 1), _JOIN)))

    stories: dict[int, StoryState] = {}
    homes: dict[int, int] = {}
    for group, state in known.states.items():
        homes[group] = home = grouping.group_of(group)
        stories[home] = book.merge(stories[home], state) if home in stories else state
    for row in range(len(articles)):
        homes[row] = homes[originals[row]] if row in originals else grouping.group_of(row)

    support = _support(links, homes)
    for row, reprint in enumerate(queries.rows.reprint.tolist()):
        if row in returned:
            stories[homes[row]] = book.announce(returned[row])
            continue
        story = stories.get(homes[row])
        stories[homes[row]] = book.join(story, articles[row], reprint=reprint, support=support[row])
    for row, group, score in links:
        if homes[row] != homes[group]:
            stories[homes[row]].tie(stories[homes[group]].id, score)
    return np.array([stories[homes[row]].id for row in range(len(articles))], np.uint64)


def _links(
    queries: Run, pairs: Pairs, scores: Floats, known: _OpenStories, returned: Mapping[int, int]
) -> tuple[list[_Link], dict[int, int]]:
    """Return the links between articles that are not reprints, and the group each reprint repeats.

    A reprint follows its original and counts for nothing else, so syndication moves no story.
    """
    telling = pairs.earlier & (pairs.reprint | ~pairs.other.column("reprint"))
    held = strongest(pairs, scores * telling, _FAINTEST_LINK, _MOST_LINKS)
    links, originals = [], {}
    for row, other, story, score, repeats in zip(
        pairs.query[held].tolist(),
        (pairs.other.numbers[held] - queries.first).tolist(),
        pairs.other.column("stories")[held].tolist(),
        scores[held].tolist(),
        pairs.reprint[held].tolist(),
        strict=True,
    ):
        if row in returned:
            continue
        is_new = other >= 0 and other not in returned
        group = other if is_new else known.group_of(returned.get(other, story))
        if group is not None and repeats:
            originals[row] = group
        elif group is not None:
            links.append((row, group, score))
    return [each for each in links if each[0] not in originals], originals


def _support(links: list[_Link], homes: dict[int, int]) -> dict[int, float]:
    """Return the sum of each group's scores with the rest of its story."""
    support = dict.fromkeys(homes, 0.0)
    for row, group, score in links:
        if homes[row] == homes[group]:
            support[row] += score
            support[group] += score
    return support
