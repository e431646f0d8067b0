"""The public face of `TradingRun`. It holds no figures of its own, and its names are for ever."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import msgspec

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.run_view import Run
from roughtape._worlds.trading.checks import orders
from roughtape._worlds.trading.checks.run import TradingRun


class Order(msgspec.Struct, frozen=True, kw_only=True):
    """An order that the broker took, and what became of it. Sizes are shares, whole or not.

    - `turn` and `sim_time`: the decision that sent it, and when.
    - `type`: as the broker holds it, so a TARGET is a MARKET order.
    - `price_tick` and `stop_tick`: its limit and its stop as they were sent, in cents, or None.
    - `triggered_at`: when the stop fired.
    - `parent_id` and `replaces`: the ids of its bracket's entry, and of the order that it replaced.
    - `ended_at`: when it filled in full or left the book; None if it outlived the run.
    - `forced`: the broker sent it, to meet a margin call.
    """

    id: int
    client_order_id: str | None
    turn: int
    sim_time: int
    asset: str
    side: Literal["BUY", "SELL"]
    type: str
    qty: float
    price_tick: int | None
    stop_tick: int | None
    triggered_at: int | None
    parent_id: int | None
    replaces: int | None
    filled_qty: float
    ended_at: int | None
    forced: bool


class Fill(msgspec.Struct, frozen=True, kw_only=True):
    """One trade of `order`: `qty` shares at `price_tick` cents.

    `mark_tick` is the mark just before it, so the difference is slippage. `position_after` is in
    the order's asset, and negative when short.
    """

    order: Order
    sim_time: int
    qty: float
    price_tick: int
    mark_tick: int
    fee_cents: int
    position_after: float


class OrderBookRun(Run):
    """A run of the order-book world: what truly happened, whatever the agent was shown.

    A lookup takes any `sim_time`, and gives the state at the end of that second. Between two of
    `times()`, as in a night, it gives that of the earlier one.
    """

    def __init__(self, _recording: Recording, _metrics: Json, _run: TradingRun) -> None:
        super().__init__(_recording, _metrics)
        self._run = _run

    @property
    def assets(self) -> tuple[str, ...]:
        """The scenario's symbols."""
        return tuple(self._run.assets)

    @property
    def end_time(self) -> int:
        """The last `sim_time` that the recording reaches."""
        return self._run.end_time

    @property
    def starting_equity_cents(self) -> int:
        """Equity before the first order."""
        return self._run.starting_equity

    @property
    def orders(self) -> tuple[Order, ...]:
        """The orders that the broker took, in the order sent. Refused ones are in `calls`."""
        return tuple(self._orders.values())

    @property
    def fills(self) -> tuple[Fill, ...]:
        """The account's trades, in order."""
        return self._fills

    @property
    def sessions(self) -> tuple[tuple[int, int], ...]:
        """The `sim_time` of each day's open and close. A run with no calendar is one session."""
        return tuple(self._run.sessions)

    def when(self, sim_time: int) -> str:
        """A time as the card writes it: "t=90" or, with a calendar, "Mon 8 Sep 09:31:30"."""
        return self._run.clock.when(sim_time)

    def times(self) -> Iterator[int]:
        """In order, each `sim_time` at which prices were recorded. They are not evenly spaced."""
        return iter(self._run.times)

    def mark_tick(self, asset: str, sim_time: int) -> int:
        """The asset's price in cents: the mid of other traders' quotes."""
        return self._run.mark(self._known(asset), sim_time)

    def position(self, asset: str, sim_time: int) -> float:
        """The shares held, negative when short."""
        return self._run.position(self._known(asset), sim_time)

    def cash_cents(self, sim_time: int) -> int:
        """The cash, negative when borrowed."""
        return self._run.cash[self._run.index_at(sim_time)]

    def equity_cents(self, sim_time: int) -> int:
        """The cash, and every position at its mark."""
        return self._run.equity[self._run.index_at(sim_time)]

    def _known(self, asset: str) -> str:
        if asset not in self._run.marks:
            raise InvalidArgument(
                f'This run has no asset "{asset}".{suggest(str(asset), self._run.assets)}'
            )
        return asset

    @cached_property
    def _orders(self) -> dict[int, Order]:
        return {order.placed.id: _order(order) for order in self._run.orders}

    @cached_property
    def _fills(self) -> tuple[Fill, ...]:
        return tuple(
            Fill(
                order=self._orders[fill.order.placed.id],
                sim_time=fill.sim_time,
                qty=fill.qty,
                price_tick=fill.price_tick,
                mark_tick=fill.mark_tick,
                fee_cents=fill.fee_cents,
                position_after=fill.position_after,
            )
            for fill in self._run.fills
        )


def _order(order: orders.Order) -> Order:
    placed = order.placed
    return Order(
        id=placed.id,
        client_order_id=placed.client_order_id,
        turn=order.recorded_turn,
        sim_time=order.sim_time,
        asset=order.asset,
        side=placed.side,
        type=placed.type,
        qty=order.qty,
        price_tick=placed.price_tick,
        stop_tick=placed.stop_tick,
        triggered_at=order.triggered.sim_time if order.triggered else None,
        parent_id=placed.parent,
        replaces=placed.replaces,
        filled_qty=order.filled,
        ended_at=order.ended_at,
        forced=placed.forced,
    )
