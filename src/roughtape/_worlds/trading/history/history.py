"""The one path from prices to the bars that an agent sees, at any timeframe and date."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

import msgspec

from roughtape._core.scenario import Seed
from roughtape._engine.listing import Listing
from roughtape._engine.minutes import FIELDS, merge
from roughtape._worlds.trading.calendar import Calendar, TradingDay
from roughtape._worlds.trading.history.past import PAST_DAYS, Past
from roughtape._worlds.trading.spec.scenario import TradingSpec

# Sessions of bars that are kept once merged. One of short bars takes up to 80 kB.
_LONG_TICKS, _LONG_SESSIONS, _SHORT_SESSIONS = 1800, 100_000, 600
_TIME = attrgetter("sim_time")
_OPEN = attrgetter("open")


class ShownBar(msgspec.Struct, frozen=True, gc=False):
    """Prices are in cents, and `sim_time` is the bar's end."""

    sim_time: int
    open: int
    high: int
    low: int
    close: int
    volume: int


class Bar(ShownBar, frozen=True, gc=False):
    """With what a broker's feed adds: the count of trades, and their mean price by volume."""

    trades: int
    vwap: int


def shown(bars: list[Bar]) -> list[ShownBar]:
    """As an observation and `get_bars` give them."""
    return [ShownBar(b.sim_time, b.open, b.high, b.low, b.close, b.volume) for b in bars]


class _Running:
    """The bars of one timeframe so far in the current session."""

    def __init__(self) -> None:
        self.bars: list[Bar] = []
        self.read = 0


class History:
    """Minute bars come from the past's generator and from the listings. All others are merged."""

    def __init__(
        self,
        spec: TradingSpec,
        seed: Seed,
        calendar: Calendar,
        listings: Sequence[Listing],
    ) -> None:
        # What a faulty feed shows, from the asset, the timeframe, its offset and the true bars.
        self.distort: Callable[[str, int, int, list[Bar]], list[Bar]] | None = None
        # The time at which the feed stopped, while it is frozen.
        self.frozen_at: int | None = None
        self._days = calendar.days
        self._listings = {listing.symbol: listing for listing in listings}
        self._past = Past(spec, seed, calendar)
        self._splits: dict[str, list[tuple[int, float]]] = {asset: [] for asset in spec.assets}
        # Each asset's tapes of the run, by session. The last is still growing, and is a list.
        self._packed: dict[str, list[array[int]]] = {asset: [] for asset in spec.assets}
        self._latest: dict[str, list[int]] = {asset: [] for asset in spec.assets}
        self._running: dict[str, dict[tuple[int, int], _Running]] = {a: {} for a in spec.assets}
        self._long = lru_cache(_LONG_SESSIONS)(self._whole_session)
        self._short = lru_cache(_SHORT_SESSIONS)(self._whole_session)

    def split(self, asset: str, sim_time: int, ratio: float) -> None:
        """Note that each share became `ratio` shares."""
        self._splits[asset].append((sim_time, ratio))

    def bars(
        self,
        asset: str,
        ticks: int,
        now: int,
        *,
        limit: int,
        start: int | None = None,
        end: int | None = None,
        earliest: bool = False,
        adjusted: bool = False,
        offset_ticks: int = 0,
        blanks: bool = False,
        true: bool = False,
    ) -> list[Bar]:
        """The latest `limit` whole bars of `ticks` that end from `start` to `end`, oldest first.

        With `earliest` they are the first `limit` instead, and the next page starts a second after.
        None ends after `now`. A bar ends every `ticks` from `offset_ticks` after the open, and at
        the close, so a session or more gives daily bars. `ticks` is a whole number of minutes.
        They have the feed's faults, unless `true`. One with null prices needs `blanks`.
        """
        self.collect(asset)
        now = now if self.frozen_at is None else min(now, self.frozen_at)
        end = now if end is None else min(now, end)
        sessions = self._sessions_back_from(end, start)
        parts, wanted = [], limit
        for index in reversed(list(sessions)) if earliest else sessions:
            found = self._session(asset, index, ticks, offset_ticks, now)
            first = 0 if start is None else bisect_left(found, start, key=_TIME)
            last = bisect_right(found, end, key=_TIME)
            if earliest:
                parts.append(found[first : min(last, first + wanted)])
            else:
                parts.append(found[max(first, last - wanted) : last])
            wanted -= len(parts[-1])
            if wanted <= 0:
                break
        bars = [bar for part in (parts if earliest else reversed(parts)) for bar in part]
        for time, ratio in self._splits[asset] if adjusted else ():
            bars = [_split(bar, ratio) if bar.sim_time <= time <= now else bar for bar in bars]
        if self.distort and not true:
            bars = self.distort(asset, ticks, offset_ticks, bars)
            return bars if blanks else [bar for bar in bars if bar.close]
        return bars

    def collect(self, asset: str) -> None:
        """Take in the minutes that have closed."""
        new = self._listings[asset].tape
        if not new:
            return
        packed, at = self._packed[asset], 0
        while new and new[-FIELDS] > (close := self._days[len(packed)].close):
            upto = FIELDS * bisect_right(new[::FIELDS], close)
            packed.append(array("q", self._latest[asset] + new[at:upto]))
            self._latest[asset], self._running[asset], at = [], {}, upto
        self._latest[asset] += new[at:]
        new.clear()

    def _sessions_back_from(self, end: int, start: int | None) -> Iterator[int]:
        """The number of each session that lies between these times. The past's are negative."""
        for index in reversed(range(-PAST_DAYS, bisect_left(self._days, end, key=_OPEN))):
            day = self._day(index)
            if start is not None and day.close < start:
                return
            if day.open < end:
                yield index

    def _day(self, index: int) -> TradingDay:
        return self._days[index] if index >= 0 else self._past.day(-1 - index)

    def _session(self, asset: str, index: int, ticks: int, offset: int, now: int) -> list[Bar]:
        current = len(self._packed[asset])
        if index < current:
            return (self._long if ticks >= _LONG_TICKS else self._short)(
                asset, index, ticks, offset
            )
        if index > current:
            return []
        running = self._running[asset].get((ticks, offset))
        if running is None:
            running = self._running[asset][ticks, offset] = _Running()
        day = self._days[index]
        rows, running.read = merge(
            self._latest[asset], running.read, day.open + offset, ticks, day.close, now
        )
        running.bars += [Bar(*row) for row in rows]
        return running.bars

    def _whole_session(self, asset: str, index: int, ticks: int, offset: int) -> list[Bar]:
        day, packed = self._day(index), self._packed[asset]
        tape = self._past.minutes(asset, -1 - index) if index < 0 else packed[index].tolist()
        rows, _ = merge(tape, 0, day.open + offset, ticks, day.close, day.close)
        return [Bar(*row) for row in rows]


def _split(bar: Bar, ratio: float) -> Bar:
    prices = bar.open, bar.high, bar.low, bar.close, bar.vwap
    opening, high, low, close, vwap = (max(1, round(price / ratio)) for price in prices)
    return Bar(bar.sim_time, opening, high, low, close, round(bar.volume * ratio), bar.trades, vwap)
