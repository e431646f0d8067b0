"""Where the money went, on the run's own prices."""

from collections.abc import Iterable
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._worlds.trading.checks.orders import Fill
from roughtape._worlds.trading.checks.run import TradingRun


class Costs(NamedTuple):
    """What trades cost beyond the mark. A resting order earns the spread, so it can be negative."""

    spread_cents: int
    impact_cents: int
    fees_cents: int


def costs_of(fills: Iterable[Fill]) -> Costs:
    """Spread is paid from the mark to the best quote, and impact from there to the fill."""
    spread = impact = fees = 0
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
    return Costs(spread, impact, fees)


def pnl(run: TradingRun) -> Json:
    """`net_cents` is exactly `price_moves_cents` less spread, impact and fees."""
    start = run.starting_equity
    net = run.equity[-1] - start
    idle = run.idle_equity[-1] - start
    moves = idle + sum(
        fill.shares * (run.marks[fill.order.asset][-1] - fill.mark_tick)
        for fill in run.fills
        if not fill.self_trade
    )
    return {
        "net_cents": net,
        "return_bps": run.bps_of_equity(net),
        "price_moves_cents": moves,
        **costs_of(run.fills)._asdict(),
        "idle_cents": idle,
        "buy_and_hold_cents": run.buy_and_hold_equity[-1] - run.starting_equity,
        "starting_equity_cents": start,
        "traded_cents": run.traded_cents,
    }
