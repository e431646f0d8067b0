"""One seat's money: what it holds, what its working orders tie up, and what it may add."""

from collections.abc import Mapping, Sequence

from roughtape._core.text import dollars
from roughtape._core.tools import Refusal
from roughtape._engine.market import Market
from roughtape._worlds.trading.sim.tickets import Request
from roughtape._worlds.trading.spec.scenario import TradingSpec

MAX_POSITION = 100_000_000
_MILLION = 1_000_000


class Account:
    def __init__(self, spec: TradingSpec, market: Market, positions: Mapping[str, int]) -> None:
        self.seat = market.add_seat(spec.agent.cash, [positions[asset] for asset in spec.assets])
        self.holdings = dict(zip(spec.assets, self.seat.holdings, strict=True))
        self.listings = {listing.symbol: listing for listing in market.listings}
        self.reserved = 0
        self._ledger = market.ledger
        self._working = {asset: {"BUY": 0, "SELL": 0} for asset in spec.assets}
        self._taker_ppm = round(spec.fees.taker_bps * 100)
        self._maker_ppm = round(spec.fees.maker_bps * 100)
        self._initial_ppm = round(spec.margin.initial_frac * _MILLION) if spec.margin else 0
        if spec.margin:
            self.seat.maintenance_ppm = round(spec.margin.maintenance_frac * _MILLION)

    @property
    def cash(self) -> int:
        return self.seat.account.cash

    def positions(self) -> dict[str, int]:
        return {asset: holding.shares for asset, holding in self.holdings.items()}

    def marks(self) -> dict[str, int]:
        return {asset: listing.book.mark for asset, listing in self.listings.items()}

    def equity(self, marks: Mapping[str, int]) -> int:
        total = self.seat.account.cash
        for asset, holding in self.holdings.items():
            total += int(holding.shares) * marks[asset]
        return total

    def buying_power(self, marks: Mapping[str, int]) -> int:
        if not self._initial_ppm:
            return max(0, self.cash - self.reserved)
        exposure = sum(self._worst_shares(asset) * marks[asset] for asset in self.holdings)
        return max(0, self.equity(marks) * _MILLION // self._initial_ppm - exposure)

    def excess_gross(self) -> int:
        """How much exposure must go for the initial margin to be met."""
        allowed = max(0, self.seat.equity()) * _MILLION // self._initial_ppm
        return max(0, self.seat.gross() - allowed)

    def tie_up(self, request: Request, qty: int) -> None:
        """Count shares as working, or with a negative `qty`, as working no longer."""
        self._working[request.asset][request.side] += qty
        if request.side == "BUY" and request.price_tick is not None:
            self.reserved += request.price_tick * qty

    def charge_fee(self, value_cents: int, *, passive: bool) -> int:
        fee = self._fee(value_cents, passive=passive)
        self._ledger.pay(self.seat.account, self._ledger.fees, fee)
        return fee

    def require_room(self, request: Request) -> None:
        """Refuse an order that the account cannot carry."""
        worst = self._worst_shares(request.asset, request)
        if worst > MAX_POSITION:
            raise Refusal("position_limit", f"A position cannot pass {MAX_POSITION:,} shares.")
        book = self.listings[request.asset].book
        if self._initial_ppm:
            needed: int = (worst - self._worst_shares(request.asset)) * int(book.mark)
        elif request.side == "SELL":
            needed = 0
        else:
            one_share = book.asks.best.price if book.asks.best else 0
            needed = request.price_tick * request.qty if request.price_tick else one_share
            needed += self._fee(needed, passive=False)
        if needed > 0 and needed > (power := self.buying_power(self.marks())):
            message = (
                f"The order needs {dollars(needed)}, and your buying power is {dollars(power)}."
            )
            raise Refusal("insufficient_buying_power", message)

    def affordable(self, request: Request) -> int:
        """How much of an arriving order may trade. Without margin, a market buy needs the cash."""
        if self._initial_ppm or request.side == "SELL" or request.price_tick is not None:
            return request.qty
        cash, qty = self.cash - self.reserved, 0
        asks: Sequence[Sequence[int]] = self.listings[request.asset].book.asks.depth(request.qty)
        for price, size in asks:
            each = price + self._fee(price, passive=False)
            shares = max(0, min(size, request.qty - qty, cash // each))
            qty, cash = qty + shares, cash - shares * each
            if shares < size:
                break
        return qty

    def _fee(self, value_cents: int, *, passive: bool) -> int:
        """Each fill's fee is rounded up to a cent."""
        return -(-value_cents * (self._maker_ppm if passive else self._taker_ppm) // _MILLION)

    def _worst_shares(self, asset: str, extra: Request | None = None) -> int:
        """The largest position, long or short, that the working orders could lead to."""
        working = self._working[asset]
        if extra is not None:
            working = working | {extra.side: working[extra.side] + extra.qty}
        held: int = self.holdings[asset].shares
        return max(abs(held + working["BUY"]), abs(held - working["SELL"]))
