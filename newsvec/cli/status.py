"""`newsvec status`."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, cast

import click

from newsvec.cli.options import connected, json_option
from newsvec.cli.terminal import counted, print_json, size, span
from newsvec.cli.writing import NO_TORCH

if TYPE_CHECKING:
    from newsvec.streams.readers.status import Status
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.streams.storage.connection import Connection
    from newsvec.workers.cluster.backlog import RoleStatus

_GAPS_SHOWN = 5


@click.command()
@json_option
@connected
def status(as_json: bool, connection: "Connection") -> None:
    """Show the last slot, the lag, gaps, counts, the model and the disk used.

    For a cluster, show each role's workers and the work that waits for it, and name the holdup.
    """
    import msgspec

    from newsvec.streams.readers.status import read_status
    from newsvec.streams.storage.folder import size_in_bytes

    found = read_status(connection.store)
    disk = size_in_bytes(connection.path) if connection.path else None
    if as_json:
        roles, slowest = _roles(connection)
        more = {"disk_bytes": disk, "roles": roles, "holdup": slowest and slowest.role}
        print_json(msgspec.json.encode(msgspec.structs.asdict(found) | more))
        return
    _show(_lines(found))  # first, since Kafka may be down
    if disk is None:
        _show(_role_lines(*_roles(connection), stale=found.stale or not found.last_slot))
    else:
        _show([("Disk", f"{size(disk)} in {connection.path}")])


def _roles(connection: "Connection") -> tuple[list["RoleStatus"], "RoleStatus | None"]:
    if connection.path:
        return [], None
    from newsvec.workers.cluster.backlog import holdup, read_roles

    roles = read_roles(cast("Cluster", connection))
    return roles, holdup(roles)


def _show(lines: Iterable[tuple[str, str]]) -> None:
    for label, text in lines:
        click.echo(f"{label:11}{text}")


def _lines(status: "Status") -> Iterator[tuple[str, str]]:
    if status.last_slot is None:
        yield "Last slot", "none yet"
    else:
        yield "Last slot", f"{status.last_slot:%Y-%m-%d %H:%M} UTC"
        lag = span(timedelta(seconds=status.lag_seconds or 0))
        yield "Lag", f"{lag}: the feed is {'stale' if status.stale else 'live'}"
    if status.batches_waiting:
        yield "Waiting", f"{counted(status.batches_waiting, 'slot')} taken in, but not yet matched"
    yield "Gaps", f"{counted(status.missing_slots, 'slot')} missing" if status.gaps else "none"
    for gap in status.gaps[-_GAPS_SHOWN:]:
        yield "", f"{gap.feed}: {counted(gap.slots, 'slot')} from {gap.start:%Y-%m-%d %H:%M}"
    counts = [f"{count:,} {topic}" for topic, count in status.counts.items()]
    yield "Published", ", ".join(counts) or "nothing"
    yield "Window", counted(status.window, "article")
    if learning := status.learning:
        yield "Model", f"{learning.space}-{learning.version}, in the period {learning.period}"
        yield "", f"{learning.vocabulary:,} entities and themes; GloVe loss {learning.loss:.3f}"
        heads = f"{learning.heads_adopted} adopted, {learning.heads_refused} refused"
        yield "", f"Siamese heads: {heads}" if learning.can_train else NO_TORCH


def _role_lines(
    roles: list["RoleStatus"], slowest: "RoleStatus | None", *, stale: bool
) -> Iterator[tuple[str, str]]:
    for role in roles:
        last = (
            f"; last worked {span(datetime.now(UTC) - role.worked_at)} ago"
            if role.worked_at
            else ""
        )
        waiting = counted(role.waiting, "message")
        yield role.role.title(), f"{counted(role.workers, 'worker')}, {waiting} waiting{last}"
    if slowest is None:
        late = "no work is waiting, so the feed is late or out of reach. Read ingest's log."
        yield "Holdup", late if stale else "none"
    elif slowest.workers:
        yield "Holdup", f"{slowest.role}, which is busy or stuck. If it stays so, read its log."
    else:
        yield "Holdup", f"{slowest.role}, which has no worker. Start one, or see why it stopped."
