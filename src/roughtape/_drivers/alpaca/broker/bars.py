"""Bars as Alpaca cuts them: named by their start, on the clock's hours, the last one unfinished."""

import re
from datetime import date, timedelta
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Fields
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.checks.shown import BARS
from roughtape._worlds.trading.history.history import Bar

_TIMEFRAME = re.compile(r"([1-9]\d?)(Min|T|Hour|H|Day|D|Week|W|Month|M)", re.ASCII)
_MINUTES, _HOURS = range(1, 60), range(1, 24)
_OPEN_OF_DAY_TICKS = 34_200
_ALL = 1 << 30
_KEPT_ROWS = 20_000
_FAULTS = "bad_tick", *BARS.kinds


class Timeframe(NamedTuple):
    """Weeks and months are merged from days."""

    ticks: int
    week: bool = False
    months: int = 0


MINUTE, DAY = Timeframe(60), Timeframe(DAY_TICKS)


class Dated(NamedTuple):
    start: int
    bar: Bar


def timeframe_in(fields: Fields) -> Timeframe:
    match = _TIMEFRAME.fullmatch(fields.text("timeframe"))
    count, unit = (int(match[1]), match[2]) if match else (0, "")
    if unit in ("Min", "T") and count in _MINUTES:
        return Timeframe(60 * count)
    if unit in ("Hour", "H") and count in _HOURS:
        return Timeframe(3600 * count)
    if unit in ("Day", "D", "Week", "W") and count == 1:
        return Timeframe(DAY_TICKS, week=unit[0] == "W")
    if unit in ("Month", "M") and 12 % count == 0:
        return Timeframe(DAY_TICKS, months=count)
    raise fields.error("timeframe", "use 1-59Min, 1-23Hour, 1Day, 1Week or 1, 2, 3, 4, 6, 12Month")


class Bars:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        # A bot asks for much the same bars again and again.
        self.row = lru_cache(_KEPT_ROWS)(self._row)
        self._dated = lru_cache(_KEPT_ROWS)(self._start_of)

    def between(
        self,
        symbol: str,
        frame: Timeframe,
        start: int,
        end: int,
        limit: int,
        *,
        newest: bool = False,
        adjustments: tuple[str, ...] = (),
    ) -> list[Dated]:
        """The first `limit` bars that start from `start` to `end`, or the last, newest first."""
        showing = self._desk.showing
        cut = partial(self._cut, symbol, frame, start, end, limit, newest, adjustments)
        found = cut(true=False)
        if (faults := showing.unshown(_FAULTS, symbol)) and found != cut(true=True):
            showing.show(faults)
        if newest or len(found) < limit:
            showing.show_freeze(min(end, self._desk.now))
        return found

    def has_more(self, symbol: str, frame: Timeframe, start: int, end: int, than: int) -> bool:
        """It shows the bot nothing."""
        return len(self._cut(symbol, frame, start, end, than + 1, False, (), true=True)) > than

    def _cut(
        self,
        symbol: str,
        frame: Timeframe,
        start: int,
        end: int,
        limit: int,
        newest: bool,
        adjustments: tuple[str, ...],
        *,
        true: bool,
    ) -> list[Dated]:
        desk, ticks, merges = self._desk, frame.ticks, frame.week or frame.months
        if start > desk.now or start > end:
            return []
        offset = 0 if ticks == DAY_TICKS else -_OPEN_OF_DAY_TICKS % ticks
        bars = desk.history.bars(
            symbol,
            ticks,
            desk.now,
            # Those at each edge may start outside the range, and a faulty feed leaves some out.
            limit=_ALL if merges else limit + 20,
            start=start + 1,
            end=None if merges else end + ticks,
            earliest=not newest,
            adjusted="SPLIT" in adjustments,
            offset_ticks=offset,
            true=true,
        )
        if ticks > 60 and (newest or merges or len(bars) <= limit + 1):
            bars = [*bars, *self._unfinished(symbol, ticks, offset, true=true)]
        if "DIVIDEND" in adjustments:
            bars = self._less_dividends(symbol, bars)
        dated = [Dated(self._dated(bar.sim_time, ticks, offset), bar) for bar in bars]
        if merges:
            groups = groupby(dated, lambda one: _first_day(desk.times.day(one.start), frame))
            dated = [
                Dated(desk.times.midnight(day), _merged([one.bar for one in group]))
                for day, group in groups
            ]
        dated = [one for one in dated if start <= one.start <= end]
        return dated[::-1][:limit] if newest else dated[:limit]

    def latest(self, symbol: str, frame: Timeframe, count: int = 1) -> list[Dated]:
        """The newest first."""
        now = self._desk.now
        return self.between(symbol, frame, now - 14 * DAY_TICKS, now, count, newest=True)

    def last_close(self, symbol: str) -> float:
        """Of the last day before today, in today's shares, by the broker's own prices."""
        desk = self._desk
        today = desk.calendar.day_at(desk.now).open
        bars = desk.history.bars(
            symbol, DAY_TICKS, desk.now, limit=1, end=today, adjusted=True, true=True
        )
        return bars[-1].close

    def _row(self, dated: Dated) -> Json:
        start, bar = dated
        return {
            "t": self._desk.times.whole(start),
            "o": bar.open / 100,
            "h": bar.high / 100,
            "l": bar.low / 100,
            "c": bar.close / 100,
            "v": bar.volume,
            "n": bar.trades,
            "vw": bar.vwap / 100,
        }

    def _start_of(self, end: int, ticks: int, offset: int) -> int:
        day = self._desk.calendar.day_at(end - 1)
        if ticks == DAY_TICKS:
            return day.open - _OPEN_OF_DAY_TICKS
        return end - 1 - (end - 1 - day.open - offset) % ticks

    def _unfinished(self, symbol: str, ticks: int, offset: int, *, true: bool) -> list[Bar]:
        desk = self._desk
        now = desk.now if desk.history.frozen_at is None else desk.history.frozen_at
        if not desk.calendar.is_open(now):
            return []
        since = self._start_of(now + 1, ticks, offset)
        minutes = desk.history.bars(symbol, 60, now, limit=_ALL, start=since + 1, true=true)
        return [_merged(minutes)] if minutes else []

    def _less_dividends(self, symbol: str, bars: list[Bar]) -> list[Bar]:
        desk = self._desk
        for action in desk.corporate_actions:
            if action["asset"] == symbol and (cents := action.get("per_share_cents")):
                paid = action["sim_time"]
                (last,) = desk.history.bars(
                    symbol, DAY_TICKS, desk.now, limit=1, end=paid, true=True
                )
                factor = 1 - cents / last.close
                bars = [_scaled(bar, factor) if bar.sim_time <= paid else bar for bar in bars]
        return bars


def _first_day(day: date, frame: Timeframe) -> date:
    if frame.week:
        return day - timedelta(day.weekday())
    return date(day.year, day.month - (day.month - 1) % frame.months, 1)


def _merged(bars: list[Bar]) -> Bar:
    volume, last = sum(bar.volume for bar in bars), bars[-1]
    vwap = round(sum(bar.vwap * bar.volume for bar in bars) / volume) if volume else last.close
    high, low = max(bar.high for bar in bars), min(bar.low for bar in bars)
    trades = sum(bar.trades for bar in bars)
    return Bar(last.sim_time, bars[0].open, high, low, last.close, volume, trades, vwap)


def _scaled(bar: Bar, factor: float) -> Bar:
    keys = "open", "high", "low", "close", "vwap"
    return replace(bar, **{key: max(1, round(getattr(bar, key) * factor)) for key in keys})
