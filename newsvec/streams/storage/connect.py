"""Opens the deployment that the settings name."""

from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import read_folder


def connect(folder: FolderSettings, cluster: ClusterSettings) -> Connection:
    """Open the cluster if one is named, and otherwise the data folder, to read."""
    if cluster.kafka or cluster.redis:
        # Both clients are slow to import, and a data folder needs neither.
        from newsvec.streams.storage.cluster import Cluster

        return Cluster(cluster, patience_seconds=10)  # a reader sends Redis nothing large
    return read_folder(folder.data)
