"""A set of millions of ids that forgets by age, in eight bytes an id."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from newsvec.streams.storage.stores.base import Changes, Store, require
from newsvec.streams.storage.stores.codec import pack

_AGE_STEPS = 8
_LONGEST_RUN = 4_000_000  # a run is one stored value, and merging copies it


@dataclass
class _Run:
    """Sorted ids, and the first and last time, in seconds since 1970, that one was added."""

    ids: np.ndarray
    oldest: float
    newest: float


class SeenIds:
    """Remembers each id for `memory_seconds`, and at most an eighth longer."""

    def __init__(self, store: Store, prefix: str, memory_seconds: float) -> None:
        self._prefix = prefix
        self._memory_seconds = memory_seconds
        self._runs = {key: require(store, key, _Run) for key in store.keys(prefix)}
        self._stored = set(self._runs)
        self._next = max((int(key.removeprefix(prefix)) + 1 for key in self._runs), default=0)

    def add(self, ids: NDArray[np.uint64], now: float) -> NDArray[np.bool_]:
        """Remember uint64 ids, and say of each whether this is the first time that it is seen."""
        horizon = now - self._memory_seconds
        self._runs = {key: run for key, run in self._runs.items() if run.newest >= horizon}
        unseen, places = np.unique(ids, return_index=True)
        for run in self._runs.values():
            absent = run.ids.take(np.searchsorted(run.ids, unseen), mode="clip") != unseen
            unseen, places = unseen[absent], places[absent]
        if len(unseen):
            self._append(_Run(unseen, now, now))
        first = np.zeros(len(ids), np.bool_)
        first[places] = True
        return first

    def _append(self, run: _Run) -> None:
        """Merge runs of like size and age, so that there are few to search."""
        for key, last in reversed(list(self._runs.items())):
            too_old = run.newest - last.oldest > self._memory_seconds / _AGE_STEPS
            too_long = len(last.ids) + len(run.ids) > _LONGEST_RUN
            if too_old or too_long or len(last.ids) > 2 * len(run.ids):
                break
            del self._runs[key]
            ids = np.sort(np.concatenate([last.ids, run.ids]))
            run = _Run(ids, min(last.oldest, run.oldest), max(last.newest, run.newest))
        self._runs[f"{self._prefix}{self._next:012}"] = run
        self._next += 1

    def changes(self) -> Changes:
        """Return what changed since the last call."""
        changes: Changes = dict.fromkeys(self._stored - self._runs.keys())
        changes |= {key: pack(run) for key, run in self._runs.items() if key not in self._stored}
        self._stored = set(self._runs)
        return changes
