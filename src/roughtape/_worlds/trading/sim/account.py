"""One seat's money: what it holds, what its working orders tie up, and what it may add."""

from collections.abc import Mapping, Sequence

from roughtape._core.text import dollars
from roughtape._core.tools import Refusal
from roughtape._engine.book import BUY
from roughtape._engine.market import Market
from roughtape._worlds.trading.shares import SHARE, cost_cents, to_shares
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.spec.scenario import TradingSpec

MAX_POSITION = 100_000_000
_MILLION = 1_000_000


class Account:
    def __init__(self, spec: TradingSpec, market: Market, positions: Mapping[str, int]) -> None:
        self.seat = market.add_seat(spec.agent.cash, [positions[asset] for asset in spec.assets])
        self.holdings = dict(zip(spec.assets, self.seat.holdings, strict=True))
        self.listings = {listing.symbol: listing for listing in market.listings}
        self.reserved = 0
        # For each held asset, to the nearest cent. It is replaced, never changed in place.
        self.average_entry_ticks: dict[str, int] = {}
        self._ledger = market.ledger
        self._working = {asset: {"BUY": 0, "SELL": 0} for asset in spec.assets}
        # Each position as of the last fill booked, and its cost, in micros and cents times micros.
        self._booked = dict.fromkeys(spec.assets, 0)
        self._basis = dict.fromkeys(spec.assets, 0)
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

    def positions(self) -> dict[str, float]:
        return {
            asset: to_shares(holding.total_micros()) if holding.micros else int(holding.shares)
            for asset, holding in self.holdings.items()
        }

    def booked(self, asset: str) -> int:
        """The position in micros, as of the last fill booked."""
        return self._booked[asset]

    def average_entry(self, asset: str) -> float | None:
        """Cents a share, without fees. An inherited position was entered at the opening mark."""
        return self._basis[asset] / abs(self._booked[asset]) if self._booked[asset] else None

    def reducible(self, request: Request) -> int:
        """The micros of the position that the order's side would close."""
        return max(0, -request.sign * self._booked[request.asset])

    def may_open(self, request: Request) -> bool:
        """Whether working orders could open a position for this one to reduce."""
        coming = self._working[request.asset]["SELL" if request.side == "BUY" else "BUY"]
        return coming - request.sign * self._booked[request.asset] > 0

    def marks(self) -> dict[str, int]:
        return {asset: listing.book.mark for asset, listing in self.listings.items()}

    def equity(self, marks: Mapping[str, int]) -> int:
        total = self.seat.account.cash
        for asset, holding in self.holdings.items():
            total += holding.value(marks[asset])
        return total

    def buying_power(self, marks: Mapping[str, int]) -> int:
        if not self._initial_ppm:
            return max(0, self.cash - self.reserved)
        exposure = 0
        for asset, working in self._working.items():
            held = self._booked[asset]
            exposure += max(abs(held + working["BUY"]), abs(held - working["SELL"])) * marks[asset]
        return max(0, self.equity(marks) * _MILLION // self._initial_ppm - exposure // SHARE)

    def excess_gross(self) -> int:
        """How much exposure must go for the initial margin to be met."""
        allowed = max(0, self.seat.equity()) * _MILLION // self._initial_ppm
        return max(0, self.seat.gross() - allowed)

    def tie_up(self, ticket: Ticket, micros: int) -> None:
        """Count this much of an order as working. A reduce-only order ties nothing up."""
        request = ticket.request
        if request.reduce_only:
            return
        cents = cost_cents(micros, request.price_tick or 0) if request.side == "BUY" else 0
        self._working[request.asset][request.side] += micros - ticket.tied_micros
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
        before = self._booked[asset]
        after = self._booked[asset] = before + micros
        if before * after <= 0:
            self._basis[asset] = abs(after) * price
        elif abs(after) > abs(before):
            self._basis[asset] += abs(micros) * price
        else:
            self._basis[asset] = self._basis[asset] * after // before
        if self.holdings[asset].micros:
            self.holdings[asset].carry()
        self._show_entries()

    def split(self, asset: str, ratio: int) -> None:
        """Each share held becomes `ratio` shares, at the same cost in all."""
        own, broker = self.holdings[asset], self._broker_holdings[asset]
        self._ledger.trade(own, broker, 0, own.shares * (ratio - 1))
        self._ledger.trade_fraction(own, broker, own.micros * (ratio - 1), 0)
        own.carry()
        self._booked[asset] *= ratio
        self._show_entries()

    def require_room(self, request: Request) -> None:
        """Refuse an order that the account cannot carry."""
        if request.reduce_only:
            return
        worst = self._worst_micros(request.asset, request)
        if worst > MAX_POSITION * SHARE:
            raise Refusal("position_limit", f"A position cannot pass {MAX_POSITION:,} shares.")
        book = self.listings[request.asset].book
        if self._initial_ppm:
            needed = cost_cents(worst - self._worst_micros(request.asset), int(book.mark))
        elif request.side == "SELL":
            needed = 0
        else:
            ask = book.asks.best.price if book.asks.best else 0
            needed = cost_cents(min(SHARE, request.micros), ask)
            if request.price_tick:
                needed = cost_cents(request.micros, request.price_tick)
            needed += self._fee(needed, passive=False)
        if needed > 0 and needed > (power := self.buying_power(self.marks())):
            message = (
                f"The order needs {dollars(needed)}, and your buying power is {dollars(power)}."
            )
            raise Refusal("insufficient_buying_power", message)

    def affordable(self, request: Request, wanted: int) -> int:
        """How many whole shares may trade now. Without margin, a market buy needs the cash."""
        if not self._pays_on_arrival(request):
            return wanted
        cash, qty = self.cash - self.reserved, 0
        asks: Sequence[Sequence[int]] = self.listings[request.asset].book.asks.depth(wanted)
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

    def _show_entries(self) -> None:
        self.average_entry_ticks = {
            asset: (2 * self._basis[asset] + abs(held)) // (2 * abs(held))
            for asset, held in self._booked.items()
            if held
        }

    def _fee(self, value_cents: int, *, passive: bool) -> int:
        """Each fill's fee is rounded up to a cent."""
        return -(-value_cents * (self._maker_ppm if passive else self._taker_ppm) // _MILLION)

    def _worst_micros(self, asset: str, extra: Request | None = None) -> int:
        """The largest position, long or short, that the working orders could lead to."""
        working = self._working[asset]
        if extra is not None:
            working = working | {extra.side: working[extra.side] + extra.micros}
        held = self._booked[asset]
        return max(abs(held + working["BUY"]), abs(held - working["SELL"]))
