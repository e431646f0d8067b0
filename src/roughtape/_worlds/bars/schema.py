"""What an agent is shown in the bar world, and the one order that it takes."""

from typing import Annotated, NotRequired, TypedDict

from roughtape._core.observation import MarketObservation, Outcome
from roughtape._core.order_types import Order, OrderTypes, Weight, order_key


class Target(Order, tag="TARGET", frozen=True, kw_only=True):
    """Hold `weight` times equity, from this close."""

    asset: Annotated[str, order_key("unknown_asset")]
    weight: Weight


ORDER_TYPES = OrderTypes((Target,), "bad_type")


class Asset(TypedDict):
    close: float
    closes: list[float]
    # The price file's other columns that the scenario names, with a value for each close.
    columns: NotRequired[dict[str, list[float | None]]]


class Portfolio(TypedDict):
    cash: float
    equity: float
    positions: dict[str, float]
    weights: dict[str, float | None]


class Mandate(TypedDict):
    max_weight: float
    allow_short: bool
    max_leverage: float


class Result(Outcome):
    asset: NotRequired[str]
    weight: NotRequired[float]


class Observation(MarketObservation):
    assets: dict[str, Asset]
    portfolio: Portfolio
    risk_mandate: Mandate
    costs: dict[str, float]
    results: list[Result]
