"""What both kinds of store can do."""

from collections.abc import Iterator
from typing import Protocol

Changes = dict[str, bytes | None]
"""New values by key. None deletes the key."""


class Store(Protocol):
    """Bytes by key. A key's first part, up to a slash, names the stage that writes it."""

    def get(self, key: str) -> bytes | None:
        """Return the key's value, if it has one."""

    def keys(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted."""

    def commit(self, changes: Changes) -> None:
        """Apply all of the changes, or none."""

    def close(self) -> None:
        """Release files and connections."""


def items(store: Store, prefix: str) -> Iterator[tuple[str, bytes]]:
    """Yield the keys under `prefix` in order with their values, one in memory at a time."""
    for key in store.keys(prefix):
        if (value := store.get(key)) is not None:
            yield key, value
