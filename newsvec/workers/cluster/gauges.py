"""Keeps a worker's gauges current."""

import gc
import threading

import structlog

from newsvec.errors import StorageError, UnavailableError
from newsvec.query.backlog import read_backlog
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers import metrics

_GAUGE_SECONDS = 5.0

log = structlog.get_logger(__name__)


def show_gauges(cluster: Cluster, stop: threading.Event) -> None:
    """Until `stop`, set the gauges of all roles, so that one that is down still shows."""
    while not stop.is_set():
        try:
            metrics.show_state(cluster.store)
            metrics.show_backlog(read_backlog(cluster))
            metrics.OUTAGE.labels("servers").set(0)
        except StorageError as error:  # an idle worker would not hear of it from Faust
            metrics.OUTAGE.labels("servers").set(isinstance(error, UnavailableError))
            log.warning("waiting", why=str(error))
            gc.collect()  # kafka-python leaves each socket that it could not connect in a cycle
        stop.wait(_GAUGE_SECONDS)
