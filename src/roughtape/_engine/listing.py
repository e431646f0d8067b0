"""One listed asset: its book, its hidden value, its venue rules and its price history."""

from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import nearest
from roughtape._engine.bands import Bands
from roughtape._engine.book import BUY, MAX_PRICE, Book, Order
from roughtape._engine.value import HiddenValue, Pressure

# No background trader pays more than this beyond the mark with a market order. Otherwise one
# could buy up the asks and sell to them at any price.
_PROTECTION_FRAC: Final = 0.01
_MIN_PROTECTION_TICKS: Final = 10
# A mid is not believed when the spread is wider than the price divided by this.
_SANE_SPREAD_DIVISOR: Final = 50
_MIN_LIQUIDITY: Final = 0.01


@final
class Listing:
    def __init__(self, symbol: str, book: Book, value: HiddenValue, opening_mark: i64) -> None:
        self.symbol = symbol
        self.book = book
        self.value = value
        self.pressure: Pressure | None = None
        self.bands: Bands | None = None
        self.paused = False
        # The clock stops when the mark is at or beyond one of these, for the broker's stop orders.
        self.alert_below: i64 = 0
        self.alert_above: i64 = MAX_PRICE + 1
        # The mark at the end of each tick's background trading, from the latest open. With a
        # calendar they are kept only for a chartist.
        self.marks: list[int] = [opening_mark]
        self.has_chartist = False
        self._keeps_marks = True
        # The price around which providers quote: the belief, bent by pressure.
        self.fair = value.belief
        # The size of that bend, as a share of the price.
        self.stress = 0.0
        self.activity = 1.0
        # What multiplies the dealer's and the crowd's sizes.
        self.size_scale = 1.0
        # The shares that one share of the first day has become.
        self.split_ratio: i64 = 1
        # The share of their usual size that providers show; a drought lowers it.
        self.liquidity = 1.0
        self._liquidity_goal = 1.0
        self._liquidity_step = 0.0
        # (time, side, shares, standing) for each spoofer's wall, for the world to collect.
        self.walls: list[tuple[int, int, int, bool]] = []
        self.bars: list[dict[str, int]] = []
        # With a calendar, minute bars go here instead, for the world to collect.
        self.tape: list[int] = []
        self._volume_at_bar: i64 = 0
        self._trades_at_bar: i64 = 0
        book.mark = opening_mark

    def begin_tick(self, now: i64, shared_shock: float, activity: float) -> None:
        self.book.time = now
        self.activity = activity
        self.value.step(shared_shock, activity)
        gap = self._liquidity_goal - self.liquidity
        self.liquidity += max(-self._liquidity_step, min(self._liquidity_step, gap))
        self.fair = self.value.belief
        pressure = self.pressure
        if pressure is not None:
            self.stress = min(10.0, pressure.step(self.book.provided, self.liquidity))
            bend = 1.0 + self.stress
            self.fair = self.fair * bend if pressure.inventory > 0.0 else self.fair / bend

    def open_session(self, now: i64) -> None:
        self.book.time = now
        self.paused = False
        if self.bands is not None:
            self.bands.reset(now)
        self.value.open_session()
        self.fair = self.value.belief
        if self.pressure is not None:
            self.pressure.clear(self.book.provided)
        self.marks = [self.book.mark]
        self._keeps_marks = self.has_chartist

    def split(self, ratio: i64) -> None:
        """Each share becomes `ratio` shares, while the market is closed. The book is emptied."""
        book, parts = self.book, float(ratio)
        book.clear()
        book.mark = max(1, nearest(float(book.mark) / parts))
        book.last_price = max(1, nearest(float(book.last_price) / parts))
        self.value.rescale(1.0 / parts)
        self.size_scale *= parts
        self.split_ratio *= ratio
        if self.pressure is not None:
            self.pressure.split(ratio)

    def end_tick(self, now: i64) -> bool:
        """True if a pause has just begun or ended."""
        book = self.book
        if not self.paused:
            book.mark = self.mid()
        if self._keeps_marks:
            self.marks.append(book.mark)
        bands = self.bands
        if bands is None or not bands.step(now, book.mark, book.bids.touch(), book.asks.touch()):
            return False
        self.paused = bands.paused
        return True

    def alerted(self) -> bool:
        mark = self.book.mark
        return (mark <= self.alert_below or mark >= self.alert_above) and not self.paused

    def mid(self) -> i64:
        """The background traders' mid, with halves rounded to even.

        Where they show no sane two-sided market it is the last mark, kept inside their quotes.
        """
        bid, ask = self.book.bids.touch(), self.book.asks.touch()
        if bid > 0 and ask > 0 and (ask - bid - 2) * _SANE_SPREAD_DIVISOR <= ask:
            half = (bid + ask) >> 1
            return half + ((bid + ask) & half & 1)
        mark = self.book.mark
        return ask if 0 < ask < mark else bid if bid > mark else mark

    def place(self, order: Order, side: i64, price: i64, qty: i64, rest: bool) -> None:
        """Submit under the venue's rules: nothing in a pause, and no price beyond the bands."""
        if self.paused or qty <= 0:
            return
        bands = self.bands
        if bands is not None:
            price = min(price, bands.upper) if side == BUY else max(price, bands.lower)
        self.book.submit(order, side, max(1, min(MAX_PRICE, price)), qty, rest)

    def take(self, order: Order, side: i64, qty: i64) -> None:
        """A background trader's market order."""
        mark = self.book.mark
        room = max(_MIN_PROTECTION_TICKS, nearest(float(mark) * _PROTECTION_FRAC))
        self.place(order, side, mark + side * room, qty, False)

    def ramp_liquidity(self, goal: float, ticks: i64) -> None:
        self._liquidity_goal = max(_MIN_LIQUIDITY, goal)
        self._liquidity_step = abs(self._liquidity_goal - self.liquidity) / float(ticks)

    def view(self, name: str, levels: i64, bars: object) -> dict[str, object]:
        """What a data feed shows."""
        book = self.book
        last = {"price_tick": book.last_price, "qty": book.last_qty, "sim_time": book.last_time}
        return {
            "name": name,
            "status": "paused" if self.paused else "open",
            "as_of": book.time,
            "mark_tick": book.mark,
            "bids": book.bids.depth(levels),
            "asks": book.asks.depth(levels),
            "last_trade": last if book.trades else None,
            "bars": bars,
        }

    def close_minute(self, now: i64) -> None:
        book, mark = self.book, self.book.mark
        volume, trades = book.volume - self._volume_at_bar, book.trades - self._trades_at_bar
        if book.first_price > 0 and volume > 0:
            vwap = nearest(book.turnover_cents / float(volume))
            self.tape.extend(
                [now, book.first_price, book.high, book.low, book.last_price, volume, trades, vwap]
            )
        else:
            self.tape.extend([now, mark, mark, mark, mark, 0, 0, mark])
        book.first_price = 0
        book.turnover_cents = 0.0
        self._volume_at_bar = book.volume
        self._trades_at_bar = book.trades

    def close_bar(self, now: i64, keep: i64) -> None:
        book = self.book
        traded = book.first_price > 0
        self.bars.append(
            {
                "sim_time": now,
                "open": book.first_price if traded else book.mark,
                "high": book.high if traded else book.mark,
                "low": book.low if traded else book.mark,
                "close": book.last_price if traded else book.mark,
                "volume": book.volume - self._volume_at_bar,
            }
        )
        book.first_price = 0
        self._volume_at_bar = book.volume
        if len(self.bars) > keep:
            self.bars.pop(0)
