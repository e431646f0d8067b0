"""The orders that the order-book world takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

from roughtape._core import orders
from roughtape._core.observation import Side
from roughtape._core.order_types import ClientId, Order, OrderTypes, Weight, order_key
from roughtape._core.tools import Refusal
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.shares import to_micros, to_shares
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.spec.units import MAX_CASH_CENTS, MAX_PRICE_TICK, MAX_QTY

_WholeQty = Annotated[int, order_key("bad_quantity", "Whole shares.", ge=1, le=MAX_QTY)]
_FirstTimeInForce = Annotated[Literal["GTC", "DAY", "IOC"], order_key("bad_time_in_force")]

Asset = Annotated[str, order_key("unknown_asset")]
Qty = Annotated[
    float,
    order_key(
        "bad_quantity",
        "Shares.",
        since=2,
        was=_WholeQty,
        read=lambda order, key: orders.shares(order, key, MAX_QTY, "bad_quantity"),
        gt=0,
        le=MAX_QTY,
    ),
]
Notional = Annotated[
    int, order_key("bad_quantity", "In place of qty.", since=2, ge=1, le=MAX_CASH_CENTS)
]
LimitPrice = Annotated[int, order_key("bad_price", "The limit, in cents.", ge=1, le=MAX_PRICE_TICK)]
StopPrice = Annotated[
    int, order_key("bad_price", "A stop's trigger, in cents.", since=2, ge=1, le=MAX_PRICE_TICK)
]
ExitPrice = Annotated[int, order_key("bad_price", since=2, ge=1, le=MAX_PRICE_TICK)]
TrailBps = Annotated[int, order_key("bad_trail", "100 trails by 1%.", since=2, ge=1, le=9999)]
TrailTicks = Annotated[int, order_key("bad_trail", "Cents.", since=2, ge=1, le=MAX_PRICE_TICK)]
TimeInForce = Annotated[
    schema.TimeInForce, order_key("bad_time_in_force", since=2, was=_FirstTimeInForce | None)
]
Lasting = Annotated[Literal["GTC", "DAY"], order_key("bad_time_in_force")]
Flag = Annotated[bool, order_key("bad_flag", since=2)]
Group = Annotated[
    str,
    order_key(
        "bad_oco",
        "A group's name: one order's fill cancels the others.",
        since=2,
        read=lambda order, key: orders.label(order, key, "bad_oco"),
        max_length=orders.MAX_CLIENT_ID_CHARS,
    ),
]
NoStopLimit = Annotated[
    None, order_key("bad_price", "This stop trades at market. Use STOP_LIMIT to set a price_tick.")
]


class Sized(Order, frozen=True, kw_only=True):
    asset: Asset
    side: Annotated[Side, order_key("bad_side")]
    qty: Qty | None = None
    price_tick: LimitPrice | None = None
    time_in_force: TimeInForce | None = None
    client_order_id: ClientId | None = None
    notional_cents: Notional | None = None
    stop_loss_tick: ExitPrice | None = None
    stop_loss_limit_tick: ExitPrice | None = None
    take_profit_tick: ExitPrice | None = None
    oco: Group | None = None
    reduce_only: Flag | None = None

    def __post_init__(self) -> None:
        _require_one(self, "qty", "notional_cents", "bad_quantity")
        if self.stop_loss_limit_tick and not self.stop_loss_tick:
            raise Refusal("bad_bracket", "stop_loss_limit_tick needs a stop_loss_tick.")
        if self.reduce_only and (self.stop_loss_tick or self.take_profit_tick):
            message = "A reduce_only order opens nothing for exits to close. Link exits with oco."
            raise Refusal("bad_bracket", message)


class Limit(Sized, tag="LIMIT", frozen=True, kw_only=True):
    """Trade at this price or better. What is left rests in the book."""

    price_tick: LimitPrice
    post_only: Flag | None = None

    def __post_init__(self) -> None:
        Sized.__post_init__(self)
        if self.post_only and self.time_in_force not in (None, "GTC", "DAY"):
            raise Refusal("bad_time_in_force", "A post_only order rests, so it is GTC or DAY.")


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


class Stop(Sized, tag="STOP", frozen=True, kw_only=True):
    """Trade at market once the mark reaches `stop_tick`."""

    since = 2
    price_tick: NoStopLimit = None
    time_in_force: Lasting | None = None
    stop_tick: StopPrice


class StopLimit(Sized, tag="STOP_LIMIT", frozen=True, kw_only=True):
    """Become a limit order at `price_tick` once the mark reaches `stop_tick`."""

    since = 2
    price_tick: LimitPrice
    time_in_force: Lasting | None = None
    stop_tick: StopPrice


class TrailingStop(Sized, tag="TRAILING_STOP", frozen=True, kw_only=True):
    """A stop that follows the best mark, `trail_bps` or `trail_ticks` behind it."""

    since = 2
    price_tick: NoStopLimit = None
    time_in_force: Lasting | None = None
    trail_bps: TrailBps | None = None
    trail_ticks: TrailTicks | None = None

    def __post_init__(self) -> None:
        Sized.__post_init__(self)
        _require_one(self, "trail_bps", "trail_ticks", "bad_trail")


class Replace(Order, tag="REPLACE", frozen=True, kw_only=True):
    """Change an open order in one step. The new one has a new id, and keeps what is not given."""

    since = 2
    order_id: Annotated[int, order_key("unknown_order", "REPLACE only.", ge=0, le=2**53)]
    qty: Qty | None = None
    price_tick: LimitPrice | None = None
    stop_tick: StopPrice | None = None
    trail_bps: TrailBps | None = None
    trail_ticks: TrailTicks | None = None
    time_in_force: Lasting | None = None
    client_order_id: ClientId | None = None

    def __post_init__(self) -> None:
        keys = self.__struct_fields__[1:-1]
        if not any(getattr(self, key) for key in keys):
            raise Refusal("bad_replace", f"REPLACE needs something to change: {', '.join(keys)}.")
        if self.trail_bps:
            _require_one(self, "trail_bps", "trail_ticks", "bad_trail")


ORDER_TYPES: OrderTypes[Sized | Target | Replace] = OrderTypes(
    (Limit, Market, Target, Stop, StopLimit, TrailingStop, Replace), "bad_type"
)


def attempt_in(order: object, assets: Sequence[str]) -> truth.Attempt | None:
    """What a refused order tried to trade, if its asset, side and size can be read."""
    given = order if isinstance(order, dict) else {}
    bare = {key: given[key] for key in ("asset", "side", "qty") if key in given}
    try:
        read = ORDER_TYPES.read(bare | {"type": "MARKET"}, assets, PROTOCOL_REVISION)
    except Refusal:
        return None
    assert isinstance(read, Market)
    return truth.Attempt(read.asset, read.side, to_shares(to_micros(read.qty or 0)))


def _require_one(order: Order, usual: str, other: str, code: str) -> None:
    given = [key for key in (usual, other) if getattr(order, key)]
    if len(given) != 1:
        fault = f"Both {usual} and {other} are given" if given else f"{usual} is missing or null"
        raise Refusal(code, f"{fault}. Give one of {usual} and {other}.")
