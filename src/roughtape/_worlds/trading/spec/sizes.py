"""Counts of shares in a scenario of days, which follow from the prices and the account."""

from math import ceil

from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import MAX_QTY

SHARE_LIMITS = ("max_position", "max_order_size")

# The book is tuned for a stock at this price, and is deep enough for an account up to this size.
_USUAL_PRICE_CENTS, _USUAL_CASH_CENTS = 10_000, 100_000_000
_MAX_SCALE = 2000.0
# A position within the leverage limit stays within the limit in shares after a split or a crash.
_HEADROOM = 4


def size_scale(spec: TradingSpec, asset: str) -> float:
    """What multiplies the book's sizes, so that it is as deep in dollars for any stock.

    For a large account it is deeper, since nobody trades many millions in a small stock.
    """
    price = spec.fundamental[asset].mu
    assert price, "the scenario was not resolved"
    scale = _USUAL_PRICE_CENTS / price * max(1.0, spec.agent.cash / _USUAL_CASH_CENTS)
    return min(_MAX_SCALE, scale)


def share_limit(spec: TradingSpec) -> int:
    """A round limit on a position or an order, which an account within its leverage never meets."""
    cheapest = min(value.mu or 1.0 for value in spec.fundamental.values())
    shares = max(1, ceil(_HEADROOM * spec.agent.cash * spec.risk_mandate.max_leverage / cheapest))
    step = 10 ** max(0, len(str(shares)) - 2)
    return min(MAX_QTY, int(-(-shares // step) * step))
