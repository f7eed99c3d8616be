"""The cluster's topics, and what the roles send each other."""

from datetime import datetime

import msgspec

from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Batch, Slot
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.topics.base import Receipt

# Kafka gives a partition to one member of a group, so one partition makes one active copy.
_WORK_PARTITIONS = {"inbox": 1, "batches": 1, "chunks": 12, "embedded": 1}
_RECORD_PARTITIONS = {"articles": 4, "vectors": 4, "matches": 4, "events": 1, "rejects": 1}
_REVISED = ("stories", "bursts", "slots")

_DAY_MS = 86_400_000


class Arrival(msgspec.Struct):
    """A slot as it was read, and when."""

    slot: Slot
    at: datetime
    from_feed: bool


class Chunk(msgspec.Struct):
    """Part `index` of the `count` parts of a batch. Only the first has more than articles.

    Attributes:
        receipt: What has been published for this part so far.
    """

    batch: Batch
    receipt: Receipt
    index: int = 0
    count: int = 1


def topic_layout(settings: PipelineSettings) -> dict[str, tuple[int, dict[str, str]]]:
    """Return each topic's partitions and configuration. Replication is the broker's default."""
    retention_ms = round(settings.retention_days * _DAY_MS)
    # Kafka removes whole segments, so a long one would outlive the retention.
    records = {"retention.ms": str(retention_ms), "segment.ms": str(_DAY_MS)}
    work = records | {"retention.ms": str(max(retention_ms, _DAY_MS))}
    revised = records | {
        "cleanup.policy": "compact,delete",
        "min.compaction.lag.ms": str(7 * _DAY_MS),  # a reader that keeps up sees every revision
    }
    return {
        **{topic: (count, work) for topic, count in _WORK_PARTITIONS.items()},
        **{topic: (count, records) for topic, count in _RECORD_PARTITIONS.items()},
        **dict.fromkeys(_REVISED, (1, revised)),
    }


def prepare(cluster: Cluster, settings: PipelineSettings) -> None:
    """Check Redis, and create the topics that do not yet exist."""
    cluster.store.refuse_eviction()
    cluster.topics.admin.create(topic_layout(settings))
