"""Where a cluster's work waits, and which role is to blame."""

from datetime import datetime
from typing import TYPE_CHECKING, cast

import msgspec

from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.state.checkpoints import INPUTS, read_checkpoint

if TYPE_CHECKING:
    from newsvec.streams.storage.cluster import Cluster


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
    """

    roles: list[RoleStatus]
    holdup: str | None = None
    advice: str = ""


def read_backlog(connection: Connection) -> Backlog:
    """Ask Kafka and Redis, which know of a role's work even when it has no worker."""
    if not connection.is_cluster:
        return Backlog([])
    return judge([_role_status(cast("Cluster", connection), role) for role in INPUTS])


def judge(roles: list[RoleStatus]) -> Backlog:
    """Blame a role with no worker, or else the last that has work waiting.

    The learner waits for the matcher, so work piles up before the slow role too.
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
