"""The `[calendar]` table, and the horizon that follows from it."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from roughtape._core.schema import Later, Settings
from roughtape._worlds.trading.calendar import SESSION_TICKS, Calendar
from roughtape._worlds.trading.holidays import is_trading_date

MAX_DAYS = 260
_MAX_STRETCHED_DAYS = 40
_YEARS = range(1987, 2100)


class Days(Settings, frozen=True):
    start: date = date(2025, 9, 8)
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 5
    # What a short position costs a year, charged for each calendar day that it is held overnight.
    borrow_frac: Annotated[float, Meta(ge=0, le=10)] = 0.003
    # At a slow cadence, days are added until there are this many decisions, or 40 days.
    min_turns: Later[Annotated[int, Meta(ge=0, le=100_000)]] = 0
    # What a share pays in a year, as a share of its price. It is paid each quarter.
    dividend_frac: Annotated[float, Meta(ge=0, le=0.5)] = 0.016
    # Filled in: the time of the last day's close. A horizon that equals it follows `days`.
    last_close: int | None = None

    def build(self) -> Calendar:
        return Calendar(self.start, self.days)

    def problems(self) -> Iterator[str]:
        """What is wrong with `start`."""
        if self.start.year not in _YEARS:
            yield f"{self.start} is not in the years {_YEARS[0]} to {_YEARS[-1]}."
        elif not is_trading_date(self.start):
            following = Calendar(self.start, 1).days[0].date
            yield f"the market is closed on {self.start}. The next trading day is {following}."

    def stretched(self, grid_ticks: int) -> "Days":
        """With the days that `min_turns` needs at this cadence."""
        turns_a_day = -(-SESSION_TICKS // grid_ticks)
        needed = min(_MAX_STRETCHED_DAYS, -(-self.min_turns // turns_a_day))
        return replace(self, days=max(self.days, needed))

    def fitted(self, horizon_ticks: int | None) -> "tuple[Days, int]":
        """The table and the horizon, made to agree. A horizon of the user's own sets `days`."""
        if horizon_ticks is None or horizon_ticks == self.last_close:
            days = self.build().days
            horizon_ticks = days[-1].close
        else:
            days = [day for day in Calendar(self.start, MAX_DAYS).days if day.open < horizon_ticks]
        last_close = days[-1].close
        return replace(self, days=len(days), last_close=last_close), min(horizon_ticks, last_close)
