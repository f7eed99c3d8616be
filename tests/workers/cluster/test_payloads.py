import os
from itertools import chain, zip_longest

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.errors import StorageError
from newsvec.streams.storage.cluster.producer import MAX_MESSAGE_BYTES
from newsvec.workers.cluster.payloads import Assembler, UnusableMessageError, fragments


def messages(value, **changes):
    sent = [msgspec.msgpack.decode(message.value) for message in fragments("inbox", value)]
    return [msgspec.msgpack.encode(fields | changes) for fields in sent]


def payloads(assembler, values):
    found = (assembler.add(at, value) for at, value in enumerate(values))
    return [(payload.value, payload.offset) for payload in found if payload]


def test_a_value_of_any_size_travels_in_messages_that_kafka_takes():
    value = os.urandom(5_000_000)
    assert max(map(len, messages(value))) < MAX_MESSAGE_BYTES
    assert payloads(Assembler(bytes), messages(value)) == [(value, 0)]


def test_two_writers_may_interleave():
    long, short = os.urandom(2_000_000), os.urandom(1_000_000)
    mixed = filter(None, chain(*zip_longest(messages(long), messages(short))))
    assert payloads(Assembler(bytes), mixed) == [(short, 1), (long, 0)]


def test_a_payload_whose_writer_died_is_forgotten_and_a_tail_alone_is_ignored():
    assembler, value = Assembler(bytes), os.urandom(1_000_000)
    assert payloads(assembler, [messages(value)[1], messages(value, sent_at=0.0)[0]]) == []
    assert assembler.unfinished() == [1]
    assert payloads(assembler, messages(b"an hour later")) == [(b"an hour later", 0)]
    assert assembler.unfinished() == []


@given(st.binary(max_size=200))
def test_other_bytes_are_unusable_whether_bare_or_in_a_fragment(data):
    for message in (data, *messages(b"", data=data)):
        with pytest.raises(UnusableMessageError):
            Assembler(bytes).add(0, message)


def test_a_payload_of_another_kind_is_unusable():
    with pytest.raises(UnusableMessageError, match="holds no int"):
        payloads(Assembler(int), messages("text"))


def test_work_from_an_earlier_release_is_skipped_unless_its_kind_has_not_changed():
    earlier = messages(b"work", format=2)
    assert payloads(Assembler(bytes), earlier) == []
    assert payloads(Assembler(bytes, any_format=True), earlier) == [(b"work", 0)]


def test_work_from_a_newer_release_stops_the_worker_and_is_not_thrown_away():
    with pytest.raises(StorageError, match="Upgrade"):
        payloads(Assembler(bytes), messages(b"", format=99))
