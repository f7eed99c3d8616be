"""The names that GDELT gives a slot's files."""

import re
from datetime import datetime
from typing import NamedTuple

from newsvec.streams.inputs.parsing.tables import TABLES
from newsvec.streams.inputs.parsing.times import parse_time
from newsvec.streams.slot import Feed, TableName, slot_of

_FILE_NAME = re.compile(r"(\d{14})(\.translation)?\.(gkg|mentions|export)\.csv", re.IGNORECASE)


class FileName(NamedTuple):
    """What the name of one of GDELT's files says."""

    time: datetime
    feed: Feed
    table: TableName

    def __str__(self) -> str:
        feed = ".translation" if self.feed == "translation" else ""
        extension = "csv" if self.table == "gkg" else "CSV"
        return f"{self.time:%Y%m%d%H%M%S}{feed}.{self.table}.{extension}.zip"

    def starts(self, first_row: bytes) -> bool:
        """Tell whether a file's first row bears out that it holds the slot in its name."""
        return f"{self.time:%Y%m%d%H%M%S}".encode() in first_row

    @classmethod
    def find(cls, text: str) -> "FileName | None":
        """Return the name that a path or URL holds, if any."""
        found = _FILE_NAME.search(text)
        if not found:
            return None
        try:
            time = slot_of(parse_time(found[1]))
        except ValueError:
            return None
        return cls(time, "translation" if found[2] else "english", TABLES[found[3].lower()].name)
