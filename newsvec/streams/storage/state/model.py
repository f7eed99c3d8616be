"""The model as a store holds it."""

import msgspec
import numpy as np

from newsvec.models.model import Model
from newsvec.streams.storage import state
from newsvec.streams.storage.state.snapshots import Snapshot
from newsvec.streams.storage.stores.base import Store


class EntityVectors(msgspec.Struct):
    """One period's GloVe vectors, commonest entity first.

    Attributes:
        names: Each entity or theme, after its kind.
        vectors: (len(names), width).
        counts: In how many articles each one stood, with history decayed.
    """

    names: list[str]
    vectors: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, model: Model) -> "EntityVectors":
        names, vectors = model.gist.entity_vectors()
        return cls(names, vectors.astype(np.float16), model.gist.entity_counts())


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
