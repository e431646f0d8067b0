"""One seat's money: what it holds, what its working orders tie up, and what it may add."""

from typing import Final, final

from roughtape._core.text import dollars
from roughtape._core.tools import Refusal
from roughtape._engine.book import BUY
from roughtape._engine.ledger import Holding
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._worlds.trading.shares import SHARE, cost_cents, to_shares
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.spec.scenario import TradingSpec

MAX_POSITION: Final = 100_000_000
_MILLION: Final = 1_000_000


@final
class _Position:
    def __init__(self, holding: Holding, listing: Listing) -> None:
        self.holding = holding
        self.listing = listing
        # As of the last fill booked, in micros, and its cost, in cents times micros.
        self.booked = 0
        self.basis = 0
        # The micros of the working orders.
        self.buying = 0
        self.selling = 0

    def worst(self, sign: int = 0, micros: int = 0) -> int:
        """The largest position, long or short, that the working orders and one more could make."""
        long = self.booked + self.buying + (micros if sign > 0 else 0)
        short = self.selling - self.booked + (micros if sign < 0 else 0)
        return max(long, short)


@final
class Account:
    def __init__(self, spec: TradingSpec, market: Market, positions: dict[str, int]) -> None:
        self.seat = market.add_seat(spec.agent.cash, [positions[asset] for asset in spec.assets])
        self.holdings = dict(zip(spec.assets, self.seat.holdings, strict=True))
        self.listings = {listing.symbol: listing for listing in market.listings}
        self.reserved = 0
        self._ledger = market.ledger
        self._positions = {a: _Position(self.holdings[a], self.listings[a]) for a in spec.assets}
        self._in_order = list(self._positions.values())
        self._broker_holdings = {
            asset: market.ledger.open_holding(market.ledger.outside, asset) for asset in spec.assets
        }
        self._taker_ppm = round(spec.fees.taker_bps * 100)
        self._maker_ppm = round(spec.fees.maker_bps * 100)
        self._initial_ppm = round(spec.margin.initial_frac * _MILLION) if spec.margin else 0
        if spec.margin:
            self.seat.maintenance_ppm = round(spec.margin.maintenance_frac * _MILLION)
        for asset, shares in positions.items():
            if shares:
                self.note_trade(asset, shares * SHARE, self.listings[asset].book.mark)

    @property
    def cash(self) -> int:
        return self.seat.account.cash

    @property
    def average_entry_ticks(self) -> dict[str, int]:
        """For each held asset, to the nearest cent."""
        return {
            own.listing.symbol: (2 * own.basis + abs(own.booked)) // (2 * abs(own.booked))
            for own in self._in_order
            if own.booked
        }

    def positions(self) -> dict[str, float]:
        shown: dict[str, int | float] = {}
        for asset, holding in self.holdings.items():
            whole = int(holding.shares)
            shown[asset] = to_shares(holding.total_micros()) if holding.micros else whole
        return shown

    def booked(self, asset: str) -> int:
        """The position in micros, as of the last fill booked."""
        return self._positions[asset].booked

    def average_entry(self, asset: str) -> float | None:
        """Cents a share, without fees. An inherited position was entered at the opening mark."""
        own = self._positions[asset]
        return own.basis / abs(own.booked) if own.booked else None

    def reducible(self, request: Request) -> int:
        """The micros of the position that the order's side would close."""
        held = self._positions[request.asset].booked
        return max(0, -held if request.sign == BUY else held)

    def may_open(self, request: Request) -> bool:
        """Whether working orders could open a position for this one to reduce."""
        own = self._positions[request.asset]
        return (own.selling if request.sign == BUY else own.buying) > request.sign * own.booked

    def marks(self) -> dict[str, int]:
        return {asset: listing.book.mark for asset, listing in self.listings.items()}

    def equity(self, marks: dict[str, int]) -> int:
        total = self.seat.account.cash
        for own in self._in_order:
            total += own.holding.value(marks[own.listing.symbol])
        return total

    def buying_power(self, marks: dict[str, int] | None = None) -> int:
        """At these marks, or else at the market's."""
        if not self._initial_ppm:
            return max(0, self.cash - self.reserved)
        exposure = 0
        for own in self._in_order:
            mark = int(own.listing.book.mark) if marks is None else marks[own.listing.symbol]
            exposure += own.worst() * mark
        equity = self.seat.equity() if marks is None else self.equity(marks)
        return max(0, equity * _MILLION // self._initial_ppm - exposure // SHARE)

    def excess_gross(self) -> int:
        """How much exposure must go for the initial margin to be met."""
        allowed = max(0, self.seat.equity()) * _MILLION // self._initial_ppm
        return max(0, self.seat.gross() - allowed)

    def tie_up(self, ticket: Ticket, micros: int) -> None:
        """Count this much of an order as working. A reduce-only order ties nothing up."""
        request = ticket.request
        if request.reduce_only:
            return
        own, cents = self._positions[request.asset], 0
        if request.sign == BUY:
            own.buying += micros - ticket.tied_micros
            cents = cost_cents(micros, request.price_tick) if request.price_tick else 0
        else:
            own.selling += micros - ticket.tied_micros
        self.reserved += cents - ticket.tied_cents
        ticket.tied_micros, ticket.tied_cents = micros, cents

    def charge_fee(self, value_cents: int, *, passive: bool) -> int:
        fee = self._fee(value_cents, passive=passive)
        self._ledger.pay(self.seat.account, self._ledger.fees, fee)
        return fee

    def trade_fraction(self, request: Request, micros: int, price: int) -> int:
        """Trade with the broker, who rounds the cents in its own favour. Returns the cents."""
        own, broker = self.holdings[request.asset], self._broker_holdings[request.asset]
        if request.sign == BUY:
            cents = cost_cents(micros, price)
            self._ledger.trade_fraction(own, broker, micros, cents)
        else:
            cents = micros * price // SHARE
            self._ledger.trade_fraction(broker, own, micros, cents)
        return cents

    def note_trade(self, asset: str, micros: int, price: int) -> None:
        """Move the average entry: adding averages, reducing keeps it, and a flip starts anew."""
        own = self._positions[asset]
        before = own.booked
        after = own.booked = before + micros
        if not before or not after or (before > 0) != (after > 0):
            own.basis = abs(after) * price
        elif abs(after) > abs(before):
            own.basis += abs(micros) * price
        else:
            own.basis = own.basis * after // before
        if own.holding.micros:
            own.holding.carry()

    def split(self, asset: str, ratio: int) -> None:
        """Each share held becomes `ratio` shares, at the same cost in all."""
        own, broker = self.holdings[asset], self._broker_holdings[asset]
        self._ledger.trade(own, broker, 0, own.shares * (ratio - 1))
        self._ledger.trade_fraction(own, broker, own.micros * (ratio - 1), 0)
        own.carry()
        self._positions[asset].booked *= ratio

    def require_room(self, request: Request) -> None:
        """Refuse an order that the account cannot carry."""
        if request.reduce_only:
            return
        own = self._positions[request.asset]
        worst = own.worst(request.sign, request.micros)
        if worst > MAX_POSITION * SHARE:
            raise Refusal("position_limit", f"A position cannot pass {MAX_POSITION:,} shares.")
        book = own.listing.book
        if self._initial_ppm:
            needed = cost_cents(worst - own.worst(), int(book.mark))
        elif request.side == "SELL":
            needed = 0
        else:
            ask = book.asks.best.price if book.asks.best else 0
            needed = cost_cents(min(SHARE, request.micros), ask)
            if request.price_tick:
                needed = cost_cents(request.micros, request.price_tick)
            needed += self._fee(needed, passive=False)
        if needed > 0 and needed > (power := self.buying_power()):
            message = (
                f"The order needs {dollars(needed)}, and your buying power is {dollars(power)}."
            )
            raise Refusal("insufficient_buying_power", message)

    def affordable(self, request: Request, wanted: int) -> int:
        """How many whole shares may trade now. Without margin, a market buy needs the cash."""
        if not self._pays_on_arrival(request):
            return wanted
        cash, qty = self.cash - self.reserved, 0
        asks = self.listings[request.asset].book.asks.depth(wanted)
        for price, size in asks:
            each = price + self._fee(price, passive=False)
            shares = max(0, min(size, wanted - qty, cash // each))
            qty, cash = qty + shares, cash - shares * each
            if shares < size:
                break
        return qty

    def affordable_fraction(self, request: Request, micros: int, price: int) -> int:
        """How many of these micros may trade now, at one price."""
        if not self._pays_on_arrival(request):
            return micros
        cents = (self.cash - self.reserved) * _MILLION // (_MILLION + self._taker_ppm)
        return max(0, min(micros, cents * SHARE // price))

    def _pays_on_arrival(self, request: Request) -> bool:
        at_market = request.side == "BUY" and request.price_tick is None
        return at_market and not (self._initial_ppm or request.reduce_only)

    def _fee(self, value_cents: int, *, passive: bool) -> int:
        """Each fill's fee is rounded up to a cent."""
        ppm = self._maker_ppm if passive else self._taker_ppm
        return (value_cents * ppm + _MILLION - 1) // _MILLION
