"""From an order as it was read to the request that the broker works, or a refusal."""

from typing import Any, Final

from roughtape._core import orders
from roughtape._core.jsonio import Json
from roughtape._core.text import dollars
from roughtape._core.tools import Refusal
from roughtape._worlds.trading.order_types import Replace, Sized
from roughtape._worlds.trading.shares import SHARE, to_micros, to_shares
from roughtape._worlds.trading.sim.account import Account
from roughtape._worlds.trading.sim.tickets import OPTIONS, Request, Ticket
from roughtape._worlds.trading.spec.units import MAX_QTY

MIN_FRACTIONAL_CENTS: Final = 100
# Sizes are rounded to a micro, so an agent's own sum of many can be a few from the position.
_ROUNDING_MICROS = 20


def request_for(order: Sized, revision: int) -> Request:
    """The order as it was asked for. Revision 1 took DAY to mean GTC."""
    options = {key: value for key in OPTIONS if (value := getattr(order, key, None))}
    if revision < 2 and order.time_in_force == "DAY":
        del options["time_in_force"]
    return Request(order.asset, order.side, to_micros(order.qty or 0), **options)


def sized(request: Request, account: Account) -> Request:
    """With a first size for a notional order, and the whole position for one that rounds to it."""
    if request.notional_cents:
        micros = max(1, request.notional_cents * SHARE // _reference(request, account))
        if micros > MAX_QTY * SHARE:
            raise Refusal("bad_quantity", f"notional_cents buys over {MAX_QTY:,} shares.")
        return request.changed(micros=micros)
    held = account.reducible(request)
    if held > SHARE // 1000 and 0 < abs(request.micros - held) <= _ROUNDING_MICROS:
        return request.changed(micros=held)
    return request


def replacement(change: Replace, sent: Json, old: Ticket) -> Request:
    """`old` with what a REPLACE changes. Its `qty` includes what `old` has filled."""
    request = old.request
    if request.type == "MARKET" or (old.triggered and request.price_tick is None):
        raise Refusal("bad_replace", f"Order {old.id} trades at market, so it cannot be replaced.")
    for key, own in (("asset", request.asset), ("side", request.side)):
        if str(sent.get(key) or own).strip().casefold() != own.casefold():
            message = f"Order {old.id} has {key} {own}, and REPLACE cannot change that."
            raise Refusal("bad_replace", f"{message} Cancel it and place another.")
    trails = request.type == "TRAILING_STOP"
    changes: dict[str, Any] = {"micros": old.left}
    for key in ("price_tick", "stop_tick", "trail_bps", "trail_ticks"):
        if value := getattr(change, key):
            if not (trails if key.startswith("trail") else getattr(request, key)):
                raise Refusal("bad_replace", f"Order {old.id} is a {request.type}, with no {key}.")
            changes |= {"trail_bps": None, "trail_ticks": None, key: value}
    if change.time_in_force:
        changes["time_in_force"] = change.time_in_force
    if old.filled or change.qty:
        changes["notional_cents"] = None
    if change.qty:
        changes["micros"] = to_micros(change.qty) - old.filled
        if changes["micros"] <= 0:
            filled = orders.shown(to_shares(old.filled))
            message = f"Order {old.id} has filled {filled}, and qty includes that."
            raise Refusal("bad_quantity", f"{message} Give more, or cancel it.")
        if old.parent_id is not None and changes["micros"] != old.left:
            raise Refusal("bad_replace", "A bracket's leg takes its size from its entry.")
    return request.changed(**changes)


def require_sound(request: Request, account: Account) -> None:
    """Refuse exits on the wrong side of their entry, and reduce-only with nothing to reduce."""
    if request.reduce_only and not (account.reducible(request) or account.may_open(request)):
        held = "long" if request.side == "SELL" else "short"
        message = f"It is reduce_only, and you have no {held} position in {request.asset}."
        raise Refusal("nothing_to_reduce", message)
    entry = _reference(request, account)
    for key, sign in (("stop_loss_tick", -request.sign), ("take_profit_tick", request.sign)):
        if (price := getattr(request, key)) and (price - entry) * sign <= 0:
            raise Refusal(
                "bad_bracket",
                f"{key} {price} must be {'above' if sign > 0 else 'below'} the entry's price, "
                f"{entry}, for a {request.side}. Prices are in cents.",
            )


def is_dust(request: Request, account: Account, least_cents: int) -> bool:
    """It is worth less than the broker's minimum, and does not close a whole position."""
    held = account.reducible(request)
    closes = request.micros == held or (request.reduce_only and request.micros > held)
    return not closes and _worth(request, account) < _least(request, least_cents)


def require_minimum(request: Request, account: Account, least_cents: int) -> None:
    if is_dust(request, account, least_cents):
        worth, least = dollars(_worth(request, account)), dollars(_least(request, least_cents))
        raise Refusal(
            "below_minimum",
            f"The order is worth {worth}, and the least is {least}. Only one that closes a whole "
            "position may be smaller.",
        )


def _least(request: Request, least_cents: int) -> int:
    fractional = request.micros % SHARE != 0 or bool(request.notional_cents)
    return max(least_cents, MIN_FRACTIONAL_CENTS if fractional else 0)


def _worth(request: Request, account: Account) -> int:
    return request.notional_cents or request.micros * _reference(request, account) // SHARE


def _reference(request: Request, account: Account) -> int:
    """The price at which the order expects to trade."""
    return request.price_tick or request.stop_tick or int(account.listings[request.asset].book.mark)
