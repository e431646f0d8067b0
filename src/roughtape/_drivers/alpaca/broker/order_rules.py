"""Alpaca's refusals that turn on the position and the open orders. The market has none of them."""

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.errors import ApiError
from roughtape._drivers.alpaca.broker.formats import decimal, money, uuid
from roughtape._drivers.alpaca.broker.order_terms import is_fractional
from roughtape._worlds.trading.sim.order_history import OrderRecord

# A bot's own sum of fractions can be so far from the position, which the market forgives.
_ROUNDING_SHARES = 0.00002


def held_for_orders(position: float, working: list[OrderRecord]) -> float:
    """The shares that open orders would close. Linked exits hold theirs once."""
    side = "SELL" if position > 0 else "BUY"
    groups: dict[object, float] = {}
    for order in working:
        if order.request.side == side and order.status != "held":
            group = order.request.oco or order.parent_id or order.id
            groups[group] = max(groups.get(group, 0), order.qty - order.filled_qty)
    return min(abs(position), round(sum(groups.values()), 6))


def require_allowed(
    order: Json, order_class: str, position: float, mark: int, working: list[OrderRecord]
) -> None:
    """`working` has the symbol's open orders."""
    sells = order["side"] == "SELL"
    closes = position > 0 if sells else position < 0
    opposite = [o for o in working if o.request.side != order["side"] and o.status != "held"]
    if order_class == "simple" and order["type"] != "TRAILING_STOP":
        _require_no_wash(order, opposite)
    if order_class == "oco" and not closes:
        raise ApiError(422, "oco orders must be exit orders", reason="bad_bracket")
    if order_class in ("bracket", "oto"):
        if closes:
            raise ApiError(422, f"{order_class} orders must be entry orders", reason="bad_bracket")
        _require_exits_apart(order, order.get("price_tick") or order.get("stop_tick") or mark)
    if closes:
        require_available(order, position, mark, working)
    elif sells and is_fractional(order):
        raise ApiError(422, "fractional orders cannot be sold short", reason="bad_quantity")
    elif not position and opposite:
        new, old = ("short sell", "long buy") if sells else ("long buy", "short sell")
        message = f"cannot open a {new} while a {old} order is open"
        raise ApiError(403, message, reason="opposite_order")


def require_available(order: Json, position: float, mark: int, working: list[OrderRecord]) -> None:
    """No order may close shares that another holds, or take a position through zero."""
    held = held_for_orders(position, working)
    free = round(abs(position) - held, 6)
    qty = order.get("qty") or order["notional_cents"] / mark
    if qty > free + _ROUNDING_SHARES:
        raise ApiError(
            403,
            f"insufficient qty available for order (requested: {decimal(qty)}, available: "
            f"{decimal(free)})",
            reason="insufficient_qty",
            available=decimal(free),
            existing_qty=decimal(abs(position)),
            held_for_orders=decimal(held),
            related_orders=[
                uuid("order", o.id) for o in working if o.request.side == order["side"]
            ],
            symbol=order["asset"],
        )


def _require_no_wash(order: Json, opposite: list[OrderRecord]) -> None:
    """Two limit orders may stand apart. Linked exits and trailing stops are exempt."""
    for other in opposite:
        theirs = other.request
        if other.parent_id is not None or theirs.oco or theirs.type == "TRAILING_STOP":
            continue
        why = "opposite side market/stop order exists"
        if theirs.price_tick and "price_tick" in order:
            if (theirs.price_tick - order["price_tick"]) * theirs.sign < 0:
                continue
            why = "buy limit price should be less than the sell limit price"
        raise ApiError(
            403,
            "potential wash trade detected. use complex orders",
            reason="wash_trade",
            existing_order_id=uuid("order", other.id),
            reject_reason=why,
        )


def _require_exits_apart(order: Json, base: int) -> None:
    up = 1 if order["side"] == "BUY" else -1
    for key, name, sign in (
        ("take_profit_tick", "take_profit.limit_price", up),
        ("stop_loss_tick", "stop_loss.stop_price", -up),
    ):
        if key in order and (order[key] - base) * sign <= 0:
            bound = ">= base_price + 0.01" if sign > 0 else "<= base_price - 0.01"
            message = f"{name} must be {bound}"
            raise ApiError(422, message, reason="bad_bracket", base_price=money(base))
