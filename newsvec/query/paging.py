"""Reads a topic a page at a time, for a reader that keeps its own place as an opaque cursor."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

import msgspec

from newsvec.errors import InputError, StorageError
from newsvec.streams.limits import MIB
from newsvec.streams.storage.store import pack, unpack
from newsvec.streams.storage.topics import Bookmark, Position, Topics
from newsvec.streams.subscriber import Cursor

END = "end"
"""The cursor of a reader that wants only what is published from now on."""

_PAGE_BYTES = 16 * MIB


class RecordPage(NamedTuple):
    """Records as JSON, and the place after them.

    Attributes:
        rewound: The records that the given cursor had read were lost, so this starts again.
    """

    values: list[bytes]
    cursor: str
    position: Position
    rewound: bool


def read_page(topics: Topics, topic: str, cursor: str, limit: int) -> RecordPage:
    """Return the records after a cursor, or the oldest ones if it is empty.

    Raises:
        InputError: The cursor is not one of this topic's.
        FellBehindError: Retention has removed records that the cursor had not reached.
    """
    end = topics.end(topic)
    given = Bookmark(end) if cursor == END else _decoded(topic, cursor, end) if cursor else None
    place = Cursor(topics, topic, bookmark=given)
    taken: list[bytes] = []
    size = 0
    for page in topics.read(topic, place.position):
        values = page.values[: limit - len(taken)]
        place.advance(page, len(values))
        taken += values
        size += sum(map(len, values))
        if len(taken) == limit or size > _PAGE_BYTES:
            break
    place.position = end | place.position
    encoded = urlsafe_b64encode(pack((topic, place.bookmark))).decode().rstrip("=")
    return RecordPage(taken, encoded, place.position, place.rewound)


def _decoded(topic: str, cursor: str, end: Position) -> Bookmark:
    try:
        of, bookmark = unpack(urlsafe_b64decode(cursor + "=="), tuple[str, Bookmark], "The cursor")
    except (ValueError, StorageError, msgspec.DecodeError):
        raise InputError("That is no cursor. Pass on the header Newsvec-Cursor as it is.") from None
    if of != topic:
        raise InputError(f"That cursor is for another topic than {topic!r}.")
    # The server may since have moved between a folder and a cluster, with other partitions.
    return bookmark if bookmark.position.keys() == end.keys() else Bookmark({})
