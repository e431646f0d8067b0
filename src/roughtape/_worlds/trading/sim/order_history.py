"""Looking up a seat's orders, open or closed, and what happened to them, for a front end.

Nothing here changes the run, so nothing here is recorded. It tells the truth: a front end that
shows a broker's faults applies them itself.
"""

from typing import Literal, TypeAlias

import msgspec

from roughtape._worlds.trading.schema import OrderFill
from roughtape._worlds.trading.shares import to_shares
from roughtape._worlds.trading.sim.blotter import Blotter, Change, Update
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.sim.truth import CloseReason

# "held" is a leg whose entry has not filled, and "accepted" an order that waits for the open.
OrderStatus: TypeAlias = Literal[
    "pending_new",
    "accepted",
    "held",
    "new",
    "partially_filled",
    "pending_replace",
    "filled",
    "canceled",
    "replaced",
    "expired",
]


class OrderRecord(msgspec.Struct, frozen=True):
    """An order as it stands. `request` has its terms, and the times are `sim_time`."""

    id: int
    client_order_id: str | None
    request: Request
    status: OrderStatus
    closed_for: CloseReason | None
    qty: float
    filled_qty: float
    average_price_tick: float | None
    stop_tick: int | None
    # The best mark that a trailing stop has seen.
    best_mark_tick: int | None
    placed_at: int
    updated_at: int
    ended_at: int | None
    legs: list[int]
    parent_id: int | None
    replaces: int | None
    replaced_by: int | None
    forced: bool
    # A stale order list leaves it out before this time.
    unlisted_until: int


class OrderEvent(msgspec.Struct, frozen=True):
    """One change, with the order's filled size and the position as they were just after it."""

    sim_time: int
    event: Change
    order_id: int
    filled_qty: float
    average_price_tick: float | None
    position_qty: float
    fill: OrderFill | None


class OrderHistory:
    def __init__(self, blotter: Blotter) -> None:
        self._blotter = blotter

    def order(self, order_id: int) -> OrderRecord | None:
        """None if the id is not this seat's, or the order was refused."""
        ticket = self._blotter.tickets.get(order_id)
        return _record(ticket) if ticket else None

    def orders(self, which: Literal["open", "closed", "all"] = "open") -> list[OrderRecord]:
        """Oldest first, legs included."""
        tickets = self._blotter.working if which == "open" else self._blotter.tickets
        return [_record(t) for t in tickets.values() if which != "closed" or not t.working]

    def events(self, cursor: int = 0) -> tuple[list[OrderEvent], int]:
        """The events from `cursor` on, and the cursor to give next time."""
        updates = self._blotter.updates
        return [self._event(update) for update in updates[cursor:]], len(updates)

    def _event(self, update: Update) -> OrderEvent:
        ticket = self._blotter.tickets.get(update.order_id)
        return OrderEvent(
            sim_time=update.sim_time,
            event=update.change,
            order_id=update.order_id,
            filled_qty=to_shares(update.filled_micros),
            average_price_tick=_average(ticket.fills[: update.fills] if ticket else []),
            position_qty=to_shares(update.position_micros),
            fill=ticket.fills[update.fills - 1] if ticket and "fill" in update.change else None,
        )


def _record(ticket: Ticket) -> OrderRecord:
    bracket, newer = ticket.bracket, ticket.replaced_by
    return OrderRecord(
        id=ticket.id,
        client_order_id=ticket.client_order_id,
        request=ticket.request,
        status=_status(ticket),
        closed_for=ticket.closed_for,
        qty=to_shares(ticket.micros),
        filled_qty=to_shares(ticket.filled),
        average_price_tick=_average(ticket.fills),
        stop_tick=ticket.stop_tick,
        best_mark_tick=ticket.best_mark or None,
        placed_at=ticket.placed_at,
        updated_at=ticket.updated_at,
        ended_at=None if ticket.working else ticket.updated_at,
        legs=[leg.id for leg in bracket.legs] if bracket and ticket.parent_id is None else [],
        parent_id=ticket.parent_id,
        replaces=ticket.replaces.id if ticket.replaces else None,
        replaced_by=newer.id if newer and ticket.closed_for == "replaced" else None,
        forced=ticket.forced,
        unlisted_until=ticket.unlisted_until,
    )


def _status(ticket: Ticket) -> OrderStatus:
    if ticket.status == "filled":
        return "filled"
    if ticket.status == "cancelled":
        reason = ticket.closed_for
        return reason if reason == "replaced" or reason == "expired" else "canceled"
    if ticket.replaced_by and ticket.replaced_by.working:
        return "pending_replace"
    if ticket.filled:
        return "partially_filled"
    if ticket.bracket and ticket.parent_id is not None and not ticket.bracket.entered:
        return "held"
    if ticket.status == "pending":
        return "pending_new"
    return "new" if ticket.released or ticket.request.is_stop else "accepted"


def _average(fills: list[OrderFill]) -> float | None:
    shares = sum(fill["qty"] for fill in fills)
    return round(sum(f["qty"] * f["price_tick"] for f in fills) / shares, 6) if fills else None
