"""The bursts of the last day."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import cast

import msgspec

from newsvec.streams.records import BurstRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.subscriber import read_records

_SHOWN_FOR = timedelta(days=1)
_ACTIVE_FOR = timedelta(hours=1)
_MOST_BURSTS = 100


class Trend(BurstRecord, kw_only=True):
    """A burst as it stands. It is `active` if it was still improbable in the last hour."""

    active: bool


class Trends(msgspec.Struct):
    """The bursts of the stream's last day: the active ones, then the rest, each widest first.

    Attributes:
        as_of: The last slot.
        has_history: Whether there was anything yet to tell a burst from.
    """

    as_of: datetime | None
    has_history: bool
    bursts: list[Trend]


def trends(connection: Connection) -> Trends:
    """Read the `bursts` topic."""
    progress = state.read_progress(connection.store)
    if (now := progress.last_slot) is None:
        return Trends(None, has_history=False, bursts=[])
    records = cast(Iterator[BurstRecord], read_records(connection.topics, "bursts"))
    latest = {record.id: record for record in records if now - record.last_seen < _SHOWN_FOR}
    found = [
        Trend(**msgspec.structs.asdict(record), active=now - record.last_seen < _ACTIVE_FOR)
        for record in latest.values()
    ]
    found.sort(key=lambda trend: (not trend.active, -trend.sources, trend.id))
    return Trends(now, bool(connection.store.keys(state.COVERAGE)), found[:_MOST_BURSTS])
