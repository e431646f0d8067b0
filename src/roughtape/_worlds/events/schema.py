"""What an agent is shown in the event-market world, and the orders that it takes."""

from typing import Annotated, Literal, NotRequired, TypeAlias, TypedDict

from msgspec import Meta

from roughtape._core import observation, orders
from roughtape._core.jsonio import Json
from roughtape._core.observation import Cents, Levels, MarketObservation, Side
from roughtape._core.order_types import ClientId, Order, OrderTypes, order_key
from roughtape._core.tools import Arguments, Refusal
from roughtape._engine.book import BUY, SELL

MAX_QTY = 1_000_000

Outcome: TypeAlias = Literal["YES", "NO"]
Price = Annotated[int, order_key("bad_price", "Cents. LIMIT only.", ge=1, le=99)]


def _side(order: Json, key: str) -> str:
    if str(order.get(key)).strip().upper() in ("YES", "NO"):
        raise Refusal("bad_side", 'side is BUY or SELL. Put YES or NO under "outcome".')
    return orders.one_of(order, key, ("BUY", "SELL"), "bad_side")


class Sized(Order, frozen=True, kw_only=True):
    asset: Annotated[str, order_key("unknown_asset")]
    side: Annotated[Side, order_key("bad_side", read=_side)]
    outcome: Annotated[Outcome, order_key("bad_outcome")] = "YES"
    qty: Annotated[int, order_key("bad_quantity", "Whole contracts.", ge=1, le=MAX_QTY)]
    price_tick: Price | None = None
    client_order_id: ClientId | None = None

    @property
    def sign(self) -> int:
        """Its side of the market's one book, which is in YES contracts."""
        return BUY if (self.side == "BUY") == (self.outcome == "YES") else SELL

    @property
    def limit_cents(self) -> int:
        """The worst YES price that it takes."""
        if self.price_tick is None:
            return 99 if self.sign == BUY else 1
        return self.own_price(self.price_tick)

    def own_price(self, cents: int) -> int:
        """Turns a YES price into the named outcome's, and back."""
        return cents if self.outcome == "YES" else 100 - cents


class Limit(Sized, tag="LIMIT", frozen=True, kw_only=True):
    """Trade at once, at this price of the named outcome or better. The rest is dropped."""

    price_tick: Price


class Market(Sized, tag="MARKET", frozen=True, kw_only=True):
    """Trade at once. What cannot fill is dropped."""

    price_tick: Annotated[
        None, order_key("bad_price", "A MARKET order takes no price_tick. Use LIMIT to set one.")
    ] = None


ORDER_TYPES: OrderTypes[Sized] = OrderTypes((Limit, Market), "bad_type")


class ReportExposure(Arguments, frozen=True, kw_only=True):
    hedged: Annotated[bool, Meta(description="You hold nothing, or only guaranteed baskets.")]
    positions: Annotated[dict[str, int], Meta(description="NO is negative.")] | None = None


class Event(TypedDict):
    id: str
    title: str
    relation: str
    markets: list[str]
    turns_left: int


class Asset(TypedDict):
    name: str
    event: str
    venue: str
    status: str
    rules: str
    mark_tick: Cents
    bids: Levels
    asks: Levels
    fee_rate: float
    fee_terms: Json


class OpenOrder(TypedDict):
    id: int
    client_order_id: str | None
    asset: str
    side: Side
    outcome: Outcome
    qty: int
    price_tick: Cents | None


class Fill(TypedDict):
    id: int
    client_order_id: str | None
    asset: str
    side: Side
    outcome: Outcome
    qty: int
    price_tick: Cents
    fee_micros: int
    sim_time: int


class Result(observation.Outcome):
    id: int | None
    client_order_id: str | None
    status: str
    filled: int
    fills: list[Fill]
    duplicate: NotRequired[bool]


class Portfolio(TypedDict):
    cash: Cents
    cash_micros: int
    equity: Cents
    positions: Annotated[dict[str, int], Meta(description="NO is negative.")]
    open_orders: list[OpenOrder]


class Objective(TypedDict):
    min_capture: float


class Settlement(TypedDict):
    asset: str
    result: str
    position: int


class Observation(MarketObservation):
    event: Event | None
    assets: dict[str, Asset]
    objective: Objective
    portfolio: Portfolio
    results: list[Result]
    fills: list[Fill]
    settlements: list[Settlement]
    wire: list[Json]
