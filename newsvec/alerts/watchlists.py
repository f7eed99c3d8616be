"""The watchlists in force: those of a file, read again whenever it or a spreadsheet changes."""

import threading
from pathlib import Path

import structlog

from newsvec.alerts.subjects import Subjects
from newsvec.alerts.watch import Watch
from newsvec.alerts.watchlist_file import WatchlistFile
from newsvec.errors import InputError
from newsvec.streams.storage.state.alerts import DELIVERY, WATCHES, Delivery, WatchSummary
from newsvec.streams.storage.store import Changes, pack

log = structlog.get_logger(__name__)


class Watchlists:
    """A watchlist file. Threads may share it.

    Args:
        sends: Whether addresses are read. Without them nothing can be sent.

    Attributes:
        problem: What is wrong with the file now. The last watches that were right then stay.

    Raises:
        InputError: The file is wrong from the start.
    """

    def __init__(self, path: Path, *, sends: bool) -> None:
        self._path, self.sends = path, sends
        self._lock = threading.Lock()
        self.problem: str | None = None
        self._read()

    def current(self) -> Subjects:
        """Return the watches. The result is the same object until they are read again."""
        with self._lock:
            if self._file.has_changed():
                try:
                    self._read()
                    log.info("read the watchlists again", watches=len(self._subjects.watches))
                except InputError as error:
                    self.problem = str(error)
                    log.warning("kept the watchlists as they were", why=self.problem)
            return self._subjects

    def _read(self) -> None:
        self._file = WatchlistFile(self._path, sends=self.sends)
        self._subjects, self.problem = Subjects(self._file.read()), None

    def summary(self) -> Changes:
        """Return changes that list the watches for `status` and the dashboard."""
        watches = list(map(_summary, self._subjects.watches.values()))
        return {WATCHES: pack(watches), DELIVERY: pack(Delivery(len(watches)))}


def _summary(watch: Watch) -> WatchSummary:
    facets = (("", watch.include), ("not_", watch.not_include))
    return WatchSummary(
        watch.name,
        watch.names,
        watch.exclude,
        {prefix + facet: values for prefix, some in facets for facet, values in some.items()},
        watch.min_sources,
        len(watch.receivers),
        None if watch.digest is None else f"{watch.digest:%H:%M} {watch.zone or ''}".strip(),
    )
