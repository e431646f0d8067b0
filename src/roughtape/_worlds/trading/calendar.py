"""Real US trading days on the simulation's clock, where 0 is the first open."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone
from itertools import accumulate, count, islice
from typing import NamedTuple

from roughtape._worlds.trading.holidays import is_half_day, is_trading_date, summer_time
from roughtape._worlds.trading.schema import MarketSession

DAY_TICKS = 86_400
SESSION_TICKS = 23_400
HALF_SESSION_TICKS = 12_600

_OPEN = time(9, 30)
_WINTER, _SUMMER = timezone(timedelta(hours=-5), "EST"), timezone(timedelta(hours=-4), "EDT")


class TradingDay(NamedTuple):
    """The market is open from `open` up to `close`, both in `sim_time`."""

    date: date
    open: int
    close: int


class Calendar:
    """The `days` trading days from `start` on. It also answers for times before and after them."""

    def __init__(self, start: date, days: int) -> None:
        dates = list(islice(_trading_dates(start, 1), days))
        self._first_open = _opening(dates[0])
        self.days = [self._day(day) for day in dates]
        self._opens = [day.open for day in self.days]
        # The seconds of trading before each day, and in all.
        self._traded = [0, *accumulate(day.close - day.open for day in self.days)]

    def past(self, days: int) -> list[TradingDay]:
        """So many trading days before the run, the oldest first. Their times are negative."""
        dates = islice(_trading_dates(self.days[0].date, -1), 1, days + 1)
        return [self._day(day) for day in dates][::-1]

    def day_at(self, sim_time: int) -> TradingDay:
        """The latest trading day to have opened. A night belongs to the day before it."""
        if 0 <= sim_time <= self.days[-1].close:
            return self.days[bisect_right(self._opens, sim_time) - 1]
        days = map(self._day, _trading_dates(self.local(sim_time).date(), -1))
        return next(day for day in days if day.open <= sim_time)

    def next_day(self, sim_time: int) -> TradingDay:
        """The first trading day that opens after this time."""
        if 0 <= sim_time < self._opens[-1]:
            return self.days[bisect_right(self._opens, sim_time)]
        days = map(self._day, _trading_dates(self.local(sim_time).date(), 1))
        return next(day for day in days if day.open > sim_time)

    def is_open(self, sim_time: int) -> bool:
        return sim_time < self.day_at(sim_time).close

    def trading_ticks(self, sim_time: int) -> int:
        """The seconds for which the run's market has been open by this time."""
        index = max(0, bisect_right(self._opens, sim_time) - 1)
        day = self.days[index]
        return self._traded[index] + max(0, min(sim_time, day.close) - day.open)

    def time_of(self, trading_ticks: int) -> int:
        """The first time by which the market has been open so long. Past the end, no nights."""
        index = max(0, min(len(self.days), bisect_left(self._traded, trading_ticks)) - 1)
        return self._opens[index] + trading_ticks - self._traded[index]

    def local(self, sim_time: int) -> datetime:
        """The time in New York, with its offset."""
        moment = self._first_open + timedelta(seconds=sim_time)
        starts, ends = (datetime.combine(day, time(2)) for day in summer_time(moment.year))
        summer = starts.replace(tzinfo=_WINTER) <= moment < ends.replace(tzinfo=_SUMMER)
        return moment.astimezone(_SUMMER if summer else _WINTER)

    def sim_time(self, moment: datetime) -> int:
        """Of a time that has an offset, rounded down to a second."""
        return (moment - self._first_open) // timedelta(seconds=1)

    def view(self, sim_time: int) -> MarketSession:
        """The observation's `session`."""
        today, following = self.day_at(sim_time), self.next_day(sim_time)
        is_open = sim_time < today.close
        return {
            "is_open": is_open,
            "date": (today.date if is_open else self.local(sim_time).date()).isoformat(),
            "next_open": following.open,
            "next_close": (today if is_open else following).close,
        }

    def _day(self, day: date) -> TradingDay:
        opens = self.sim_time(_opening(day))
        length = HALF_SESSION_TICKS if is_half_day(day) else SESSION_TICKS
        return TradingDay(day, opens, opens + length)


def next_decision(calendar: Calendar | None, sim_time: int, grid_ticks: int) -> int:
    """Decisions come at each open, and every `grid_ticks` from it while the market is open."""
    if calendar is None:
        return (sim_time // grid_ticks + 1) * grid_ticks
    day = calendar.day_at(sim_time)
    due = day.open + ((sim_time - day.open) // grid_ticks + 1) * grid_ticks
    return due if due < day.close else calendar.next_day(sim_time).open


def _trading_dates(first: date, step: int) -> Iterator[date]:
    return filter(is_trading_date, map(date.fromordinal, count(first.toordinal(), step)))


def _opening(day: date) -> datetime:
    starts, ends = summer_time(day.year)
    zone = _SUMMER if starts <= day < ends else _WINTER
    return datetime.combine(day, _OPEN, zone).astimezone(UTC)
