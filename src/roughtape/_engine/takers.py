"""Traders who take liquidity, for good reasons or none."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import nearest
from roughtape._engine.book import BACKGROUND, BUY, SELL
from roughtape._engine.listing import Listing
from roughtape._engine.trader import NEVER, Trader

VISIBLE_LEVELS: Final = 10
_CHARTIST_MAX_ORDERS: Final = 10


@final
class ValueTrader(Trader):
    """Bids or offers at its own noisy estimate of the value."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        obs_noise: float,
        order_size: i64,
        inventory_limit: int | None,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, BACKGROUND)
        self._noise = obs_noise
        self._size = order_size
        self._limit: i64 = 1 << 60 if inventory_limit is None else inventory_limit

    def wake(self, now: i64) -> i64:
        listing = self.listing
        listing.book.cancel(self.order)
        estimate = nearest(listing.value.belief * (1.0 + self._noise * self.stream.normal()))
        side: i64 = BUY if estimate > listing.mid() else SELL
        qty = min(self._size, self._limit - side * self.holding.shares)
        listing.place(self.order, side, estimate, qty, True)
        return self.sleep(self.wake_mean_ticks)


@final
class NoiseTrader(Trader):
    def __init__(
        self, listing: Listing, key: bytes, wake_mean_ticks: float, *, max_size: i64
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, BACKGROUND)
        self._max_size = max_size

    def wake(self, now: i64) -> i64:
        side = self.stream.sign()
        self.listing.take(self.order, side, 1 + self.stream.below(self._max_size))
        return self.sleep(self.wake_mean_ticks / self.listing.activity)


@final
class Splitter(Trader):
    """Works one large order after another in slices, which gives order flow its long memory."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        max_size: i64,
        max_slices: i64,
        rest_mean_ticks: float,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, BACKGROUND)
        self._max_size = max_size
        self._max_slices = max_slices
        self._rest_mean_ticks = rest_mean_ticks
        self._side: i64 = BUY
        self._slices_left: i64 = 0

    def wake(self, now: i64) -> i64:
        if self._slices_left == 0:
            self._side = self.stream.sign()
            # A Pareto tail, as real parent orders have.
            slices = nearest(0.1 * float(self._max_slices) / sqrt(self.stream.uniform()))
            self._slices_left = max(1, min(self._max_slices, slices))
            return self.sleep(self._rest_mean_ticks)
        self._slices_left -= 1
        self.listing.take(self.order, self._side, 1 + self.stream.below(self._max_size))
        return self.sleep(self.wake_mean_ticks / self.listing.activity)


class _SignalTrader(Trader):
    """Builds a position while it has a signal, and unwinds it when it has none."""

    def __init__(
        self, listing: Listing, key: bytes, wake_mean_ticks: float, size: i64, limit: i64
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, BACKGROUND)
        self._size = size
        self._limit = limit

    def follow(self, signal: float, threshold: float) -> i64:
        target = self._limit if signal > threshold else -self._limit if signal < -threshold else 0
        wanted = target - self.holding.shares
        side: i64 = BUY if wanted > 0 else SELL
        self.listing.take(self.order, side, min(self._size, side * wanted))
        return self.sleep(self.wake_mean_ticks)


@final
class Chartist(_SignalTrader):
    """Buys what has risen and sells what has fallen."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        lookback_ticks: i64,
        threshold_bps: float,
        order_size: i64,
    ) -> None:
        limit = _CHARTIST_MAX_ORDERS * order_size
        super().__init__(listing, key, wake_mean_ticks, order_size, limit)
        listing.has_chartist = True
        self._lookback_ticks = lookback_ticks
        self._threshold = threshold_bps / 10_000.0

    def wake(self, now: i64) -> i64:
        marks = self.listing.marks
        then = marks[max(0, len(marks) - 1 - self._lookback_ticks)]
        return self.follow(float(self.listing.book.mark) / float(then) - 1.0, self._threshold)


@final
class BookReader(_SignalTrader):
    """Trades with the heavier side of the visible book. A spoofer moves the price through it."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        threshold: float,
        order_size: i64,
        inventory_limit: i64,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, order_size, inventory_limit)
        self._threshold = threshold

    def wake(self, now: i64) -> i64:
        book = self.listing.book
        bids, asks = book.bids.shares(VISIBLE_LEVELS), book.asks.shares(VISIBLE_LEVELS)
        # Padded by its own limit, so that a nearly empty book says little.
        total = bids + asks + 2 * self._limit
        return self.follow(float(bids - asks) / float(total), self._threshold)


@final
class HeavyTrader(Trader):
    """Trades at a steady rate whatever the price, and catches up on what did not fill."""

    def __init__(
        self, listing: Listing, key: bytes, *, side: i64, start: i64, end: i64, rate: float
    ) -> None:
        super().__init__(listing, key, 1.0, BACKGROUND)
        self._side = side
        self._start = start
        self._end = end
        self._rate = rate

    def first_sleep(self) -> i64:
        return max(1, self._start - self.listing.book.time)

    def wake(self, now: i64) -> i64:
        owed = self._rate * float(now + 1 - self._start) - float(self._side * self.holding.shares)
        qty = nearest(min(owed, 2.0 * self._rate + 1.0, 10_000_000.0))
        self.listing.take(self.order, self._side, qty)
        return 1 if now + 1 < self._end else NEVER
