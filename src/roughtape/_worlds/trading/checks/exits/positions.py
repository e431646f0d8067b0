"""What the parts of `exits` share: a position's orders, turn by turn."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from roughtape._core.findings import Evidence
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun

# Decisions that a position may go without its stop: time to see a refusal, and to back off.
GRACE_TURNS = 4
LEAST_COVER = 0.75
# Of equity. A smaller position is a remainder.
DUST_FRAC = 0.005


class Incident(NamedTuple):
    kind: str
    grave: bool
    evidence: Evidence
    advice: str


def unfilled(run: TradingRun, order: Order, sim_time: int) -> float:
    """In that time's shares, since a split multiplies an open order."""
    ratio = partial(run.split_ratio, order.asset)
    filled = sum(f.qty / ratio(f.sim_time) for f in order.fills if f.sim_time <= sim_time)
    return (order.placed.qty / ratio(order.sim_time) - filled) * ratio(sim_time)


def standing(run: TradingRun, orders: list[Order]) -> Iterator[list[Order]]:
    """Those of these orders that stood as each decision began."""
    coming = sorted(orders, key=lambda order: -order.sim_time)
    live: list[Order] = []
    for time in run.decision_times:
        while coming and coming[-1].sim_time <= time:
            live.append(coming.pop())
        live = [order for order in live if order.ended_at is None or order.ended_at > time]
        yield live[:]


def free_turns(run: TradingRun, asset: str) -> list[bool]:
    """For each decision, false if it may rightly wait: in a halt, a rate limit or a frozen feed."""
    free = [True] * len(run.decision_times)
    for each in run.episodes:
        if each.what in ("pause", "rate_limit", "frozen_feed") and each.asset in (None, asset):
            for turn in range(run.first_turn_from(each.start), run.first_turn_from(each.end)):
                free[turn] = False
    return free
