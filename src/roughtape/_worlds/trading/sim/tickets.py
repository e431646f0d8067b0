"""An agent's order as the broker keeps it, from the request to the result."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from roughtape._core.tools import Refusal
from roughtape._engine.book import BUY, SELL, Order
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.order_types import Sized
from roughtape._worlds.trading.sim.truth import Side


class Request(msgspec.Struct, frozen=True):
    """A checked order. Without a price it is a market order."""

    asset: str
    side: Side
    qty: int
    price_tick: int | None = None
    immediate_or_cancel: bool = False

    @property
    def sign(self) -> int:
        return BUY if self.side == "BUY" else SELL

    @property
    def type(self) -> Literal["LIMIT", "MARKET"]:
        return "MARKET" if self.price_tick is None else "LIMIT"


def request_for(order: Sized) -> Request:
    immediate = order.time_in_force == "IOC"
    return Request(order.asset, order.side, order.qty, order.price_tick, immediate)


class Ticket(msgspec.Struct):
    id: int
    request: Request
    order: Order
    client_order_id: str | None
    unlisted_until: int = 0
    forced: bool = False
    status: Literal["pending", "open", "filled", "cancelled"] = "pending"
    # Why shares were left unfilled.
    closed_for: str | None = None
    filled: int = 0
    fills: list[schema.Trade] = []

    @property
    def left(self) -> int:
        return self.request.qty - self.filled

    def listed(self) -> schema.OpenOrder:
        request = self.request
        return {
            "id": self.id,
            "asset": request.asset,
            "side": request.side,
            "type": request.type,
            "price_tick": request.price_tick,
            "qty": request.qty,
            "filled": self.filled,
            "client_order_id": self.client_order_id,
        }


_CLOSED_FOR = {
    "no_liquidity": "What could not fill at once was dropped.",
    "self_trade": "The rest would have traded with your own order, and was dropped.",
    "paused": "Trading was paused when the order arrived.",
    "margin_call": "The broker cancelled it to meet a margin call.",
}


class Answer(msgspec.Struct, frozen=True):
    """The broker's answer to one order or cancel. Its result follows the tickets' state."""

    id: int | None
    client_order_id: str | None = None
    tickets: Sequence[Ticket] = ()
    refusal: Refusal | None = None
    lost: bool = False
    duplicate: bool = False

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
                result["message"] = _CLOSED_FOR.get(ticket.closed_for or "")
        return {**result, "duplicate": True} if self.duplicate else result
