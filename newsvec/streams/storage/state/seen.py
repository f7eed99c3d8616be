"""A set of millions of ids that forgets by age, in eight bytes an id."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from newsvec.models.arrays import Bools, Ints, lean_kernel
from newsvec.streams.slot import IngestTime, Origin
from newsvec.streams.storage.store import Changes, Store, pack, require

_AGE_STEPS = 8
_LONGEST_RUN = 4_000_000  # a run is one stored value, and merging copies it


@dataclass
class _Run:
    """Sorted ids of one origin.

    Attributes:
        oldest: With `newest`, the first and last ingest time of an id, by the origin's clock.
        wall_time: When the last was added.
        source: Its origin. None in a run from before origins had clocks, with wall times.
    """

    ids: np.ndarray
    oldest: float
    newest: float
    wall_time: int = 0
    source: Origin | None = None


class SeenIds:
    """Remembers ids in runs, each of which is dropped when its newest id has expired.

    Args:
        default_origin: The origin of stored runs that name none. They age from its clock's start.
    """

    def __init__(self, store: Store, prefix: str, default_origin: Origin = "files") -> None:
        self._prefix = prefix
        self._runs = {key: require(store, key, _Run) for key in store.keys(prefix)}
        self._stored = set(self._runs)
        self._next = max((int(key.removeprefix(prefix)) + 1 for key in self._runs), default=0)
        for key, run in list(self._runs.items()):
            run.ids = run.ids.copy()  # aligned, as `_mark` is compiled for
            if run.source is None:
                del self._runs[key]
                self._put(_Run(run.ids, 0, 0, int(run.newest), default_origin))

    def forget(self, has_expired: Callable[[IngestTime], bool]) -> None:
        """Drop the runs that have expired."""
        self._runs = {
            key: run
            for key, run in self._runs.items()
            if not has_expired(IngestTime(run.source or "files", int(run.newest), run.wall_time))
        }

    def has(self, ids: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """Say of each id whether it is remembered."""
        found, places = np.zeros(len(ids), np.bool_), np.empty(len(ids), np.int64)
        for run in self._runs.values():
            _mark(run.ids, ids, places, found)
        return found

    def add(
        self, ids: NDArray[np.uint64], ingest_time: IngestTime, memory_seconds: float
    ) -> NDArray[np.bool_]:
        """Remember uint64 ids, and say of each whether this is the first time that it is seen.

        They will be forgotten at most an eighth of `memory_seconds` late.
        """
        first = np.zeros(len(ids), np.bool_)
        if not len(ids):
            return first
        distinct, places = np.unique(ids, return_index=True)
        absent = ~self.has(distinct)
        unseen = distinct[absent]
        if len(unseen):
            seconds = ingest_time.seconds
            run = _Run(unseen, seconds, seconds, ingest_time.wall_time, ingest_time.origin)
            self._put(self._merged(run, memory_seconds / _AGE_STEPS))
        first[places[absent]] = True
        return first

    def _merged(self, run: _Run, longest_span: float) -> _Run:
        """Merge in the origin's last runs of similar size and age, as an LSM tree does."""
        for key, last in reversed(list(self._runs.items())):
            if last.source != run.source:
                continue
            too_old = run.newest - last.oldest > longest_span
            too_long = len(last.ids) + len(run.ids) > _LONGEST_RUN
            if too_old or too_long or len(last.ids) > 2 * len(run.ids):
                break
            del self._runs[key]
            run.ids = np.sort(np.concatenate([last.ids, run.ids]), kind="stable")  # a merge
            run.oldest, run.newest = min(last.oldest, run.oldest), max(last.newest, run.newest)
        return run

    def _put(self, run: _Run) -> None:
        self._runs[f"{self._prefix}{self._next:012}"] = run
        self._next += 1

    def changes(self) -> Changes:
        """Return what changed since the last call."""
        changes: Changes = dict.fromkeys(self._stored - self._runs.keys())
        changes |= {key: pack(run) for key, run in self._runs.items() if key not in self._stored}
        self._stored = set(self._runs)
        return changes


@lean_kernel
def _mark(run: Ints, ids: Ints, places: Ints, found: Bools) -> None:
    """Set `found` for the ids that a run has. The searches go in step, so they wait together."""
    places[:], size = 0, len(run)
    while size > 1:
        for at in range(len(ids)):
            places[at] += size // 2 * (run[places[at] + size // 2] <= ids[at])
        size -= size // 2
    for at in range(len(ids) if size else 0):
        found[at] |= run[places[at]] == ids[at]
