"""The interface that SQLite's and Kafka's topics share, and the decoding of their messages."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import msgspec
import structlog
from xxhash import xxh3_64_intdigest

from newsvec.errors import FellBehindError, StorageError
from newsvec.streams.records import SCHEMA, TOPICS, Record, Records

Position = dict[int, int]
"""The next offset in each partition. A data folder has the one partition 0."""

# Through `logging`, so that warnings never land in a subscriber's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class Page(NamedTuple):
    """Records as JSON, at consecutive offsets of one partition, and the position after them."""

    values: list[bytes]
    position: Position
    partition: int = 0


class RedactedPage(Page):
    """A page whose records were changed or taken out by a removal, and so have no fingerprints."""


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


class Bookmark(msgspec.Struct):
    """A subscriber group's saved position, with fingerprints that detect a replaced topic.

    Attributes:
        last: In each partition, the offset and the `fingerprint` of the last record that it read.
        removed: The topic's `removed` position when the group began to read.
    """

    position: Position
    last: dict[int, tuple[int, int]] = {}
    removed: Position = {}


def fingerprint(value: bytes) -> int:
    """Hash a message. Each holds its time of sending, so one that is made again differs."""
    return xxh3_64_intdigest(value)


class Topics(Protocol):
    """Append-only topics. Records with the same id keep their order."""

    def publish(self, records: Records) -> Receipt:
        """Append records to their topics, durably."""

    def read(
        self, topic: str, start: Position | None = None, *, follow: bool = False
    ) -> Iterator[Page]:
        """Read from `start`, or from the oldest record kept, to the present end.

        Forgotten articles are taken out, so a page may be empty.
        With `follow` it never ends, and yields an empty page a few times a second while it waits.

        Raises:
            FellBehindError: Retention has overtaken the reader.
            LostRecordsError: The topic was emptied or replaced under the reader.
        """

    def end(self, topic: str) -> Position:
        """Return the position after the newest record."""

    def removed(self, topic: str) -> Position:
        """Return the position after the last record that retention has removed."""

    def fingerprints(self, topic: str, offsets: Position) -> dict[int, int]:
        """Return the `fingerprint` of one message in each partition, where it is kept."""

    def load_bookmark(self, group: str, topic: str) -> Bookmark | None:
        """Return where a group of subscribers stopped, if it has saved that."""

    def save_bookmark(self, group: str, topic: str, bookmark: Bookmark) -> None:
        """Remember where a group of subscribers stopped, for as long as the topics last."""

    def close(self) -> None:
        """Release files and connections."""


def diverged(topics: Topics, topic: str, bookmark: Bookmark) -> set[int]:
    """Return the partitions whose records were lost, and perhaps replaced, since the bookmark."""
    end = topics.end(topic)
    shorter = {at for at, offset in bookmark.position.items() if offset > end.get(at, 0)}
    found = topics.fingerprints(topic, {at: offset for at, (offset, _) in bookmark.last.items()})
    return shorter | {at for at, each in found.items() if each != bookmark.last[at][1]}


def fell_behind(topic: str, count: int | None = None) -> FellBehindError:
    """Make the error for a reader that retention has overtaken."""
    return FellBehindError(
        f"Retention removed {f'{count:,} ' if count else ''}records of '{topic}' before they were "
        "read. Read from the start or under a new group, and raise --retention-days."
    )


class RecordDecoder:
    """Decodes one topic's messages. Anyone can write to Kafka, so some may not be records."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._decoder = msgspec.json.Decoder(TOPICS[topic])

    def __call__(self, value: bytes) -> Record | None:
        """Return the record, or log a warning and return None if the message is no record.

        Raises:
            StorageError: A newer newsvec wrote it.
        """
        try:
            record: Record = self._decoder.decode(value)
        except (ValueError, RecursionError) as error:
            self._check(_schema_of(value))
            log.warning("skipped a message that is no record", topic=self._topic, why=str(error))
            return None
        self._check(record.schema)
        return record

    def _check(self, schema: int) -> None:
        if schema > SCHEMA:
            raise StorageError(f"A newer newsvec writes '{self._topic}'. Upgrade to read it.")


class _Versioned(msgspec.Struct):
    schema: int


def _schema_of(value: bytes) -> int:
    try:
        return msgspec.json.decode(value, type=_Versioned).schema
    except (ValueError, RecursionError):
        return 0
