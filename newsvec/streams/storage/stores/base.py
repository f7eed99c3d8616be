"""What both kinds of store can do."""

from typing import Protocol, TypeVar

from newsvec.errors import MissingStateError
from newsvec.streams.storage.stores.codec import unpack

T = TypeVar("T")

Changes = dict[str, bytes | None]
"""New values by key. None deletes the key."""


class Store(Protocol):
    """Bytes by key. Each key is written by one stage only."""

    def get(self, key: str) -> bytes | None:
        """Return the key's value, if it has one."""

    def keys(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted."""

    def commit(self, changes: Changes) -> None:
        """Apply all of the changes, or none."""

    def close(self) -> None:
        """Release files and connections."""


class EmptyStore:
    """A `Store` that keeps nothing, for a run that leaves no trace."""

    def get(self, key: str) -> bytes | None:
        return None

    def keys(self, prefix: str) -> list[str]:
        return []

    def commit(self, changes: Changes) -> None:
        pass

    def close(self) -> None:
        pass


def load(store: Store, key: str, kind: type[T]) -> T | None:
    """Return the decoded value of a key, if it has one."""
    data = store.get(key)
    return None if data is None else unpack(data, kind, f"The stored state '{key}'")


def require(store: Store, key: str, kind: type[T]) -> T:
    """Return the decoded value of a key that other state refers to."""
    return unpack(require_bytes(store, key), kind, f"The stored state '{key}'")


def require_bytes(store: Store, key: str) -> bytes:
    """Return the value of such a key as it is stored."""
    data = store.get(key)
    if data is None:
        raise MissingStateError(f"The stored state '{key}' is missing. Restore it from a backup.")
    return data
