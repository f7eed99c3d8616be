"""`newsvec status`."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, repeat
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, json_option
from newsvec.cli.terminal import counted, print_json, printable, size, span

if TYPE_CHECKING:
    from newsvec.query.status import Backlog, FeedHealth, Kept, Status
    from newsvec.streams.inputs.source import Endpoint
    from newsvec.streams.storage.connection import Connection
    from newsvec.streams.storage.state.alerts import Delivery

_GAPS_SHOWN = 5
_REVISED = {"stories": "story updates", "bursts": "burst updates"}


@click.command()
@json_option
@connected
def status(as_json: bool, connection: "Connection") -> None:
    """Show the last slot, each feed's state, gaps, counts, what is kept, the model and the disk.

    For a cluster, show each role's workers and the work that waits for it, and name the holdup.
    """
    import msgspec
    from msgspec.structs import asdict

    # What `News.status` calls. Importing all of `News` would double this command's time.
    from newsvec.query.status import read_backlog, read_status
    from newsvec.streams.storage.folder import is_generated, size_in_bytes

    generated = connection.path is not None and is_generated(connection.path)
    found = read_status(connection.store, generated=generated)
    disk = size_in_bytes(connection.path) if connection.path else None
    if as_json:
        whole = asdict(found) | {"disk_bytes": disk}
        try:
            whole |= asdict(read_backlog(connection))
        finally:  # Kafka may be down, and what Redis says is still of use
            print_json(msgspec.json.encode(whole))
        return
    _show(_lines(found, is_cluster=connection.is_cluster))
    if disk is None:
        _show(_role_lines(read_backlog(connection)))
    else:
        _show([("Disk", f"{size(disk)} in {connection.path}")])


def _show(lines: Iterable[tuple[str, str]]) -> None:
    for label, text in lines:
        click.echo(f"{label:11}{printable(text)}")


def _lines(status: "Status", *, is_cluster: bool) -> Iterator[tuple[str, str]]:
    if status.last_slot is None:
        yield "Last slot", "none yet"
    else:
        yield "Last slot", f"{status.last_slot:%Y-%m-%d %H:%M} UTC"
        lag = span(timedelta(seconds=status.lag_seconds or 0))
        yield "Lag", lag + (": the news is stale" if status.stale and not status.feeds else "")
    for each in status.feeds:
        yield "Feed", f"{each.feed}: {'; '.join(_findings(each))}"
    for feed in sorted(status.rss, key=lambda feed: feed.state != "failing"):
        title = f" ({feed.title})" if feed.title else ""
        yield "RSS", f"{feed.name}{title}: {_rss_finding(feed)}"
    if status.batches_waiting:
        yield "Waiting", f"{counted(status.batches_waiting, 'slot')} taken in, but not yet matched"
    yield "Gaps", f"{counted(status.missing_slots, 'slot')} missing" if status.gaps else "none"
    for gap in status.gaps[-_GAPS_SHOWN:]:
        slots = f"{counted(gap.slots, 'slot')}{' overdue' if gap.overdue else ''}"
        yield "", f"{gap.feed}: {slots} from {gap.start:%Y-%m-%d %H:%M}"
    counts = [f"{count:,} {_REVISED.get(topic, topic)}" for topic, count in status.counts.items()]
    yield "Published", ", ".join(counts) or "nothing"
    yield from zip(chain(["Kept"], repeat("")), _kept(status.kept, is_cluster), strict=False)
    yield "Window", counted(status.window, "article")
    if learning := status.learning:
        yield "Model", f"{learning.space}-{learning.version}, in the period {learning.period}"
        yield "", f"{learning.vocabulary:,} terms; GloVe loss {learning.loss:.3f}"
    if status.alerts:
        yield from zip(chain(["Alerts"], repeat("")), _delivery_lines(status.alerts), strict=False)


def _findings(feed: "FeedHealth") -> Iterator[str]:
    if feed.stopped_at:
        yield f"not followed since {_clock(feed.stopped_at)}"
    if feed.unreachable_since:
        verb = "could not" if feed.stopped_at else "cannot"
        yield f"{verb} be reached since {_clock(feed.unreachable_since)}: {feed.cause}"
    if feed.stale and feed.last_slot:
        yield f"stale, with its last slot at {_clock(feed.last_slot)}"
    if feed.state in ("waiting", "live"):
        yield "live" if feed.last_slot else "no slot yet"


def _rss_finding(feed: "Endpoint") -> str:
    if feed.failing_since:
        return f"failing since {_clock(feed.failing_since)}: {feed.cause}"
    if not feed.read_at:
        return "not read yet"
    news = f"; last new one at {_clock(feed.last_new_at)}" if feed.last_new_at else ""
    return f"{counted(feed.items, 'item')} at {_clock(feed.read_at)}{news}"


def _clock(time: datetime) -> str:
    today = time.date() == datetime.now(UTC).date()
    return f"{time:%H:%M} UTC" if today else f"{time:%Y-%m-%d %H:%M} UTC"


def _kept(kept: "Kept", is_cluster: bool) -> Iterator[str]:
    days = f"{kept.retention_days:g} day{'' if kept.retention_days == 1 else 's'}"
    feeds = [counted(n, f"{feed} article") for feed, n in kept.articles.items() if feed != "files"]
    held = " and ".join(feeds) or "a feed's articles"
    yield f"{held}, until {days} of newer slots of their feed have come"
    held = "replayed articles"
    if "files" in kept.articles:
        held = counted(kept.articles["files"], "replayed article")
    if kept.replayed_expire:
        yield f"{held}, for {days} and until that much newer news has come"
    elif is_cluster:
        yield f"{held}, and in Kafka all that follows them, until --retention-days is given"
    else:
        yield f"{held}, until --retention-days is given"


def _role_lines(backlog: "Backlog") -> Iterator[tuple[str, str]]:
    for each in backlog.roles:
        text = f"{counted(each.workers, 'worker')}, {counted(each.waiting, 'message')} waiting"
        if each.worked_at:
            text += f"; last worked {span(datetime.now(UTC) - each.worked_at)} ago"
        yield each.role.title(), text
    if backlog.lanes:
        unheld = ", ".join(map(str, backlog.unheld_lanes))
        yield "Lanes", f"{backlog.lanes}; " + (f"no shard holds {unheld}" if unheld else "all held")
    yield "Holdup", backlog.advice


def _delivery_lines(delivery: "Delivery") -> Iterator[str]:
    watches = f"{delivery.watches:,} watch{'' if delivery.watches == 1 else 'es'}"
    yield f"{watches}, {counted(delivery.waiting, 'message')} waiting to be sent"
    if delivery.problem:
        yield f"the last edit was not taken: {delivery.problem}"
    for each in delivery.failing:
        since = f"{each.since:%Y-%m-%d %H:%M} UTC"
        yield f"{each.receiver} has failed since {since}: {each.cause}; {each.waiting:,} waiting"
