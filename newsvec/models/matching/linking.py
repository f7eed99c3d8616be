"""Decides which story each article joins, and when two stories are one."""

from collections.abc import Sequence

import numpy as np

from newsvec.models.arrays import Floats, Ints
from newsvec.models.article import Article
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.stories import StoryBook, StoryState

_FAINTEST_LINK = 0.1
_JOIN = 0.4
_MERGE = 0.8
_SAMPLE = 8


def link(
    articles: Sequence[Article], queries: Run, pairs: Pairs, scores: Floats, book: StoryBook
) -> Ints:
    """Put a batch's articles into stories, one after another, and return their stories' ids.

    An article joins the story whose best few articles it matches best on average. A reprint follows
    the article that it repeats. Two stories merge when one article matches both that well.
    """
    earlier = (pairs.other.numbers < queries.first + pairs.query) & (scores >= _FAINTEST_LINK)
    ends = np.cumsum(np.bincount(pairs.query[earlier], minlength=len(articles))).tolist()
    links = list(
        zip(
            (pairs.other.numbers[earlier] - queries.first).tolist(),
            pairs.other.column("stories")[earlier].tolist(),
            scores[earlier].tolist(),
            pairs.reprint[earlier].tolist(),
            strict=True,
        )
    )
    joined: list[int] = []
    reprints = queries.rows.reprint.tolist()
    for article, reprint, start, end in zip(articles, reprints, [0, *ends], ends, strict=False):
        votes: dict[int, tuple[StoryState, list[float]]] = {}
        time, followed = article.time.timestamp(), None
        for row, stored, score, repeats in links[start:end]:
            story = book.find(joined[row] if row >= 0 else stored)
            if story is not None and story.is_open_at(time):
                votes.setdefault(story.id, (story, []))[1].append(score)
                followed = story if repeats else followed
        chosen, support = (followed, 0.0) if followed else _choose(list(votes.values()), book)
        joined.append(book.join(chosen, article, reprint=reprint, support=support).id)
    return np.array(joined, np.uint64)


def _choose(
    votes: list[tuple[StoryState, list[float]]], book: StoryBook
) -> tuple[StoryState | None, float]:
    ranked = sorted(
        (
            (sum(sorted(scores)[-_SAMPLE:]) / min(story.articles, _SAMPLE), sum(scores), story)
            for story, scores in votes
        ),
        key=lambda vote: -vote[0],
    )
    if not ranked or ranked[0][0] < _JOIN:
        return None, 0.0
    _, support, chosen = ranked[0]
    if len(ranked) > 1 and ranked[1][0] >= _MERGE:
        chosen = book.merge(chosen, ranked[1][2])
    return chosen, support
