"""An open deployment, wherever it is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.storage.store import Store
from newsvec.streams.storage.topics import Topics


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


def connect(folder: FolderSettings, cluster: ClusterSettings) -> Connection:
    """Open the cluster if one is named, and otherwise the data folder, to read."""
    if cluster.kafka or cluster.redis:
        # Both clients are slow to import, and a data folder needs neither.
        from newsvec.streams.storage.cluster import Cluster

        return Cluster(cluster, timeout_seconds=10)  # a reader sends Redis nothing large
    from newsvec.streams.storage.folder import read_folder  # it imports this module

    return read_folder(folder.data)
