"""A market with one quoter, whose price a test sets second by second."""

from roughtape import parse_scenario
from roughtape._core.orders import calls_for
from roughtape._core.scenario import Seed
from roughtape._engine.book import BACKGROUND, BUY, SELL, Order
from roughtape._worlds.trading.sim.exchange import Exchange

SCENARIO = """
name = "tape"
assets = ["ACME"]
initial_book.ACME = {levels = 1, qty_per_level = 1, half_spread_ticks = 5000}
"""


class Tape:
    """It quotes one tick either side of the mark, which starts at 10,000."""

    def __init__(self, tables="", depth=10**6):
        self.exchange = Exchange(parse_scenario(SCENARIO + tables)._spec, Seed(1))
        self.desk, self.market = self.exchange.desks[0], self.exchange.market
        self.listing, self.history = self.market.listings[0], self.desk.broker.history
        ledger = self.market.ledger
        holding = ledger.open_holding(ledger.open_account(), "ACME")
        self._quotes = {side: Order(holding, BACKGROUND) for side in (BUY, SELL)}
        self._depth = depth
        self._quote(10_000, depth)

    def move(self, *marks, depth=None):
        for mark in marks:
            self._quote(mark, depth or self._depth)
            self.exchange.elapse(1)

    def send(self, order):
        ((name, arguments),) = calls_for([order])
        broker = self.desk.broker
        return (broker.place if name == "place_order" else broker.cancel)(arguments)

    def buy(self, qty, type="MARKET", **keys):
        return self._order("BUY", qty, type, keys)

    def sell(self, qty, type="MARKET", **keys):
        return self._order("SELL", qty, type, keys)

    def replace(self, order_id, **keys):
        return self.send({"type": "REPLACE", "order_id": order_id, **keys})

    @property
    def portfolio(self):
        return self.desk.portfolio(self.exchange.assets())

    @property
    def held(self):
        return self.portfolio["positions"]["ACME"]

    @property
    def open(self):
        """The type and unfilled size of each open order."""
        return [(o["type"], o["qty"] - o["filled"]) for o in self.portfolio["open_orders"]]

    def trades(self, order_id):
        fills = self.desk.blotter.tickets[order_id].fills
        return [(fill["price_tick"], fill["qty"]) for fill in fills]

    def closed_for(self, order_id):
        return self.history.order(order_id).closed_for

    def _order(self, side, qty, type, keys):
        size = {} if qty is None else {"qty": qty}
        return self.send({"asset": "ACME", "side": side, "type": type, **size, **keys})

    def _quote(self, mark, depth):
        book = self.listing.book
        for order in self._quotes.values():
            book.cancel(order)
        for side, order in self._quotes.items():
            book.submit(order, side, mark - side, depth, True)
