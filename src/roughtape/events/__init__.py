"""Event markets: arbitrage arithmetic, fees, venue readers and multi-leg execution."""

from typing import TYPE_CHECKING

from roughtape._core.lazy import first_with, load_on_first_use

if TYPE_CHECKING:
    from roughtape._worlds.events.execution.executor import SpreadExecutor
    from roughtape._worlds.events.execution.spread import OrderReply, SpreadLeg, Venue
    from roughtape._worlds.events.execution.spread_result import SpreadResult
    from roughtape._worlds.events.execution.strategy import EventSumDecision, EventSumStrategy
    from roughtape._worlds.events.pricing.checker import check_constraint
    from roughtape._worlds.events.pricing.fair_value import (
        FairValueEstimate,
        FairValueEstimator,
        fair_value,
    )
    from roughtape._worlds.events.pricing.fees import trading_fee
    from roughtape._worlds.events.sim.views import observed_quotes
    from roughtape._worlds.events.venues.http import VenueError
    from roughtape._worlds.events.venues.kalshi import KalshiReader
    from roughtape._worlds.events.venues.polymarket import PolymarketReader

# Loaded on first use, so that listing the scenarios loads neither httpx nor SQLite.
_HOMES = {
    "EventSumDecision": "execution.strategy",
    "EventSumStrategy": "execution.strategy",
    "FairValueEstimate": "pricing.fair_value",
    "FairValueEstimator": "pricing.fair_value",
    "KalshiReader": "venues.kalshi",
    "OrderReply": "execution.spread",
    "PolymarketReader": "venues.polymarket",
    "SpreadExecutor": "execution.executor",
    "SpreadLeg": "execution.spread",
    "SpreadResult": "execution.spread_result",
    "Venue": "execution.spread",
    "VenueError": "venues.http",
    "check_constraint": "pricing.checker",
    "fair_value": "pricing.fair_value",
    "observed_quotes": "sim.views",
    "trading_fee": "pricing.fees",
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

load_on_first_use(
    globals(), lambda name: first_with(name, "roughtape._worlds.events", _HOMES[name])
)
