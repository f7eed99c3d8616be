"""Tells the totals and notes that close a spreadsheet from the names in it.

Total is a company too, so that word alone proves nothing.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

_SUM = (
    "(?:totals?|sum|count|average|mean|summary|result|totale|totaal|totaux|summe|gesamt|ergebnis"
    "|razem|suma|ogółem|итого|всего|合計|合计|总计)"
)
_COUNT = r"\d+(?:[.,]\d+)*"
_FOOTER = re.compile(
    rf"""(?:grand|sub|overall)[ -]?totals?\b.* | (?:gesamt|zwischen)(?:summe|ergebnis)
    | total[ ]g[eé]n[eé]ral | sous-total | suma[ ]końcowa
    | {_SUM}(?:[ ]\w+){{0,3}}[ ]?(?:[:=].*|\({_COUNT}\b.*\))
    | \(?{_COUNT}[ ](?:rows?|records?|items?|results?|entries|names|companies)(?:[ ]\w+)?[.)]?
    | (?:sources?|notes?|(?:applied[ ])?filters?|(?:last[ ])?updated|generated|exported)[ ]?:.*
    | (?:report[ ])?(?:generated|exported|printed|downloaded|prepared)[ ](?:on|at|by|from)\b.*
    | (?:as[ ]of|last[ ]updated|copyright|©)\W.*\d.* | page[ ]\d+(?:[ ]of[ ]\d+)?
    | end[ ]of[ ](?:report|list)""",
    re.IGNORECASE | re.VERBOSE,
)
_SUM_ALONE = re.compile(rf"\W*{_SUM}\W*", re.IGNORECASE)
_SUM_OF_GROUP = re.compile(rf"{_SUM}\b.*|.*\b{_SUM}\W*", re.IGNORECASE)
_AMOUNT = re.compile(r"[^\w-]*(-?[0-9][0-9.,'\s]*?)(?:[.,]([0-9]{1,2}|[0-9]{4,}))?\W*")
_FEWEST_SUMMED = 2


class Footers:
    """Reads one sheet's rows in order."""

    def __init__(self) -> None:
        self._columns: dict[str, list[float]] = defaultdict(list)
        self._group_starts: dict[str, int] = {}
        self._doubted: list[str] = []
        self._last = ""

    def is_footer(self, name: str, others: Mapping[str, str], *, has_lists: bool) -> bool:
        """Say whether the next row is surely no watch.

        Args:
            name: Its name, which is not empty.
            others: Its cells in the columns that a watch does not use.
            has_lists: It has aliases or exclusions, as only a watch does.
        """
        amounts = {key: n for key, cell in others.items() if (n := _amount(cell)) is not None}
        if not has_lists:
            is_count = _amount(name) is not None and any(map(_is_label, others.values()))
            is_sum = _SUM_OF_GROUP.fullmatch(name) and any(map(self._adds_up, amounts.items()))
            if is_count or is_sum or _FOOTER.fullmatch(name):
                self._group_starts = {key: len(above) for key, above in self._columns.items()}
                return True
        self._last = name if not has_lists and _SUM_ALONE.fullmatch(name) else ""
        self._doubted += filter(None, [self._last])
        for key, amount in amounts.items():
            self._columns[key].append(amount)
        return False

    def doubt(self) -> str | None:
        """Return a name that may be a total, since it is the last or comes again, if any is."""
        return self._last or next((n for n in self._doubted if self._doubted.count(n) > 1), None)

    def _adds_up(self, cell: tuple[str, float]) -> bool:
        """Whether a number is the sum of all above it, or of those since the last total."""
        key, amount = cell
        above = self._columns[key]
        if above in ([1, 2], [0, 1, 2]):  # rows that are numbered
            return False
        return any(
            sum(map(bool, some)) >= _FEWEST_SUMMED and math.isclose(sum(some), amount)
            for some in (above[self._group_starts.get(key, 0) :], above)
        )


def _is_label(cell: str) -> bool:
    return bool(_SUM_ALONE.fullmatch(cell[:80]) or _FOOTER.fullmatch(cell[:80].strip()))


def _amount(cell: str) -> float | None:
    """Read "$1,200.50" or "1 200,5". Three figures after a mark are thousands."""
    found = _AMOUNT.fullmatch(cell) if len(cell) < 40 else None
    return float(f"{re.sub(r'[^0-9-]', '', found[1])}.{found[2] or 0}") if found else None
