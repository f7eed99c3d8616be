"""`Stream`: news that comes a batch at a time, matched in memory."""

from datetime import UTC, datetime
from itertools import count

import msgspec

from newsvec.errors import InputError
from newsvec.library import stages
from newsvec.library.corpus import EMPTY, Corpus
from newsvec.library.progress import progress_bar
from newsvec.models.arrays import Floats
from newsvec.models.article import Article, stable_id
from newsvec.models.match import Match
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import hex_ids
from newsvec.settings import PipelineSettings, declared
from newsvec.streams.inputs.parsing.articles import NO_URL, OwnArticles


class Matched(msgspec.Struct, gc=False):
    """An article's story and its matches, as on the `matches` topic.

    Attributes:
        id: By which later matches name it.
        story: The story's id when the article came. `Stream.story` follows later merges.
        reprint: It repeats an article that came before it.
        matches: Among its own batch and the window, best first.
    """

    id: str
    title: str
    story: str
    reprint: bool
    matches: list[Match]


class Stream:
    """Learns from each batch, matches it with the recent ones, and keeps it for the next.

    It stores nothing, and only one thread may use it at a time.

    Args:
        window_hours: How far back articles are matched.
        threshold: The lowest score of a match.
        max_matches: The most matches for one article.
        progress: Show a bar on standard error, if a batch is long work.

    >>> stream = newsvec.Stream()
    >>> first, _ = stream.add(["OpenAI fires Sam Altman", "Floods close the harbour"])
    >>> [later] = stream.add(["Sam Altman ousted as chief of OpenAI"])
    >>> later.story == first.story, [match.id for match in later.matches] == [first.id]
    (True, True)
    """

    def __init__(
        self,
        *,
        window_hours: float = PipelineSettings.window_hours,
        threshold: float = PipelineSettings.threshold,
        max_matches: int = PipelineSettings.max_matches,
        progress: bool = True,
    ) -> None:
        _check(window_hours=window_hours, threshold=threshold, max_matches=max_matches)
        self._trainer = stages.new_trainer()
        self._matcher = WindowMatcher(window_hours, threshold, max_matches)
        self._numbers = count()
        self._progress = progress

    def add(self, articles: OwnArticles) -> list[Matched | None]:
        """Take in a batch, and return what came of each article, or None for an empty row.

        A batch with no times comes now. A URL that came before stays in its story.

        Raises:
            InputError: A row cannot be read. Nothing of the batch is then taken in.
        """
        corpus = Corpus.of(articles, dated=True, identify=self._id, otherwise=datetime.now(UTC))
        found = {}
        batches = stages.match(self._trainer, self._matcher, corpus, progress=self._progress)
        for batch, outcome in batches:
            rows = outcome.segment.rows
            columns = batch, hex_ids(rows.stories), rows.reprint.tolist(), outcome.matches.published
            for article, story, reprint, matches in zip(*columns, strict=True):
                found[article.id] = Matched(article.id, article.title, story, reprint, matches)
        places = corpus.places.tolist()
        return [None if at == EMPTY else found[corpus.articles[at].id] for at in places]

    def story(self, id: str) -> str:
        """Return the story that a story is now part of, as long as the window remembers it."""
        [current] = self._matcher.stories.current_ids([int(id, 16)])
        return f"{current:016x}"

    def embed(self, articles: OwnArticles) -> Floats:
        """Like `newsvec.embed`, with what the stream has taught. The articles are not taken in."""
        corpus = Corpus.of(articles, dated=False)
        work = stages.EMBEDDING * len(corpus.places)
        with progress_bar("Embedding", work, shown=self._progress) as advance:
            return stages.embed(self._trainer.model, corpus, advance)

    def _id(self, article: Article) -> str:
        return stable_id(str(next(self._numbers))) if article.url == NO_URL else article.id


def _check(**values: float) -> None:
    """Hold settings to the bounds that the commands' options have."""
    for setting in declared(PipelineSettings):
        bounds, value = setting.metadata["bounds"], values.get(setting.name)
        if value is not None and not bounds["min"] <= value <= bounds.get("max", 1e6):
            raise InputError(
                f"{setting.name} must be from {bounds['min']} to {bounds.get('max', 1e6):,.0f}."
            )
