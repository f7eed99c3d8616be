"""The stored model: its versions, and each finished period's vectors."""

from functools import cached_property

import msgspec
import numpy as np

from newsvec.errors import MissingStateError
from newsvec.models.arrays import Floats, unit_rows
from newsvec.models.model import Model
from newsvec.models.pretrained import pretrained
from newsvec.streams.storage import state
from newsvec.streams.storage.state.snapshots import Snapshot
from newsvec.streams.storage.store import Store, load

_MOST_TERMS = 32_768


class EntityVectors(msgspec.Struct, dict=True):
    """One period's GloVe vectors, commonest term first.

    Attributes:
        names: Each entity, theme, word or phrase, after its kind.
        stored: The vectors as the model holds them, in int8, or float16 in older values.
        counts: About how many sources used each one, with history faded.
        space: The space that they were learned in. Format 1 did not store it.
    """

    names: list[str]
    stored: np.ndarray = msgspec.field(name="vectors")
    counts: np.ndarray
    space: str = ""

    @classmethod
    def of(cls, model: Model) -> "EntityVectors":
        names, directions, counts = model.gist.term_vectors(_MOST_TERMS)
        return cls(names, directions, counts.astype(np.float32), model.space)

    @cached_property
    def vectors(self) -> Floats:
        """Unit vectors, in float16: (len(names), width)."""
        if self.stored.dtype != np.int8:
            return self.stored
        return unit_rows(self.stored.astype(np.float32)).astype(np.float16)


def is_usable(space: str) -> bool:
    """Say whether a space, or a model's name, belongs to the pretrained model in use."""
    return space.startswith(pretrained().digest)


def learned_space(store: Store) -> str | None:
    """Return the learner's vector space, or None before its first batch."""
    learning = load(store, state.LEARNING, state.Learning)
    return learning.space if learning else None


def needs_migration(store: Store) -> bool:
    """Say whether another pretrained model made the state, or its migration is unfinished."""
    names = learned_space(store), state.read_progress(store).model
    return bool(store.get(state.MIGRATING)) or not all(map(is_usable, filter(None, names)))


class ModelVersions:
    """Follows the learner's published model."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshot = Snapshot(store, state.MODEL)
        self._space: str | None = None

    def at(self, version: int | None = None) -> Model | None:
        """Return a version, by default the newest; None if there is none yet.

        A model that was returned earlier must no longer be used.

        Raises:
            MissingStateError: That version is not published yet, or no longer kept, or the stored
                ones were made with another pretrained model.
        """
        space = learned_space(self._store)
        if space != self._space:  # a new space has the same version numbers
            self._snapshot, self._space = Snapshot(self._store, state.MODEL), space
        if space and not is_usable(space):
            raise MissingStateError("The stored model has not been migrated yet.")
        snapshot = self._snapshot
        snapshot.move_to(version)
        if learned_space(self._store) != space:
            raise MissingStateError("The stored model was replaced while it was read.")
        return Model.from_arrays(snapshot.arrays, snapshot.version) if snapshot.version else None
