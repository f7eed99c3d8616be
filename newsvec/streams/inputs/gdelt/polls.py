"""What the poller last found, as it is stored for `status`, the metrics and the dashboard."""

from datetime import datetime, timedelta

import msgspec

from newsvec.streams.slot import Feed

REPORT_SECONDS = 20.0
"""How often a poller reports while nothing changes."""

_SILENCE = timedelta(minutes=5)


class Poll(msgspec.Struct, frozen=True):
    """One feed's list: the newest slot that it names, or since when and why it cannot be read."""

    listed: datetime | None = None
    unreachable_since: datetime | None = None
    cause: str | None = None


class Polls(msgspec.Struct):
    """The feeds that are followed.

    Attributes:
        at: When this was reported.
        ended: The poller was stopping then.
    """

    feeds: dict[Feed, Poll]
    at: datetime
    ended: bool = False

    def is_running(self, now: datetime) -> bool:
        """Say whether the poller is still at work. One that was killed just falls silent."""
        return not self.ended and now - self.at < _SILENCE
