"""Retention in Kafka, which can remove messages only from the start of a partition."""

from datetime import datetime, timedelta

from newsvec.settings import PipelineSettings
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state.checkpoints import INPUTS, read_checkpoint
from newsvec.streams.storage.topics.base import Receipt
from newsvec.workers.cluster.layout import LEAD_BATCHES
from newsvec.workers.retention import Retention

_LEAST_WORK_DAYS = 1


def trim_records(
    cluster: Cluster, retention: Retention, settings: PipelineSettings, now: datetime
) -> None:
    """Remove the records up to the last batch that has expired.

    A replayed batch that has not expired holds back all that follows it. A feed's does not, or one
    that has stopped would fill the disks.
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


def trim_work(cluster: Cluster, settings: PipelineSettings, now: datetime) -> None:
    """Remove work that is done, once it is too old to be needed for rebuilding Redis."""
    age = timedelta(days=max(settings.retention_days, _LEAST_WORK_DAYS))
    horizon_ms = max(round((now.timestamp() - age.total_seconds()) * 1000), 0)
    for role, topic in INPUTS.items():
        position = {}
        for at, young in cluster.topics.admin.offsets(topic, horizon_ms).items():
            needed = read_checkpoint(cluster.store, role, at).first_needed
            position[at] = needed if young < 0 else min(young, needed)
        cluster.topics.admin.remove_before(topic, position)
