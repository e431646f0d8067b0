"""One episode of working limit orders in one asset. The single and vector envs both step it."""

from typing import Literal

import msgspec

from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Seed
from roughtape._engine.book import BUY, SELL
from roughtape._worlds.trading.order_types import Replace
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.spec.scenario import TradingSpec

_BPS = 10_000
# Shares that cannot be traded at the end, as in a pause, are charged this much of their price.
UNDONE_FRAC = 0.05


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """To end with `goal` shares, or with a goal of 0 to make a market."""

    spec: TradingSpec
    asset: str
    goal: int
    # The position that is shown as 1, and never passed.
    max_inventory: int
    max_order_size: int
    max_offset_bps: float
    n_steps: int
    levels: int
    inventory_penalty: float = 0.0

    @property
    def sides(self) -> tuple[int, ...]:
        return (BUY, SELL) if not self.goal else (BUY,) if self.goal > 0 else (SELL,)


class OrderLane:
    def __init__(self, task: Task, seed: Seed) -> None:
        self._task, self._sides = task, task.sides
        self._exchange = Exchange(task.spec, seed)
        self._desk = self._exchange.desks[0]
        self._desk.stop_recording()
        self._book = self._desk.account.listings[task.asset].book
        self._arrival = int(self._book.mark)
        self._first_equity = self._desk.account.seat.equity()
        if task.max_inventory * self._arrival > self._desk.account.buying_power():
            raise InvalidArgument(
                f"The account cannot carry {task.max_inventory:,} shares of {task.asset}. "
                'Ask for fewer, or give it more: overrides={"cash": "5m"}.'
            )
        self._steps = 0
        self._cents = self.reward = 0.0
        self.done = False
        self._look()

    @property
    def position(self) -> int:
        return self._desk.account.booked(self._task.asset) // SHARE

    def step(self, action: list[float]) -> None:
        """A price and a size for each side."""
        task, before = self._task, self._cents
        quotes = [
            self._quote(side, *action[2 * at : 2 * at + 2]) for at, side in enumerate(self._sides)
        ]
        # A bid that would meet the old ask waits until that has moved.
        if len(quotes) > 1 and (ask := self._working(SELL)) and quotes[0][1] >= _price(ask):
            quotes.reverse()
        for quote in quotes:
            self._work(*quote)
        self._exchange.advance()
        self._steps += 1
        penalty = task.inventory_penalty * (self.position / task.max_inventory) ** 2
        self.done = self._steps == task.n_steps
        undone_cents = self._finish() if self.done else 0.0
        # Against having traded the whole goal at the arrival price.
        gain = self._desk.account.seat.equity() - self._first_equity
        self._cents = gain - task.goal * (int(self._book.mark) - self._arrival) - undone_cents
        self.reward = self._in_units(self._cents - before) - penalty
        self._look()

    def _in_units(self, cents: float) -> float:
        """Basis points of the goal's worth, or with no goal dollars."""
        goal = abs(self._task.goal)
        return cents * _BPS / (goal * self._arrival) if goal else cents / 100

    def _quote(self, side: int, offset: float, size: float) -> tuple[int, int, int]:
        task = self._task
        price = round(self._mark * (1 - side * offset * task.max_offset_bps / _BPS))
        room = task.max_inventory - side * self.position
        return side, max(1, price), min(room, round(size * task.max_order_size))

    def _work(self, side: int, price: int, shares: int) -> None:
        broker, old = self._desk.broker, self._working(side)
        if old is None:
            if shares > 0:
                broker.submit(Request(self._task.asset, _side(side), shares * SHARE, price))
        elif shares <= 0:
            broker.withdraw(old)
        elif (price, shares * SHARE) != (_price(old), old.left):
            # Its size counts what the old order fills meanwhile, so no limit can be overshot.
            broker.submit(
                Replace(order_id=old.id, price_tick=price, qty=old.filled // SHARE + shares)
            )

    def _working(self, side: int) -> Ticket | None:
        for ticket in self._desk.blotter.working.values():
            if ticket.request.sign == side and ticket.request.price_tick:
                return ticket
        return None

    def _finish(self) -> float:
        """Cancel, and then trade to the goal at market. Gives the charge for what is left."""
        task, broker = self._task, self._desk.broker
        for ticket in list(self._desk.blotter.working.values()):
            broker.withdraw(ticket)
        self._exchange.elapse(task.spec.venue.latency_ticks)
        if gap := task.goal - self.position:
            broker.submit(Request(task.asset, _side(gap), abs(gap) * SHARE))
            self._exchange.elapse(task.spec.venue.latency_ticks)
        return abs(task.goal - self.position) * int(self._book.mark) * UNDONE_FRAC

    def _look(self) -> None:
        """`row` is laid out as `order_envs` reads it."""
        task = self._task
        self._desk.blotter.events.clear()
        observation = self._desk.observe()
        seen = observation["assets"][task.asset]
        self._mark = mark = seen["mark_tick"]
        unit, bps, position = task.max_order_size, _BPS / mark, self.position
        row: list[float] = []
        for side, levels in ((BUY, seen["bids"]), (SELL, seen["asks"])):
            for price, shares in levels[: task.levels]:
                row += side * (mark - price) * bps, shares / unit
            row += [0.0, 0.0] * (task.levels - len(levels))
        for side in self._sides:
            own = self._working(side)
            row += (side * (mark - _price(own)) * bps, own.left / SHARE / unit) if own else (0, 0)
        row += (
            1 - position / task.goal if task.goal else position / task.max_inventory,
            1 - self._steps / task.n_steps,
            (mark / self._arrival - 1) * _BPS,
        )
        self.row = row
        total = self._in_units(self._cents)
        self.info = {
            **({"shortfall_bps": 0.0 - total} if task.goal else {"profit": total}),
            "position": position,
            "rejected": sum(result["accepted"] is False for result in observation["results"]),
        }


def _side(sign: int) -> Literal["BUY", "SELL"]:
    return "BUY" if sign > 0 else "SELL"


def _price(ticket: Ticket) -> int:
    return ticket.request.price_tick or 0
