"""Opens a deployment to read, whether it is a data folder or a cluster."""

from dataclasses import dataclass
from typing import Self

from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.stores.base import Store
from newsvec.streams.storage.topics.base import Topics


@dataclass(frozen=True)
class Connection:
    """A deployment's topics and state. Threads may share it."""

    topics: Topics
    store: Store

    def close(self) -> None:
        self.topics.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(folder: FolderSettings, cluster: ClusterSettings) -> Connection:
    """Open the cluster if one is named, and otherwise the data folder."""
    if cluster.kafka or cluster.redis:
        # Both clients are slow to import, and a data folder needs neither.
        from newsvec.streams.storage.cluster import Cluster

        servers = Cluster(cluster)
        return Connection(servers.topics, servers.store)
    opened = read_folder(folder.data)
    return Connection(opened.topics, opened.store)
