"""When the New York Stock Exchange trades, and New York's clock, by rule.

Trading dates are right from 1987 on, and half days from 1997 on.
"""

from datetime import date, timedelta
from functools import cache

_MONDAY, _TUESDAY, _WEDNESDAY, _THURSDAY, _FRIDAY, _SATURDAY, _SUNDAY = range(7)
_DAY = timedelta(days=1)

# An attack, a hurricane, and days of mourning for presidents.
_CLOSURES = (
    *("2001-09-11", "2001-09-12", "2001-09-13", "2001-09-14", "2012-10-29", "2012-10-30"),
    *("1994-04-27", "2004-06-11", "2007-01-02", "2018-12-05", "2025-01-09"),
)
_OTHER_HALF_DAYS = ("1997-12-26", "1999-12-31", "2002-07-05", "2003-12-26")


def is_trading_date(day: date) -> bool:
    return day.weekday() < _SATURDAY and day not in _holidays(day.year)


def is_half_day(day: date) -> bool:
    """Whether the market, if it opens on this date, closes at 13:00."""
    if (day.month, day.day) == (7, 3):
        return day.weekday() != _WEDNESDAY or day.year >= 2013
    return (
        (day.month, day.day) == (12, 24)
        or day == _first(_THURSDAY, date(day.year, 11, 22)) + _DAY
        or day.isoformat() in _OTHER_HALF_DAYS
    )


def summer_time(year: int) -> tuple[date, date]:
    """The Sundays on which daylight saving time starts and ends, at 02:00."""
    if year >= 2007:
        return _first(_SUNDAY, date(year, 3, 8)), _first(_SUNDAY, date(year, 11, 1))
    return _first(_SUNDAY, date(year, 4, 1)), _first(_SUNDAY, date(year, 10, 25))


@cache
def _holidays(year: int) -> frozenset[date]:
    fixed = [date(year, 1, 1), date(year, 7, 4), date(year, 12, 25)]
    fixed += [date(year, 6, 19)] if year >= 2022 else []
    # New Year's Day on a Saturday moves into the year before, and so is rightly never observed.
    moves = {_SATURDAY: -1, _SUNDAY: 1}
    return frozenset(
        [
            *(day + moves.get(day.weekday(), 0) * _DAY for day in fixed),
            *([_first(_MONDAY, date(year, 1, 15))] if year >= 1998 else []),
            _first(_MONDAY, date(year, 2, 15)),
            _easter(year) - 2 * _DAY,
            _first(_MONDAY, date(year, 5, 25)),
            _first(_MONDAY, date(year, 9, 1)),
            _first(_THURSDAY, date(year, 11, 22)),
            *map(date.fromisoformat, _CLOSURES),
        ]
    )


def _first(weekday: int, earliest: date) -> date:
    return earliest + (weekday - earliest.weekday()) % 7 * _DAY


def _easter(year: int) -> date:
    """The Sunday after the paschal full moon. This form holds from 1900 to 2199."""
    days = (19 * (year % 19) + 24) % 30
    full_moon = date(year, 3, 21) + (days - (days >= 28)) * _DAY
    return _first(_SUNDAY, full_moon + _DAY)
