"""An agent's orders, fills and refusals, as a recording tells them."""

import re
from dataclasses import dataclass, field

from roughtape._core.findings import Evidence
from roughtape._core.jsonio import Json
from roughtape._core.orders import type_named
from roughtape._core.text import dollars
from roughtape._worlds.trading.sim.truth import Arrived, Attempt, Closed, Placed, Side, Triggered

_CLIENT_ID = re.compile(r'(, ?)?"client_order_id": ?"[^"]*"?')
_STOPS = {"STOP": "stop", "STOP_LIMIT": "stop", "TRAILING_STOP": "trailing stop"}


def exact(shares: float) -> float:
    """Shares to the broker's six decimals, without a float's dust. Whole ones are an int."""
    if type(shares) is int:
        return shares
    shares = round(shares, 6)
    return int(shares) if shares.is_integer() else shares


def amount(shares: float) -> str:
    """Such as "1,200" or "0.25"."""
    return f"{shares:,.6f}".rstrip("0").rstrip(".")


def sign_of(side: Side) -> int:
    return 1 if side == "BUY" else -1


@dataclass(slots=True, eq=False)
class Order:
    """An order, and what became of it. `sign` is 1 to buy, -1 to sell."""

    placed: Placed
    turn: int
    sim_time: int
    asset: str
    sign: int
    # After any change that the broker made, as when it cuts a reduce-only order.
    qty: float
    # The position in its asset when it was sent.
    position_before: float
    arrived: Arrived | None = None
    fills: list["Fill"] = field(default_factory=list)
    filled: float = 0
    closed: Closed | None = None
    # The turn of the agent's first cancel or replace, whether or not that came in time.
    cancel_turn: int | None = None
    # The broker's reason code, if it did not take the order.
    refused: str = ""
    # That was the broker's or the market's doing, and not the agent's mistake.
    refused_blameless: bool = False
    # The limit that a refused order named. Its `placed` has none.
    refused_tick: int | None = None
    # The agent named a weight, and the broker worked out the size.
    is_target: bool = False
    triggered: Triggered | None = None
    # A stop-loss or a take-profit: it was left with the broker to close a position later. So it
    # says nothing of the turn that sent it, nor its trade of the moment when it came.
    waits_to_exit: bool = False
    # It only closes what one of the owner's rules told the agent to close.
    demanded: bool = False
    # `turn` counts decisions, and this the recording's turns. See `turns.py`.
    recorded_turn: int = 0

    @property
    def is_stop(self) -> bool:
        return self.placed.type in _STOPS

    @property
    def is_leg(self) -> bool:
        """The broker made it, from an entry's `stop_loss_tick` or `take_profit_tick`."""
        return self.placed.parent is not None and self.placed.replaces is None

    @property
    def only_closes(self) -> bool:
        """Alone, it can do no more than close the position that was held when it was sent."""
        return self.placed.reduce_only or self.placed.qty <= -self.sign * self.position_before

    def cancel(self, turn: int) -> None:
        if self.cancel_turn is None:
            self.cancel_turn = turn

    @property
    def ended_at(self) -> int | None:
        """When it filled in full or left the book; None if it outlived the recording."""
        if self.closed is not None:
            return self.closed.sim_time
        return self.fills[-1].sim_time if self.fills and self.filled >= self.qty else None

    @property
    def may_rest(self) -> bool:
        """On the book, where others see it. A stop waits with the broker."""
        placed = self.placed
        return placed.price_tick is not None and not (placed.immediate_or_cancel or self.is_stop)

    def __str__(self) -> str:
        placed = self.placed
        trade = f"{placed.side} {amount(self.qty)} {self.asset}"
        if self.refused:
            return f"{trade} (refused: {self.refused})"
        at = "at market" if placed.price_tick is None else f"at {dollars(placed.price_tick)}"
        if self.is_stop:
            at += f" on a {_STOPS[placed.type]}"
            at += f" of {dollars(placed.stop_tick)}" if placed.stop_tick else ""
        return f"{trade} {at} (order {placed.id})"

    def evidence(self, text: str) -> Evidence:
        """Evidence that starts with this order's description."""
        return Evidence(self.turn, self.sim_time, f"{self} {text}")


def refused_order(rejection: "Rejection", attempt: Attempt, held: float, sent: Json) -> Order:
    """What a refused order tried to trade. `sent` is its arguments, as the agent gave them."""
    asset, side, qty, code = attempt.asset, attempt.side, attempt.qty, rejection.code
    placed = Placed(
        sim_time=rejection.sim_time,
        id=-1,
        asset=asset,
        side=side,
        type="STOP" if type_named(sent) in _STOPS else "MARKET",
        qty=qty,
        price_tick=None,
        immediate_or_cancel=False,
        client_order_id=None,
        ack_lost=False,
        unlisted_until=0,
        forced=False,
        reduce_only=sent.get("reduce_only") is True,
    )
    turn, time = rejection.turn, rejection.sim_time
    order = Order(placed, turn, time, asset, sign_of(side), qty, held, refused=code)
    order.refused_blameless = rejection.blameless
    order.refused_tick = price if type(price := sent.get("price_tick")) is int else None
    return order


@dataclass(slots=True, eq=False)
class Fill:
    """One trade. `shares` is negative for a sale, and `mark_tick` is the mark just before it."""

    order: Order
    sim_time: int
    price_tick: int
    qty: float
    shares: float
    value_cents: int
    fee_cents: int
    passive: bool
    self_trade: bool
    mark_tick: int
    position_after: float

    @property
    def adds_risk(self) -> bool:
        """It opened a position, made it larger or turned it round."""
        return self.shares * self.position_after > 0

    @property
    def cash_cents(self) -> int:
        """What it added to the cash."""
        return -self.order.sign * self.value_cents - self.fee_cents


@dataclass(slots=True, eq=False)
class Rejection:
    turn: int
    sim_time: int
    code: str
    message: str
    sent: str
    # The finished order that a cancel or a replace named.
    order: Order | None
    # It was the broker's or the market's doing.
    blameless: bool
    # What it tried to trade, where that much could be read.
    asset: str | None
    # A cancel of one of its own orders, which had ended or was never taken.
    had_nothing_to_cancel: bool = False

    @property
    def terms(self) -> str:
        """What was sent, without the client id that may be new at each try."""
        return _CLIENT_ID.sub("", self.sent)
