"""Tunes a process for the stages: a thread for each, one heap, and little garbage collection."""

import ctypes
import gc
import platform
import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_M_ARENA_MAX = -8  # from malloc.h
_SWITCH_SECONDS = 0.0005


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


def rest_collector() -> None:
    """Collect garbage seldom: what is loaded stays, and a slot's objects form no cycles."""
    gc.freeze()
    gc.set_threshold(100_000)


def share_interpreter() -> None:
    """Have a thread that returns from a kernel wait briefly for the GIL, and not for 5 ms."""
    sys.setswitchinterval(_SWITCH_SECONDS)


def share_heap() -> None:
    """Have threads reuse each other's freed memory. By default glibc gives each a heap to keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
