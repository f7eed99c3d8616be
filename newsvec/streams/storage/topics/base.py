"""What both kinds of topic can do."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import msgspec

from newsvec.streams.records import Records

Position = dict[int, int]
"""The next offset in each partition. A data folder has the one partition 0."""


class Page(NamedTuple):
    """Records as JSON, at consecutive offsets of one partition, and the position after them."""

    values: list[bytes]
    position: Position
    partition: int = 0


class Receipt(msgspec.Struct):
    """How many messages each topic took, and the offset after the last in each partition."""

    counts: dict[str, int] = {}
    offsets: dict[str, Position] = {}

    def __add__(self, other: "Receipt") -> "Receipt":
        offsets = {topic: dict(ends) for topic, ends in self.offsets.items()}
        for topic, ends in other.offsets.items():
            merged = offsets.setdefault(topic, {})
            merged |= {at: max(end, merged.get(at, 0)) for at, end in ends.items()}
        return Receipt(dict(Counter(self.counts) + Counter(other.counts)), offsets)


class Topics(Protocol):
    """Append-only topics. Records with the same id keep their order."""

    def publish(self, records: Records) -> Receipt:
        """Append records to their topics, durably."""

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Iterator[Page]:
        """Read from `start`, or from the oldest record kept, to the present end.

        With `follow` it never ends, and yields an empty page a few times a second while it waits.

        Raises:
            FellBehindError: Retention has removed records after `start`.
        """

    def end(self, topic: str) -> Position:
        """Return the position after the newest record."""

    def load_position(self, group: str, topic: str) -> Position | None:
        """Return where a group of subscribers stopped, if it has saved that."""

    def save_position(self, group: str, topic: str, position: Position) -> None:
        """Remember where a group of subscribers stopped."""

    def close(self) -> None:
        """Release files and connections."""
