"""A deployment's health: its origins, its gaps and recent slots, and a cluster's backlog."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Literal, cast

import msgspec

from newsvec.streams.inputs.source import Endpoint, Health, HealthReport
from newsvec.streams.ledger import SCHEDULED, Ledger, OriginLedger, Span, last_due
from newsvec.streams.slot import SLOT_LENGTH, Origin, slot_of
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.state.alerts import Delivery, read_delivery
from newsvec.streams.storage.state.checkpoints import INPUTS, read_checkpoint
from newsvec.streams.storage.state.shards import Plan, read_plan, read_searched
from newsvec.streams.storage.store import Store, load

STALE_AFTER = timedelta(minutes=45)
"""A live feed's latest stamp is at most 15 minutes old, so this is two slots that did not come."""

FeedState = Literal["unreachable", "stale", "stopped", "waiting", "live"]

if TYPE_CHECKING:
    from newsvec.streams.storage.cluster import Cluster


class Gap(msgspec.Struct):
    """A run of slots whose articles have not come, from `start` up to `end`.

    Attributes:
        overdue: They are due by the clock, but the feed has not listed them or cannot be reached.
    """

    feed: Origin
    start: datetime
    end: datetime
    slots: int
    overdue: bool = False


class FeedHealth(msgspec.Struct, kw_only=True):
    """One origin, judged alone.

    Attributes:
        state: The first that holds of `unreachable`, `stale`, `stopped` (nothing follows the feed),
            `waiting` (for its first slot) and `live`.
        last_slot: The latest of its slots that was published. For `rss`, which stands for all RSS
            feeds, it is when one was last read: they may rightly be quiet for days.
        unreachable_since: With `cause`, set if the last try to read its list, or every RSS feed,
            failed.
        stopped_at: When it was last followed, if it no longer is.
    """

    feed: Origin
    state: FeedState
    last_slot: datetime | None
    lag_seconds: float | None
    stale: bool
    unreachable_since: datetime | None
    cause: str | None
    stopped_at: datetime | None


class Kept(msgspec.Struct):
    """What the topics hold, and for how long.

    Attributes:
        articles: By feed. Those that were replayed count as `files`.
        retention_days: A feed's records leave once so many days of newer slots have come.
        replayed_expire: A retention was given, so replayed records leave too.
    """

    articles: dict[Origin, int]
    retention_days: float
    replayed_expire: bool


class Status(msgspec.Struct, kw_only=True):
    """What `newsvec status` and the dashboard show.

    Attributes:
        last_slot: The latest slot that was published.
        lag_seconds: The time since that slot's stamp.
        stale: The latest news of some feed is older than a live feed's, as in a backfill too.
        feeds: Those that are followed. There are none if all the news was replayed.
        rss: The RSS and Atom feeds, one by one.
        updated_at: When a slot was last published, by the wall clock.
        batches_waiting: Taken in, but not yet matched. Only a cluster has any.
        missing_slots: How many slots never came, or are overdue. `gaps` lists the recent ones.
        counts: The records published since the start, by topic, whether or not they are kept.
        window: The articles that new ones can be matched with.
        alerts: How the sending of alerts goes, if there are watchlists.
    """

    last_slot: datetime | None
    lag_seconds: float | None
    stale: bool
    feeds: list[FeedHealth]
    rss: list[Endpoint]
    updated_at: datetime | None
    batches_waiting: int
    missing_slots: int
    gaps: list[Gap]
    counts: dict[str, int]
    kept: Kept
    window: int
    model: str | None
    learning: state.Learning | None
    alerts: Delivery | None


def read_status(store: Store, now: datetime | None = None, *, generated: bool = False) -> Status:
    """Return a deployment's status at `now`, by default the present.

    `generated` news keeps a calendar of its own, so it is fresh as long as slots keep coming.
    """
    now = now or datetime.now(UTC)
    batches = load(store, state.BATCHES, int) or 0
    progress = state.read_progress(store)
    ledger = load(store, state.LEDGER, Ledger) or Ledger()
    followed = load(store, state.ORIGINS, list[Origin])
    origins = list(ledger.origins) if followed is None else followed
    reports = {origin: load(store, state.HEALTH + origin, HealthReport) for origin in origins}
    news_time = now
    if generated and progress.last_slot and progress.updated_at:
        news_time = progress.last_slot + (now - progress.updated_at)
    feeds = []
    gaps = [Gap(origin, span.start, span.end, span.slots) for origin, span in ledger.gaps()]
    for origin, report in reports.items():
        health, stopped_at = (report.health, report.stopped_at(now)) if report else (Health(), None)
        last = health.read_at
        if origin in SCHEDULED:
            taken = ledger.origins.get(origin) or OriginLedger()
            # In a cluster the ledger runs ahead of what is published.
            last = (
                taken.last_slot and progress.last_slot and min(taken.last_slot, progress.last_slot)
            )
            if report and not stopped_at and (span := _overdue(origin, taken, health, news_time)):
                gaps.append(Gap(origin, span.start, span.end, span.slots, overdue=True))
        feeds.append(_judged(origin, last, health, stopped_at, news_time))
    # Posts and RSS feeds may rightly be quiet for days.
    expects_slots = followed != [] and all(origin in SCHEDULED for origin in origins)
    rss = reports.get("rss")
    return Status(
        last_slot=progress.last_slot,
        lag_seconds=_lag_seconds(progress.last_slot, now),
        stale=any(each.stale for each in feeds)
        or (expects_slots and _is_stale(progress.last_slot, news_time)),
        feeds=feeds,
        rss=list(rss.health.endpoints.values()) if rss else [],
        updated_at=progress.updated_at,
        batches_waiting=max(batches - progress.batch, 0),
        missing_slots=ledger.missing_slots + sum(gap.slots for gap in gaps if gap.overdue),
        gaps=gaps,
        counts=progress.counts,
        kept=_kept(store),
        window=progress.window,
        model=progress.model,
        learning=load(store, state.LEARNING, state.Learning),
        alerts=read_delivery(store),
    )


def _judged(
    origin: Origin,
    last_slot: datetime | None,
    health: Health,
    stopped_at: datetime | None,
    now: datetime,
) -> FeedHealth:
    stale = _is_stale(last_slot, now)
    holds: dict[FeedState, object] = {
        "unreachable": health.cause and not stopped_at,
        "stale": stale,
        "stopped": stopped_at,
        "waiting": not last_slot,
    }
    return FeedHealth(
        feed=origin,
        state=next(filter(holds.get, holds), "live"),
        last_slot=last_slot,
        lag_seconds=_lag_seconds(last_slot, now),
        stale=stale,
        unreachable_since=health.unreachable_since,
        cause=health.cause,
        stopped_at=stopped_at,
    )


def _overdue(origin: Origin, taken: OriginLedger, health: Health, now: datetime) -> Span | None:
    """Return the slots that are due, after all that were dealt with or wait to be fetched."""
    starts = [span.end for span in taken.spans[-1:]]
    if health.listed:
        starts.append(health.listed + SLOT_LENGTH)
    elif health.unreachable_since and not starts:
        starts.append(slot_of(health.unreachable_since))
    end = last_due(origin, now) + SLOT_LENGTH
    return Span(max(starts), end) if starts and max(starts) < end else None


def _lag_seconds(slot: datetime | None, now: datetime) -> float | None:
    # GDELT publishes a slot up to 15 minutes before its stamp.
    return max(round((now - slot).total_seconds()), 0) if slot else None


def _is_stale(slot: datetime | None, now: datetime) -> bool:
    return slot is not None and now - slot > STALE_AFTER


def _kept(store: Store) -> Kept:
    settings = stored_settings(store)
    articles = load(store, state.KEPT_ARTICLES, dict[Origin, int]) or {}
    return Kept(articles, settings.retention_days, "retention_days" in settings.given())


class RoleStatus(msgspec.Struct):
    """One role, over all of its copies.

    Attributes:
        workers: The copies that Kafka has heard from in the last few seconds, standbys included.
        waiting: The messages that it has not yet taken. A slot is a few of them.
        worked_at: When it last finished one.
    """

    role: str
    workers: int
    waiting: int
    worked_at: datetime | None


class Backlog(msgspec.Struct):
    """A cluster's roles, in the order in which a slot meets them. One machine has none.

    Attributes:
        holdup: The role that holds the rest up, if any does.
        advice: What that means, in words.
        lanes: How many the window is split into; 0 if the matcher searches for itself.
        unheld_lanes: Those that no shard has loaded. Nothing is matched while there are any.
    """

    roles: list[RoleStatus]
    holdup: str | None = None
    advice: str = ""
    lanes: int = 0
    unheld_lanes: list[int] = []


def read_backlog(connection: Connection) -> Backlog:
    """Ask Kafka and Redis, which know of a role's work even when it has no worker."""
    if not connection.is_cluster:
        return Backlog([])
    cluster = cast("Cluster", connection)
    roles = [_role_status(cluster, role) for role in INPUTS]
    plan = read_plan(cluster.store)
    return _with_shards(cluster, plan, roles) if plan else diagnose(roles)


def _with_shards(cluster: "Cluster", plan: Plan, roles: list[RoleStatus]) -> Backlog:
    """A message of the matcher's topic waits for the shards until the slowest has taken it."""
    *earlier, matcher = roles
    workers = cluster.topics.admin.count_workers("shard")
    searched = read_searched(cluster.store, plan) if workers else {}
    unheld = [lane for lane in range(plan.lanes) if lane not in searched]
    waiting = matcher.waiting
    if not unheld:
        end = cluster.topics.end(INPUTS["matcher"])[0]
        waiting = min(waiting, max(end - min(each.next for each in searched.values()), 0))
    matcher.waiting -= waiting
    worked_at = max((each.at for each in searched.values()), default=None)
    backlog = diagnose([*earlier, RoleStatus("shard", workers, waiting, worked_at), matcher])
    backlog.lanes, backlog.unheld_lanes = plan.lanes, unheld
    if unheld and all(role.workers for role in backlog.roles):
        backlog.holdup = "shard"
        backlog.advice = "Shards have yet to load some lanes. If it stays so, read their logs."
    return backlog


def diagnose(roles: list[RoleStatus]) -> Backlog:
    """Blame a role with no worker, or else the last that has work waiting.

    The embedders wait for the learner and the matcher, so work piles up before the slow role too.
    """
    behind = [role for role in reversed(roles) if role.waiting]
    suspects = [role for role in behind + roles if not role.workers] + behind
    if not suspects:
        advice = "No work is waiting. If the news is stale, so is the feed."
        return Backlog(roles, None, advice)
    name = suspects[0].role
    if suspects[0].workers:
        return Backlog(roles, name, f"The {name} role is busy. If it stays so, read its log.")
    return Backlog(roles, name, f"The {name} role has no worker. Start one, or see why it stopped.")


def _role_status(cluster: "Cluster", role: str) -> RoleStatus:
    ends = cluster.topics.end(INPUTS[role])
    reached = {partition: read_checkpoint(cluster.store, role, partition) for partition in ends}
    return RoleStatus(
        role,
        workers=cluster.topics.admin.count_workers(role),
        waiting=sum(max(end - reached[partition].next, 0) for partition, end in ends.items()),
        worked_at=max((each.at for each in reached.values() if each.at), default=None),
    )
