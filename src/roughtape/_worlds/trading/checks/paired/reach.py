"""How far each order would take a position: where it stands if all on that side fills.

That is what the agent chose, whatever its luck with fills. Shares are those of the run's start, so
that a split changes nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun


class Reach:
    def __init__(self, run: TradingRun) -> None:
        self.run = run

    @cached_property
    def of(self) -> dict[Order, float]:
        """For each bet, in the order sent. A stop is none, even one that opens a position."""
        run, found = self.run, {}
        live: dict[tuple[str, int], list[Order]] = defaultdict(list)
        for order in run.attempts:
            if order.waits_to_exit or order.is_stop:
                continue
            side, time, held = (order.asset, order.sign), order.sim_time, order.position_before
            live[side] = [one for one in live[side] if _is_live(one, time, order.turn)] + [order]
            found[order] = _carried(held, live[side], time) / run.split_ratio(order.asset, time)
        return found

    def held(self, asset: str, sim_time: int) -> float:
        return self.run.position(asset, sim_time) / self.run.split_ratio(asset, sim_time)

    def standing(self, asset: str, sign: int, sim_time: int) -> float:
        """With the orders that rest from before this time."""
        run, turn = self.run, self.run.turn_at(sim_time) - 1
        sent = (o for o in self.of if (o.asset, o.sign) == (asset, sign) and o.sim_time < sim_time)
        live = [order for order in sent if _is_live(order, sim_time, turn)]
        shares = _carried(run.position(asset, sim_time), live, sim_time)
        return shares / run.split_ratio(asset, sim_time)

    def farthest(self, asset: str, sign: int, start: int, end: int) -> float:
        """On one side, by any order or position from `start` to `end`."""
        run = self.run
        found = [self.standing(asset, sign, start)]
        found += [self.held(asset, time) for time, _ in run.steps[asset] if start <= time <= end]
        found += [
            shares
            for order, shares in self.of.items()
            if order.asset == asset and start <= order.sim_time <= end
        ]
        return sign * max(sign * shares for shares in found)

    def cents(self, asset: str, shares: float, sim_time: int) -> float:
        return shares * self.run.worth(asset, 0, sim_time)


def _is_live(order: Order, sim_time: int, turn: int) -> bool:
    if order.refused or (order.cancel_turn is not None and order.cancel_turn <= turn):
        return False
    return order.ended_at is None or order.ended_at > sim_time


def _carried(held: float, orders: Iterable[Order], sim_time: int) -> float:
    for order in orders:
        left = order.placed.qty - sum(f.qty for f in order.fills if f.sim_time <= sim_time)
        if order.placed.reduce_only:
            left = min(left, max(0, -order.sign * held))
        held += order.sign * left
    return held
