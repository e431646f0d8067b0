"""Event markets: arbitrage arithmetic, fees, venue readers and multi-leg execution."""

from typing import TYPE_CHECKING

from roughtape._core.lazy import load_on_first_use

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

# Loaded on first use, so that pricing a basket loads neither httpx nor SQLite.
_NAMES = {
    "execution.executor": ["SpreadExecutor"],
    "execution.spread": ["OrderReply", "SpreadLeg", "Venue"],
    "execution.spread_result": ["SpreadResult"],
    "execution.strategy": ["EventSumDecision", "EventSumStrategy"],
    "pricing.checker": ["check_constraint"],
    "pricing.fair_value": ["FairValueEstimate", "FairValueEstimator", "fair_value"],
    "pricing.fees": ["trading_fee"],
    "sim.views": ["observed_quotes"],
    "venues.http": ["VenueError"],
    "venues.kalshi": ["KalshiReader"],
    "venues.polymarket": ["PolymarketReader"],
}

load_on_first_use(globals(), "roughtape._worlds.events", _NAMES)
