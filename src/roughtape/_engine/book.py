"""A price-time order book for one instrument. Trades are at the resting order's price."""

from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.ledger import Holding, Ledger

BUY: Final = 1
SELL: Final = -1
MAX_PRICE: Final = 100_000_000

# Whose order it is. A provider's trades count towards pressure; a seat's trades are reported.
BACKGROUND: Final = 0
PROVIDER: Final = 1
SEAT: Final = 2


@final
class Order:
    """It can be sent again once it has left the book, so background traders allocate nothing."""

    def __init__(self, holding: Holding, role: i64) -> None:
        self.holding = holding
        self.role = role
        self.id: i64 = -1
        self.side: i64 = BUY
        self.price: i64 = 0
        self.left: i64 = 0
        # Self-trade prevention stopped it at its owner's own resting order.
        self.stopped = False
        # Set while it rests.
        self.level: Level | None = None
        self.before: Order | None = None
        self.after: Order | None = None


@final
class Level:
    def __init__(self) -> None:
        self.price: i64 = 0
        self.qty: i64 = 0
        self.seat_qty: i64 = 0
        self.first: Order | None = None
        self.last: Order | None = None
        # The next level away from the touch, and the next one towards it.
        self.worse: Level | None = None
        self.better: Level | None = None


@final
class Fill:
    """A seat's side of a trade, stamped with the book's time and mark."""

    def __init__(self, order: Order, other: Order, price: i64, qty: i64, book: "Book") -> None:
        self.order = order
        self.price = price
        self.qty = qty
        self.passive = order.level is not None
        self.self_trade = order.holding is other.holding
        self.time = book.time
        self.mark = book.mark


@final
class Ladder:
    """One side's price levels, linked from the best."""

    def __init__(self, side: i64) -> None:
        self.side = side
        self.best: Level | None = None
        self._spare: Level | None = None

    def touch(self) -> i64:
        """The best price among the background traders' orders, or 0."""
        level = self.best
        while level is not None:
            if level.qty > level.seat_qty:
                return level.price
            level = level.worse
        return 0

    def depth(self, levels: i64) -> list[list[int]]:
        rows: list[list[int]] = []
        level = self.best
        while level is not None and levels > 0:
            rows.append([level.price, level.qty])
            level = level.worse
            levels -= 1
        return rows

    def shares(self, levels: i64) -> i64:
        total: i64 = 0
        level = self.best
        while level is not None and levels > 0:
            total += level.qty
            level = level.worse
            levels -= 1
        return total

    def add(self, order: Order) -> None:
        level = self._level_at(order.price)
        last = level.last
        order.level = level
        order.before = last
        if last is None:
            level.first = order
        else:
            last.after = order
        level.last = order
        level.qty += order.left
        if order.role == SEAT:
            level.seat_qty += order.left

    def remove(self, order: Order, level: Level) -> None:
        before, after = order.before, order.after
        if before is None:
            level.first = after
        else:
            before.after = after
        if after is None:
            level.last = before
        else:
            after.before = before
        order.level = None
        order.before = None
        order.after = None
        level.qty -= order.left
        if order.role == SEAT:
            level.seat_qty -= order.left
        if level.first is None:
            self._drop(level)

    def _level_at(self, price: i64) -> Level:
        side = self.side
        better: Level | None = None
        worse = self.best
        while worse is not None and (worse.price - price) * side >= 0:
            if worse.price == price:
                return worse
            better = worse
            worse = worse.worse
        level = self._spare
        if level is None:
            level = Level()
        else:
            self._spare = level.worse
        level.price = price
        self._join(better, level)
        self._join(level, worse)
        return level

    def _drop(self, level: Level) -> None:
        self._join(level.better, level.worse)
        level.better = None
        level.worse = self._spare
        self._spare = level

    def _join(self, better: Level | None, worse: Level | None) -> None:
        if better is None:
            self.best = worse
        else:
            better.worse = worse
        if worse is not None:
            worse.better = better


@final
class Book:
    def __init__(self, ledger: Ledger, prevent_self_trades: bool = False) -> None:
        self.ledger = ledger
        self.prevent_self_trades = prevent_self_trades
        self.bids = Ladder(BUY)
        self.asks = Ladder(SELL)
        # The seats' trades, for their owner to collect.
        self.fills: list[Fill] = []
        # Kept up to date by the book's owner.
        self.time: i64 = 0
        self.mark: i64 = 0
        # Above 0, every trade is at this price.
        self.auction_price: i64 = 0
        self.orders: i64 = 0
        self.cancels: i64 = 0
        self.trades: i64 = 0
        self.volume: i64 = 0
        # What the shares traded were worth, since the owner last set this to 0.
        self.turnover_cents = 0.0
        # The providers' net sales.
        self.provided: i64 = 0
        self.last_price: i64 = 0
        self.last_qty: i64 = 0
        self.last_time: i64 = 0
        # The trade prices since the owner last set `first_price` to 0.
        self.first_price: i64 = 0
        self.high: i64 = 0
        self.low: i64 = 0
        # If set, it gains the side of each incoming order that trades.
        self.signs: list[int] | None = None
        # If set, it gains the time and the size of each trade.
        self.prints: list[int] | None = None

    def submit(self, order: Order, side: i64, price: i64, qty: i64, rest: bool) -> None:
        """Trade up to `price`. With `rest`, what is left joins the book."""
        assert order.level is None and qty > 0 and 0 < price <= MAX_PRICE
        order.side = side
        order.price = price
        order.left = qty
        order.stopped = False
        self.orders += 1
        opposite = self.asks if side == BUY else self.bids
        while order.left > 0:
            level = opposite.best
            if level is None or (price - level.price) * side < 0:
                break
            resting = level.first
            assert resting is not None
            if resting.holding is order.holding and order.role == SEAT and self.prevent_self_trades:
                order.stopped = True
                break
            self._trade(order, resting, level)
            if resting.left == 0:
                opposite.remove(resting, level)
        if order.left < qty and self.signs is not None:
            self.signs.append(side)
        if rest and order.left > 0 and not order.stopped:
            (self.bids if side == BUY else self.asks).add(order)

    def cancel(self, order: Order) -> bool:
        level = order.level
        if level is None:
            return False
        (self.bids if order.side == BUY else self.asks).remove(order, level)
        self.cancels += 1
        return True

    def clear(self) -> None:
        for ladder in [self.bids, self.asks]:
            while ladder.best is not None:
                order = ladder.best.first
                assert order is not None
                self.cancel(order)

    def reduce(self, order: Order, left: i64) -> None:
        """Shrink a resting order to `left` shares. It keeps its place in the queue."""
        level = order.level
        assert level is not None and 0 < left <= order.left
        level.qty -= order.left - left
        if order.role == SEAT:
            level.seat_qty -= order.left - left
        order.left = left

    def _trade(self, taker: Order, maker: Order, level: Level) -> None:
        price = self.auction_price if self.auction_price > 0 else level.price
        qty = taker.left if taker.left < maker.left else maker.left
        taker.left -= qty
        maker.left -= qty
        level.qty -= qty
        if taker.side == BUY:
            self.ledger.trade(taker.holding, maker.holding, price, qty)
        else:
            self.ledger.trade(maker.holding, taker.holding, price, qty)
        if maker.role == SEAT:
            level.seat_qty -= qty
            self.fills.append(Fill(maker, taker, price, qty, self))
        elif maker.role == PROVIDER:
            self.provided -= maker.side * qty
        if taker.role == SEAT:
            self.fills.append(Fill(taker, maker, price, qty, self))
        elif taker.role == PROVIDER:
            self.provided -= taker.side * qty
        if self.prints is not None:
            self.prints.extend([self.time, qty])
        self.trades += 1
        self.volume += qty
        self.turnover_cents += float(price * qty)
        self.last_price = price
        self.last_qty = qty
        self.last_time = self.time
        if self.first_price == 0:
            self.first_price = price
            self.high = price
            self.low = price
        elif price > self.high:
            self.high = price
        elif price < self.low:
            self.low = price
