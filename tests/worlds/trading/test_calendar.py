from collections import Counter
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from roughtape._worlds.trading.calendar import Calendar, next_decision
from roughtape._worlds.trading.holidays import is_trading_date

DAY, SESSION = 86_400, 23_400


def year_of(year):
    return [day for day in Calendar(date(year, 1, 1), 260).days if day.date.year == year]


@pytest.mark.parametrize(
    "year, holidays, half_days",
    [
        (2021, "01-01 01-18 02-15 04-02 05-31 07-05 09-06 11-25 12-24", "11-26"),
        (2022, "01-17 02-21 04-15 05-30 06-20 07-04 09-05 11-24 12-26", "11-25"),
        (2024, "01-01 01-15 02-19 03-29 05-27 06-19 07-04 09-02 11-28 12-25", "07-03 11-29 12-24"),
        (2026, "01-01 01-19 02-16 04-03 05-25 06-19 07-03 09-07 11-26 12-25", "11-27 12-24"),
    ],
)
def test_a_year_has_the_exchanges_published_holidays(year, holidays, half_days):
    dates = map(
        date.fromordinal, range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())
    )
    closed = [day for day in dates if day.weekday() < 5 and not is_trading_date(day)]
    assert " ".join(f"{day:%m-%d}" for day in closed) == holidays
    short = [day.date for day in year_of(year) if day.close - day.open == 12_600]
    assert " ".join(f"{day:%m-%d}" for day in short) == half_days


def test_years_with_closures_have_their_known_number_of_trading_days():
    known = {2001: 248, 2008: 253, 2012: 250, 2018: 251, 2020: 253, 2023: 250, 2025: 250}
    counts = Counter(day.date.year for day in Calendar(date(2026, 1, 2), 1).past(6400))
    assert {year: counts[year] for year in known} == known


def test_times_agree_with_the_time_zone_database_before_and_during_a_run():
    calendar, zone = Calendar(date(2007, 2, 1), 260), ZoneInfo("America/New_York")
    zero = datetime(2007, 2, 1, 14, 30, tzinfo=UTC).timestamp()
    for day in calendar.past(420) + calendar.days:
        opens = datetime.fromtimestamp(zero + day.open, zone)
        assert (opens.date(), opens.hour, opens.minute) == (day.date, 9, 30)
        assert calendar.day_at(day.close + 3600) == day == calendar.next_day(day.open - 1)
    for time in range(-400 * DAY, 400 * DAY, 1800):
        expected = datetime.fromtimestamp(zero + time, zone)
        assert calendar.local(time).isoformat() == expected.isoformat()


def test_trading_time_skips_the_nights():
    calendar = Calendar(date(2025, 9, 12), 2)  # A Friday.
    times = [0, SESSION, DAY, 3 * DAY, 3 * DAY + 5]
    assert list(map(calendar.trading_ticks, times)) == [0, SESSION, SESSION, SESSION, SESSION + 5]
    assert list(map(calendar.time_of, [0, SESSION, SESSION + 5])) == [0, SESSION, 3 * DAY + 5]
    assert next_decision(calendar, SESSION - 300, 300) == 3 * DAY
    assert calendar.view(DAY) == {
        "is_open": False,
        "date": "2025-09-13",
        "next_open": 3 * DAY,
        "next_close": 3 * DAY + SESSION,
    }
