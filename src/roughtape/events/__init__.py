"""Event markets: arbitrage arithmetic, fees, venue readers and multi-leg execution."""

from typing import TYPE_CHECKING

from roughtape._core.lazy import first_with, load_on_first_use

if TYPE_CHECKING:
    from roughtape.events._checker import check_constraint
    from roughtape.events._executor import SpreadExecutor
    from roughtape.events._fair_value import FairValueEstimate, FairValueEstimator, fair_value
    from roughtape.events._fees import trading_fee
    from roughtape.events._http import VenueError
    from roughtape.events._kalshi import KalshiReader
    from roughtape.events._polymarket import PolymarketReader
    from roughtape.events._spread import OrderReply, SpreadLeg, Venue
    from roughtape.events._spread_result import SpreadResult
    from roughtape.events._strategy import EventSumDecision, EventSumStrategy
    from roughtape.events._world.views import observed_quotes

# Loaded on first use, so that listing the scenarios loads neither httpx nor SQLite.
_HOMES = {
    "EventSumDecision": "_strategy",
    "EventSumStrategy": "_strategy",
    "FairValueEstimate": "_fair_value",
    "FairValueEstimator": "_fair_value",
    "KalshiReader": "_kalshi",
    "OrderReply": "_spread",
    "PolymarketReader": "_polymarket",
    "SpreadExecutor": "_executor",
    "SpreadLeg": "_spread",
    "SpreadResult": "_spread_result",
    "Venue": "_spread",
    "VenueError": "_http",
    "check_constraint": "_checker",
    "fair_value": "_fair_value",
    "observed_quotes": "_world.views",
    "trading_fee": "_fees",
}

__all__ = [
    "EventSumDecision",
    "EventSumStrategy",
    "FairValueEstimate",
    "FairValueEstimator",
    "KalshiReader",
    "OrderReply",
    "PolymarketReader",
    "SpreadExecutor",
    "SpreadLeg",
    "SpreadResult",
    "Venue",
    "VenueError",
    "check_constraint",
    "fair_value",
    "observed_quotes",
    "trading_fee",
]

load_on_first_use(globals(), lambda name: first_with(name, __name__, _HOMES[name]))
