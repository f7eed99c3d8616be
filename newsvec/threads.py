"""Runs work on threads, and tunes a process for them: one heap, and little garbage collection."""

import ctypes
import gc
import os
import platform
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Thread
from typing import TypeVar

T = TypeVar("T")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
# glibc would give each thread a heap of its own to keep, and at first hand back each large buffer
# only to fault its pages in again. A batch's buffers stay in the heap, and a checkpoint's do not.
_HEAP_OPTIONS = {_M_ARENA_MAX: 1, _M_MMAP_THRESHOLD: 10 << 20, _M_TRIM_THRESHOLD: 32 << 20}
_SWITCH_SECONDS = 0.0005
_OBJECTS_A_COLLECTION = 100_000


@contextmanager
def in_background(work: Callable[[Event], object], name: str) -> Iterator[None]:
    """Run `work` on a thread. When the block ends, set the event that it was given, and wait."""
    stop = Event()
    thread = Thread(target=work, args=[stop], name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def ahead(items: Iterator[T], name: str, depth: int = 1) -> Generator[T, None, None]:
    """Yield `items`, none of which is None, while a thread makes up to `depth` more.

    An exception arrives in its place in the order. Closing waits for the item being made.
    """
    pool = ThreadPoolExecutor(1, thread_name_prefix=name)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def tune_process() -> None:
    """Ready a process for the stages. Call it before NumPy and Numba are imported."""
    # The stages share out the cores themselves, and BLAS's threads spin as soon as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    sys.setswitchinterval(_SWITCH_SECONDS)  # or a thread that leaves a kernel waits for 5 ms
    if platform.libc_ver()[0] == "glibc":
        for option, value in _HEAP_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def rest_collector() -> None:
    """Collect garbage seldom: what is loaded stays, and a slot's objects form no cycles."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_A_COLLECTION)
