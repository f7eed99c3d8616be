"""lastupdate.txt, which names the newest slot of a feed."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import structlog

from newsvec.streams.inputs.gdelt.client import (
    DamagedError,
    FeedClient,
    FetchError,
    OutageError,
)
from newsvec.streams.inputs.gdelt.mirrors import Mirrors
from newsvec.streams.inputs.parsing.filenames import FileName
from newsvec.streams.limits import MAX_LIST_BYTES, MAX_TIME_AHEAD
from newsvec.streams.slot import Feed, last_due

log = structlog.get_logger()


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

    def get(client: FeedClient) -> Listing:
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
