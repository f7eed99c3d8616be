"""Reads a watchlist's TOML file, and again whenever it or one of its spreadsheets changes.

An error names its line, and never quotes an address.
"""

import os
import re
import threading
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import time
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo

import structlog

from newsvec.alerts.names import without_legal_form
from newsvec.alerts.spreadsheet import read_spreadsheet
from newsvec.alerts.watches import Receiver, Subjects, Watch
from newsvec.errors import InputError
from newsvec.query.catalog.filters import parse_filters
from newsvec.query.catalog.tokens import Facet, words
from newsvec.streams.limits import MAX_NAME_CHARS, MIB
from newsvec.streams.storage.state.alerts import DELIVERY, WATCHES, Delivery, WatchSummary
from newsvec.streams.storage.store import Changes, pack

log = structlog.get_logger(__name__)


MAX_FILE_BYTES = 8 * MIB
MAX_WATCHES = 50_000

_FILTERS = [prefix + facet for prefix in ("", "not_") for facet in get_args(Facet)]
_OWN = ("name", "any", "spreadsheet")  # the other keys may stand above the watches, as defaults
_HEADER = re.compile(r"""\s*\[\[\s*["']?watch["']?\s*\]\]""")
_WORD_PROCESSED = re.compile("[\u00a0\u202f\u2018-\u201e]")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CLOCK = re.compile(r"(\d\d?)(?:[:.](\d\d))?(?::00)? ?([ap]m)?", re.IGNORECASE)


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


class WatchlistFile:
    """One reading of a file, and of the spreadsheets that it names."""

    def __init__(self, path: Path, *, sends: bool) -> None:
        self._path, self._sends = path, sends
        self._stamps: dict[Path, object] = {}
        self._lines: list[str] = []
        self._starts: list[int] = []  # of the defaults, of each watch, and the end

    def has_changed(self) -> bool:
        """Say whether any file differs from when it was read, or failed to be."""
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def read(self) -> list[Watch]:
        """Return the watches, or raise `InputError`."""
        document = self._document()
        tables = document.pop("watch", None)
        defaults = self._checked(0, document)
        if not tables or not isinstance(tables, list) or {type(each) for each in tables} != {dict}:
            with self._at(0, "watch"):
                raise ValueError("begin each watch with the line [[watch]]")
        watches: dict[str, Watch] = {}
        for number, table in enumerate(tables, 1):
            values = defaults | self._checked(number, table)
            with self._at(number, "spreadsheet" if "spreadsheet" in values else "name"):
                for watch in self._watches(values):
                    if watches.setdefault(watch.name, watch) is not watch:
                        raise ValueError(f"there is already a watch named {watch.name!r}")
                if len(watches) > MAX_WATCHES:
                    raise ValueError(f"there are more than the limit of {MAX_WATCHES:,} watches")
        return list(watches.values())

    def _document(self) -> dict[str, Any]:
        self._note(self._path)
        try:
            text = self._path.read_text("utf-8-sig")
            self._lines = text.split("\n")
            headers = (at for at, line in enumerate(self._lines) if _HEADER.match(line))
            self._starts = [0, *headers, len(self._lines)]
            return tomllib.loads(text + "\n")
        except UnicodeDecodeError:
            raise InputError(f"{self._path} is not UTF-8 text. Save it as that.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self._path}: {error.strerror}.") from None
        except RecursionError:
            raise InputError(f"{self._path} nests too deeply to be a watchlist.") from None
        except ValueError as error:
            cause, _, place = str(error).partition(" (at ")
            line = found[1] if (found := re.match(r"line (\d+)", place)) else len(self._lines)
            if _WORD_PROCESSED.search(self._lines[min(int(line), len(self._lines)) - 1]):
                cause += ". The line has a no-break space or a curly quote; type a plain one"
            raise InputError(f"{self._path}, line {line}: this is not TOML. {cause}.") from None

    def _note(self, path: Path) -> None:
        self._stamps[path] = stamp = _stamp(path)
        if stamp and stamp[0] > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // MIB} MiB.")

    def _line(self, table: int, key: str) -> int:
        """Return the line of a key in a table, or else the table's. tomllib keeps no positions."""
        start, *end = self._starts[min(table, len(self._starts) - 2) :][:2]
        assigned = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        return 1 + next((at for at in range(start, *end) if assigned.match(self._lines[at])), start)

    @contextmanager
    def _at(self, table: int, key: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InputError(f"{self._path}, line {self._line(table, key)}: {error}.") from None

    def _checked(self, table: int, values: dict[str, Any]) -> dict[str, Any]:
        checked = {}
        for key, value in values.items():
            with self._at(table, key):
                if key not in _READERS:
                    close = get_close_matches(key.lower(), [*_READERS, "watch"], 1)
                    advice = f"Try {close[0]}" if close else f"Use {', '.join(_READERS)}"
                    raise ValueError(f"there is no setting {key[:40]!r}. {advice}")
                if key in _OWN and not table:
                    raise ValueError(f"{key} belongs under a line [[watch]]")
                checked[key] = _READERS[key](key, value)
                if key == "notify":
                    checked[key] = self._receivers(checked[key], self._line(table, key))
        return checked

    def _receivers(self, addresses: tuple[str, ...], line: int) -> tuple[Receiver, ...]:
        if not (self._sends and addresses):
            return ()
        from newsvec.alerts.sending import service_name  # Apprise is slow to import

        receivers = []
        for number, address in enumerate(addresses, 1):
            if unset := [name for name in _VARIABLE.findall(address) if name not in os.environ]:
                raise ValueError(f"the variable {unset[0]} is not set")
            address = _VARIABLE.sub(lambda found: os.environ[found[1]], address)
            if not (service := service_name(address)):
                raise ValueError(f"address {number} of notify is not one that Apprise can use")
            receivers.append(Receiver(address, f"{service} (address {number} on line {line})"))
        return tuple(dict.fromkeys(receivers))

    def _watches(self, values: dict[str, Any]) -> list[Watch]:
        watch = Watch(
            name=values.get("name", ""),
            exclude=values.get("exclude", ()),
            include={f: values[f] for f in get_args(Facet) if values.get(f)},
            not_include={f: values[f"not_{f}"] for f in get_args(Facet) if values.get(f"not_{f}")},
            min_sources=values.get("min_sources", Watch.min_sources),
            receivers=values.get("notify", ()),
            instant=values.get("instant", True),
            digest=values.get("digest"),
            zone=values.get("timezone"),
        )
        if "spreadsheet" in values:
            if values.keys() & {"name", "any"}:
                raise ValueError("a spreadsheet gives the names, so leave out name and any")
            self._note(path := self._path.parent / values["spreadsheet"])
            return [
                replace(
                    watch,
                    name=row.name,
                    names=_as_headlines_have(row.name, *row.aliases),
                    exclude=(*watch.exclude, *row.exclude),
                    min_sources=row.min_sources or watch.min_sources,
                )
                for row in read_spreadsheet(path)
            ]
        if not watch.name:
            raise ValueError("this watch needs a name, or a spreadsheet")
        others = dict(watch.include)
        names = values.get("any") or others.pop("entity", ())
        has_subject = bool(others.keys() & {"theme", "country"})
        if not names and has_subject and "any" not in values:
            raise ValueError(
                "list the names in any, or write any = [] for every story of the theme or country"
            )
        if not names and not has_subject:
            names = (watch.name,)
        return [replace(watch, names=_as_headlines_have(*names), include=others)]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_ctime_ns, status.st_ino


def _as_headlines_have(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(without_legal_form, names)))


def _text(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{key} must be text in quotes")
    return value.strip()


def _name(key: str, value: object) -> str:
    name = " ".join(_text(key, value).split())
    if len(name) > MAX_NAME_CHARS or not words(name) or "://" in name:
        raise ValueError(f"{key} takes words, of up to {MAX_NAME_CHARS} characters")
    return name


def _list_of(read: Callable[[str, object], str]) -> Callable[[str, object], tuple[str, ...]]:
    return lambda key, value: tuple(
        read(key, each) for each in (value if isinstance(value, list) else [value])
    )


def _filter(key: str, value: object) -> tuple[str, ...]:
    try:
        filters = parse_filters({key: _list_of(_text)(key, value)}, lambda *_: False)
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from None
    kept = (*filters.include.values(), *filters.exclude.values())
    return tuple(dict.fromkeys(each for some in kept for each in some))


def _count(key: str, value: object) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(value).removesuffix(".0")):
        raise ValueError(f"{key} must be a whole number, 1 or more")
    return int(float(str(value)))


def _flag(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{key} must be true or false")
    return value


def _time_of_day(key: str, value: object) -> time | None:
    if value is False:
        return None
    found = None if isinstance(value, float) else _CLOCK.fullmatch(str(value).strip())
    if not found or int(found[1]) > (12 if found[3] else 23) or int(found[2] or 0) > 59:
        raise ValueError(f'{key} must be a time of day, such as "07:30"')
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "pm") if found[3] else int(found[1])
    return time(hour, int(found[2] or 0))


def _zone(key: str, value: object) -> ZoneInfo:
    try:
        return ZoneInfo(_text(key, value))
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{key} must be the name of a zone, such as "Europe/Paris"') from None


_READERS: dict[str, Callable[[str, object], Any]] = {
    "name": _name,
    "any": _list_of(_name),
    "spreadsheet": _text,
    "exclude": _list_of(_name),
    "min_sources": _count,
    "notify": _list_of(_text),
    "instant": _flag,
    "digest": _time_of_day,
    "timezone": _zone,
    **dict.fromkeys(_FILTERS, _filter),
}
