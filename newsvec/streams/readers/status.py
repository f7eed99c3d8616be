"""How a deployment is doing, from what its stages have committed."""

from datetime import UTC, datetime, timedelta

import msgspec

from newsvec.streams.inputs.gdelt.ledger import Ledger
from newsvec.streams.slot import Feed
from newsvec.streams.storage import state
from newsvec.streams.storage.state.settings import stored_settings
from newsvec.streams.storage.stores.base import Store, load

STALE_AFTER = timedelta(minutes=45)
"""A live feed's latest stamp is at most 15 minutes old, so this is two slots that did not come."""


class Gap(msgspec.Struct):
    """A run of slots whose articles have not come, from `start` up to `end`."""

    feed: Feed
    start: datetime
    end: datetime
    slots: int


class Kept(msgspec.Struct):
    """What the topics hold, and for how long.

    Attributes:
        articles: By feed. Those that were replayed count as `files`.
        retention_days: A feed's records leave once so many days of newer slots have come.
        replayed_expire: A retention was given, so replayed records leave too.
    """

    articles: dict[Feed, int]
    retention_days: float
    replayed_expire: bool


class Status(msgspec.Struct, kw_only=True):
    """What `newsvec status` and the dashboard show.

    Attributes:
        last_slot: The latest slot that was published.
        lag_seconds: The time since that slot's stamp.
        stale: The latest news is older than a live feed's. That is so during a backfill too.
        updated_at: When a slot was last published, by the wall clock.
        batches_waiting: Taken in, but not yet matched. Only a cluster has any.
        missing_slots: How many slots never came. `gaps` lists the recent ones.
        counts: The records published since the start, by topic, whether or not they are kept.
        window: The articles that new ones can be matched with.
    """

    last_slot: datetime | None
    lag_seconds: float | None
    stale: bool
    updated_at: datetime | None
    batches_waiting: int
    missing_slots: int
    gaps: list[Gap]
    counts: dict[str, int]
    kept: Kept
    window: int
    model: str | None
    learning: state.Learning | None


def read_status(store: Store, now: datetime | None = None) -> Status:
    """Return a deployment's status at `now`, by default the present."""
    batches = load(store, state.BATCHES, int) or 0
    progress = state.read_progress(store)
    ledger = load(store, state.LEDGER, Ledger) or Ledger()
    # GDELT publishes a slot up to 15 minutes before its stamp.
    last = progress.last_slot
    lag = max((now or datetime.now(UTC)) - last, timedelta()) if last else None
    return Status(
        last_slot=progress.last_slot,
        lag_seconds=None if lag is None else round(lag.total_seconds()),
        stale=lag is not None and lag > STALE_AFTER,
        updated_at=progress.updated_at,
        batches_waiting=max(batches - progress.batch, 0),
        missing_slots=ledger.missing_slots,
        gaps=[Gap(feed, span.start, span.end, span.slots) for feed, span in ledger.gaps()],
        counts=progress.counts,
        kept=_kept(store),
        window=progress.window,
        model=progress.model,
        learning=load(store, state.LEARNING, state.Learning),
    )


def _kept(store: Store) -> Kept:
    settings = stored_settings(store)
    articles = load(store, state.KEPT_ARTICLES, dict[Feed, int]) or {}
    return Kept(articles, settings.retention_days, "retention_days" in settings.given())
