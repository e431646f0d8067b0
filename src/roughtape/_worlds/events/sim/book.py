"""One event's markets on the engine's books, and the agent's positions in them.

Each market has one book, in YES contracts. NO is a short YES, with its dollar set aside.
"""

from decimal import Decimal

from roughtape._engine.book import BACKGROUND, BUY, SEAT, SELL, Book, Order
from roughtape._engine.ledger import Account, Ledger
from roughtape._worlds.events.pricing.exact import as_json, exactly
from roughtape._worlds.events.schema import Asset
from roughtape._worlds.events.sim.offers import Market
from roughtape._worlds.events.sim.truth import MICROS_PER_CENT, MICROS_PER_DOLLAR

_LEVELS = 10


class EventBook:
    """One market. Prices are YES cents outside this class, and micros inside the book."""

    def __init__(self, market: Market, ledger: Ledger, account: Account) -> None:
        self.market = market
        self.holding = ledger.open_holding(account, market.symbol)
        self._ledger = ledger
        self._book = Book(ledger)
        self._makers = ledger.open_holding(ledger.outside, market.symbol)
        self._resting: list[Order] = []
        self._terms = as_json(market.fees.terms)
        for side, rows in ((BUY, market.bids), (SELL, market.asks)):
            for cents, size in rows:
                self._resting.append(order := Order(self._makers, BACKGROUND))
                self._book.submit(order, side, cents * MICROS_PER_CENT, size, True)
        self.mark_tick = (market.bids[0][0] + market.asks[0][0]) // 2

    def levels(self, sign: int) -> list[list[int]]:
        """What an order to buy (1) or to sell (-1) would meet."""
        ladder = self._book.asks if sign == BUY else self._book.bids
        return [[price // MICROS_PER_CENT, size] for price, size in ladder.depth(_LEVELS)]

    def preview(self, sign: int, limit_cents: int, qty: int) -> list[tuple[int, int]]:
        fills = []
        for cents, size in self.levels(sign):
            if qty > 0 and (limit_cents - cents) * sign >= 0:
                fills.append((cents, min(size, qty)))
                qty -= size
        return fills

    @exactly
    def fees_micros(self, fills: list[tuple[int, int]]) -> list[int]:
        exact = [(Decimal(cents) / 100, Decimal(size)) for cents, size in fills]
        return [int(fee * MICROS_PER_DOLLAR) for fee in self.market.fees.order_fees(exact)]

    def trade(self, sign: int, limit_cents: int, qty: int) -> list[tuple[int, int, int]]:
        """Fill what can fill at once. Each fill is (cents, contracts, fee in micros)."""
        order = Order(self.holding, SEAT)
        self._book.submit(order, sign, limit_cents * MICROS_PER_CENT, qty, False)
        fills = [(fill.price // MICROS_PER_CENT, fill.qty) for fill in self._book.fills]
        self._book.fills.clear()
        fees = self.fees_micros(fills)
        self._ledger.pay(self.holding.account, self._ledger.fees, sum(fees))
        return [(cents, size, fee) for (cents, size), fee in zip(fills, fees, strict=True)]

    def withdraw(self, sign: int) -> None:
        """The makers pull every order that one of this sign could meet."""
        for order in self._resting:
            if order.side != sign:
                self._book.cancel(order)

    def settle(self, dollars: int) -> None:
        self._ledger.trade(
            self._makers, self.holding, dollars * MICROS_PER_DOLLAR, self.holding.shares
        )

    def view(self, event: str) -> Asset:
        return {
            "name": self.market.name,
            "event": event,
            "venue": self.market.fees.venue,
            "status": "open",
            "rules": self.market.rules,
            "mark_tick": self.mark_tick,
            "bids": self.levels(SELL),
            "asks": self.levels(BUY),
            "fee_rate": float(self.market.fees.taker_rate),
            "fee_terms": dict(self._terms),
        }
