"""One slot's files: downloaded, checked, read and joined."""

import io
from collections.abc import Mapping
from datetime import datetime
from hashlib import md5
from itertools import islice
from typing import NamedTuple

from newsvec.models.article import Article
from newsvec.streams import limits
from newsvec.streams.inputs.gdelt.client import (
    AbsentError,
    DamagedError,
    FeedClient,
    FetchError,
    OutageError,
)
from newsvec.streams.inputs.gdelt.listing import Checksum
from newsvec.streams.inputs.gdelt.mirrors import Mirrors
from newsvec.streams.inputs.parsing.filenames import FileName
from newsvec.streams.inputs.parsing.formats import Delimited
from newsvec.streams.inputs.parsing.tables import TABLES
from newsvec.streams.inputs.parsing.unpack import UnreadableError, lines, members
from newsvec.streams.slot import Feed, Item, Reject, Slot, TableName

# A cache repeats a 404, so asking again at once gains nothing.
TRIES: dict[type[FetchError], int] = {AbsentError: 1, DamagedError: 3, OutageError: 6}


class Download(NamedTuple):
    """As much of a slot as could be had, and why the rest could not."""

    slot: Slot
    errors: dict[TableName, FetchError]


def fetch_slot(
    mirrors: Mirrors,
    feed: Feed,
    time: datetime,
    tables: tuple[TableName, ...],
    checksums: Mapping[FileName, Checksum],
    first_pause_seconds: float,
) -> Download:
    """Fetch some of a slot's tables. Without the articles, the others are not asked for."""
    slot = Slot(feed=feed, time=time)
    errors: dict[TableName, FetchError] = {}
    for table in tables:
        name = FileName(time, feed, table)
        try:
            for item in _fetch_table(mirrors, name, checksums.get(name), first_pause_seconds):
                slot.add(item)
        except FetchError as error:
            errors[table] = type(error)(str(error))  # its traceback would keep the file in memory
            if table == "gkg":
                return Download(Slot(feed=feed, time=time, missing=True, lacking=tables), errors)
    slot.lacking = tuple(errors)
    return Download(slot.join_mentions(), errors)


def _fetch_table(
    mirrors: Mirrors, name: FileName, checksum: Checksum | None, first_pause_seconds: float
) -> list[Item]:
    def get(client: FeedClient) -> list[Item]:
        return read_table(client.get(str(name), limits.MAX_DOWNLOAD_BYTES), name, checksum)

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
        entries = Delimited(table, table.width).read(lines(held[0].chunks()), str(name))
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
