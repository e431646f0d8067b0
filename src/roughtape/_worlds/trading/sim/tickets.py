"""An agent's order as the broker keeps it, from the request to the result."""

from typing import Any, Final, Literal, final

from roughtape._core.tools import Refusal
from roughtape._engine.book import BUY, SELL, Order
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.shares import to_shares
from roughtape._worlds.trading.sim.truth import CloseReason, OrderType, Side

_BPS: Final = 10_000
OPTIONS: Final = (
    *("price_tick", "time_in_force", "stop_tick", "trail_bps", "trail_ticks", "notional_cents"),
    *("stop_loss_tick", "stop_loss_limit_tick", "take_profit_tick", "oco", "reduce_only"),
    *("post_only", "most_shares"),
)


@final
class Request:
    """A checked order, with its size in millionths of a share. No price means at market.

    It is never changed in place.
    """

    def __init__(
        self,
        asset: str,
        side: Side,
        micros: int,
        price_tick: int | None = None,
        time_in_force: schema.TimeInForce = "GTC",
        stop_tick: int | None = None,
        *,
        trail_bps: int | None = None,
        trail_ticks: int | None = None,
        notional_cents: int | None = None,
        stop_loss_tick: int | None = None,
        stop_loss_limit_tick: int | None = None,
        take_profit_tick: int | None = None,
        oco: str | None = None,
        reduce_only: bool = False,
        post_only: bool = False,
        most_shares: int = 0,
    ) -> None:
        self.asset = asset
        self.side = side
        self.sign = BUY if side == "BUY" else SELL
        self.micros = micros
        self.price_tick = price_tick
        self.time_in_force = time_in_force
        self.stop_tick = stop_tick
        self.trail_bps = trail_bps
        self.trail_ticks = trail_ticks
        self.notional_cents = notional_cents
        self.stop_loss_tick = stop_loss_tick
        self.stop_loss_limit_tick = stop_loss_limit_tick
        self.take_profit_tick = take_profit_tick
        self.oco = oco
        self.reduce_only = reduce_only
        self.post_only = post_only
        # A fault of the broker's: at most this many shares fill on arrival. The rest is dropped.
        self.most_shares = most_shares

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and self._terms() == other._terms()

    def changed(self, **changes: Any) -> "Request":
        return Request(**(self._terms() | changes))

    def _terms(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("asset", "side", "micros", *OPTIONS)}

    @property
    def type(self) -> OrderType:
        if self.trail_bps or self.trail_ticks:
            return "TRAILING_STOP"
        if self.stop_tick is not None:
            return "STOP" if self.price_tick is None else "STOP_LIMIT"
        return "MARKET" if self.price_tick is None else "LIMIT"

    @property
    def is_stop(self) -> bool:
        return bool(self.stop_tick or self.trail_bps or self.trail_ticks)

    @property
    def rests(self) -> bool:
        return self.price_tick is not None and self.time_in_force in ("GTC", "DAY")

    @property
    def deferred(self) -> bool:
        """The broker holds it for a price, the open or the close."""
        return self.is_stop or self.time_in_force in ("OPG", "CLS")

    def exits(self) -> list["Request"]:
        """A bracket's legs: the take-profit, then the stop-loss."""
        if not (self.take_profit_tick or self.stop_loss_tick):
            return []
        prices = []
        if self.take_profit_tick:
            prices.append((self.take_profit_tick, 0))
        if self.stop_loss_tick:
            prices.append((self.stop_loss_limit_tick or 0, self.stop_loss_tick))
        side: Side = "SELL" if self.side == "BUY" else "BUY"
        lasts: schema.TimeInForce = "DAY" if self.time_in_force == "DAY" else "GTC"
        return [
            Request(
                self.asset, side, self.micros, limit or None, lasts, stop or None, reduce_only=True
            )
            for limit, stop in prices
        ]


@final
class Ticket:
    """An order's state. `micros` is its size now, and `filled` is in the same unit."""

    def __init__(self, request: Request, order: Order, placed_at: int, unlisted_until: int) -> None:
        self.id: int = order.id
        self.request = request
        self.order = order
        self.micros = request.micros
        self.placed_at = placed_at
        self.unlisted_until = unlisted_until
        self.client_order_id: str | None = None
        self.forced = False
        self.status: Literal["pending", "open", "filled", "cancelled"] = "pending"
        # Why shares were left unfilled.
        self.closed_for: CloseReason | None = None
        self.updated_at = 0
        self.filled = 0
        self.fills: list[schema.OrderFill] = []
        # The time and price of its latest trade with somebody else.
        self.last_trade = (-1, 0)
        # What the account counts as working for it.
        self.tied_micros = 0
        self.tied_cents = 0
        # The broker has sent it to the book.
        self.released = False
        self.triggered = False
        # The best mark that a trailing stop has seen.
        self.best_mark = 0
        # Shared by an entry and its legs.
        self.bracket: Bracket | None = None
        self.parent_id: int | None = None
        self.replaces: Ticket | None = None
        self.replaced_by: Ticket | None = None
        # The size that a REPLACE named, which includes what the old order has filled.
        self.asked_micros: int | None = None

    @property
    def left(self) -> int:
        return self.micros - self.filled

    @property
    def working(self) -> bool:
        return self.status in ("pending", "open")

    @property
    def awaits_trigger(self) -> bool:
        return self.request.is_stop and not self.triggered

    @property
    def stop_tick(self) -> int | None:
        """Where it triggers now. A trailing stop is at least a tick from its best mark."""
        request = self.request
        if not self.best_mark:
            return request.stop_tick
        gap = request.trail_ticks or (self.best_mark * (request.trail_bps or 0) + _BPS // 2) // _BPS
        return max(1, self.best_mark + request.sign * max(1, gap))

    def count_in_bracket(self, micros: int) -> None:
        if self.bracket and self.parent_id is None:
            self.bracket.entered += micros
        elif self.bracket:
            self.bracket.exited += micros

    def listed(self) -> schema.OpenOrder:
        """As `open_orders` shows it. An instruction that is not in use has no key."""
        request = self.request
        listed: schema.OpenOrder = {
            "id": self.id,
            "asset": request.asset,
            "side": request.side,
            "type": request.type,
            "price_tick": request.price_tick,
            "qty": to_shares(self.micros),
            "filled": to_shares(self.filled),
            "client_order_id": self.client_order_id,
        }
        if stop_tick := self.stop_tick:
            listed["stop_tick"], listed["triggered"] = stop_tick, self.triggered
        if request.trail_bps:
            listed["trail_bps"] = request.trail_bps
        if request.trail_ticks:
            listed["trail_ticks"] = request.trail_ticks
        if request.time_in_force not in ("GTC", "IOC"):
            listed["time_in_force"] = request.time_in_force
        if request.oco:
            listed["oco"] = request.oco
        if request.reduce_only:
            listed["reduce_only"] = True
        if request.post_only:
            listed["post_only"] = True
        if self.parent_id is not None:
            listed["parent_id"] = self.parent_id
        if self.replaces:
            listed["replaces"] = self.replaces.id
        return listed


@final
class Bracket:
    """An entry with its exits. A replacement takes the place of the order that it replaces."""

    def __init__(self, entry: Ticket) -> None:
        self.entry = entry
        self.legs: list[Ticket] = []
        self.entered = 0
        self.exited = 0


CLOSED_FOR: dict[CloseReason | None, str] = {
    "no_liquidity": "What could not fill at once was dropped.",
    "self_trade": "The rest would have traded with your own order, and was dropped.",
    "paused": "Trading was paused when the order arrived.",
    "margin_call": "The broker cancelled it to meet a margin call.",
    "replaced": "It was replaced.",
    "expired": "It expired at the close.",
    "oco": "An order linked to it filled or was triggered.",
    "entry_ended": "Its entry ended with nothing filled.",
    "reduce_only": "It is reduce-only, and no position was left to reduce.",
    "post_only": "It is post-only, and would have traded at once.",
    "buying_power": "There was too little cash when it was triggered.",
    "too_late": "The order to be replaced had filled, ended or been triggered first.",
}


@final
class Answer:
    """The broker's answer to one order or cancel. Its result follows the tickets' state."""

    def __init__(
        self,
        id: int | None,
        client_order_id: str | None,
        tickets: list[Ticket],
        *,
        refusal: Refusal | None = None,
        lost: bool = False,
        duplicate: bool = False,
    ) -> None:
        self.id = id
        self.client_order_id = client_order_id
        self.tickets = tickets
        self.refusal = refusal
        self.lost = lost
        self.duplicate = duplicate

    def result(self) -> schema.Result:
        result: schema.Result = {
            "id": self.id,
            "accepted": True,
            "reject_reason": None,
            "message": None,
            "status": "filled",
            "fills": [],
            "client_order_id": self.client_order_id,
        }
        if self.lost:
            message = "The venue's answer was lost. The order may be live."
            return {**result, "id": None, "accepted": None, "status": "unknown", "message": message}
        if self.refusal:
            result["reject_reason"], result["message"] = self.refusal.code, self.refusal.message
            return {**result, "accepted": False, "status": "rejected"}
        for ticket in self.tickets:
            result["fills"] += ticket.fills
            if ticket.status != "filled":
                result["status"] = ticket.status
                result["message"] = CLOSED_FOR.get(ticket.closed_for)
            if ticket.bracket and ticket.parent_id is None:
                result["legs"] = [leg.id for leg in ticket.bracket.legs]
        return {**result, "duplicate": True} if self.duplicate else result
