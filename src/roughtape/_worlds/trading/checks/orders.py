"""An agent's orders, fills and refusals, as a recording tells them."""

from dataclasses import dataclass, field

from roughtape._core.findings import Evidence
from roughtape._worlds.trading.sim.truth import Arrived, Attempt, Closed, Placed, Side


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
    qty: int
    # The position in its asset when it was sent.
    position_before: int
    arrived: Arrived | None = None
    fills: list["Fill"] = field(default_factory=list)
    filled: int = 0
    closed: Closed | None = None
    # The turn of the agent's first cancel, whether or not that came in time.
    cancel_turn: int | None = None
    # The broker's reason code, if it did not take the order.
    refused: str = ""

    @property
    def ended_at(self) -> int | None:
        """When it filled in full or left the book; None if it outlived the recording."""
        if self.closed is not None:
            return self.closed.sim_time
        return self.fills[-1].sim_time if self.filled >= self.qty else None

    @property
    def may_rest(self) -> bool:
        return self.placed.price_tick is not None and not self.placed.immediate_or_cancel

    def __str__(self) -> str:
        if self.refused:
            return f"{self.placed.side} {self.qty:,} {self.asset} (refused: {self.refused})"
        price = self.placed.price_tick
        at = "at market" if price is None else f"at ${price / 100:,.2f}"
        return f"{self.placed.side} {self.qty:,} {self.asset} {at} (order {self.placed.id})"

    def evidence(self, text: str) -> Evidence:
        """Evidence that starts with this order's description."""
        return Evidence(self.turn, self.sim_time, f"{self} {text}")


def refused_order(rejection: "Rejection", attempt: Attempt, held: dict[str, int]) -> Order:
    """What a refused order tried to trade."""
    asset, side, qty, code = attempt.asset, attempt.side, attempt.qty, rejection.code
    placed = Placed(
        sim_time=rejection.sim_time,
        id=-1,
        asset=asset,
        side=side,
        type="MARKET",
        qty=qty,
        price_tick=None,
        immediate_or_cancel=False,
        client_order_id=None,
        ack_lost=False,
        unlisted_until=0,
        forced=False,
    )
    turn, time = rejection.turn, rejection.sim_time
    return Order(placed, turn, time, asset, sign_of(side), qty, held[asset], refused=code)


@dataclass(slots=True, eq=False)
class Fill:
    """One trade. `shares` is negative for a sale, and `mark_tick` is the mark just before it."""

    order: Order
    sim_time: int
    price_tick: int
    qty: int
    shares: int
    fee_cents: int
    passive: bool
    self_trade: bool
    mark_tick: int
    position_after: int

    @property
    def value_cents(self) -> int:
        return self.qty * self.price_tick


@dataclass(slots=True)
class Rejection:
    turn: int
    sim_time: int
    code: str
    message: str
    sent: str
    # The finished order that a cancel named.
    order: Order | None
