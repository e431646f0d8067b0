"""Dates and times as files spell them. The order of day and month is the caller's to settle."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

from roughtape._tables.cells import MAX_VALUE_CHARS

Order: TypeAlias = Literal["dmy", "mdy", "ymd"]

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
# A name such as CST or IST stands for several zones, so it is not listed.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cet": 1, "cest": 2, "jst": 9}
# Some systems leave these out of their zone database.
_OLD_REGIONS = {"US/Eastern": "America/New_York", "US/Central": "America/Chicago"}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? at |,? |t)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?"
    rf" ?({'|'.join(_ZONE_HOURS)})? ?(?:([-+])(\d\d?):?([0-5]\d)?)?$"
)
# Interactive Brokers ends a time with "US/Eastern", and JavaScript with "(India Standard Time)".
_REGION = re.compile(r"(.+:\d\d) +([A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_]+){1,2})")
_ZONE_IN_WORDS = re.compile(r"(?<=[-+]\d{4}) \([a-z ]+\)$")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)?(z)?)?")
_COUNT = re.compile(r"(\d+)(?:[.,](\d+))?")
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_YEAR_MONTH = re.compile(r"(\d{4})[-/](\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})"
_NAMED = [
    re.compile(pattern.replace("_", "[-/., ]"))
    for pattern in (
        rf"{_DAY}_*{_NAME}_*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}_*{_DAY}_+(?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}})_*{_NAME}_*{_DAY}",
        rf"{_NAME}_+(?P<year>\d{{4}})(?P<day>)",
    )
]
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = datetime(1899, 12, 30)
# By its count of digits, an epoch time from 1973 to 2286 is in s, ms, µs or ns.
_NANOSECONDS = {9: 10**9, 10: 10**9, 12: 10**6, 13: 10**6, 15: 1000, 16: 1000, 18: 1, 19: 1}


def parse_time(cell: str, order: Order) -> datetime | None:
    """A cell as a time, or None. `order` applies only where the cell leaves it open."""
    if len(cell) > MAX_VALUE_CHARS:
        return None
    try:
        if _ISO.fullmatch(cell):
            return datetime.fromisoformat(cell)
        if cell.isdigit() and len(cell) in (13, 16, 19):
            return _from_count(cell, "")
        if cell[-1:].isalpha() and (region := _REGION.fullmatch(cell)):
            return _in_region(parse_time(region[1], order), region[2])
        return _parse(" ".join(cell.lower().removeprefix("'").split()), order)
    except (ValueError, OverflowError):
        return None


def is_time(cell: str) -> bool:
    return any(parse_time(cell, order) for order in ("dmy", "mdy", "ymd"))


def _in_region(local: datetime | None, region: str) -> datetime | None:
    zone = _zone(region)
    if local is None or local.tzinfo or zone is None:
        return None
    return local.replace(tzinfo=zone)


@lru_cache(maxsize=64)
def _zone(region: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(_OLD_REGIONS.get(region, region))
    except (KeyError, OSError):
        return None


def _parse(text: str, order: Order) -> datetime:
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = (int(n or 0) for n in compact.groups()[:6])
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC if compact[7] else None)
    if count := _COUNT.fullmatch(text):
        return _from_count(count[1], count[2] or "")
    text = _ZONE_IN_WORDS.sub("", _WEEKDAY.sub("", text))
    if not (clock := _CLOCK.search(text)):
        return _day(text, order)
    return _at_clock(_day(text[: clock.start()], order), clock)


def _from_count(whole: str, fraction: str) -> datetime:
    if len(whole) == 5 and not whole.startswith("0"):
        seconds = round(float(f"0.{fraction}") * 86400)
        return _EXCEL_EPOCH + timedelta(int(whole), seconds)
    if len(whole) not in _NANOSECONDS:
        raise ValueError(whole)
    nanoseconds = int(whole + fraction) * _NANOSECONDS[len(whole)] // 10 ** len(fraction)
    return _UNIX_EPOCH + timedelta(0, 0, nanoseconds // 1000)


@lru_cache(maxsize=64)  # Minute bars repeat each day many times over.
def _day(text: str, order: Order) -> datetime:
    if numbers := _THREE_NUMBERS.fullmatch(text):
        fields = numbers.group(1, 3, 4)
        parts = dict(zip("ymd" if len(fields[0]) == 4 else order, fields, strict=True))
        if len(parts["d"]) <= 2:
            return datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    if month := _YEAR_MONTH.fullmatch(text):
        return datetime(int(month[1]), int(month[2]), 1)
    if len(text) == 8 and _COMPACT.fullmatch(text):
        return datetime.fromisoformat(text)
    for pattern in _NAMED:
        if (named := pattern.fullmatch(text)) and named["month"] in _MONTHS:
            return datetime(_year(named["year"]), _MONTHS[named["month"]], int(named["day"] or 1))
    raise ValueError(text)


def _year(digits: str) -> int:
    if len(digits) == 2:  # POSIX's rule, which needs no clock.
        return int(digits) + (1900 if int(digits) >= 69 else 2000)
    if len(digits) != 4:
        raise ValueError(digits)
    return int(digits)


def _at_clock(day: datetime, clock: re.Match[str]) -> datetime:
    hours, minutes, seconds, fraction, half, name, sign, zone_hours, zone_minutes = clock.groups()
    hour = int(hours)
    if half:
        if hour > 12:
            raise ValueError(hours)
        hour = hour % 12 + 12 * (half == "p")
    zone = None
    if sign:
        offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0))
        zone = timezone(-offset if sign == "-" else offset)
    elif name:
        zone = timezone(timedelta(hours=_ZONE_HOURS[name]))
    micros = int(fraction.ljust(6, "0")[:6]) if fraction else 0
    return datetime(
        day.year, day.month, day.day, hour, int(minutes), int(seconds or 0), micros, zone
    )
