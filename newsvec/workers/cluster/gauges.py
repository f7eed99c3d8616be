"""Keeps a worker's gauges current."""

import gc
import threading

import structlog

from newsvec.errors import StorageError
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers import metrics
from newsvec.workers.cluster.backlog import waiting

_GAUGE_SECONDS = 3.0

log = structlog.get_logger(__name__)


def show_gauges(cluster: Cluster, stop: threading.Event, role: str | None = None) -> None:
    """Until `stop`, set the gauges from what is stored, so that every copy of a role agrees."""
    while not stop.is_set():
        try:
            metrics.show_state(cluster.store)
            if role:
                metrics.CONSUMER_LAG.labels(role).set(waiting(cluster, role))
        except StorageError as error:  # an idle worker would not hear of it from Faust
            log.warning("waiting", why=str(error))
            gc.collect()  # kafka-python leaves each socket that it could not connect in a cycle
        stop.wait(_GAUGE_SECONDS)
