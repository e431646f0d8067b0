"""Dates and times as files spell them. The order of day and month is the caller's to settle."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from itertools import pairwise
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
    r"(?:,? at |[,;] ?| |t)(\d\d?)(?::(\d\d)|-?(?= ?[ap]\.?m))"
    r"(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?"
    rf" ?({'|'.join(_ZONE_HOURS)})? ?(?:([-+])(\d\d?):?([0-5]\d)?)?$"
)
# Interactive Brokers ends a time with "US/Eastern", and JavaScript with "(India Standard Time)".
_REGION = re.compile(r"(.+:\d\d) +([A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_]+){1,2})")
_ZONE_IN_WORDS = re.compile(r"(?<=[-+]\d{4}) \([a-z ]+\)$")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t ;,]?(\d\d)(\d\d)(\d\d)?(z)?)?")
_COUNT = re.compile(r"(-?\d+)(?:[.,](\d+))?")
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})(?:[-/](?=\d\d)|-?m)(?P<month>\d\d?)",
        rf"{_YEAR}(?P<month>\d\d)",
        rf"(?P<month>\d\d?)[-/]{_YEAR}",
        rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    )
]
_SHORT_MONTH = re.compile(r"([a-z]{3,9})[-/ ']+(\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})"
_NAMED = [
    re.compile(pattern.replace("_", "[-/., ]"))
    for pattern in (
        rf"{_DAY}_*{_NAME}_*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}_*{_DAY}_+(?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}})_*{_NAME}_*{_DAY}",
        rf"{_NAME}_*(?P<year>\d{{4}})(?P<day>)",
        rf"(?P<year>\d{{4}})_*{_NAME}(?P<day>)",
        rf"{_NAME}[-/ ']+(?P<year>\d\d)(?P<day>)",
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


def epoch_times(cells: Sequence[str]) -> list[datetime] | None:
    """Unix times that reach back before 1973, where a cell's length no longer gives its unit."""
    if not all(re.fullmatch(r"-?[0-9]{1,19}", cell) for cell in cells):
        return None
    counts = list(map(int, cells))
    unit = _NANOSECONDS.get(len(str(max(map(abs, counts)))))
    early = sorted(count for count in counts if unit and count * unit < 10**17)
    # One small number among later times is a mistake, such as a date or a serial.
    if not unit or len(early) < 2 or all(_COMPACT.fullmatch(str(count)) for count in early):
        return None
    return [_UNIX_EPOCH + timedelta(0, 0, count * unit // 1000) for count in counts]


def doubtful_year(cells: Sequence[str], times: Sequence[datetime]) -> tuple[int, str] | None:
    """A row whose two digits may not be the year that was read, and what else they could be."""
    short = _SHORT_MONTH.fullmatch(cells[0].lower())
    steps = [
        (after - before).days for before, after in pairwise(times) if short and after != before
    ]
    # Excel writes January 2004 as Jan-04. Then the rows step by months or quarters.
    monthly = max(sum(0 < sign * step < 95 for step in steps) for sign in (1, -1))
    if short and monthly <= 0.8 * len(steps):
        return 0, f"{times[0]:%B %Y} or day {int(short[2])} of {times[0]:%B}"
    years = [time.year for time in times]
    row = years.index(last := max(years))
    wraps = last > 2060 and last - min(years) > 90
    if wraps and str(last) not in cells[row] and not _COUNT.fullmatch(cells[row]):
        return row, f"in {last - 100} or {last}"
    return None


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
    if " as of " in text:  # Schwab gives the day of booking, then the day that counts.
        return _parse(text.rpartition(" as of ")[2], order)
    if (count := _COUNT.fullmatch(text)) and len(text) != 6:
        return _from_count(count[1], count[2] or "")
    text = _ZONE_IN_WORDS.sub("", _WEEKDAY.sub("", text))
    if not (clock := _CLOCK.search(text)):
        return _day(text, order)
    return _at_clock(_day(text[: clock.start()], order), clock)


def _from_count(whole: str, fraction: str) -> datetime:
    if len(whole) == 5 and whole[0] not in "0-":
        seconds = round(float(f"0.{fraction}") * 86400)
        return _EXCEL_EPOCH + timedelta(int(whole), seconds)
    if not (unit := _NANOSECONDS.get(len(whole.removeprefix("-")))):
        raise ValueError(whole)
    nanoseconds = int(whole + fraction) * unit // 10 ** len(fraction)
    return _UNIX_EPOCH + timedelta(0, 0, nanoseconds // 1000)


@lru_cache(maxsize=64)  # Minute bars repeat each day many times over.
def _day(text: str, order: Order) -> datetime:
    if numbers := _THREE_NUMBERS.fullmatch(text):
        fields = numbers.group(1, 3, 4)
        parts = dict(zip("ymd" if len(fields[0]) == 4 else order, fields, strict=True))
        if len(parts["d"]) <= 2:
            return datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    for pattern in _PERIODS:
        if period := pattern.fullmatch(text):
            parts = period.groupdict()
            month = int(parts.get("month") or 3 * int(parts["quarter"]) - 2)
            return datetime(int(parts["year"]), month, 1)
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
        day.year, day.month, day.day, hour, int(minutes or 0), int(seconds or 0), micros, zone
    )
