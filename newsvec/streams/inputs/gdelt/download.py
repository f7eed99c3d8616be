"""Downloads lastupdate.txt, which names the newest slot, and each slot's tables."""

import io
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import md5
from itertools import islice
from typing import NamedTuple

import structlog

from newsvec.models.article import Article
from newsvec.streams import limits
from newsvec.streams.inputs.gdelt.client import (
    AbsentError,
    DamagedError,
    FetchError,
    GdeltClient,
    Mirrors,
    OutageError,
)
from newsvec.streams.inputs.parsing.formats import Delimited
from newsvec.streams.inputs.parsing.gdelt_tables import TABLES, Feed, FileName
from newsvec.streams.inputs.parsing.unpack import UnreadableError, members
from newsvec.streams.ledger import last_due
from newsvec.streams.limits import MAX_LIST_BYTES, MAX_TIME_AHEAD
from newsvec.streams.slot import Item, Reject, Slot, TableName

log = structlog.get_logger()

# A cache repeats a 404, so asking again at once gains nothing.
TRIES: dict[type[FetchError], int] = {AbsentError: 1, DamagedError: 3, OutageError: 6}

# Files come several at once, but reading several would only take memory, and the stages' GIL.
_READING = threading.Lock()


class Checksum(NamedTuple):
    """A zip's size in bytes, and its MD5 in lower-case hex."""

    size: int
    md5: str


class Listing(NamedTuple):
    """The newest slot that may be asked for, and the checksums of the files that are listed."""

    newest: datetime
    checksums: dict[FileName, Checksum]


def list_name(feed: Feed) -> str:
    """Return the name of a feed's list."""
    return "lastupdate-translation.txt" if feed == "translation" else "lastupdate.txt"


def fetch_listing(mirrors: Mirrors, feed: Feed) -> Listing:
    """Read a feed's list, from the next address too if one's is late.

    Any failure is an OutageError, and never "no news".
    """

    def get(client: GdeltClient) -> Listing:
        return parse_listing(client.get(list_name(feed), MAX_LIST_BYTES, small=True), feed)

    def is_current(listing: Listing) -> bool:
        return listing.newest >= last_due(feed, datetime.now(UTC))

    try:
        return max(mirrors.fetch(get, is_current), key=lambda listing: listing.newest)
    except FetchError as error:
        raise OutageError(str(error)) from error


def parse_listing(data: bytes, feed: Feed) -> Listing:
    """Read lines of `size md5 url`, skipping bad ones. Raises DamagedError if none is left."""
    checksums, skipped = {}, []
    latest_allowed = datetime.now(UTC) + MAX_TIME_AHEAD
    for line in data.decode("utf-8-sig", "replace").splitlines():
        parts = line.split()
        # Only the file's name is taken from the URL, so a list cannot send us to another host.
        name = FileName.find(parts[2]) if len(parts) == 3 and _is_size(parts[0]) else None
        if name and name.feed == feed and name.time <= latest_allowed:
            checksums[name] = Checksum(int(parts[0]), parts[1].lower())
        elif parts:
            skipped.append(line[:200])
    if not checksums:
        raise DamagedError("it names no slot, or only one that is over a day ahead of this clock")
    for line in skipped[:10]:
        _log_skipped(line)
    # The articles can be listed a slot behind the other tables, and asking early caches a 404.
    articles = [name for name in checksums if name.table == "gkg"]
    return Listing(max(name.time for name in articles or checksums), checksums)


def _is_size(text: str) -> bool:
    return text.isdecimal() and len(text) < 20


@lru_cache(maxsize=32)  # the same list is read again at every poll
def _log_skipped(line: str) -> None:
    log.warning("skipped a line of the feed's list", line=ascii(line))


class Download(NamedTuple):
    """As much of a slot as could be had, and why the rest could not."""

    slot: Slot
    errors: dict[TableName, FetchError]


FetchSlot = Callable[
    [Mirrors, Feed, datetime, tuple[TableName, ...], Mapping[FileName, Checksum], float], Download
]
"""`fetch_slot`, or what does its work elsewhere."""


def fetch_slot(
    mirrors: Mirrors,
    feed: Feed,
    time: datetime,
    tables: tuple[TableName, ...],
    checksums: Mapping[FileName, Checksum],
    first_pause_seconds: float,
) -> Download:
    """Fetch some of a slot's tables. Without the articles, the others are not asked for."""
    slot = Slot(origin=feed, time=time)
    errors: dict[TableName, FetchError] = {}
    for table in tables:
        name = FileName(time, feed, table)
        try:
            for item in _fetch_table(mirrors, name, checksums.get(name), first_pause_seconds):
                slot.add(item)
        except FetchError as error:
            errors[table] = type(error)(str(error))  # its traceback would keep the file in memory
            if table == "gkg":
                return Download(Slot(origin=feed, time=time, missing=True, lacking=tables), errors)
    slot.lacking = tuple(errors)
    return Download(slot.join_mentions(), errors)


def _fetch_table(
    mirrors: Mirrors, name: FileName, checksum: Checksum | None, first_pause_seconds: float
) -> list[Item]:
    def get(client: GdeltClient) -> list[Item]:
        data = client.get(str(name), limits.MAX_DOWNLOAD_BYTES)
        with _READING:
            return read_table(data, name, checksum)

    failures = 0
    while True:
        try:
            return mirrors.fetch(get)[0]
        except FetchError as error:
            failures += 1
            if failures >= TRIES[type(error)]:
                raise
        mirrors.pause(first_pause_seconds * 2 ** (failures - 1))


def read_table(data: bytes, name: FileName, checksum: Checksum | None) -> list[Item]:
    """Return all that a zip of the feed holds, or raise DamagedError and return nothing."""
    if checksum and checksum != (len(data), md5(data, usedforsecurity=False).hexdigest()):
        raise DamagedError("its size or MD5 is not the listed one")
    table = TABLES[name.table]
    try:
        held = members(io.BytesIO(data), limits.MAX_FEED_TABLE_BYTES)
        if len(held) != 1 or not held[0].name:
            raise UnreadableError("is not a zip of one file")
        entries = Delimited(table, table.width).read(held[0].chunks(), str(name))
        rows = list(islice(entries, limits.MAX_FEED_TABLE_ROWS + 1))
        if len(rows) > limits.MAX_FEED_TABLE_ROWS:
            raise UnreadableError(f"has more than {limits.MAX_FEED_TABLE_ROWS:,} rows")
    except UnreadableError as error:
        raise DamagedError(f"it {error}") from error
    items: list[Item] = [row if isinstance(row, Reject) else row[2] for row in rows]
    rejects = [item for item in items if isinstance(item, Reject)]
    if len(rejects) == len(items) and (rejects or name.table == "gkg"):
        raise DamagedError(f"it has no usable row ({rejects[0].reason if rejects else 'empty'})")
    for item in items:
        if isinstance(item, Article):
            item.time = name.time
    return items
