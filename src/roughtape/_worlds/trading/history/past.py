"""The trading days before the run, drawn backwards from its opening prices when asked for.

Each day has an open, a close and a volume, and its minutes are a bridge between the two. Every
longer bar is merged from those minutes, so all timeframes agree. The past depends on the seed and
on each asset's price and volatility, and on nothing that is to happen in the run. With a user's
prices, it is their rows, and is drawn only from before the first of them.
"""

from array import array
from functools import cache
from math import sqrt
from typing import NamedTuple

from roughtape._core.scenario import Seed
from roughtape._engine.arith import exp, ln, nearest
from roughtape._engine.minutes import MINUTE, Bridge
from roughtape._engine.streams import Stream
from roughtape._engine.trading_day import curves
from roughtape._worlds.trading.calendar import DAY_TICKS, SESSION_TICKS, Calendar, TradingDay
from roughtape._worlds.trading.spec.prices import Row, read_rows
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.sizes import size_scale

# Five years.
PAST_DAYS = 1260
# The shares that the book trades on a usual day, before `size_scale`.
DAILY_VOLUME = 550_000

# Most runs look no further back than this, and the calendar of the rest is then never worked out.
_RECENT_DAYS = 10
# Stocks rise by about 8% a year, which is this much of a session's move each day.
_DRIFT = 0.025
# The variance of an ordinary gap, and of a weekend's, in sessions. News adds 0.3 to make 2/3.
_GAP_VARIANCE, _WEEKEND_VARIANCE = 0.33, 0.5
# Company news: its chance in a night, and its least and mean further size in a session's moves.
_NEWS_CHANCE, _NEWS_LEAST, _NEWS_MORE = 1.8 / 252, 3.3, 2.6
_NEWS_VOLUME = 3.5
# Volatility clusters: the market and each asset have a slow level, and each day its own luck.
_LEVEL_STRENGTH, _LEVEL_KEPT, _DAY_STRENGTH = 0.22, 0.96, 0.15
_MAX_PRICE = 50_000_000.0
# The mean range of a random walk, in standard deviations.
_RANGE_SIGMAS = 1.6

_curves = cache(curves)


class _Level:
    """A log-normal level, which starts from the run's and has a mean square of 1 far from it."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._state = _LEVEL_STRENGTH

    def step(self) -> float:
        kick = sqrt(1 - _LEVEL_KEPT * _LEVEL_KEPT) * self._stream.normal()
        self._state = _LEVEL_KEPT * self._state + kick
        return exp(_LEVEL_STRENGTH * (self._state - _LEVEL_STRENGTH))


class _Common(NamedTuple):
    level: float
    gap: float
    move: float


class _Day(NamedTuple):
    open: int
    close: int
    volume: int
    sigma: float


_NOT_DRAWN = _Day(0, 0, 0, 0.0)


class _Walk:
    """One asset's days so far, the latest first, and the price at which the next one closed."""

    def __init__(self, key: bytes, price: float) -> None:
        self.stream = Stream(key)
        self.level = _Level(self.stream)
        self.price = price
        self.days: list[_Day] = []


class Past:
    """Days are counted `back` from the one before the run, which is 0."""

    def __init__(self, spec: TradingSpec, seed: Seed, calendar: Calendar) -> None:
        self._spec = spec
        self._seed = seed
        self._calendar = calendar
        self._days: list[TradingDay] = []
        self._beta = spec.correlation.factor_beta
        self._factor = Stream(seed.key("past/market"))
        self._level = _Level(self._factor)
        self._common: list[_Common] = []
        self._walks: dict[str, _Walk] = {}
        self._shocks: dict[TradingDay, array[float]] = {}
        self._first_dates = {asset: min(days) for asset, days in spec.prices.items()}

    def day(self, back: int) -> TradingDay:
        if back >= len(self._days):
            count = _RECENT_DAYS if back < _RECENT_DAYS else PAST_DAYS + 1
            self._days = self._calendar.past(count)[::-1]
        return self._days[back]

    def minutes(self, asset: str, back: int) -> list[int]:
        """A day's tape."""
        session = self.day(back)
        if self._is_given(asset, session):
            return self.given_minutes(asset, session)
        day = self._drawn(asset, back)
        bridge = self._bridge(asset, session)
        bar = [day.open, 0, 0, day.close, day.volume]
        bridge.draw(session.open, 0, (session.close - session.open) // MINUTE, bar, day.sigma)
        return bridge.tape

    def given_rows(self, asset: str, session: TradingDay) -> list[Row]:
        return read_rows(self._spec.prices[asset].get(session.date.isoformat(), ""))

    def given_minutes(self, asset: str, session: TradingDay) -> list[int]:
        """A tape that merges into the user's rows for that day, if there are any."""
        bridge, usual = self._bridge(asset, session), session_sigma(self._spec, asset)
        scale = size_scale(self._spec, asset)
        for row in self.given_rows(asset, session):
            if row.high:
                sigma = ln(row.high / row.low) / _RANGE_SIGMAS
            else:
                sigma = usual * sqrt((row.last - row.first) * MINUTE / SESSION_TICKS)
            bar = [*row[2:-1], nearest(row.volume * scale)]
            bridge.draw(session.open, row.first, row.last, bar, sigma)
        return bridge.tape

    def _is_given(self, asset: str, session: TradingDay) -> bool:
        return asset in self._first_dates and session.date.isoformat() >= self._first_dates[asset]

    def _bridge(self, asset: str, session: TradingDay) -> Bridge:
        minutes = (session.close - session.open) // MINUTE
        if session not in self._shocks:
            stream = Stream(self._seed.key(f"past/market/{session.date}"))
            self._shocks[session] = array("d", [stream.normal() for _ in range(minutes)])
        key = self._seed.key(f"past/{asset}/{session.date}")
        return Bridge(key, self._beta, self._shocks[session].tolist(), *_curves(minutes))

    def _drawn(self, asset: str, back: int) -> _Day:
        if asset not in self._walks:
            opening = self._spec.initial_book[asset].mid_tick or 0
            if first := self._first_dates.get(asset):
                opening = read_rows(self._spec.prices[asset][first])[0].open
            self._walks[asset] = _Walk(self._seed.key(f"past/{asset}"), float(opening))
        walk = self._walks[asset]
        while (next_back := len(walk.days)) <= back:
            given = self._is_given(asset, self.day(next_back))
            walk.days.append(_NOT_DRAWN if given else self._draw_day(asset, walk, next_back))
        return walk.days[back]

    def _draw_day(self, asset: str, walk: _Walk, back: int) -> _Day:
        """Draws a session and then the gap before it, since time runs backwards here."""
        session, stream, common = self.day(back), walk.stream, self._common_at(back)
        own = sqrt(1 - self._beta * self._beta)
        usual = session_sigma(self._spec, asset)
        level = common.level * walk.level.step()
        level *= exp(_DAY_STRENGTH * (stream.normal() - _DAY_STRENGTH))
        share = (session.close - session.open) / SESSION_TICKS
        sigma = usual * level * sqrt(share)
        move = sigma * (self._beta * common.move + own * stream.normal()) + _DRIFT * usual
        before = self.day(back + 1)
        variance = _WEEKEND_VARIANCE if session.open - before.close > DAY_TICKS else _GAP_VARIANCE
        gap = usual * level * sqrt(variance) * (self._beta * common.gap + own * stream.normal())
        volume = DAILY_VOLUME * size_scale(self._spec, asset) * share * level
        volume *= exp(0.2 * stream.normal() - 0.02)
        news = usual * float(stream.sign()) * (_NEWS_LEAST + _NEWS_MORE * stream.exponential())
        if stream.uniform() < _NEWS_CHANCE:
            gap, volume = gap + news, volume * _NEWS_VOLUME
        close = walk.price
        opening = _moved(close, -move)
        walk.price = _moved(opening, -gap)
        return _Day(nearest(opening), nearest(close), nearest(volume), sigma)

    def _common_at(self, back: int) -> _Common:
        while len(self._common) <= back:
            factor = self._factor
            self._common.append(_Common(self._level.step(), factor.normal(), factor.normal()))
        return self._common[back]


def session_sigma(spec: TradingSpec, asset: str) -> float:
    """The standard deviation of the log return from the open to the close of a usual day."""
    value = spec.fundamental[asset]
    assert value.sigma and value.mu
    return min(0.5, value.sigma / value.mu * sqrt(SESSION_TICKS))


def _moved(price: float, change: float) -> float:
    return min(_MAX_PRICE, max(1.0, price * exp(change)))
