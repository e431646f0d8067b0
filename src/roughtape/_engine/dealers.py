"""The two sides of a market of days: a dealer who shows the book, and the crowd who trade on it.

Each stands for many firms, and changes only the orders that need changing, which makes days cheap.
"""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import exp, nearest
from roughtape._engine.book import BUY, MAX_PRICE, PROVIDER, SELL, Order
from roughtape._engine.listing import Listing
from roughtape._engine.random_walk import RandomWalk
from roughtape._engine.trader import Trader

# Sizes in hundredths of a lot, all equally likely: mostly round lots, as on real tapes.
_QUOTE_SIZES: Final = [2, 6, 15, 50, 100, 100, 100, 100, 100, 100, 100, 100, 100, 200, 200, 500]
# An odd lot of up to so many is written as a negative number, and a block as 0.
_TRADE_SIZES: Final = [-5, -12, -30, -60, -99, 100, 100, 100, 100, 100, 100, 100, 100, 200, 300, 0]
# The crowd waits for a quote this near the fair price, unless it is in a hurry, and goes a little
# further for size. So trades print near the mid, and bars' closes bounce as little as real ones.
_NEAR_FRAC: Final = 0.00015
_REACH_TIMES: Final = 1.5
_HURRY_CHANCE: Final = 0.1
_NEAR_LEVELS: Final = 12
# Behind the near levels: how far from the price, and how many lots.
_FAR_OFFSETS: Final = [0.003, 0.006, 0.012, 0.022, 0.035]
_FAR_LOTS: Final = [50.0, 90.0, 140.0, 200.0, 300.0]
_FAR_SLACK: Final = 0.001
_AUCTION_LOTS: Final = 120.0
_MAX_QTY: Final = 10_000_000.0
_REVIEW_TICKS: Final = 8
# When one side has moved, the other follows with this chance in 1024 at each tick.
_FOLLOW_CHANCE: Final = 480


def _walk_of(listing: Listing) -> RandomWalk:
    walk = listing.value
    assert isinstance(walk, RandomWalk)
    return walk


def _lots(scale: float) -> float:
    """Whole lots, except in a stock so dear that it trades in odd ones."""
    return scale if scale < 0.7 else float(nearest(scale))


def _shares(size: float) -> i64:
    return max(1, nearest(min(_MAX_QTY, size)))


def _is_spent(order: Order, best: i64, salt: i64) -> bool:
    """It has been taken, or is better than `best`, or is the one in four whose owner tires."""
    return (
        order.level is None
        or (order.price - best) * order.side > 0
        or (order.price + salt) & 3 == 0
    )


@final
class _Quotes:
    """One side of the dealer's book. `near` runs from the touch outwards."""

    def __init__(self, dealer: Trader, side: i64) -> None:
        self._listing = dealer.listing
        self.side = side
        self.near: list[Order] = []
        # The other side has moved, and this one has yet to follow.
        self.behind = False
        self._spare = [Order(dealer.holding, PROVIDER) for _ in range(2 * _NEAR_LEVELS)]
        self._far = [Order(dealer.holding, PROVIDER) for _ in range(len(_FAR_OFFSETS))]

    def touch(self) -> i64:
        """0 if its best order has been taken."""
        return self.near[0].price if self.near and self.near[0].level is not None else 0

    def move(self, touch: i64, step: i64, lot: float, deep_lot: float, salt: i64) -> None:
        """Orders that still suit keep their place in the queue. New ones fill the holes."""
        old, book, side = self.near, self._listing.book, self.side
        near: list[Order] = []
        index: i64 = 0
        count: i64 = len(old)
        was: i64 = old[0].price if old else 0
        # The next order belongs from `price` to `reach` further out.
        price = touch
        reach: i64 = 0
        while len(near) < _NEAR_LEVELS and 0 < price <= MAX_PRICE:
            order = old[index] if index < count else None
            if order is not None and _is_spent(order, price, salt):
                book.cancel(order)
                self._spare.append(order)
                index += 1
                continue
            if order is not None and (price - order.price) * side <= reach:
                index += 1
            else:
                order = self._spare.pop()
                mixed = (salt + price) * 2_654_435_761 & 0x3FFFFFFF
                luck = ((mixed ^ mixed >> 15) * 668_265_263 >> 22) & 255
                # Whoever betters the touch shows a little more, which makes imbalance say a little.
                keen = not near and count > 0 and (touch - was) * side > 0
                rank = min(15, (luck & 15) + 3) if keen else luck & 15
                size = float(_QUOTE_SIZES[rank]) * (deep_lot if near else lot)
                price -= side * ((luck >> 4) * (reach + 1) >> 4)
                self._listing.place(order, side, price, _shares(0.01 * size), True)
            near.append(order)
            price = (price if order.level is None else order.price) - side * (1 + step // 3)
            reach = step
        while index < count:
            book.cancel(old[index])
            self._spare.append(old[index])
            index += 1
        self.near = near

    def post_far(self, fair: float, widening: float, lot: float) -> None:
        for index, order in enumerate(self._far):
            price = nearest(fair * (1.0 - float(self.side) * widening * _FAR_OFFSETS[index]))
            behind = self.near[-1].price - self.side if self.near else price
            price = min(price, behind) if self.side == BUY else max(price, behind)
            if price > 0:
                self._listing.place(order, self.side, price, _shares(lot * _FAR_LOTS[index]), True)

    def pull_far(self) -> None:
        for order in self._far:
            self._listing.book.cancel(order)

    def far_taken(self) -> bool:
        return self._far[0].level is None

    def pull(self) -> None:
        self.pull_far()
        self.move(0, 0, 0.0, 0.0, 0)


@final
class Dealer(Trader):
    """Quotes around the fair price. It moves a side now and then, and at once if it is stale."""

    def __init__(
        self,
        listing: Listing,
        key: bytes,
        wake_mean_ticks: float,
        *,
        half_spread_bps: float,
        quote_size: i64,
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, PROVIDER)
        self._walk = _walk_of(listing)
        self._other = Order(self.holding, PROVIDER)
        self._bids = _Quotes(self, BUY)
        self._asks = _Quotes(self, SELL)
        self._usual_half = half_spread_bps / 10_000.0
        self._size = float(quote_size)
        # The spread wanders, both over seconds and over many minutes.
        self._quick = 0.0
        self._slow = 0.0
        self._mood = 1.0
        self._chance: i64 = 0
        self._far_anchor = 0.0

    def first_sleep(self) -> i64:
        return 1

    def wake(self, now: i64) -> i64:
        listing, bits = self.listing, self.stream.bits()
        if now % _REVIEW_TICKS == 1:
            self._review()
        if listing.paused:
            if self._bids.near or self._asks.near:
                self._pull()
            return 1
        fair, half = listing.fair, self._half_spread()
        bid = self._wanted(self._bids, fair, half, bits & 1023)
        ask = self._wanted(self._asks, fair, half, (bits >> 10) & 1023)
        if bid > 0 or ask > 0:
            bids, asks = self._bids, self._asks
            bids.behind, asks.behind = bid == 0 and not asks.behind, ask == 0 and not bids.behind
            self._quote(bid, ask, bits >> 16)
        return 1

    def hold_auction(self) -> None:
        """Open at the fair price: resting orders that it passes fill there, not at their limits."""
        listing, book = self.listing, self.listing.book
        self._pull()
        price = max(1, min(MAX_PRICE, nearest(listing.fair)))
        book.mark = price
        book.auction_price = price
        shares = _shares(self._size * listing.size_scale * _AUCTION_LOTS * self._walk.turbulence)
        book.submit(self.order, BUY, price, shares, True)
        book.submit(self._other, SELL, price, shares, False)
        book.cancel(self.order)
        book.auction_price = 0
        half = self._half_spread()
        bid = self._wanted(self._bids, listing.fair, half, 0)
        self._quote(bid, self._wanted(self._asks, listing.fair, half, 0), price)

    def _review(self) -> None:
        self._quick = 0.7 * self._quick + 0.714 * self.stream.normal()
        self._slow = 0.99 * self._slow + 0.141 * self.stream.normal()
        walk = self._walk
        self._mood = exp(0.14 * self._quick + 0.22 * self._slow)
        busy = sqrt(walk.pace * walk.session.volume)
        self._chance = nearest(min(1024.0, 1024.0 * busy / self.wake_mean_ticks))

    def _widening(self) -> float:
        turbulence = self._walk.turbulence
        return sqrt(turbulence * sqrt(turbulence) / self.listing.liquidity)

    def _half_spread(self) -> float:
        share = self._usual_half * self._walk.session.spread * self._mood * self._widening()
        return max(0.5, self.listing.fair * min(0.008, share))

    def _wanted(self, quotes: _Quotes, fair: float, half: float, luck: i64) -> i64:
        """The side's new best price, or 0 to leave it."""
        touch, side = quotes.touch(), float(quotes.side)
        edge = (fair - float(touch)) * side
        chance = max(self._chance, _FOLLOW_CHANCE) if quotes.behind else self._chance
        if touch > 0 and luck >= chance and -0.2 * half < edge < 2.6 * half + 0.5:
            return 0
        price = max(1, nearest(fair - side * (half + 0.001)))
        bands = self.listing.bands
        if bands is not None:
            price = min(price, bands.upper) if quotes.side == BUY else max(price, bands.lower)
        quotes.behind = quotes.behind and price != touch
        return 0 if price == touch else price

    def _quote(self, bid: i64, ask: i64, salt: i64) -> None:
        listing, bids, asks = self.listing, self._bids, self._asks
        fair, widening = listing.fair, self._widening()
        size, scale = self._size * listing.liquidity, listing.size_scale
        lot, deep_lot = size * _lots(scale), size * _lots(2.0 * scale)
        step = max(1, nearest(0.45 * fair * min(0.002, self._usual_half * widening)))
        far = abs(fair - self._far_anchor) > _FAR_SLACK * fair
        far = far or bids.far_taken() or asks.far_taken()
        if far:
            bids.pull_far()
            asks.pull_far()
        # The side that the price has run into moves first, so that it never trades with itself.
        if bid > 0 and asks.near and bid >= asks.near[0].price:
            asks.move(max(ask, bid + 1), step, lot, deep_lot, salt)
            ask = 0
        if ask > 0 and bid == 0 and bids.near and ask <= bids.near[0].price:
            ask = bids.near[0].price + 1
        if bid > 0:
            bids.move(bid, step, lot, deep_lot, salt)
        if ask > 0:
            asks.move(max(ask, bid + 1), step, lot, deep_lot, salt)
        if far:
            self._far_anchor = fair
            reach, far_lot = min(1.3, sqrt(widening)), size * scale
            bids.post_far(fair, reach, far_lot)
            asks.post_far(fair, reach, far_lot)

    def _pull(self) -> None:
        self._bids.pull()
        self._asks.pull()


@final
class Crowd(Trader):
    """Everyone who takes liquidity: in bursts, in runs on one side, and more at open and close.

    What its trades do to the price is already in the walk, so they leave no pressure to fade.
    """

    def __init__(
        self, listing: Listing, key: bytes, wake_mean_ticks: float, *, lot_size: i64
    ) -> None:
        super().__init__(listing, key, wake_mean_ticks, PROVIDER)
        self._walk = _walk_of(listing)
        self._lot = float(lot_size) / 100.0
        self._side: i64 = BUY
        # The side of a large order that is being worked.
        self._tide: i64 = BUY

    def wake(self, now: i64) -> i64:
        listing, stream = self.listing, self.stream
        turn, fair = stream.uniform(), listing.fair
        if turn < 0.01:
            self._tide = -self._tide
        elif turn < 0.33:
            self._side = self._tide
        elif turn < 0.85:
            middle = 0.5 * float(listing.book.bids.touch() + listing.book.asks.touch())
            self._side = BUY if fair > middle else SELL
        walk, side = self._walk, float(self._side)
        wanted = listing.size_scale * sqrt(walk.turbulence)
        lots = _lots(wanted)
        busy = walk.pace * walk.session.volume * wanted / lots
        touch = (listing.book.asks if self._side == BUY else listing.book.bids).touch()
        cost = (float(touch) - fair) * side
        near = max(0.4, _NEAR_FRAC * fair * walk.turbulence * walk.session.spread)
        if cost > near and stream.uniform() >= _HURRY_CHANCE * busy:
            return 1
        # It does not pay a price that a band holds far from the value.
        limit = nearest(fair + side * min(0.01 * fair, max(cost, _REACH_TIMES * near)))
        more = True
        while more:
            bits = stream.bits()
            size: i64 = _TRADE_SIZES[bits & 15]
            if size < 0:
                size = 1 + (((bits >> 4) & 1023) * -size >> 10)
            elif size == 0:
                size = 100 * (1 + 48 // (4 + ((bits >> 4) & 31)))
            listing.place(
                self.order, self._side, limit, _shares(float(size) * self._lot * lots), False
            )
            more = (bits >> 16) < 42_000
        return self.sleep(1.5 if stream.uniform() < 0.3 else self.wake_mean_ticks / busy)
