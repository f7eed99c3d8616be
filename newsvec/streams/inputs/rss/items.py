"""Which of a feed's items are new, and which time and slot each gets."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.parsing.articles import article_from_json
from newsvec.streams.inputs.parsing.markup import plain_text
from newsvec.streams.inputs.parsing.syndication import read_feed
from newsvec.streams.inputs.parsing.times import parse_time
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from newsvec.streams.inputs.parsing.validation import one_line
from newsvec.streams.inputs.rss.client import Document
from newsvec.streams.limits import (
    MAX_NAME_CHARS,
    MAX_REJECT_CHARS,
    MAX_RSS_BYTES,
    MAX_RSS_ITEMS,
    MAX_SLOT_ROWS,
)
from newsvec.streams.slot import SLOT_LENGTH, Origin, Reject, Slot, slot_of

RSS: Origin = "rss"
"""The origin that all RSS and Atom feeds share."""

# A feed may list an item again after leaving it out, as when a cache serves an older copy.
_GONE_ITEMS_KEPT = 500
_PLACEHOLDER_YEAR = 1970
_MOST_SLOTS = 300
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_MIDNIGHT = datetime(2000, 1, 1, tzinfo=UTC)


class Cursor(msgspec.Struct, frozen=True):
    """How far one feed has been read.

    Attributes:
        conditions: The headers that ask for it only if it has changed.
        seen: Hashes of its items' links and titles. A slow feed lists an item for longer than the
            ingest stage remembers it.
        since: Older items are left out.
    """

    conditions: dict[str, str] = {}
    seen: list[str] = []
    since: datetime | None = None


class Reading(NamedTuple):
    """What is new in a feed, and the cursor after it.

    Attributes:
        too_old: How many items were left out for being older than the cursor's `since`.
    """

    title: str
    size: int
    articles: list[Article]
    rejects: list[Reject]
    too_old: int
    cursor: Cursor


def read_new(document: Document, name: str, cursor: Cursor, now: datetime) -> Reading:
    """Read the items that the cursor has not seen. Raises UnreadableError."""
    channel = read_feed(document.unpacked(), MAX_RSS_BYTES, document.url, document.charset)
    if channel.size > MAX_RSS_ITEMS:
        raise UnreadableError(f"has more than the limit of {MAX_RSS_ITEMS:,} items")
    earlier, listed = set(cursor.seen), dict[str, None]()
    articles, rejects, too_old = [], [], 0
    for line, values in channel.items:
        mark = stable_id(f"{values['url']} {values['title']}")
        if mark not in earlier:
            time = _time_of(values["time"], now)
            if cursor.since and time < cursor.since:
                too_old += 1
                continue
            try:
                articles.append(article_from_json(values | {"time": time.isoformat()}))
            except ValueError as error:
                text = values["title"][: MAX_REJECT_CHARS // 4]
                rejects.append(Reject(file=name, line=line, reason=str(error), text=text))
        listed[mark] = None
    gone = [mark for mark in cursor.seen if mark not in listed][:_GONE_ITEMS_KEPT]
    title = one_line(plain_text(channel.title[:1_000]), MAX_NAME_CHARS)
    after = Cursor(document.conditions, [*listed, *gone], cursor.since)
    return Reading(title, channel.size, articles, rejects, too_old, after)


def _time_of(stated: str, now: datetime) -> datetime:
    """An item with no usable date, or one in the future, is dated when it is first seen."""
    with suppress(ValueError):
        if (time := parse_time(stated)).year > _PLACEHOLDER_YEAR:
            return min(time, now)
    return now


def slot_time(time: datetime, read_at: datetime | None, now: datetime) -> datetime:
    """Return where in the stream a new item belongs, given when its feed was last read.

    Feeds list items hours after their dates, and to one who was watching those are news. One that
    turns up much later is backfill, but not so far back that it would set the learner's clock back.
    """
    was_watched = read_at and now - read_at < _HOUR
    if now - time <= (_DAY if was_watched else _HOUR):
        return now
    return max(time, read_at - _DAY) if read_at else time


def into_slots(
    placed: list[tuple[datetime, Article]], rejects: list[Reject], now: datetime
) -> list[Slot]:
    """Group articles by their `slot_time`, oldest first. The present slot comes even if empty.

    Each slot costs a training step, so old articles that are spread thinly go by hour or by day.
    """
    placed = sorted(placed, key=lambda pair: (pair[0], pair[1].time))
    for length in (SLOT_LENGTH, _HOUR, _DAY):
        groups: defaultdict[datetime, list[Article | Reject]] = defaultdict(list)
        for time, article in placed:
            start = slot_of(now) if time == now else time - (time - _MIDNIGHT) % length
            groups[start].append(article)
        if len(groups) <= _MOST_SLOTS:
            break
    groups[slot_of(now)] += rejects
    slots = []
    for time, items in groups.items():
        for first in range(0, len(items) or 1, MAX_SLOT_ROWS):
            slots.append(Slot(origin=RSS, time=time, live=True))
            for item in items[first : first + MAX_SLOT_ROWS]:
                slots[-1].add(item)
    return slots
