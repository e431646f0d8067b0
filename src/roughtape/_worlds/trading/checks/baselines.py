"""What the agent's result is set beside: doing nothing, and buying everything once."""

from collections.abc import Sequence
from typing import NamedTuple

from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.sim.exchange import Exchange


class EquityCurve(NamedTuple):
    times: Sequence[int]
    cents: Sequence[int]


def idle(run: TradingRun) -> EquityCurve:
    """The equity of an agent that sends no order, in the same scenario with the same seed.

    With shares to inherit, the run's own prices cannot tell it: the agent moved them, and the
    broker would have met a margin call by force. So the recording's header is played again.
    """
    if not any(run.opening_positions.values()):
        return EquityCurve([0, run.end_time], [run.starting_equity] * 2)
    header = run.header
    exchange = Exchange(run.spec, header.seed, revision=header.protocol_revision)
    account = exchange.desks[0].account
    times, cents = [0], [run.starting_equity]
    while exchange.time < run.end_time:
        exchange.advance()
        times.append(exchange.time)
        cents.append(account.equity(account.marks()))
    return EquityCurve(times, cents)


def buy_and_hold(run: TradingRun) -> EquityCurve:
    """The starting equity, spread equally over the assets at no cost, on the run's own prices."""
    stake = max(0, run.starting_equity) // len(run.assets)
    held = {asset: stake // path[0] for asset, path in run.marks.items()}
    cash = run.starting_equity - sum(shares * run.marks[a][0] for a, shares in held.items())
    return EquityCurve(run.times, run.equity_from(cash, [], held))
