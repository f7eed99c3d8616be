"""Where a cluster's work waits, and which role is to blame."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from newsvec.streams.storage.cluster import Cluster
from newsvec.workers.cluster.checkpoints import read_checkpoint
from newsvec.workers.cluster.layout import INPUTS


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


def waiting(cluster: Cluster, role: str) -> int:
    """Return how many messages wait for a role."""
    ends = cluster.topics.end(INPUTS[role]).items()
    return sum(max(end - read_checkpoint(cluster.store, role, at).next, 0) for at, end in ends)


def read_roles(cluster: Cluster) -> list[RoleStatus]:
    """Return the roles in the order in which a slot meets them."""
    roles = []
    for role, topic in INPUTS.items():
        times = [read_checkpoint(cluster.store, role, at).at for at in cluster.topics.end(topic)]
        workers = cluster.topics.admin.count_workers(role)
        worked_at = max(filter(None, times), default=None)
        roles.append(RoleStatus(role, workers, waiting(cluster, role), worked_at))
    return roles


def holdup(roles: Sequence[RoleStatus]) -> RoleStatus | None:
    """Return the role that holds the rest up, if any does.

    The learner waits for the matcher, so work piles up before the slow role too. It is the last
    one with work waiting, or else one that has no worker.
    """
    suspects = [role for role in roles if role.waiting] or [r for r in roles if not r.workers][:1]
    return suspects[-1] if suspects else None
