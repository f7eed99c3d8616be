"""Learning, embedding and matching, a batch at a time, for articles that are all at hand."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from newsvec.library.corpus import EMPTY, Corpus
from newsvec.library.progress import Advance, progress_bar
from newsvec.models.arrays import Floats
from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.reducer import Outcome
from newsvec.models.model import DIM, Model
from newsvec.models.pretrained import pretrained
from newsvec.models.trainer import Trainer

BATCH_ARTICLES = 8192
"""The matcher decides a batch as a whole, and needs about 25 kB an article for that."""

LEARNING, EMBEDDING, MATCHING = 1, 1, 3
"""The work that an article is in each stage, roughly."""

_PERIOD = timedelta(days=1)


def new_trainer() -> Trainer:
    """Return a model that has seen no news."""
    return Trainer.untrained(pretrained().digest, "day")


def learn(trainer: Trainer, articles: Sequence[Article], time: datetime, advance: Advance) -> None:
    """Learn from articles, as if all came at `time`."""
    for batch in _batches(articles):
        trainer.learn(Features(batch), time, trainer.model.version + 1)
        advance(LEARNING * len(batch))


def embed(model: Model, corpus: Corpus, advance: Advance) -> Floats:
    """Return a float32 vector for each row, and zeros for an empty one."""
    vectors = np.zeros((len(corpus.places), DIM), np.float32)
    for start in range(0, len(vectors), BATCH_ARTICLES):
        rows = start + np.flatnonzero(corpus.places[start : start + BATCH_ARTICLES] != EMPTY)
        batch = [corpus.articles[place] for place in corpus.places[rows].tolist()]
        vectors[rows] = model.embed(Features(batch)).vectors
        advance(EMBEDDING * len(batch))
    return vectors


def match(
    trainer: Trainer, matcher: WindowMatcher, corpus: Corpus, *, progress: bool
) -> Iterator[tuple[list[Article], Outcome]]:
    """Yield batches by time, each with its outcome. A whole day is learned before any matching."""
    work = (LEARNING + EMBEDDING + MATCHING) * len(corpus.articles)
    with progress_bar("Matching", work, shown=progress) as advance:
        for day in _days(corpus.articles):
            time = day[len(day) // 2].time
            learn(trainer, day, time, advance)
            for batch in _batches(day):
                features = Features(batch)
                yield batch, matcher.add(features, trainer.model.embed(features), time)
                advance((EMBEDDING + MATCHING) * len(batch))


def _days(articles: Sequence[Article]) -> list[list[Article]]:
    """Sort articles by time, and begin a new list wherever one has spanned 24 hours."""
    days: list[list[Article]] = []
    for article in sorted(articles, key=lambda article: article.time):
        if not days or article.time - days[-1][0].time >= _PERIOD:
            days.append([])
        days[-1].append(article)
    return days


def _batches(articles: Sequence[Article]) -> Iterator[list[Article]]:
    """Cut articles into the fewest batches, of equal size."""
    count = -(-len(articles) // BATCH_ARTICLES)
    for number in range(count):
        yield list(
            articles[number * len(articles) // count : (number + 1) * len(articles) // count]
        )
