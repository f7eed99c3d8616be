"""Which day and period the learner is in, when slots come late, early or wrongly dated."""

from copy import copy
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:  # it loads Numba, which a query for a period has no use for
    from newsvec.models.arrays import Arrays

Period = Literal["day", "week", "month"]

LATE_DAYS = 3
GAP_DAYS = 45
SLOTS_TO_LEAP = 2
SLOTS_TO_RETURN = 8


class Calendar:
    """The stream's current day. It advances with the slots, and ignores outlying dates.

    A slot over `GAP_DAYS` ahead is accepted when the next one agrees. Slots over `LATE_DAYS`
    behind turn the calendar back once several come in a row, which undoes a wrong leap. Until it
    is accepted, a slot counts towards the current period. After filling an old gap, the calendar
    goes on from the day that it left, if that had been borne out by several slots too.
    """

    def __init__(self, period: Period, arrays: "Arrays") -> None:
        self._period = period
        # The day is an ordinal, 0 at first. Strays in a row count up if ahead, down if behind.
        self.day, self._strays = map(int, arrays.get("state", (0, 0)))
        # The day that it turned back from, and how many slots it has believed since its last jump.
        self._left, self._settled = map(int, arrays.get("detour", (0, 0)))

    @property
    def label(self) -> str | None:
        """The current period, as 2026-07-21, 2026-W30 or 2026-07."""
        return self._label_of(self.day) if self.day else None

    @property
    def is_away(self) -> bool:
        """Whether it has turned back to an earlier period than the one that it will go on from."""
        return bool(self._left) and self._label_of(self._left) != self.label

    @property
    def is_straying_back(self) -> bool:
        """Whether the last slot was far behind, and is not believed yet."""
        return self._strays < 0

    def leaves(self, time: datetime) -> bool:
        """Say whether a slot at `time` would begin a time away."""
        after = copy(self)
        after.advance(time)
        return after.is_away and not self.is_away

    def returns(self, time: datetime) -> bool:
        """Say whether a slot at `time` would go on from the day that it turned back from."""
        return bool(self._left) and self._after(time)[0] == self._left

    def closes(self, time: datetime) -> str | None:
        """Return the period that a slot at `time` would end."""
        before, day, _ = self._after(time)
        label = self._label_of(before) if before else None
        return label if day > before and self._label_of(day) != label else None

    def advance(self, time: datetime) -> bool:
        """Take in a slot's time, and say whether it began a later day."""
        if self.returns(time):
            self._settled = SLOTS_TO_RETURN
        before, self.day, self._strays = self._after(time)
        if self.day < before and self._settled >= SLOTS_TO_RETURN:
            self._left = max(self._left, before)
        elif self.day >= self._left:
            self._left = 0
        jumped = abs(self.day - before) > LATE_DAYS
        self._settled = (0 if jumped else self._settled) + (self._strays == 0)
        return self.day > before

    def arrays(self) -> "Arrays":
        state, detour = [self.day, self._strays], [self._left, self._settled]
        return {"state": np.array(state), "detour": np.array(detour)}

    def _after(self, time: datetime) -> tuple[int, int, int]:
        """Return the calendar's day before and after a slot, and the consecutive outliers."""
        day = time.toordinal()
        for before in (self._left or self.day, self.day):
            if not before or -LATE_DAYS <= day - before <= GAP_DAYS:
                return before, max(day, before), 0
        strays = max(self._strays, 0) + 1 if day > self.day else min(self._strays, 0) - 1
        if strays in (SLOTS_TO_LEAP, -SLOTS_TO_RETURN):
            return self.day, day, 0
        return self.day, self.day, strays

    def _label_of(self, ordinal: int) -> str:
        day = date.fromordinal(ordinal)
        year, week, _ = day.isocalendar()
        labels = {"day": str(day), "week": f"{year:04}-W{week:02}", "month": str(day)[:7]}
        return labels[self._period]
