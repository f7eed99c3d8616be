"""How a cluster's window is split among shards, and how far the search of each lane has come."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from newsvec.streams.storage.store import Changes, Store, load, pack

PLAN = "matcher/plan"
_SEARCHED = "shards/searched/"


class Plan(msgspec.Struct, frozen=True):
    """What the active matcher asks of the shards. There is none if it searches for itself.

    Attributes:
        token: New whenever a matcher starts from the stored state. The shards then do so too.
        lanes: How many there are. An article is in the lane of its number modulo this.
    """

    token: str
    lanes: int
    window_hours: float


class Searched(msgspec.Struct):
    """A shard's report on a lane. It is for `status` alone: no worker goes by it.

    Attributes:
        token: That of the plan.
        next: The offset of the first message of `embedded` that the shard has not taken.
    """

    token: str
    next: int
    at: datetime


def read_plan(store: Store) -> Plan | None:
    """Return the matcher's plan, if it has shards search for it."""
    return load(store, PLAN, Plan)


def read_searched(store: Store, plan: Plan) -> dict[int, Searched]:
    """Return the report on each lane that a shard has loaded for this plan."""
    reports = {lane: load(store, f"{_SEARCHED}{lane}", Searched) for lane in range(plan.lanes)}
    return {lane: each for lane, each in reports.items() if each and each.token == plan.token}


def searched_changes(lanes: Iterable[int], report: Searched | None) -> Changes:
    """Return changes that store a report on some lanes, or take theirs back."""
    value = pack(report) if report else None
    return {f"{_SEARCHED}{lane}": value for lane in lanes}
