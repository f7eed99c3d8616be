"""The client for programs that follow a topic. It loads neither Numba nor torch."""

import logging
import os
import time
from collections.abc import Generator, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

import msgspec
import structlog

from newsvec.errors import InputError, LostRecordsError, StorageError, UnavailableError
from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.records import (
    TOPICS,
    AlertRecord,
    ArticleRecord,
    BurstRecord,
    EventRecord,
    MatchesRecord,
    Record,
    RejectRecord,
    RemovalRecord,
    SlotRecord,
    StoryRecord,
    VectorRecord,
    space_of,
)
from newsvec.streams.storage.connection import connect
from newsvec.streams.storage.topics import (
    Bookmark,
    Page,
    Position,
    RecordDecoder,
    RedactedPage,
    Topics,
    diverged,
    fell_behind,
    fingerprint,
)

_REMEMBERED = 250_000
_SAVE_SECONDS = 1.0
_FIRST_SLOT_SECONDS = 5

# Through `logging`, so that warnings never land in a subscriber's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class Options(TypedDict, total=False):
    """The keywords of `subscribe`. Those for Kafka are as in `ClusterSettings`."""

    data: str | os.PathLike[str]
    kafka: str
    url: str
    token: str
    group: str
    follow: bool
    prefix: str
    kafka_tls: bool
    kafka_ca: str | os.PathLike[str]
    kafka_cert: str | os.PathLike[str]
    kafka_username: str
    kafka_password: str
    kafka_mechanism: str


R = TypeVar("R")
Stream = Generator[R, None, None]


@overload
def subscribe(topic: Literal["articles"], **options: Unpack[Options]) -> Stream[ArticleRecord]: ...
@overload
def subscribe(topic: Literal["events"], **options: Unpack[Options]) -> Stream[EventRecord]: ...
@overload
def subscribe(topic: Literal["vectors"], **options: Unpack[Options]) -> Stream[VectorRecord]: ...
@overload
def subscribe(topic: Literal["matches"], **options: Unpack[Options]) -> Stream[MatchesRecord]: ...
@overload
def subscribe(topic: Literal["stories"], **options: Unpack[Options]) -> Stream[StoryRecord]: ...
@overload
def subscribe(topic: Literal["bursts"], **options: Unpack[Options]) -> Stream[BurstRecord]: ...
@overload
def subscribe(topic: Literal["alerts"], **options: Unpack[Options]) -> Stream[AlertRecord]: ...
@overload
def subscribe(topic: Literal["slots"], **options: Unpack[Options]) -> Stream[SlotRecord]: ...
@overload
def subscribe(topic: Literal["rejects"], **options: Unpack[Options]) -> Stream[RejectRecord]: ...
@overload
def subscribe(topic: Literal["removals"], **options: Unpack[Options]) -> Stream[RemovalRecord]: ...
@overload
def subscribe(topic: str, **options: Unpack[Options]) -> Stream[Record]: ...
def subscribe(
    topic: str,
    *,
    data: str | os.PathLike[str] | None = None,
    url: str | None = None,
    token: str | None = None,
    group: str | None = None,
    follow: bool = True,
    **cluster: Any,
) -> Stream[Record]:
    """Yield a topic's records, from a data folder (`data=`), Kafka (`kafka=`) or a server (`url=`).

    Repeats, and revisions older than one already yielded, are dropped. An article's vector in
    another space is no repeat.

    >>> for record in newsvec.subscribe("matches", data="newsvec-data", follow=False):
    ...     print(record.source, record.title)
    one.example Floods close the harbour at Marrowby
    two.example Pellam elects Orla Venn as its mayor

    Args:
        topic: One of `newsvec.streams.records.TOPICS`.
        data: The data folder.
        url: Where a dashboard is served. A group's position is then kept on this machine.
        token: That server's token, if it has one.
        group: Resume where this group stopped, rather than at the oldest record. A record counts as
            handled when the next is asked for. Give each process a group of its own.
        follow: Wait for new records. Otherwise stop at the present end.
        cluster: `kafka`, `prefix`, and the `kafka_*` settings for TLS and SASL.

    Raises:
        NewsvecError: An argument is wrong, the source cannot be opened, retention has removed
            records that the group had not read, or records were lost.
    """
    if topic not in TOPICS:
        raise InputError(f"There is no topic {topic!r}. Choose from {', '.join(TOPICS)}.")
    settings = ClusterSettings(**cluster)
    if (data is not None) + bool(settings.kafka) + bool(url) != 1:
        raise InputError("Give either kafka= or data= or url=.")
    if url:
        from newsvec.streams.remote import RemoteTopic  # its HTTP client is slow to import

        return _new_records(topic, RemoteTopic(url, topic, token).values(group, follow=follow))

    def stream() -> Stream[Record]:
        with connect(FolderSettings(data=Path(data or "")), settings) as connection:
            topics, audit = connection.topics, connection.is_cluster
            yield from read_records(topics, topic, group=group, follow=follow, audit=audit)

    return stream()


def _new_records(topic: str, values: Stream[bytes]) -> Stream[Record]:
    decode, seen = RecordDecoder(topic), Seen()
    with closing(values):
        for value in values:
            if (record := decode(value)) and seen.is_new(record):
                yield record


def read_records(
    topics: Topics,
    topic: str,
    *,
    group: str | None = None,
    follow: bool = False,
    audit: bool = False,
) -> Stream[Record]:
    """Do what `subscribe` does, on topics that are already open.

    With `audit`, a reader that starts at the oldest record is told if the topic has lost any.
    """
    decode, seen = RecordDecoder(topic), Seen()
    cursor = Cursor(topics, topic, group)
    audited = [topic] if audit and (not cursor.position or cursor.rewound) else []
    try:
        with reporting_loss(topics, audited, follow=follow):
            for page in topics.read(topic, cursor.position, follow=follow):
                for handled, record in enumerate(map(decode, page.values)):
                    if record and seen.is_new(record):
                        if group:
                            cursor.advance(page, handled)
                        yield record
                cursor.advance(page, len(page.values))
    finally:
        cursor.save()


class Seen:
    """The highest revision of each recent id: at least the last `size`, at most twice as many."""

    def __init__(self, size: int = _REMEMBERED) -> None:
        self._size = size
        self._recent: dict[Hashable, int] = {}
        self._older: dict[Hashable, int] = {}

    def is_new(self, record: Record) -> bool:
        """Remember the record, and say whether it is ahead of all seen with its id."""
        revision = getattr(record, "revision", 0)
        key: Hashable = record.id
        if isinstance(record, VectorRecord):
            key = record.id + space_of(record.model)
        if revision <= self._recent.get(key, self._older.get(key, -1)):
            return False
        if len(self._recent) >= self._size:
            self._older, self._recent = self._recent, {}
        self._recent[key] = revision
        return True


class Cursor:
    """A reader's place, from a bookmark or from a group's, which is then saved every second.

    Attributes:
        rewound: The topic is not the one that the group had read, so it starts again.

    Raises:
        FellBehindError: Retention has removed records that the group had not read.
    """

    def __init__(
        self, topics: Topics, topic: str, group: str | None = None, bookmark: Bookmark | None = None
    ) -> None:
        self._topics, self._topic, self._group = topics, topic, group
        self.position: Position = {}
        self.last: dict[int, tuple[int, int]] = {}
        self.rewound = False
        self._saved: Position = {}
        self._saved_at = time.monotonic()
        self._removed = topics.removed(topic)
        if bookmark := topics.load_bookmark(group, topic) if group else bookmark:
            self._resume(bookmark)

    @property
    def bookmark(self) -> Bookmark:
        return Bookmark(self.position, self.last, self._removed)

    def _resume(self, bookmark: Bookmark) -> None:
        lost = diverged(self._topics, self._topic, bookmark)
        if lost:
            self.rewound = True
            log.warning(
                "records that this group had read are gone, so it reads from the oldest again",
                group=self._group,
                topic=self._topic,
            )
        self.position = {at: n for at, n in bookmark.position.items() if at not in lost}
        for at, offset in self.position.items():
            if self._removed.get(at, 0) > max(offset, bookmark.removed.get(at, 0)):
                raise fell_behind(self._topic)
        self.last = {at: last for at, last in bookmark.last.items() if at not in lost}
        bare = {at: n - 1 for at, n in self.position.items() if n and at not in self.last}
        found = self._topics.fingerprints(self._topic, bare)
        self.last |= {at: (bare[at], each) for at, each in found.items()}

    def advance(self, page: Page, count: int) -> None:
        """Move past the first `count` records of a page."""
        end = page.position[page.partition] - len(page.values) + count
        if count and not isinstance(page, RedactedPage):
            self.last[page.partition] = end - 1, fingerprint(page.values[count - 1])
        self.position = page.position | {page.partition: end}
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._group and self.position != self._saved:
            try:
                self._topics.save_bookmark(self._group, self._topic, self.bookmark)
                self._saved = self.position
            except UnavailableError as error:
                log.warning("could not save the group's position", why=str(error))
        self._saved_at = time.monotonic()


class _Slot(msgspec.Struct):
    revision: int
    counts: dict[str, int]
    offsets: dict[str, Position]


@contextmanager
def reporting_loss(topics: Topics, names: Sequence[str], *, follow: bool = False) -> Iterator[None]:
    """Check some topics against the counts on `slots`, and raise after the block if any is short.

    The reader thus gets the records that are left. One that follows never ends, so it is warned at
    the start. Without permission to read `slots`, nothing is checked.

    Raises:
        LostRecordsError: After the block, if there is a loss.
    """
    short = None
    with suppress(StorageError):
        short = _short_topic(topics, names) if names else None
    loss = (
        f"Kafka has lost records of '{short}', so this is not all that was published. "
        "Restore Kafka, or take the news in again under another --prefix."
    )
    if short and follow:
        log.warning(loss)
    yield
    if short:
        raise LostRecordsError(loss)


def _short_topic(topics: Topics, names: Sequence[str]) -> str | None:
    """Retention never moves a topic's end, so it must reach all that the slots have counted."""
    decode, slots = msgspec.json.Decoder(_Slot).decode, {}
    for values, position, partition in topics.read("slots"):
        for offset, slot in enumerate(map(decode, values), position[partition] - len(values)):
            if offset == 0 and slot.revision > 1:
                return "slots"
            slots[slot.revision] = slot
    if not slots and _lacks_slots(topics):
        return "slots"
    for topic in names:
        end = topics.end(topic)
        published = sum(slot.counts.get(topic, 0) for slot in slots.values())
        offsets = (item for slot in slots.values() for item in slot.offsets.get(topic, {}).items())
        if published > sum(end.values()) or any(n > end.get(at, 0) for at, n in offsets):
            return topic
    return None


def _lacks_slots(topics: Topics) -> bool:
    """Say whether there are matches but no slots, for longer than a first slot takes to end."""
    deadline = time.monotonic() + _FIRST_SLOT_SECONDS
    while any(topics.end("matches").values()) and not any(topics.end("slots").values()):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.2)
    return False
