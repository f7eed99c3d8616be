"""Every Prometheus metric, for both runtimes."""

import math
import time
from datetime import datetime

from prometheus_client import Counter, Gauge, Histogram

from newsvec.streams.readers.backlog import Backlog
from newsvec.streams.readers.status import STALE_AFTER
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.stores.base import Store, load

ARTICLES = Counter("newsvec_articles", "Articles whose matches were published.")
REJECTS = Counter("newsvec_rejects", "Rows and messages that could not be used.")
MISSING_SLOTS = Counter("newsvec_missing_slots", "Slots that were announced as missing.")
FEED_AGE = Gauge("newsvec_feed_age_seconds", "Time since the stamp of the latest published slot.")
FEED_STALE = Gauge("newsvec_feed_stale", "1 while that age is beyond what a live feed shows.")
CONSUMER_LAG = Gauge("newsvec_consumer_lag", "Work that waits for a role.", ["role"])
WORKERS = Gauge("newsvec_workers", "A role's copies in a cluster, standbys included.", ["role"])
HOLDUP = Gauge("newsvec_holdup", "1 for the role that holds a cluster up.", ["role"])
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
VOCABULARY = Gauge("newsvec_vocabulary_size", "Entities and themes that have a vector.")
DRIFT = Gauge("newsvec_drift", "1 minus the median cosine of gist vectors made a week apart.")
WINDOW = Gauge("newsvec_window_articles", "Articles in the matcher's window.")


def count_slot(record: SlotRecord) -> None:
    """Count a slot once it is published."""
    ARTICLES.inc(record.counts["matches"])
    REJECTS.inc(record.counts["rejects"])
    MISSING_SLOTS.inc(record.status == "missing")


def show_state(store: Store) -> None:
    """Set the gauges from what is committed."""
    progress = state.read_progress(store)
    WINDOW.set(progress.window)
    FEED_AGE.set_function(lambda: _age(progress.last_slot))
    FEED_STALE.set_function(lambda: not _age(progress.last_slot) <= STALE_AFTER.total_seconds())
    if learning := load(store, state.LEARNING, state.Learning):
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


def show_feed_outage(is_out: bool) -> None:
    """Take the poller's word on whether the feed answers."""
    OUTAGE.labels("feed").set(is_out)


def _age(since: datetime | None) -> float:
    return math.nan if since is None else time.time() - since.timestamp()
