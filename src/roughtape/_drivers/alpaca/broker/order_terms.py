"""From an order in Alpaca's words to ours, with Alpaca's rules on how one may be written."""

import hashlib

from roughtape._core.jsonio import Json
from roughtape._core.orders import MAX_CLIENT_ID_CHARS
from roughtape._drivers.alpaca.broker.asking import Fields
from roughtape._drivers.alpaca.broker.errors import ApiError, invalid
from roughtape._drivers.alpaca.broker.order_views import Terms

_MAX_ALPACA_ID_CHARS = 128
_PRICES = {"limit_price": "price_tick", "stop_price": "stop_tick"}
_TYPES = {
    "market": (),
    "limit": ("limit_price",),
    "stop": ("stop_price",),
    "stop_limit": ("limit_price", "stop_price"),
    "trailing_stop": (),
}
_TIMES_IN_FORCE = ("day", "gtc", "opg", "cls", "ioc", "fok")
_INTENTS = ("buy_to_open", "buy_to_close", "sell_to_open", "sell_to_close")
_LASTING = ("DAY", "GTC")


def read_order(body: Fields, symbol: str) -> tuple[Json, Terms]:
    """The arguments of `place_order`. An `oco` has its exits under a bracket's keys."""
    terms = Terms(
        client_order_id=client_id(body),
        order_class=body.choice("order_class", ("simple", "bracket", "oco", "oto"), "simple"),
        extended_hours=body.flag("extended_hours"),
        position_intent=body.choice("position_intent", _INTENTS, "") or None,
    )
    kind = body.choice("type", _TYPES)
    order: Json = {
        "asset": symbol,
        "side": body.choice("side", ("buy", "sell")).upper(),
        "type": kind.upper(),
        "time_in_force": body.choice("time_in_force", _TIMES_IN_FORCE).upper(),
        **_size(body),
    }
    if terms.order_class != "oco":
        order |= _prices(body, kind)
    if kind not in ("market", "limit") and order["time_in_force"] not in _LASTING:
        raise invalid(f"{kind} orders must be day or gtc", "bad_time_in_force")
    if terms.extended_hours and (kind != "limit" or order["time_in_force"] not in _LASTING):
        message = "extended hours order must be DAY or GTC limit orders"
        raise ApiError(422, message, reason="bad_time_in_force")
    if is_fractional(order):
        _require_plain(order, terms)
    if terms.order_class != "simple":
        order |= _exits(body, order, terms)
    return order, terms


def read_change(body: Fields, *, by_percent: bool) -> Json:
    """The arguments of a REPLACE, but for the order's id."""
    change: Json = {ours: cents(body, key) for key, ours in _PRICES.items() if key in body}
    if qty := body.amount("qty"):
        if qty % 1:
            raise invalid("qty must be an integer", "bad_quantity")
        change["qty"] = int(qty)
    if "notional" in body:
        raise invalid("a notional order cannot be replaced: cancel it", "bad_replace")
    if "time_in_force" in body:
        change["time_in_force"] = body.choice("time_in_force", _TIMES_IN_FORCE).upper()
    if trail := body.amount("trail"):
        change["trail_bps" if by_percent else "trail_ticks"] = max(1, round(trail * 100))
    return change


def client_id(body: Fields) -> str | None:
    text = body.text("client_order_id", "")
    if len(text) > _MAX_ALPACA_ID_CHARS:
        message = f"client_order_id must be no more than {_MAX_ALPACA_ID_CHARS} characters"
        raise invalid(message, "bad_client_order_id")
    return text or None


def market_id(text: str | None) -> str | None:
    """A client's id as the market takes it, which is shorter."""
    if text is None or (len(text) <= MAX_CLIENT_ID_CHARS and text == text.strip()):
        return text
    return hashlib.sha256(text.encode()).hexdigest()


def is_fractional(order: Json) -> bool:
    return "notional_cents" in order or bool(order["qty"] % 1)


def cents(fields: Fields, key: str, name: str = "") -> int:
    """Under $1 Alpaca takes four decimals, which the book rounds to a cent."""
    dollars = fields.amount(key)
    if dollars is None:
        raise invalid(f"{name or key} is required", "bad_price")
    # Alpaca reads nine decimals, which forgives a float's last digits.
    if round(dollars, 2 if dollars >= 1 else 4) != round(dollars, 9):
        raise ApiError(
            422,
            f"invalid {name or key} {dollars}. sub-penny increment does not fulfill minimum "
            "pricing criteria",
            reason="bad_price",
        )
    return max(1, round(dollars * 100))


def _size(body: Fields) -> Json:
    qty, notional = body.amount("qty"), body.amount("notional")
    if qty and notional:
        raise invalid("only one of qty or notional is accepted", "bad_quantity")
    if qty:
        return {"qty": qty if round(qty, 9) % 1 else round(qty)}
    if not notional:
        raise invalid("qty or notional is required", "bad_quantity")
    if round(notional, 2) != round(notional, 9):
        message = "notional value must be limited to 2 decimal places"
        raise ApiError(422, message, reason="bad_quantity")
    if notional < 1:
        raise ApiError(422, "notional amount must be >= 1.00", reason="below_minimum")
    return {"notional_cents": round(notional * 100)}


def _prices(body: Fields, kind: str) -> Json:
    for key in _PRICES:
        if key in body and key not in _TYPES[kind]:
            raise invalid(f"{kind} orders require no {key}", "bad_price")
    prices = {_PRICES[key]: cents(body, key) for key in _TYPES[kind]}
    by_price, by_percent = body.amount("trail_price"), body.amount("trail_percent")
    if bool(by_price) + bool(by_percent) != (kind == "trailing_stop"):
        message = "trailing_stop orders, and no others, take one of trail_price and trail_percent"
        raise invalid(message, "bad_trail")
    if trail := by_price or by_percent:
        prices["trail_ticks" if by_price else "trail_bps"] = max(1, round(trail * 100))
    return prices


def _require_plain(order: Json, terms: Terms) -> None:
    if order["time_in_force"] != "DAY":
        raise ApiError(422, "fractional orders must be DAY orders", reason="bad_time_in_force")
    if terms.order_class != "simple":
        raise ApiError(422, "fractional orders must be simple orders", reason="bad_bracket")
    if order["type"] == "TRAILING_STOP":
        message = "fractional orders must be market, limit, stop, or stop_limit orders"
        raise ApiError(422, message, reason="bad_type")


def _exits(body: Fields, order: Json, terms: Terms) -> Json:
    name, profit, loss = terms.order_class, body.part("take_profit"), body.part("stop_loss")
    if order["time_in_force"] not in _LASTING or terms.extended_hours:
        raise invalid(f"{name} orders must be day or gtc, in regular hours", "bad_time_in_force")
    if name == "oco" and order["type"] != "LIMIT":
        raise invalid("oco orders must be limit orders", "bad_type")
    if name == "oto" and bool(profit.values) == bool(loss.values):
        raise invalid("oto orders require one of take_profit and stop_loss", "bad_bracket")
    exits = {}
    if name != "oto" or profit.values:
        source = body if name == "oco" and not profit.values else profit
        exits["take_profit_tick"] = cents(source, "limit_price", "take_profit.limit_price")
    if name != "oto" or loss.values:
        exits["stop_loss_tick"] = cents(loss, "stop_price", "stop_loss.stop_price")
        if "limit_price" in loss:
            exits["stop_loss_limit_tick"] = cents(loss, "limit_price", "stop_loss.limit_price")
    exit_sells = (order["side"] == "SELL") == (name == "oco")
    if name != "oto":
        gap = exits["take_profit_tick"] - exits["stop_loss_tick"]
        if (gap if exit_sells else -gap) <= 0:
            message = f"take_profit.limit_price must be {'<>'[exit_sells]} stop_loss.stop_price"
            raise ApiError(422, message, reason="bad_bracket")
    return exits
