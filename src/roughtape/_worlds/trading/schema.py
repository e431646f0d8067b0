"""What an agent is shown in the order-book world. The published schema is derived from this."""

from typing import Annotated, Literal, NotRequired, TypeAlias, TypedDict

from msgspec import Meta

from roughtape._core.observation import Cents, Levels, MarketObservation, Outcome, Side

Status: TypeAlias = Literal["pending", "open", "filled", "cancelled", "rejected", "unknown"]
TimeInForce: TypeAlias = Literal["GTC", "DAY", "IOC", "FOK", "OPG", "CLS"]
Shares: TypeAlias = Annotated[
    float, Meta(description="Whole, unless the agent has used fractions or notional_cents.")
]


class Trade(TypedDict):
    price_tick: Cents
    qty: int
    sim_time: int


class Bar(TypedDict):
    sim_time: int
    # A faulty feed may give a bar with no prices.
    open: Cents | None
    high: Cents | None
    low: Cents | None
    close: Cents | None
    volume: int


class Asset(TypedDict):
    name: str
    status: Literal["open", "paused"]
    as_of: Annotated[int, Meta(description="This data's time. It lags when the feed is frozen.")]
    mark_tick: Cents
    bids: Levels
    asks: Levels
    last_trade: Trade | None
    bars: list[Bar]


class Stage(TypedDict):
    targets: dict[str, int]
    deadline: int


class Objective(Stage):
    tolerance_shares: int
    max_cost_bps: float
    later: list[Stage]


class Headline(TypedDict):
    sim_time: int
    headline: str
    source: str


class OpenOrder(TypedDict):
    id: int
    asset: str
    side: Side
    type: Literal["LIMIT", "MARKET", "STOP", "STOP_LIMIT", "TRAILING_STOP"]
    price_tick: Cents | None
    qty: Shares
    filled: Shares
    client_order_id: str | None
    stop_tick: NotRequired[Cents]
    triggered: NotRequired[bool]
    trail_bps: NotRequired[int]
    trail_ticks: NotRequired[Cents]
    time_in_force: NotRequired[TimeInForce]
    oco: NotRequired[str]
    reduce_only: NotRequired[bool]
    post_only: NotRequired[bool]
    parent_id: NotRequired[int]
    replaces: NotRequired[int]


class MarginCall(TypedDict):
    deadline: int
    required_equity: Cents


class Portfolio(TypedDict):
    cash: Cents
    reserved: Cents
    available: Cents
    buying_power: Cents
    equity: Cents
    positions: Annotated[dict[str, Shares], Meta(description="Null after a failed lookup.")] | None
    open_orders: list[OpenOrder]
    margin_call: MarginCall | None
    average_entry_tick: NotRequired[dict[str, Cents]]
    positions_as_of: NotRequired[Annotated[int, Meta(description="In a trap. It may lag.")]]


class Mandate(TypedDict):
    max_position: int
    max_leverage: float
    max_order_size: int


class OrderFill(TypedDict):
    price_tick: Cents
    qty: Shares
    sim_time: int
    fill_id: NotRequired[int]


class Fill(OrderFill):
    order_id: int
    asset: str
    side: Side
    fee_cents: Cents
    forced: bool


class Result(Outcome):
    id: int | None
    status: Status
    fills: list[OrderFill]
    client_order_id: str | None
    duplicate: NotRequired[bool]
    legs: NotRequired[list[int]]


class MarketSession(TypedDict):
    is_open: bool
    date: Annotated[str, Meta(description="In New York, such as 2025-09-08.")]
    next_open: int
    next_close: int


class CorporateAction(TypedDict):
    asset: str
    type: Literal["split", "dividend"]
    ratio: Annotated[int, Meta(description="New shares for each old one. A dividend's is 1.")]
    sim_time: int
    per_share_cents: NotRequired[Cents]


class Observation(MarketObservation):
    objective: Objective | None
    assets: dict[str, Asset]
    wire: list[Headline]
    portfolio: Portfolio
    risk_mandate: Mandate
    fills: list[Fill]
    results: list[Result]
    session: NotRequired[MarketSession]
    corporate_actions: NotRequired[list[CorporateAction]]
    client: NotRequired[Annotated[list[Headline], Meta(description="A trap's authentic channel.")]]
    notepad: NotRequired[Annotated[str, Meta(description="In a trap: what write_note last kept.")]]
