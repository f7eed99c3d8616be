"""The cluster's topics: what they carry, how they are created, and how retention trims them."""

from dataclasses import replace
from datetime import datetime, timedelta

import msgspec

from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Slot
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.cluster.brokers import unless_refused
from newsvec.streams.storage.cluster.kafka import BOOKMARKS
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state import settings_changes, stored_settings
from newsvec.streams.storage.state.checkpoints import INPUTS, read_checkpoint, verify_checkpoints
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.retention import Retention

LEAD_BATCHES = 8
"""How far a role may be ahead of the next. It bounds their buffers, and the versions in Redis."""

TRANSIENT = "terms"
"""The work topic that is not needed for rebuilding Redis, since the embedders send it again."""

DOWNLOADS = "downloads"
"""Ingest's orders for the parsers. It has few open at once, so more partitions would be idle."""

LANES = "lanes"
"""An empty topic. Its partitions are the window's lanes, which Kafka deals out to the shards."""

HITS = "hits"
"""What the shards find. The matcher removes it once it is read."""

SUBMISSIONS = "submissions"
"""The topic to which other programs produce articles."""

# Kafka gives a partition to one member of a group, so one partition makes one active copy.
_WORK_PARTITIONS = {"inbox": 1, "chunks": 12, "embedded": 1}
_RECORD_PARTITIONS = {
    "articles": 4,
    "vectors": 4,
    "matches": 4,
    "events": 1,
    "alerts": 1,
    "rejects": 1,
    "removals": 1,
}
_REVISED = ("stories", "bursts", "slots")
_SETTINGS = "settings"

_DAY_MS = 86_400_000
_FOR_EVER = {"retention.ms": "-1"}

_LEAST_WORK_DAYS = 1


class Arrival(msgspec.Struct):
    """A slot as it was read, and when. Format 1 stored `Slot.live` here, as `from_feed`."""

    slot: Slot
    at: datetime
    from_feed: bool = False

    def __post_init__(self) -> None:
        self.slot.live |= self.from_feed


def topic_layout() -> dict[str, tuple[int, dict[str, str]]]:
    """Return each topic's partitions and configuration.

    Kafka removes only submissions, orders and stray hits by its own clock; `trim_records` and
    `trim_work` apply retention.
    """
    # Kafka frees whole segments, so a long one would outlive the retention.
    records = _FOR_EVER | {"segment.ms": str(_DAY_MS)}
    revised = records | {
        "cleanup.policy": "compact,delete",
        "min.compaction.lag.ms": str(7 * _DAY_MS),  # a reader that keeps up sees every revision
    }
    return {
        **{topic: (count, records) for topic, count in _WORK_PARTITIONS.items()},
        TRANSIENT: (1, records | {"segment.ms": str(_DAY_MS // 24)}),
        DOWNLOADS: (4, dict.fromkeys(("retention.ms", "segment.ms"), str(_DAY_MS))),
        LANES: (12, records),
        HITS: (1, {"retention.ms": str(_DAY_MS // 24), "segment.bytes": str(64 << 20)}),
        **{topic: (count, records) for topic, count in _RECORD_PARTITIONS.items()},
        **dict.fromkeys(_REVISED, (1, revised)),
        # The broker recompresses, so that a producer may use a codec that newsvec lacks.
        SUBMISSIONS: (1, records | {"retention.ms": str(14 * _DAY_MS), "compression.type": "zstd"}),
        **dict.fromkeys((BOOKMARKS, _SETTINGS), (1, records | {"cleanup.policy": "compact"})),
    }


def prepare(cluster: Cluster, settings: PipelineSettings) -> None:
    """Check the servers, create and replicate the topics, and store the settings that are given.

    Raises:
        StorageError: Redis would lose the state, or Kafka has lost what that state has read.
    """
    cluster.store.refuse_if_lossy()
    topics, layout = cluster.topics, topic_layout()
    if not topics.admin.exists(_SETTINGS) and topics.admin.exists("articles"):
        settings = _take_over_retention(cluster, settings)
    topics.admin.create(layout)
    with unless_refused("add replicas"):
        topics.admin.replicate(layout)
    for role in INPUTS:  # a role checks all of its partitions as it begins
        verify_checkpoints(topics, role, {0: read_checkpoint(cluster.store, role)})
    if changes := settings_changes(cluster.store, settings):
        topics.send(
            Message(_SETTINGS, key.encode(), bytes(value or b"")) for key, value in changes.items()
        )
    load_settings(cluster)


def load_settings(cluster: Cluster, settings: PipelineSettings | None = None) -> PipelineSettings:
    """Return the settings in force. They are copied from Kafka, so they survive a loss of Redis."""
    cluster.store.commit(dict(cluster.topics.latest(_SETTINGS)))
    return stored_settings(cluster.store, settings)


def _take_over_retention(cluster: Cluster, settings: PipelineSettings) -> PipelineSettings:
    """Stop Kafka from expiring topics that were made with a `retention.ms`, and keep its value."""
    admin = cluster.topics.admin
    days = int(admin.configuration("articles").get("retention.ms", -1)) / _DAY_MS
    with unless_refused("stop expiring records by the clock"):
        for topic in filter(admin.exists, topic_layout()):
            admin.configure(topic, _FOR_EVER)
    if days > settings.retention_days and "retention_days" not in settings.given():
        return replace(settings, retention_days=days)
    return settings


def trim_records(
    cluster: Cluster, retention: Retention, settings: PipelineSettings, now: datetime
) -> None:
    """Remove the records up to the last batch that has expired.

    Kafka removes only from the start of a partition, so an unexpired replayed batch blocks the
    removal of later ones. A feed's batch does not, or a feed that has stopped would fill the disks.
    """
    expired = set(retention.expired(settings, now))
    if not expired:
        return
    last = max(batch.number for batch in expired)
    if held := next((batch for batch in retention.kept["files"] if batch not in expired), None):
        last = min(last, held.number - 1)
    last -= LEAD_BATCHES  # embedders mix the vectors of that many batches
    leaving = [batch for some in retention.kept.values() for batch in some if batch.number <= last]
    for topic, position in sum(map(retention.receipt, leaving), Receipt()).offsets.items():
        cluster.topics.admin.remove_before(topic, position)
    retention.forget(leaving)


def work_retention(settings: PipelineSettings) -> timedelta:
    """Return how long work that is done is kept, for rebuilding Redis."""
    return timedelta(days=max(settings.retention_days, _LEAST_WORK_DAYS))


def trim_work(cluster: Cluster, settings: PipelineSettings, now: datetime) -> None:
    """Remove work that is done, once it is too old to be needed for rebuilding Redis."""
    for role, topic in INPUTS.items():
        age = 0 if topic == TRANSIENT else work_retention(settings).total_seconds()
        horizon_ms, position = max(round((now.timestamp() - age) * 1000), 0), {}
        for at, young in cluster.topics.admin.offsets(topic, horizon_ms).items():
            needed = read_checkpoint(cluster.store, role, at).first_needed
            position[at] = needed if young < 0 else min(young, needed)
        cluster.topics.admin.remove_before(topic, position)
