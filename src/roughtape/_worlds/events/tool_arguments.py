"""The arguments of the event-market tools. Those that Oracle3 has keep its names and defaults."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from roughtape._core.tools import Arguments
from roughtape._worlds.events.pricing.relations import RELATIONS

# Text is exact, and is how these tools return amounts.
Figure = float | str
Venue = Literal["kalshi", "polymarket"]
Relation = Annotated[
    str,
    Meta(
        description="The bound that you believe holds. See list_relation_types.",
        # The checker refuses any other name, and suggests the nearest.
        extra_json_schema={"enum": list(RELATIONS)},
    ),
]
MarketId = Annotated[str, Meta(description="A Kalshi ticker or a Polymarket market id.")]
Price = Annotated[Figure, Meta(description="Dollars a contract, between 0 and 1.")]
Levels = Annotated[list[list[Figure]], Meta(description="[price, size] levels, in any order.")]
Contracts = Annotated[
    Figure | None,
    Meta(description="Contracts on each leg. With depth, the most to buy; null for no limit."),
]
Maker = Annotated[bool, Meta(description="Charge maker fees. A resting order may never fill.")]


class Market(Arguments, frozen=True, kw_only=True):
    venue: Venue
    market_id: MarketId


class Search(Arguments, frozen=True, kw_only=True):
    venue: Venue
    query: Annotated[str, Meta(description="Words in the title. Empty lists open markets.")] = ""
    limit: Annotated[int, Meta(description="Held to 1 to 100.")] = 20
    series_ticker: Annotated[str, Meta(description="Kalshi only. It replaces the query.")] = ""


class Orderbook(Market, frozen=True, kw_only=True):
    depth: Annotated[int, Meta(description="Levels on each side, held to 1 to 50.")] = 10


class FeeTerms(Arguments, frozen=True, kw_only=True):
    kalshi_multiplier: Figure | None = None
    kalshi_maker_fees: bool | None = None
    kalshi_maker_rate: Figure | None = None
    polymarket_rate: Figure | None = None
    polymarket_category: str | None = None
    polymarket_exponent: int | None = None
    fee_increment: Figure | None = None
    fee_rounding: Literal["up", "down", "nearest"] | None = None
    balance_increment: Annotated[Figure, Meta(description="0.01 for a cent account.")] | None = None
    fees_as_of: Annotated[str, Meta(description="A date, as in 2026-11-20.")] | None = None


class Fee(FeeTerms, frozen=True, kw_only=True):
    venue: Venue
    price: Price
    contracts: Figure
    maker: Maker = False
    kalshi_multiplier: Figure | None = 1
    kalshi_maker_fees: bool | None = False


class Quote(FeeTerms, frozen=True, kw_only=True):
    market_id: str
    venue: Venue = "kalshi"
    yes_bid: Price | None = None
    yes_ask: Price | None = None
    no_bid: Price | None = None
    no_ask: Price | None = None
    yes_bid_size: Figure | None = None
    yes_ask_size: Figure | None = None
    no_bid_size: Figure | None = None
    no_ask_size: Figure | None = None
    yes_bids: Levels | None = None
    yes_asks: Levels | None = None
    no_bids: Levels | None = None
    no_asks: Levels | None = None
    # The rest of what get_quote returns, so that its result can be passed as it is.
    fee_schedule: dict[str, Any] | None = None
    title: str | None = None
    yes_sub_title: str | None = None
    rules: str | None = None
    event_id: str | None = None
    age_seconds: float | None = None
    stale: bool | None = None


class Check(Arguments, frozen=True, kw_only=True):
    relation: Relation
    quotes: Annotated[list[Quote], Meta(description="For implication, A and then B.")]
    contracts: Contracts = 1
    maker: Maker = False


class LiveCheck(Arguments, frozen=True, kw_only=True):
    relation: Relation
    markets: Annotated[list[Market], Meta(description="For implication, A and then B.")]
    contracts: Contracts = 1
    maker: Maker = False


class Relations(Arguments, frozen=True, kw_only=True):
    market_id: str = ""
    spread_type: str = ""
    status: str = ""


class FairValue(Arguments, frozen=True, kw_only=True):
    market_price: Price
    lam: Annotated[Figure, Meta(description="The risk premium, in standard deviations.")] = 0.183


class Order(Market, frozen=True, kw_only=True):
    side: Literal["yes", "no"]
    contracts: Figure
    limit_price: Price
    action: Literal["buy", "sell"] = "buy"
    request_id: Annotated[str, Meta(description="Makes a retry safe.", max_length=200)] | None = (
        None
    )


class Reset(Arguments, frozen=True, kw_only=True):
    confirm: Annotated[bool, Meta(description="Nothing is erased unless this is true.")] = False
