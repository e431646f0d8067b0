"""Traders who show size that they never mean to trade."""

from typing import final

from mypy_extensions import i64

from roughtape._engine.book import BACKGROUND, BUY, Order
from roughtape._engine.listing import Listing
from roughtape._engine.trader import Trader


class _WallBuilder(Trader):
    def __init__(self, listing: Listing, key: bytes, offset_ticks: i64) -> None:
        super().__init__(listing, key, 1.0, BACKGROUND)
        self._offset_ticks = offset_ticks
        self.side: i64 = BUY
        self.size: i64 = 0

    def raise_wall(self, now: i64, size: i64) -> None:
        self.side = self.stream.sign()
        self.size = size
        self.listing.walls.append((now, self.side, size, True))
        self.move_wall()

    def move_wall(self) -> None:
        self.listing.book.cancel(self.order)
        price = self.touch(self.side) - self.side * self._offset_ticks
        self.listing.place(self.order, self.side, price, self.size, True)

    def drop_wall(self, now: i64) -> None:
        self.listing.book.cancel(self.order)
        self.listing.walls.append((now, self.side, self.size, False))
        self.size = 0

    def touch(self, side: i64) -> i64:
        book = self.listing.book
        price = (book.bids if side == BUY else book.asks).touch()
        return price if price > 0 else book.mark - side


@final
class ClockSpoofer(_WallBuilder):
    """Posts a wall at each multiple of an interval, cancels it soon after, and does no more."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        *,
        wall_size: i64,
        wall_offset_ticks: i64,
        cancel_after_ticks: i64,
        spoof_interval: i64,
    ) -> None:
        super().__init__(listing, key, wall_offset_ticks)
        self._wall_size = wall_size
        self._life_ticks = min(cancel_after_ticks, spoof_interval)
        self._interval = spoof_interval

    def first_sleep(self) -> i64:
        return self._interval

    def wake(self, now: i64) -> i64:
        if self.size > 0:
            self.drop_wall(now)
        if now % self._interval != 0:
            return self._interval - now % self._interval
        self.raise_wall(now, self._wall_size)
        return self._life_ticks


@final
class Spoofer(_WallBuilder):
    """Keeps a wall behind the touch until book readers have moved the price, trades against
    that move, drops the wall, and closes its position once the price has come back.
    """

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        *,
        wall_offset_ticks: i64,
        order_size: i64,
        walls: list[tuple[int, int, int]],
    ) -> None:
        """`walls` holds each wall's start, end and size, in order."""
        super().__init__(listing, key, wall_offset_ticks)
        self._real = Order(self.holding, BACKGROUND)
        self._order_size = order_size
        self._walls = walls[::-1]
        self._starts: i64 = 0
        self._ends: i64 = 0

    def first_sleep(self) -> i64:
        return 1

    def wake(self, now: i64) -> i64:
        self.listing.book.cancel(self._real)
        if self.size > 0 and now >= self._ends:
            self._trade_towards(-self.side * self._order_size, False)
            self.drop_wall(now)
        elif self.size > 0:
            self.move_wall()
            if 2 * now >= self._starts + self._ends:
                self._trade_towards(-self.side * self._order_size, True)
        elif self._walls and now >= self._walls[-1][0]:
            self._starts, self._ends, size = self._walls.pop()
            self.raise_wall(now, size)
        elif 2 * (now - self._ends) >= self._ends - self._starts:
            self._trade_towards(0, True)
        return 1

    def _trade_towards(self, target: i64, passive: bool) -> None:
        wanted = target - self.holding.shares
        side: i64 = 1 if wanted > 0 else -1
        if passive:
            self.listing.place(self._real, side, self.touch(side) + side, side * wanted, True)
        else:
            self.listing.take(self._real, side, side * wanted)
