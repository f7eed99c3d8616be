"""The matcher's window as a store holds it: one segment a batch."""

from collections.abc import Iterator

from newsvec.models.matching.matcher import Segment
from newsvec.streams.storage import state
from newsvec.streams.storage.stores.base import Store, require


def segment_key(first: int) -> str:
    """Return the key of the window's segment whose first article has this number."""
    return f"{state.WINDOW}{first:015}"


def segment_firsts(store: Store) -> list[int]:
    """Return the number of the first article of each stored segment, in order."""
    return [int(key.removeprefix(state.WINDOW)) for key in store.keys(state.WINDOW)]


def read_segments(store: Store, firsts: list[int]) -> Iterator[Segment]:
    """Read segments, one at a time."""
    return (require(store, segment_key(first), Segment) for first in firsts)
