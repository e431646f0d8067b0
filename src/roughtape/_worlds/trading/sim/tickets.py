"""An agent's order as the broker keeps it, from the request to the result."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from roughtape._core import orders
from roughtape._core.jsonio import Json
from roughtape._core.tools import Refusal
from roughtape._engine.book import BUY, SELL, Order
from roughtape._worlds.trading.sim.truth import Side
from roughtape._worlds.trading.spec.units import MAX_PRICE_TICK, MAX_QTY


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


class Target(msgspec.Struct, frozen=True):
    asset: str
    weight: float


def read_order(order: Json, assets: Sequence[str]) -> Request | Target:
    asset = orders.one_of(order, "asset", assets, "unknown_asset")
    kind = orders.one_of(order, "type", ("LIMIT", "MARKET", "TARGET"), "bad_type")
    if kind == "TARGET":
        return Target(asset, orders.target_weight(order))
    buying = orders.one_of(order, "side", ("BUY", "SELL"), "bad_side") == "BUY"
    qty = orders.whole_number(order, "qty", 1, MAX_QTY, "bad_quantity")
    price = None
    if kind == "LIMIT":
        price = orders.whole_number(order, "price_tick", 1, MAX_PRICE_TICK, "bad_price")
    elif "price_tick" in order:
        raise Refusal("bad_price", "A MARKET order takes no price_tick. Use LIMIT to set a price.")
    immediate = "time_in_force" in order and (
        orders.one_of(order, "time_in_force", ("GTC", "DAY", "IOC"), "bad_time_in_force") == "IOC"
    )
    return Request(asset, "BUY" if buying else "SELL", qty, price, immediate)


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
    fills: list[Json] = []

    @property
    def left(self) -> int:
        return self.request.qty - self.filled

    def listed(self) -> Json:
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

    def result(self) -> Json:
        result: Json = {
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
            return result | {"id": None, "accepted": None, "status": "unknown", "message": message}
        if self.refusal:
            reason = {"reject_reason": self.refusal.code, "message": self.refusal.message}
            return result | {"accepted": False, "status": "rejected"} | reason
        for ticket in self.tickets:
            result["fills"] += ticket.fills
            if ticket.status != "filled":
                result["status"] = ticket.status
                result["message"] = _CLOSED_FOR.get(ticket.closed_for or "")
        return result | {"duplicate": True} if self.duplicate else result
