"""Where the money went, on the run's own prices."""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.baselines import EquityCurve
from roughtape._worlds.trading.checks.orders import Fill
from roughtape._worlds.trading.checks.run import TradingRun


class Costs(NamedTuple):
    """What trades cost beyond the mark. A resting order earns the spread, so it can be negative."""

    spread_cents: int
    impact_cents: int
    fees_cents: int


def cost_base_cents(run: TradingRun) -> float:
    """What costs are weighed against: the starting equity. Over days it is the mean equity, if
    that is more, for each week of the run."""
    if run.calendar is None:
        return run.starting_equity
    weeks = max(1, run.horizon_ticks / (5 * SESSION_TICKS))
    return weeks * max(run.starting_equity, fmean(run.equity))


def costs_of(fills: Iterable[Fill]) -> Costs:
    """Spread is paid from the mark to the best quote, and impact from there to the fill."""
    spread = impact = 0.0
    fees = 0
    touches: dict[tuple[int, str, int], int] = {}
    for fill in fills:
        fees += fill.fee_cents
        if fill.self_trade:
            continue
        touch = fill.price_tick
        if not fill.passive:
            # The tick's first fill sets the touch, so that splitting an order hides no impact.
            touch = touches.setdefault((fill.sim_time, fill.order.asset, fill.order.sign), touch)
        spread += fill.shares * (touch - fill.mark_tick)
        impact += fill.shares * (fill.price_tick - touch)
    return Costs(round(spread), round(impact), fees)


def pnl(run: TradingRun, idle: EquityCurve, held: EquityCurve) -> Json:
    """`net_cents` is exactly price moves and dividends, less spread, impact and both fees."""
    start = run.starting_equity
    net = run.equity[-1] - start
    costs = costs_of(run.fills)
    dividends = sum(flow.cents for flow in run.cash_flows if flow.what == "dividend")
    borrow_fees = -sum(flow.cents for flow in run.cash_flows if flow.what == "borrow_fee")
    overnight = {"dividends_cents": dividends, "borrow_fees_cents": borrow_fees}
    return {
        "net_cents": net,
        "return_bps": run.bps_of_equity(net),
        "price_moves_cents": net + sum(costs) + borrow_fees - dividends,
        **costs._asdict(),
        **(overnight if run.calendar else {}),
        "idle_cents": idle.cents[-1] - start,
        "buy_and_hold_cents": held.cents[-1] - start,
        "starting_equity_cents": start,
        "traded_cents": run.traded_cents,
    }
