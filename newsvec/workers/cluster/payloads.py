"""The codec of the work topics: values of any size, compressed and split into messages."""

import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import msgspec
import zstandard

from newsvec.errors import StorageError
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import WORK_FORMAT
from newsvec.streams.storage.store import pack_large, unpack
from newsvec.streams.storage.topics import Position

T = TypeVar("T")

FRAGMENT_BYTES = 900_000

# A send takes seconds, and one that fails is begun again under a new id.
_ABANDONED_SECONDS = 3600


class _Fragment(msgspec.Struct):
    format: int
    payload: bytes = msgspec.field(name="parcel")  # the name that format 1 sends
    index: int
    count: int
    sent_at: float
    data: memoryview
    compressed: bool = True


class UnusableMessageError(Exception):
    """A message cannot be decoded as its topic's type."""


class Payload(NamedTuple, Generic[T]):
    """A reassembled value, and where its first fragment is."""

    value: T
    offset: int
    partition: int = 0


def compress(value: object) -> bytes:
    """Encode a value, and compress it."""
    return zstandard.compress(pack_large(value), 1)


def decompress(data: bytes, kind: type[T]) -> T:
    """Decode what `compress` made."""
    return unpack(zstandard.decompress(data), kind, "The payload")


def fragments(
    topic: str, value: object, partition: int = 0, *, compressed: bool = True
) -> list[Message]:
    """Return the messages that carry `value`. One whose fields are compressed needs no more."""
    data = memoryview(compress(value) if compressed else pack_large(value))
    payload, now = uuid.uuid4().bytes, time.time()
    parts = [data[at : at + FRAGMENT_BYTES] for at in range(0, len(data), FRAGMENT_BYTES)]
    cut = (
        _Fragment(WORK_FORMAT, payload, n, len(parts), now, part, compressed)
        for n, part in enumerate(parts)
    )
    return [Message(topic, payload, msgspec.msgpack.encode(one), partition) for one in cut]


@dataclass
class _Partial:
    offset: int
    sent_at: float
    parts: list[memoryview] = field(default_factory=list)


class Assembler(Generic[T]):
    """Joins one partition's fragments. Several writers may interleave, and any may die midway.

    Args:
        any_format: Whether `kind` is the same in earlier formats. If not, it skips their work.
    """

    def __init__(self, kind: type[T], partition: int = 0, *, any_format: bool = False) -> None:
        self._kind, self._partition, self._any_format = kind, partition, any_format
        self._partials: dict[bytes, _Partial] = {}

    def unfinished(self) -> list[int]:
        """Return the offsets at which the incomplete payloads begin."""
        return [partial.offset for partial in self._partials.values()]

    def add(self, offset: int, message: bytes) -> Payload[T] | None:
        """Return the payload that this message completes, if it does.

        Raises:
            UnusableMessageError: It is no fragment, or its payload does not hold a `kind`.
            StorageError: A newer newsvec sent it.
        """
        fragment = _fragment(message)
        if fragment.format < WORK_FORMAT and not self._any_format:
            return None
        if fragment.index == 0:
            horizon = fragment.sent_at - _ABANDONED_SECONDS
            self._partials = {key: b for key, b in self._partials.items() if b.sent_at > horizon}
            self._partials[fragment.payload] = _Partial(offset, fragment.sent_at)
        partial = self._partials.get(fragment.payload)
        if partial is None or fragment.index != len(partial.parts):
            return None  # the tail of a payload that began before we started to read
        partial.parts.append(fragment.data)
        if len(partial.parts) < fragment.count:
            return None
        del self._partials[fragment.payload]
        try:
            data = b"".join(partial.parts)
            data = zstandard.decompress(data) if fragment.compressed else data
            value = unpack(data, self._kind, "The payload")
        except (zstandard.ZstdError, StorageError, ValueError) as error:
            raise UnusableMessageError(f"it holds no {self._kind.__name__}: {error}") from error
        return Payload(value, partial.offset, self._partition)


def read_payloads(
    topics: KafkaTopics, topic: str, kind: type[T], start: Position, *, any_format: bool = False
) -> Iterator[Payload[T]]:
    """Yield the usable payloads from a position in every partition to the topic's present end."""
    assemblers = {at: Assembler(kind, at, any_format=any_format) for at in start}
    for values, position, at in topics.read(topic, start):
        for offset, message in enumerate(values, position[at] - len(values)):
            with suppress(UnusableMessageError):
                if payload := assemblers[at].add(offset, message):
                    yield payload


def _fragment(message: bytes) -> _Fragment:
    try:
        fragment = msgspec.msgpack.decode(message, type=_Fragment)
    except (ValueError, RecursionError) as error:
        raise UnusableMessageError(f"newsvec did not send it: {error}") from error
    if fragment.format > WORK_FORMAT:
        raise StorageError("A newer newsvec sent work to this worker. Upgrade it.")
    return fragment
