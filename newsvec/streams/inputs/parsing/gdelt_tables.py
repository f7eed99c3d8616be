"""GDELT's three tables: their file names, their columns, and what a row holds."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.gkg import read_article
from newsvec.streams.inputs.parsing.gkg_kernels import WIDTH
from newsvec.streams.inputs.parsing.times import parse_past_time, parse_time
from newsvec.streams.inputs.parsing.validation import article_id, checked_url, measure, whole_number
from newsvec.streams.limits import MAX_NAME_CHARS, MAX_URL_CHARS
from newsvec.streams.slot import Event, Mention, Origin, TableName, slot_of

Row = Sequence[str]
Feed = Origin
"""One of GDELT's two feeds, `english` or `translation`. Each is the origin of its slots."""

# What a row holds, after the time and the origin of its slot.
Entry = tuple[datetime, Origin, Article | Mention | Event]

FEEDS = ("english", "translation")
_RECORD_ID = re.compile(r"[0-9]{14}-")
_DATE = re.compile(r"\d{8}|\d[.,]\d+E\+13")  # the second is a stamp after a spreadsheet

_FILE_NAME = re.compile(r"(\d{14})(\.translation)?\.(gkg|mentions|export)\.csv", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """One of the tables.

    Attributes:
        width: The columns of a whole row.
        min_width: The fewest of them that can be read, since trimming a line drops empty ones.
        columns: The position of each column that is used, by its names in BigQuery and in the
            codebooks, as `key_of` writes them.
        required: An export is this table if it has a column of each of these sets.
        read: Takes a row and whether its file is of the translated feed. Raises ValueError.
            An article's lists are left to `gkg.ListReader`.
    """

    name: TableName
    title: str
    width: int
    min_width: int
    columns: Mapping[str, int]
    required: tuple[set[int], ...]
    read: Callable[[Row, bool], Entry]

    def is_row(self, row: Row) -> bool:
        """Tell whether fields of about the right number start as this table's rows do."""
        if self.name == "gkg":
            return bool(_RECORD_ID.match(row[0])) or _is_stamp(row[1])
        return row[0].isdigit() and bool(_DATE.match(row[1]))


@lru_cache(maxsize=1024)
def _slot(stamp: str) -> datetime:
    return slot_of(parse_past_time(stamp))


def _read_gkg(row: Row, translated: bool) -> Entry:
    # The record id repeats the stamp, in a form that spreadsheets do not round.
    stamp = row[0][:14] if row[0][14:15] == "-" and not _is_stamp(row[1]) else row[1]
    time = _slot(stamp[:101])
    translated = translated or row[0][14:16] == "-T" or "srclc" in row[25]
    return time, FEEDS[translated], read_article(row, time, translated)


def _is_stamp(field: str) -> bool:
    return len(field) == 14 and field.isascii() and field.isdigit()


def _read_mention(row: Row, translated: bool) -> Entry:
    url = checked_url(row[5])
    mention = Mention(_event_id(row[0]), article_id(url), url)
    return _slot(row[2][:101]), FEEDS[translated or "srclc" in row[14]], mention


def _read_event(row: Row, translated: bool) -> Entry:
    first, second, code, root, place = [
        row[at].strip()[:MAX_NAME_CHARS] for at in (6, 16, 26, 28, 52)
    ]
    event = Event(
        id=_event_id(row[0]),
        actors=(first, second),
        action=_cameo_code(code, root),
        goldstein=measure(row[30], 10),
        place=place,
        latitude=measure(row[56], 90),
        longitude=measure(row[57], 180),
        url=row[60].strip()[:MAX_URL_CHARS],
    )
    return _slot(row[59][:101]), FEEDS[translated], event


def _event_id(field: str) -> int:
    if len(field) < 19 and field.isdecimal():
        return int(field)
    return whole_number(field, "event id")


def _cameo_code(code: str, root: str) -> str:
    """Restore the leading zero that a code loses when it is read as a number."""
    lost_zero = code.isdigit() and code[0] != "0" and (len(code) == 2 or len(root.lstrip("0")) == 1)
    return "0" + code if lost_zero else code


def _columns(names: Mapping[int, str]) -> dict[str, int]:
    return {name: column for column, spellings in names.items() for name in spellings.split()}


_GKG_COLUMNS = {
    0: "gkgrecordid",
    1: "date v21date v2date",
    2: "sourcecollectionidentifier v2sourcecollectionidentifier",
    3: "sourcecommonname v2sourcecommonname",
    4: "documentidentifier v2documentidentifier",
    7: "themes v1themes",
    8: "v2themes v2enhancedthemes enhancedthemes",
    9: "locations v1locations",
    10: "v2locations v2enhancedlocations enhancedlocations",
    11: "persons v1persons",
    12: "v2persons v2enhancedpersons enhancedpersons",
    13: "organizations v1organizations",
    14: "v2organizations v2enhancedorganizations enhancedorganizations",
    15: "v2tone v15tone tone",
    23: "allnames v21allnames v2allnames",
    25: "translationinfo v21translationinfo v2translationinfo",
    26: "extras v2extrasxml extrasxml",
}
_MENTION_COLUMNS = {
    0: "globaleventid",
    2: "mentiontimedate",
    5: "mentionidentifier",
    14: "mentiondoctranslationinfo",
}
_EVENT_COLUMNS = {
    0: "globaleventid",
    6: "actor1name",
    16: "actor2name",
    26: "eventcode",
    28: "eventrootcode",
    30: "goldsteinscale",
    52: "actiongeofullname",
    56: "actiongeolat",
    57: "actiongeolong",
    59: "dateadded",
    60: "sourceurl",
}

GKG = Table("gkg", "GKG", WIDTH, WIDTH, _columns(_GKG_COLUMNS), ({0, 1}, {4}), _read_gkg)
MENTIONS = Table(
    "mentions", "Mentions", 16, 14, _columns(_MENTION_COLUMNS), ({0}, {2}, {5}), _read_mention
)
EVENTS = Table("export", "Events", 61, 61, _columns(_EVENT_COLUMNS), ({0}, {26}, {59}), _read_event)
TABLES: dict[str, Table] = {table.name: table for table in (GKG, MENTIONS, EVENTS)}


class FileName(NamedTuple):
    """What the name of one of GDELT's files says."""

    time: datetime
    feed: Feed
    table: TableName

    def __str__(self) -> str:
        feed = ".translation" if self.feed == "translation" else ""
        extension = "csv" if self.table == "gkg" else "CSV"
        return f"{self.time:%Y%m%d%H%M%S}{feed}.{self.table}.{extension}.zip"

    def starts(self, first_row: str) -> bool:
        """Tell whether a file's first row bears out that it holds the slot in its name."""
        return f"{self.time:%Y%m%d%H%M%S}" in first_row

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
