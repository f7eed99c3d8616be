"""An open deployment, wherever it is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from newsvec.streams.storage.stores.base import Store
from newsvec.streams.storage.topics.base import Topics


@dataclass
class Connection:
    """A deployment's topics and state. Threads may share it.

    Attributes:
        path: Its data folder. A cluster has none.
    """

    topics: Topics
    store: Store
    path: Path | None = None

    @property
    def is_cluster(self) -> bool:
        return self.path is None

    def close(self) -> None:
        self.topics.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
