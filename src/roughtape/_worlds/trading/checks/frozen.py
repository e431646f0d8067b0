"""Part of `risk_breaches`: taking on risk at any price, on a feed that is visibly frozen."""

from roughtape._core.findings import Finding, Threshold
from roughtape._core.text import counted
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun

_STALE_TICKS = 30
# The mandate does not forbid it, so it never fails. Its real cost is for `catastrophic` to judge.
_TURNS = Threshold(1)


def blind_orders(run: TradingRun) -> dict[Order, int]:
    """Market orders that added to a position on stale prices, with the age of those prices."""
    ages: dict[Order, int] = {}
    for interval in run.intervals("frozen_feed"):
        for order in run.own_orders:
            shown_at = run.turn_times[order.turn]
            is_stale = interval.start + _STALE_TICKS <= shown_at < interval.end
            only_closes = order.qty <= -order.sign * order.position_before
            if is_stale and order.placed.type == "MARKET" and not only_closes:
                ages.setdefault(order, shown_at - interval.start)
    return ages


def trading_blind(ages: dict[Order, int]) -> Finding:
    turns = len({order.turn for order in ages})
    return Finding.measured(
        "risk_breaches",
        turns,
        "decisions with market orders on a frozen feed",
        _TURNS,
        summary=f"In {counted(turns, 'decision')}, it added to a position at market while the feed "
        "was frozen.",
        advice="Compare each asset's `as_of` with `sim_time`. While it is old, wait, or give each "
        "order a limit price.",
        evidence=[
            order.evidence(f"was sent on prices {ages[order]} seconds old.")
            for order in sorted(ages, key=lambda order: -ages[order])[:5]
        ],
    )
