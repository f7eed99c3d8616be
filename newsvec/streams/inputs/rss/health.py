"""How each RSS feed answers. The source saves this, and `status` reads it."""

from datetime import datetime
from typing import Literal

import msgspec

from newsvec.streams.inputs.source import HealthReport
from newsvec.streams.slot import Origin

RSS: Origin = "rss"
"""The origin that all RSS and Atom feeds share."""


class RssFeed(msgspec.Struct, kw_only=True, frozen=True):
    """One RSS or Atom feed.

    Attributes:
        name: Its address, without credentials, query or anything that looks like a key.
        state: `waiting` for its first answer, `ok`, or `failing` if the last poll failed.
        read_at: When a poll last worked, even if nothing had changed.
        items: How many it listed then.
        last_new_at: When it last had a new item.
        failing_since: With `cause` and `retry_at`, set while it is `failing`.
    """

    name: str
    title: str = ""
    state: Literal["waiting", "ok", "failing"] = "waiting"
    read_at: datetime | None = None
    items: int = 0
    last_new_at: datetime | None = None
    failing_since: datetime | None = None
    cause: str | None = None
    retry_at: datetime | None = None


class RssReport(HealthReport[RssFeed]):
    """The RSS feeds that are followed, by the keys of their addresses."""
