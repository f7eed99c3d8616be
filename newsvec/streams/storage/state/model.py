"""The model as a store holds it."""

import msgspec
import numpy as np

from newsvec.models.model import Model
from newsvec.streams.storage import state
from newsvec.streams.storage.state.snapshots import Snapshot
from newsvec.streams.storage.stores.base import Store

_MOST_TERMS = 32_768


class EntityVectors(msgspec.Struct):
    """One period's GloVe vectors, commonest term first.

    Attributes:
        names: Each entity, theme, word or phrase, after its kind.
        vectors: (len(names), width).
        counts: About how many sources used each one, with history faded.
    """

    names: list[str]
    vectors: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, model: Model) -> "EntityVectors":
        names, vectors, counts = model.gist.term_vectors(_MOST_TERMS)
        return cls(names, vectors.astype(np.float16), counts.astype(np.float32))


class ModelVersions:
    """Follows the learner's published model."""

    def __init__(self, store: Store) -> None:
        self._snapshot = Snapshot(store, state.MODEL)

    def at(self, version: int | None = None) -> Model | None:
        """Return a version, by default the newest; None if there is none yet.

        A model that was returned earlier must no longer be used.

        Raises:
            MissingStateError: That version is not published yet, or no longer kept.
        """
        snapshot = self._snapshot
        snapshot.move_to(version)
        return Model.from_arrays(snapshot.arrays, snapshot.version) if snapshot.version else None
