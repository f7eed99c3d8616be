"""`embed` and `cluster`: an answer for each article, with nothing to set up."""

from collections import Counter

import numpy as np

from newsvec.library import stages
from newsvec.library.corpus import EMPTY, Corpus
from newsvec.library.progress import progress_bar
from newsvec.models.arrays import Floats, Ints
from newsvec.models.match import Merges
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import hex_ids
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.parsing.articles import NO_TIME, OwnArticles

# `cluster` takes fewer articles for a selection from so many, so that the words of 60 headlines on
# one fire count as rare. That suits stories, but would make a stream's match scores too high.
_SMALLEST_STREAM = 10_000


def embed(articles: OwnArticles, *, learn: bool = False, progress: bool = True) -> Floats:
    """Return one float32 vector of unit length for each article, and zeros for an empty row.

    Args:
        articles: Headlines or mappings, a pandas or Polars column, or a data frame.
        learn: First learn from these articles which words go together. That tells their events
            apart better, but a vector then depends on the other articles. Without it, an article
            gets the same vector in every call.
        progress: Show a bar on standard error, if the work is long.

    Raises:
        InputError: A row cannot be read; the message says which.

    >>> vectors = newsvec.embed(["Floods close the harbour", "Port shut by flooding", "Rates rise"])
    >>> vectors.shape
    (3, 1216)
    >>> (vectors[1:] @ vectors[0] > 0.3).tolist()
    [True, False]
    """
    corpus = Corpus.of(articles, dated=False)
    lessons = corpus.articles if learn else []
    trainer = stages.new_trainer()
    work = stages.LEARNING * len(lessons) + stages.EMBEDDING * len(corpus.places)
    with progress_bar("Embedding", work, shown=progress) as advance:
        stages.learn(trainer, lessons, NO_TIME, advance)
        return stages.embed(trainer.model, corpus, advance)


def cluster(articles: OwnArticles, *, progress: bool = True) -> Ints:
    """Return the story of each article, in input order: 0 is the largest, and -1 an empty row.

    An article that is alone on its event has a story of its own. Equal rows share one.

    Args:
        articles: Headlines or mappings, a pandas or Polars column, or a data frame.
        progress: Show a bar on standard error, if the work is long.

    Raises:
        InputError: A row cannot be read; the message says which.

    >>> newsvec.cluster(["Rates rise", "OpenAI fires Sam Altman", "Altman ousted at OpenAI", None])
    array([ 1,  0,  0, -1])
    """
    corpus = Corpus.of(articles, dated=True)
    trainer = stages.new_trainer()
    trainer.model.verbatim.count_unread(max(_SMALLEST_STREAM - len(corpus.articles), 0))
    matcher = WindowMatcher(PipelineSettings.window_hours, threshold=1, max_matches=1)
    joined: dict[str, str] = {}
    merges = Merges[str]()
    for batch, outcome in stages.match(trainer, matcher, corpus, progress=progress):
        joined |= zip([a.id for a in batch], hex_ids(outcome.segment.rows.stories), strict=True)
        for story in outcome.stories:
            merges.note(story.id, story.merged_into, revision=0)
    stories = [merges.current(joined[article.id]) for article in corpus.articles]
    return _numbered([None if at == EMPTY else stories[at] for at in corpus.places.tolist()])


def _numbered(stories: list[str | None]) -> Ints:
    """Number stories by falling size, and those of one size by their first rows."""
    ranked = Counter(filter(None, stories)).most_common()
    labels = {story: label for label, (story, _) in enumerate(ranked)}
    return np.array([labels[story] if story else EMPTY for story in stories], np.int64)
