"""Labelled streams, which the networks are fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from newsvec.errors import InputError
from newsvec.models.arrays import Ints
from newsvec.models.features.terms import Features
from newsvec.models.model import Model
from newsvec.models.pretrained import Pretrained
from newsvec.models.trainer import Trainer
from newsvec.streams.inputs.files.labels import read_labels
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.slot import Slot

UNSCORED = -1


class Learned(NamedTuple):
    """A slot that a model has just taken in.

    Attributes:
        stories: The labelled story of each of its articles, or `UNSCORED`.
    """

    slot: Slot
    features: Features
    model: Model
    stories: Ints


@dataclass(frozen=True)
class LabelledStream:
    """Articles in slots, some of which have a story. The rest are their history.

    Attributes:
        stories: A number for the story of each labelled article that is no reprint, by its id.
    """

    name: str
    slots: list[Slot]
    stories: dict[str, int]

    @classmethod
    def read(cls, articles: Path, labels: Path) -> Self:
        """Read what `evaluate` takes.

        Raises:
            InputError: A file cannot be read, or no two of its articles share a story.
        """
        slots = [slot for slot in read_slots([articles]) if slot.articles]
        present = {article.id for slot in slots for article in slot.articles}
        numbers: dict[str, int] = {}
        stories = {
            article: numbers.setdefault(label.story, len(numbers))
            for article, label in read_labels(labels).items()
            if article in present and not label.reprint
        }
        if len(numbers) == len(stories):
            raise InputError(f"No two articles of {articles} have the same story in {labels}.")
        return cls(articles.name, slots, stories)

    def replay(self, pretrained: Pretrained) -> Iterator[Learned]:
        """Teach the slots to a new model, as the pipeline would."""
        trainer = Trainer.untrained("", "day", pretrained)
        for number, slot in enumerate(self.slots, 1):
            features = Features(slot.articles, pretrained)
            trainer.learn(features, slot.time, number)
            stories = np.array([self.stories.get(a.id, UNSCORED) for a in slot.articles])
            yield Learned(slot, features, trainer.model, stories)
