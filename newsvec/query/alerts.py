"""The watches, and the alerts that they have raised."""

from collections import Counter
from collections.abc import Iterator
from typing import cast

import msgspec
from msgspec.structs import asdict

from newsvec.errors import NotFoundError
from newsvec.streams.records import AlertRecord
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.state.alerts import WATCHES, Delivery, WatchSummary, read_delivery
from newsvec.streams.storage.store import load
from newsvec.streams.subscriber import read_records


class CountedWatch(WatchSummary):
    """A watch, with the number of its alerts that are kept."""

    alerts: int


class Alerts(msgspec.Struct):
    """The watches, those with most alerts first, and a page of alerts, newest first.

    Attributes:
        next: Pass it as `offset` for more.
        delivery: None if no watchlists were ever given.
    """

    watches: list[CountedWatch]
    alerts: list[AlertRecord]
    next: int | None
    delivery: Delivery | None


def read_alerts(connection: Connection, watch: str | None, limit: int, offset: int) -> Alerts:
    """Return the watches, with the alerts of one or of all."""
    records = cast(Iterator[AlertRecord], read_records(connection.topics, "alerts"))
    alerts = sorted({each.id: each for each in records}.values(), key=lambda each: each.time)[::-1]
    counts = Counter(alert.watch for alert in alerts)
    summaries = load(connection.store, WATCHES, list[WatchSummary]) or []
    watches = [CountedWatch(**asdict(each), alerts=counts[each.name]) for each in summaries]
    watches.sort(key=lambda each: -each.alerts)
    if watch is not None:
        if watch not in counts and all(each.name != watch for each in watches):
            raise NotFoundError("There is no watch of that name.")
        alerts = [alert for alert in alerts if alert.watch == watch]
    end = offset + limit
    more = end if end < len(alerts) else None
    return Alerts(watches, alerts[offset:end], more, read_delivery(connection.store))
