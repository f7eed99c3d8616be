"""The clocks by which records age. They move only as newer news arrives.

So neither a wrong system clock nor a pause can make records expire.
"""

from datetime import datetime, timedelta

import msgspec

from newsvec.settings import PipelineSettings
from newsvec.streams.slot import SLOT_LENGTH, IngestTime, Origin, Slot
from newsvec.streams.storage.state import CLOCKS
from newsvec.streams.storage.store import Store, load

# Files can be sparse, so their clock follows their dates, but no one date moves it far.
_LONGEST_FILE_STEP = timedelta(days=1)


class Clocks(msgspec.Struct):
    """One clock for each origin. All that is replayed has the origin `files`.

    Attributes:
        seconds: How much news each origin has brought.
        newest: The latest slot of each.
    """

    seconds: dict[Origin, int] = {}
    newest: dict[Origin, datetime] = {}

    def advance(self, slot: Slot, now: datetime) -> IngestTime:
        """Count a slot, and return the time from which its records age."""
        origin = slot.origin if slot.live else "files"
        newest = self.newest.get(origin, slot.time - SLOT_LENGTH)
        if slot.time > newest and not slot.missing:
            step = min(slot.time - newest, SLOT_LENGTH if slot.live else _LONGEST_FILE_STEP)
            # Replayed records age beside a live feed too. The English one is always followed.
            for clock in (origin, "files") if origin == "english" else (origin,):
                self.seconds[clock] = self.seconds.get(clock, 0) + int(step.total_seconds())
            newest = self.newest[origin] = slot.time
        # A backfill begins to age where it ends, so that it never removes its own start.
        backlog = max((slot.listed or newest) - newest, timedelta())
        seconds = self.seconds.get(origin, 0) + int(backlog.total_seconds())
        return IngestTime(origin, seconds, int(now.timestamp()))

    def has_expired(
        self, ingest_time: IngestTime, settings: PipelineSettings, now: datetime
    ) -> bool:
        """Say whether records are past their retention.

        Replayed ones expire only under a retention that was given, and only once they have been
        stored for that long too, so that a replay never removes its own start.
        """
        span = settings.retention_days * 86_400
        if self.seconds.get(ingest_time.origin, 0) - ingest_time.seconds <= span:
            return False
        if ingest_time.origin != "files":
            return True
        stored_for = now.timestamp() - ingest_time.wall_time
        return "retention_days" in settings.given() and stored_for >= span


def news_clock(store: Store) -> int:
    """Return how many seconds of news a deployment has had, by the clock that is furthest on."""
    return max((load(store, CLOCKS, Clocks) or Clocks()).seconds.values(), default=0)
