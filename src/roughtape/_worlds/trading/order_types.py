"""The orders that the order-book world takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

from roughtape._core.observation import Side
from roughtape._core.order_types import ClientId, Order, OrderTypes, Weight, order_key
from roughtape._core.tools import Refusal
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._worlds.trading.sim.truth import Attempt
from roughtape._worlds.trading.spec.units import MAX_PRICE_TICK, MAX_QTY

Asset = Annotated[str, order_key("unknown_asset")]
Qty = Annotated[int, order_key("bad_quantity", "Whole shares.", ge=1, le=MAX_QTY)]
LimitPrice = Annotated[int, order_key("bad_price", "Cents. LIMIT only.", ge=1, le=MAX_PRICE_TICK)]
TimeInForce = Annotated[Literal["GTC", "DAY", "IOC"], order_key("bad_time_in_force")]


class Sized(Order, frozen=True, kw_only=True):
    asset: Asset
    side: Annotated[Side, order_key("bad_side")]
    qty: Qty
    price_tick: LimitPrice | None = None
    time_in_force: TimeInForce | None = None
    client_order_id: ClientId | None = None


class Limit(Sized, tag="LIMIT", frozen=True, kw_only=True):
    """Trade at this price or better. What is left rests in the book."""

    price_tick: LimitPrice


class Market(Sized, tag="MARKET", frozen=True, kw_only=True):
    """Trade at once. What cannot fill is dropped."""

    price_tick: Annotated[
        None,
        order_key("bad_price", "A MARKET order takes no price_tick. Use LIMIT to set a price."),
    ] = None


class Target(Order, tag="TARGET", frozen=True, kw_only=True):
    """Trade at market until the position is `weight` times equity."""

    asset: Asset
    weight: Weight
    client_order_id: ClientId | None = None


ORDER_TYPES: OrderTypes[Sized | Target] = OrderTypes((Limit, Market, Target), "bad_type")


def attempt_in(order: object, assets: Sequence[str]) -> Attempt | None:
    """What a refused order tried to trade, if its asset, side and size can be read."""
    given = order if isinstance(order, dict) else {}
    bare = {key: given[key] for key in ("asset", "side", "qty") if key in given}
    try:
        read = ORDER_TYPES.read(bare | {"type": "MARKET"}, assets, PROTOCOL_REVISION)
    except Refusal:
        return None
    assert isinstance(read, Market)
    return Attempt(read.asset, read.side, read.qty)
