"""Traders who provide liquidity: market makers, and the patient money behind them."""

from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import nearest
from roughtape._engine.book import BUY, PROVIDER, SELL, Order
from roughtape._engine.listing import Listing
from roughtape._engine.trader import Trader

# Quotes stand this many extra times as far out at full stress, and in a total drought.
_WIDENING: Final = 3.0
_FULL_STRESS_MOVE: Final = 0.01


@final
class Maker(Trader):
    """Quotes both sides, leans against its inventory, widens under stress and then leaves."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        half_spread_ticks: i64,
        inventory_limit: i64,
        quote_size: i64,
        insight: float,
        hedge_frac: float,
        flee_bps: float | None,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, PROVIDER)
        self._ask = Order(self.holding, PROVIDER)
        self._half_spread = float(half_spread_ticks)
        self._limit = inventory_limit
        self._size = float(quote_size)
        self._insight = insight
        self._hedge_frac = hedge_frac
        self._hedged = 0.0
        # Makers differ in nerve, so they leave one by one.
        nerve = 0.5 + self.stream.uniform()
        self._fear = 0.0 if flee_bps is None else 10_000.0 / (flee_bps * nerve)

    def wake(self, now: i64) -> i64:
        listing = self.listing
        mid = float(listing.mid())
        listing.book.cancel(self.order)
        listing.book.cancel(self._ask)
        shares = float(self.holding.shares)
        self._hedged += self._hedge_frac * (shares - self._hedged)
        stress = listing.stress * self._fear
        if stress < 1.0:
            inventory = nearest(shares - self._hedged)
            half = self._half_spread * (1.0 + _WIDENING * (stress + 1.0 - listing.liquidity))
            centre = mid + self._insight * (listing.fair - mid)
            centre -= half * float(inventory) / float(self._limit)
            size = max(1, nearest(self._size * listing.liquidity))
            bid, ask = nearest(centre - half), nearest(centre + half)
            listing.place(self.order, BUY, bid, min(size, self._limit - inventory), True)
            listing.place(self._ask, SELL, ask, min(size, self._limit + inventory), True)
        return self.sleep(self.wake_mean_ticks)


@final
class Patient(Trader):
    """Rests orders well behind the touch. It never leaves, but shows less under stress."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        min_offset_bps: float,
        max_offset_bps: float,
        quote_size: i64,
        stress_size_frac: float,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, PROVIDER)
        self._ask = Order(self.holding, PROVIDER)
        self._near = min_offset_bps / 10_000.0
        self._reach = (max_offset_bps - min_offset_bps) / 10_000.0
        self._size = float(quote_size)
        self._shrinkage = 1.0 - stress_size_frac

    def wake(self, now: i64) -> i64:
        listing = self.listing
        listing.book.cancel(self.order)
        listing.book.cancel(self._ask)
        stress = min(1.0, listing.stress / _FULL_STRESS_MOVE)
        stress *= stress
        widening = 1.0 + _WIDENING * (stress + 1.0 - listing.liquidity)
        size = self._size * listing.liquidity * (1.0 - self._shrinkage * stress)
        self._quote(self.order, BUY, widening, size)
        self._quote(self._ask, SELL, widening, size)
        return self.sleep(self.wake_mean_ticks)

    def _quote(self, order: Order, side: i64, widening: float, size: float) -> None:
        distance = self.stream.uniform()
        offset = widening * (self._near + self._reach * distance)
        price = nearest(self.listing.fair * (1.0 - float(side) * offset))
        self.listing.place(order, side, price, max(1, nearest(size * (0.5 + distance))), True)
