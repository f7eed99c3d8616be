"""Scores the pipeline's records against GDELT's event ids, or against labels.

Nothing learns from event ids or labels, so no figure has seen its answers.
"""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, cast

import msgspec
import numpy as np

from newsvec.errors import InputError
from newsvec.evaluation.metrics import BCubed, LinkFigures, Links, b_cubed, score_links
from newsvec.evaluation.pairs import PairFigures, PeriodPairs, Routes
from newsvec.models.arrays import Floats
from newsvec.models.match import Merges
from newsvec.models.model import DIM, PARTS
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.labels import Label
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.records import MatchesRecord, StoryRecord, VectorRecord
from newsvec.streams.slot import Slot
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.local.pipeline import Pipeline, Step

ROUTES: Routes = {
    **{name: PARTS[name] for name in ("sif", "siamese", "gist", "verbatim")},
    "vector": (0, DIM),
}
"""What is scored. `gist` is the concatenation of the first two, and `vector` is the whole."""


class Evaluation(msgspec.Struct, kw_only=True):
    """All figures of one replay.

    Attributes:
        schema: The version of this format.
        articles: How many were replayed. `pairs` says how many were scored.
        pairs: By the span that a pair's articles share: "day" and, for event ids, "month".
        unmatched_labels: How many labels name an article that was not in the input.
    """

    schema: int = 1
    truth: Literal["events", "labels"]
    settings: PipelineSettings
    articles: int
    pairs: dict[str, PairFigures]
    stories: BCubed | None = None
    matches: LinkFigures | None = None
    unmatched_labels: int = 0


class _Published(NamedTuple):
    events: Sequence[int]
    vector: Floats
    matched: MatchesRecord


def evaluate_events(slots: Iterable[Slot], settings: PipelineSettings) -> Evaluation:
    """Score the vectors of slots in time order, where articles that share an event id are a pair.

    Articles without ids, and those that the matcher calls reprints, are not scored. Memory does
    not grow with the input.

    Raises:
        InputError: There is nothing to score.
    """
    days, months, articles = PeriodPairs(ROUTES), PeriodPairs(ROUTES), 0
    for step in _steps(slots, settings):
        articles += len(step.batch.articles)
        day = step.batch.time.date().isoformat()
        for events, vector, matched in _published(step):
            if events and not (matched.reprint or matched.revision):
                days.add(day, vector, events)
                months.add(day[:7], vector, events)
    pairs = {"day": days.finish(), "month": months.finish()}
    if not pairs["month"].routes:
        raise InputError(
            "No month has both articles that share an event id and articles that do not. Give the "
            "Mentions files with the GKG files, or score against --labels."
        )
    return Evaluation(truth="events", settings=settings, articles=articles, pairs=pairs)


def evaluate_labels(
    slots: Iterable[Slot], labels: Mapping[str, Label], settings: PipelineSettings
) -> Evaluation:
    """Score the vectors, stories and matches of slots in time order, given labels by article id.

    Every article is replayed, but only those that are labelled, and not as reprints, are scored.

    Raises:
        InputError: There is nothing to score.
    """
    scorer, articles, labelled = _LabelledArticles(labels), 0, 0
    for step in _steps(slots, settings):
        articles += len(step.batch.articles)
        labelled += sum(a.id in labels and not a.revision for a in step.batch.articles)
        scorer.add(step)
    if not scorer.rows:
        raise InputError(
            "The labels name none of these articles, or only reprints. Check that their URLs are "
            "the input's."
        )
    return Evaluation(
        truth="labels",
        settings=settings,
        articles=articles,
        pairs={"day": scorer.pairs.finish()},
        stories=scorer.score_stories(),
        matches=scorer.score_matches(settings.window_hours),
        unmatched_labels=len(labels) - labelled,
    )


class _LabelledArticles:
    """What was published about the articles that are scored, each of which has a row."""

    def __init__(self, labels: Mapping[str, Label]) -> None:
        self.rows: dict[str, int] = {}
        self.pairs = PeriodPairs(ROUTES)
        self._labels = labels
        self._story_numbers: dict[str, int] = {}
        self._true: list[int] = []
        self._found: list[str] = []
        self._seconds: list[int] = []
        self._merges = Merges[str]()
        self._links = array("d")

    def add(self, step: Step) -> None:
        day, seconds = step.batch.time.date().isoformat(), int(step.batch.time.timestamp())
        scored = []
        for _, vector, matched in _published(step):
            label = self._labels.get(matched.id)
            if label and not label.reprint and matched.id not in self.rows:
                story = self._story_numbers.setdefault(label.story, len(self._story_numbers))
                self.rows[matched.id] = len(self.rows)
                self.pairs.add(day, vector, (story,))
                self._true.append(story)
                self._found.append(matched.story)
                self._seconds.append(seconds)
                scored.append(matched)
        for matched in scored:  # now that later articles of the same slot have their rows
            for match in matched.matches:
                if match.id in self.rows:
                    ends = self.rows[matched.id], self.rows[match.id]
                    self._links.extend((*ends, match.score, match.kind == "same-event"))
        for changed in cast(Sequence[StoryRecord], step.records["stories"]):
            self._merges.note(changed.id, changed.merged_into, changed.revision)

    def score_stories(self) -> BCubed:
        found = [self._merges.current(story) for story in self._found]
        return b_cubed(found, self._true, [seconds // 86_400 for seconds in self._seconds])

    def score_matches(self, window_hours: float) -> LinkFigures:
        source, target, score, same_event = np.array(self._links).reshape(-1, 4).T
        links = Links(source.astype(np.int64), target.astype(np.int64), score, same_event > 0)
        return score_links(
            links, np.array(self._true), np.array(self._seconds), round(window_hours * 3600)
        )


def _steps(slots: Iterable[Slot], settings: PipelineSettings) -> Iterator[Step]:
    for item in Pipeline(EmptyStore(), settings).run([SlotSource(slots)]):
        if isinstance(item, Step):
            yield item


def _published(step: Step) -> Iterator[_Published]:
    vectors = cast(Sequence[VectorRecord], step.records["vectors"])
    matches = cast(Sequence[MatchesRecord], step.records["matches"])
    for article, record, matched in zip(step.batch.articles, vectors, matches, strict=True):
        # Not `record.array`, which would double the memory that a sample takes.
        yield _Published(article.events, np.frombuffer(record.vector, record.dtype), matched)
