"""Every Prometheus metric, for both runtimes."""

import gc
import math
import threading
import time
from datetime import datetime
from functools import partial

import structlog
from prometheus_client import Counter, Gauge, Histogram

from newsvec.errors import StorageError, UnavailableError
from newsvec.query.status import STALE_AFTER, Backlog, Status, read_backlog, read_status
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.store import Store

ARTICLES = Counter("newsvec_articles", "Articles whose matches were published.")
REJECTS = Counter("newsvec_rejects", "Rows and messages that could not be used.")
MISSING_SLOTS = Counter("newsvec_missing_slots", "Slots that were announced as missing.")
FEED_AGE = Gauge(
    "newsvec_feed_age_seconds", "Time since the stamp of a feed's last slot.", ["feed"]
)
FEED_STALE = Gauge("newsvec_feed_stale", "1 while that age is beyond a live feed's.", ["feed"])
FEED_UNREACHABLE = Gauge(
    "newsvec_feed_unreachable", "1 while a feed's list cannot be read.", ["feed"]
)
RSS_FAILING = Gauge("newsvec_rss_failing", "RSS feeds whose last poll failed.")
CONSUMER_LAG = Gauge("newsvec_consumer_lag", "Work that waits for a role.", ["role"])
WORKERS = Gauge("newsvec_workers", "A role's copies in a cluster, standbys included.", ["role"])
HOLDUP = Gauge("newsvec_holdup", "1 for the role that holds a cluster up.", ["role"])
UNHELD_LANES = Gauge("newsvec_unheld_lanes", "Lanes of the window that no shard has loaded.")
OUTAGE = Gauge("newsvec_outage", "1 while the feed, or Kafka or Redis, is out of reach.", ["of"])
STAGE_SECONDS = Histogram(
    "newsvec_stage_seconds",
    "Time that a stage spent on one batch.",
    ["stage"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)
MODEL_AGE = Gauge("newsvec_model_age_seconds", "Time since the last version of the model.")
MODEL_VERSION = Gauge("newsvec_model_version", "The last version of the model.")
GLOVE_LOSS = Gauge("newsvec_glove_loss", "GloVe's mean loss on the cells last trained.")
VOCABULARY = Gauge("newsvec_vocabulary_size", "Terms that have a GloVe vector.")
DRIFT = Gauge("newsvec_drift", "1 minus the median cosine of gist vectors made a week apart.")
WINDOW = Gauge("newsvec_window_articles", "Articles in the matcher's window.")

_GAUGE_SECONDS = 5.0
_shown_origins: set[str] = set()

log = structlog.get_logger(__name__)


def count_slot(record: SlotRecord) -> None:
    """Count a slot once it is published."""
    ARTICLES.inc(record.counts["matches"])
    REJECTS.inc(record.counts["rejects"])
    MISSING_SLOTS.inc(record.status == "missing")


def show_state(store: Store) -> None:
    """Set the gauges from what is committed."""
    status = read_status(store)
    WINDOW.set(status.window)
    _show_origins(status)
    if learning := status.learning:
        MODEL_AGE.set_function(lambda: _age(learning.updated_at))
        MODEL_VERSION.set(learning.version)
        GLOVE_LOSS.set(learning.loss)
        VOCABULARY.set(learning.vocabulary)
        DRIFT.set(math.nan if learning.drift is None else 1 - learning.drift)


def show_backlog(backlog: Backlog) -> None:
    """Set the gauges of a cluster's roles."""
    for each in backlog.roles:
        CONSUMER_LAG.labels(each.role).set(each.waiting)
        WORKERS.labels(each.role).set(each.workers)
        HOLDUP.labels(each.role).set(each.role == backlog.holdup)
    UNHELD_LANES.set(len(backlog.unheld_lanes))
    if not backlog.lanes:  # shards that are no longer wanted must not count as down
        for gauge in (CONSUMER_LAG, WORKERS, HOLDUP):
            gauge.remove("shard")


def _show_origins(status: Status) -> None:
    """A deployment that follows nothing reports on what was replayed, as the origin `files`."""
    last_slots = {each.feed: each.last_slot for each in status.feeds} or {"files": status.last_slot}
    unreachable = {each.feed for each in status.feeds if each.state == "unreachable"}
    for origin, last_slot in last_slots.items():
        FEED_AGE.labels(origin).set_function(partial(_age, last_slot))
        FEED_STALE.labels(origin).set_function(partial(_is_stale, last_slot))
        FEED_UNREACHABLE.labels(origin).set(origin in unreachable)
    _shown_origins.update(last_slots)
    for origin in _shown_origins - last_slots.keys():
        for gauge in (FEED_AGE, FEED_STALE, FEED_UNREACHABLE):
            gauge.remove(origin)
    RSS_FAILING.set(sum(each.state == "failing" for each in status.rss))
    OUTAGE.labels("feed").set(bool(unreachable))


def _is_stale(last_slot: datetime | None) -> bool:
    return not _age(last_slot) <= STALE_AFTER.total_seconds()


def _age(since: datetime | None) -> float:
    return math.nan if since is None else time.time() - since.timestamp()


def show_gauges(cluster: Connection, stop: threading.Event) -> None:
    """Until `stop`, set the gauges of all roles, so that one that is down still shows."""
    while not stop.is_set():
        try:
            show_state(cluster.store)
            show_backlog(read_backlog(cluster))
            OUTAGE.labels("servers").set(0)
        except StorageError as error:  # an idle worker would not hear of it from Faust
            OUTAGE.labels("servers").set(isinstance(error, UnavailableError))
            log.warning("waiting", why=str(error))
            gc.collect()  # kafka-python leaves each socket that it could not connect in a cycle
        stop.wait(_GAUGE_SECONDS)
