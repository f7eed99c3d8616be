"""Times as people and programs write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

from newsvec.streams.limits import MAX_TIME_AHEAD

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"(\d+)(\.\d*)?", re.ASCII)
# A stamp that a spreadsheet shows as a number: with all of its digits, and with too few.
_FORMATTED = re.compile(r"\d\d(?:[,.'\s]\d{3}){4}|\d[.,]\d{13}[eE]\+?13")
_ROUNDED = re.compile(r"\d[.,]\d{1,12}e\+?\d+", re.IGNORECASE)
_AGE = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?)")
_DOTTED_DATE = re.compile(r"\d\d?\.\d\d?\.\d{4}")
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil reads "GMT+2" as POSIX does, two hours behind. Everyone else means two hours ahead.
_ZONE_BEFORE_OFFSET = re.compile(r"(GMT|UTC)(?=[+-]\d)")
# JavaScript and Java add the zone's name after an offset, which says all that is needed.
_ZONE_AFTER_OFFSET = re.compile(r"(\d[+-]\d\d:?\d\d| [+-]\d{4}) ?[(\[].*")
# RFC 822, as in feeds and mail. It says that the day comes first, and that CST is America's.
_RFC_822 = re.compile(
    r"(?:[a-z]{3}, ?)?\d\d? [a-z]{3} \d\d(?:\d\d)? "
    r"\d\d?:\d\d(?::\d\d)? (?:[+-]\d{4}|UT|GMT|Z|[ECMP][SD]T)",
    re.IGNORECASE | re.ASCII,
)
# Only names with one meaning: CST, IST and BST each have several.
_ZONE_HOURS = {
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "CDT": -5, "UT": 0},
}
_ADVICE = "write it as 2024-03-05T14:30:00Z"


def parse_time(value: object) -> datetime:
    """Return a time in UTC. One that names no zone is taken to be in UTC, never in the host's.

    It may be ISO 8601, RFC 822, a GDELT stamp, Unix time (from seconds to nanoseconds), or a date
    in English or in figures whose day and month cannot be confused.

    Raises:
        ValueError: It is no time, or it could mean more than one.
    """
    text = str(value).strip()
    try:
        time = _parse(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except _UnclearError as error:
        raise ValueError(f"the time {text[:60]!r} {error}; {_ADVICE}") from None
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text[:60]!r} is not a time; {_ADVICE}") from None
    if time < _EARLIEST:
        raise ValueError(f"the time {text[:60]!r} is before {_EARLIEST.year}")
    return time


def parse_time_or_age(value: object) -> datetime:
    """Like `parse_time`, but also take an age such as 12h or 7d, back from the present."""
    if age := _AGE.fullmatch(str(value).strip().lower()):
        unit = timedelta(days=1) if age[2].startswith("d") else timedelta(hours=1)
        return datetime.now(UTC) - int(age[1]) * unit
    return parse_time(value)


def parse_past_time(value: object) -> datetime:
    """Like `parse_time`, but refuse the future, which would push real news out of the window."""
    time = parse_time(value)
    if time > datetime.now(UTC) + MAX_TIME_AHEAD:
        raise ValueError(f"the time {time:%Y-%m-%d %H:%M} is more than a day in the future")
    return time


class _UnclearError(ValueError):
    """The text is a time, but it does not say which."""


def _parse(text: str) -> datetime:
    if len(text) > 100:
        raise ValueError
    if number := _NUMBER.fullmatch(text):
        return _from_number(number[1], float("0" + (number[2] or "")))
    if _FORMATTED.fullmatch(text):
        return _from_number("".join(filter(str.isdigit, text))[:14], 0)
    if _ROUNDED.fullmatch(text):
        raise _UnclearError("was rounded by a spreadsheet")
    if _RFC_822.fullmatch(text):
        with suppress(ValueError):
            return parsedate_to_datetime(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _from_words(_ZONE_AFTER_OFFSET.sub(r"\1", _ZONE_BEFORE_OFFSET.sub("", text)))


def _from_number(digits: str, fraction: float) -> datetime:
    if len(digits) in (8, 14) or (len(digits) == 12 and digits.startswith(("19", "20"))):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:].ljust(6, '0')}")
    if len(digits) not in (9, 10, 12, 13, 15, 16, 18, 19):
        hint = ", and may be a spreadsheet's day number" if len(digits) == 5 else ""
        raise _UnclearError(f"is neither a stamp nor Unix time{hint}")
    per_second = 1000 ** ((len(digits) - 9) // 3)
    microseconds = int(digits) * 10**6 // per_second + round(fraction * 10**6 / per_second)
    return _EPOCH + timedelta(microseconds=microseconds)


def _from_words(text: str) -> datetime:
    """Dateutil fills gaps and guesses silently, so two opposite guesses have to agree."""
    from dateutil.parser import parse  # most input never needs it

    dotted = bool(_DOTTED_DATE.match(text))
    first, second = (
        parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default, day_first in (
            (datetime(2000, 1, 1, tzinfo=UTC), dotted),
            (datetime(2004, 3, 3, tzinfo=UTC), not _YEAR_FIRST.match(text)),
        )
    )
    if str(first.year) not in text:
        raise _UnclearError("has no four-digit year")
    if first == second:
        return first
    if (first.day, first.month) == (second.month, second.day):
        raise _UnclearError("could have its day or its month first")
    raise _UnclearError("is not a whole date")


def _zone(name: str | None, offset_seconds: int | None) -> timezone:
    if offset_seconds is not None or name is None:
        return timezone(timedelta(seconds=offset_seconds or 0))
    if name not in _ZONE_HOURS:
        raise _UnclearError(f"is in the zone {name}, which has no one meaning")
    return timezone(timedelta(hours=_ZONE_HOURS[name]))
