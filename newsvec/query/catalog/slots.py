"""How many articles each recent slot had, and where the gaps are."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

from newsvec.query.catalog.database import Database, select
from newsvec.query.catalog.stories import SLOT_SECONDS
from newsvec.query.status import Gap
from newsvec.streams.inputs.gdelt.ledger import Span
from newsvec.streams.slot import SLOT_LENGTH


class SlotCount(msgspec.Struct):
    """One quarter of an hour, over all feeds.

    Attributes:
        status: `partial` when one feed's slot is missing and another's came; `unread` when nothing
            has been said of it, as between two replayed files.
        overdue: What it lacks is due by the clock, and has not been listed or cannot be fetched.
    """

    slot: datetime
    status: Literal["complete", "partial", "missing", "unread"]
    articles: int
    overdue: bool = False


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


def with_overdue(slots: list[SlotCount], gaps: list[Gap], count: int) -> list[SlotCount]:
    """Mark the slots in the overdue gaps, going on past the last that came, and keep `count`."""
    overdue = [gap for gap in gaps if gap.overdue]
    if not overdue:
        return slots
    known = {each.slot: each for each in slots}
    last = max([*known, *(gap.end - SLOT_LENGTH for gap in overdue)])
    first = max(min([*known, *(gap.start for gap in overdue)]), last - (count - 1) * SLOT_LENGTH)
    marked = []
    for time in Span(first, last + SLOT_LENGTH).times():
        slot = known.get(time) or SlotCount(time, "unread", 0)
        if any(gap.start <= time < gap.end for gap in overdue):
            came = slot.status in ("complete", "partial")
            slot = SlotCount(time, "partial" if came else "missing", slot.articles, overdue=True)
        marked.append(slot)
    return marked


def _count(time: int, feeds: int, missing: int, articles: int) -> SlotCount:
    slot = datetime.fromtimestamp(time, UTC)
    if not feeds:
        return SlotCount(slot, "unread", 0)
    if not missing:
        return SlotCount(slot, "complete", articles)
    return SlotCount(slot, "missing" if missing == feeds else "partial", articles)
