"""Reads files in a process of its own.

Parsing rows and cutting their text into words is half of all the Python that an article needs, and
neither depends on any state. Beside the stages, it would keep the GIL from them.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import c_double
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgspec

from newsvec.errors import NewsvecError
from newsvec.streams.slot import Slot
from newsvec.workers.threads import ahead, rest_collector

_SLOTS_AHEAD = 8  # work for it while the stages restore their state
_PROGRESS_SECONDS = 0.2


class PreparedSlot(Slot, kw_only=True):
    """A slot with the `Features` of all of its articles."""

    features: Any = None


@contextmanager
def read_elsewhere(
    paths: Sequence[Path], progress: Callable[[float], None]
) -> Iterator[Iterator[Slot]]:
    """Start reading at once, and give what `read_slots` would yield. Call it on the main thread."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    done = context.RawValue("d")
    process = context.Process(target=_read, args=(paths, theirs, done), name="newsvec-reader")
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # it inherits this; Ctrl-C is for us
    process.start()
    signal.signal(signal.SIGINT, handler)
    theirs.close()
    try:
        yield _received(ours, lambda: progress(done.value))
    finally:
        process.kill()
        process.join()
        ours.close()


def _received(connection: Connection, show_progress: Callable[[], None]) -> Iterator[Slot]:
    from newsvec.models.model import Features

    decode = msgspec.msgpack.Decoder(PreparedSlot).decode
    while True:
        show_progress()
        if not connection.poll(_PROGRESS_SECONDS):
            continue
        try:
            message = connection.recv()
        except (EOFError, OSError):
            raise NewsvecError("The process that read the files died. Try again.") from None
        if isinstance(message, NewsvecError):
            raise message
        if message is None:
            return
        encoded, terms = message
        slot = decode(encoded)
        slot.features = Features(slot.articles)
        slot.features.terms = terms
        yield slot


def _read(paths: Sequence[Path], connection: Connection, done: c_double) -> None:
    """Send the slots, and then None or the error. If the parent has gone, sending ends this."""
    from newsvec.models.model import Features
    from newsvec.streams.inputs.files.source import read_slots
    from newsvec.workers.logs import configure_logs

    def prepared(slot: Slot) -> object:
        return msgspec.msgpack.encode(slot), Features(slot.articles).terms  # pickle is slow at text

    if sys.platform != "win32":
        os.nice(5)  # the stages are the slower side, so this fills the gaps that they leave
    configure_logs()
    rest_collector()
    messages = map(prepared, read_slots(paths, partial(setattr, done, "value")))
    with suppress(ConnectionError):
        try:
            for message in ahead(messages, "reader", _SLOTS_AHEAD):
                connection.send(message)
            connection.send(None)
        except NewsvecError as error:
            connection.send(error)
