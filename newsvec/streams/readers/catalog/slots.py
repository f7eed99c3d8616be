"""How many articles each recent slot had, and where the gaps are."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

from newsvec.streams.readers.catalog.database import Database, select
from newsvec.streams.readers.catalog.stories import SLOT_SECONDS


class SlotCount(msgspec.Struct):
    """One quarter of an hour, over all feeds.

    Attributes:
        status: `partial` when one feed's slot is missing and another's came; `unread` when nothing
            has been said of it, as between two replayed files.
    """

    slot: datetime
    status: Literal["complete", "partial", "missing", "unread"]
    articles: int


def recent_slots(db: Database, count: int) -> list[SlotCount]:
    """Return the last `count` quarters of an hour, oldest first, or as many as the stream has."""
    rows = select(
        db,
        tuple[int, int, int, int],
        """SELECT json_array(time, count(*), sum(missing), sum(articles)) item FROM (
               SELECT time, min(missing) missing, sum(articles) articles FROM slots
               WHERE time > (SELECT max(time) FROM slots) - :span GROUP BY time, id)
           GROUP BY time""",
        {"span": count * SLOT_SECONDS},
    )
    known = {time: rest for time, *rest in rows}
    times = range(min(known), max(known) + 1, SLOT_SECONDS) if known else ()
    return [_count(time, *known.get(time, (0, 0, 0))) for time in times]


def _count(time: int, feeds: int, missing: int, articles: int) -> SlotCount:
    slot = datetime.fromtimestamp(time, UTC)
    if not feeds:
        return SlotCount(slot, "unread", 0)
    if not missing:
        return SlotCount(slot, "complete", articles)
    return SlotCount(slot, "missing" if missing == feeds else "partial", articles)
