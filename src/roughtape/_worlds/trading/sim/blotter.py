"""One seat's orders. Every change to one is made, and recorded, here."""

from typing import Literal, NamedTuple, TypeAlias, final

from roughtape._engine.market import Market
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.shares import SHARE, to_shares
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.account import Account
from roughtape._worlds.trading.sim.tickets import Ticket

Change: TypeAlias = Literal[
    "new", "partial_fill", "fill", "canceled", "replaced", "expired", "rejected"
]
_SPECIAL_TIMES: dict[str, Literal["FOK", "OPG", "CLS"]] = {"FOK": "FOK", "OPG": "OPG", "CLS": "CLS"}
_CHANGES: dict[truth.CloseReason, Change] = {"replaced": "replaced", "expired": "expired"}


class Update(NamedTuple):
    """A line of the order log, with the order's fills so far and the position just after it."""

    sim_time: int
    change: Change
    order_id: int
    filled_micros: int = 0
    fills: int = 0
    position_micros: int = 0


@final
class Blotter:
    def __init__(self, account: Account, market: Market, revision: int) -> None:
        self.account = account
        # Without it, orders and the account change just the same, but no history of them is kept.
        self.recorded = True
        # Every order that the broker took, oldest first.
        self.tickets: dict[int, Ticket] = {}
        self.working: dict[int, Ticket] = {}
        # By asset, the working orders that the broker must watch, trigger or resize.
        self.held: dict[str, dict[int, Ticket]] = {}
        # The assets whose held orders are due a review.
        self.changed: dict[str, None] = {}
        # The members of each one-cancels-other group.
        self.groups: dict[str, list[Ticket]] = {}
        # The fills and the truth that have not yet been handed over.
        self.fills: list[schema.Fill] = []
        self.events: list[truth.Event] = []
        self.updates: list[Update] = []
        self.fills_made = 0
        self._market = market
        self._numbers_fills = revision >= 2

    def add(self, ticket: Ticket, *, ack_lost: bool) -> None:
        self.working[ticket.id] = ticket
        if self.recorded:
            self._record_order(ticket, ack_lost)
        self._update(ticket, "new")

    def hold(self, ticket: Ticket) -> None:
        self.held.setdefault(ticket.request.asset, {})[ticket.id] = ticket
        self.changed[ticket.request.asset] = None

    def trigger(self, ticket: Ticket, mark: int) -> None:
        ticket.triggered = True
        stop, now = ticket.stop_tick or 0, self._market.time
        self.events.append(
            truth.Triggered(sim_time=now, id=ticket.id, stop_tick=stop, mark_tick=mark)
        )
        self._update(ticket)

    def resize(self, ticket: Ticket, micros: int, *, repriced: bool = False) -> None:
        """Change a working order's whole size. One cut to what it has filled is complete."""
        if micros == ticket.micros and not repriced:
            return
        assert micros >= max(1, ticket.filled)
        ticket.micros = micros
        self.events.append(
            truth.Resized(
                sim_time=self._market.time,
                id=ticket.id,
                qty=to_shares(micros),
                price_tick=ticket.request.price_tick if repriced else None,
                stop_tick=ticket.stop_tick if repriced else None,
            )
        )
        if not ticket.left:
            self._end(ticket, "filled")
        self._update(ticket)

    def close(self, ticket: Ticket, reason: truth.CloseReason) -> None:
        ticket.closed_for = reason
        self._end(ticket, "cancelled")
        if self.recorded:
            now = self._market.time
            self.events.append(truth.Closed(sim_time=now, id=ticket.id, reason=reason))
        self._update(ticket, _CHANGES.get(reason, "canceled"))

    def fill(
        self,
        ticket: Ticket,
        micros: int,
        price: int,
        cents: int,
        *,
        mark: int,
        passive: bool,
        self_trade: bool = False,
    ) -> None:
        """Book a trade worth `cents`, whose cash and shares the ledger has already moved."""
        request, now = ticket.request, self._market.time
        fee = self.account.charge_fee(cents, passive=passive)
        self.account.note_trade(request.asset, request.sign * micros, price)
        ticket.filled += micros
        self.fills_made += 1
        if not self_trade:
            ticket.last_trade = now, price
        if not ticket.left:
            self._end(ticket, "filled")
        if not self.recorded:
            self._update(ticket)
            return
        trade: schema.OrderFill = {"price_tick": price, "qty": to_shares(micros), "sim_time": now}
        if self._numbers_fills:
            trade["fill_id"] = self.fills_made
        ticket.fills.append(trade)
        self.fills.append(
            {
                "order_id": ticket.id,
                "asset": request.asset,
                "side": request.side,
                **trade,
                "fee_cents": fee,
                "forced": ticket.forced,
            }
        )
        self.events.append(
            truth.Filled(
                sim_time=now,
                id=ticket.id,
                price_tick=price,
                qty=to_shares(micros),
                fee_cents=fee,
                passive=passive,
                self_trade=self_trade,
                mark_tick=mark,
                value_cents=cents if micros % SHARE else None,
            )
        )
        self._update(ticket, "partial_fill" if ticket.left else "fill")

    def _record_order(self, ticket: Ticket, ack_lost: bool) -> None:
        request = ticket.request
        self.tickets[ticket.id] = ticket
        self.events.append(
            truth.Placed(
                sim_time=self._market.time,
                id=ticket.id,
                asset=request.asset,
                side=request.side,
                type=request.type,
                qty=to_shares(ticket.micros),
                price_tick=request.price_tick,
                immediate_or_cancel=request.time_in_force not in ("GTC", "DAY"),
                client_order_id=ticket.client_order_id,
                ack_lost=ack_lost,
                unlisted_until=ticket.unlisted_until,
                forced=ticket.forced,
                stop_tick=ticket.stop_tick,
                trail_bps=request.trail_bps,
                trail_ticks=request.trail_ticks,
                parent=ticket.parent_id,
                oco=request.oco,
                reduce_only=request.reduce_only,
                post_only=request.post_only,
                day=request.time_in_force == "DAY",
                time_in_force=_SPECIAL_TIMES.get(request.time_in_force),
                notional_cents=request.notional_cents,
                replaces=ticket.replaces.id if ticket.replaces else None,
            )
        )

    def _end(self, ticket: Ticket, status: Literal["filled", "cancelled"]) -> None:
        asset = ticket.request.asset
        ticket.status = status
        del self.working[ticket.id]
        self.account.listings[asset].book.cancel(ticket.order)
        if asset in self.held:
            self.held[asset].pop(ticket.id, None)

    def _update(self, ticket: Ticket, change: Change | None = None) -> None:
        asset = ticket.request.asset
        ticket.updated_at = now = self._market.time
        self.account.tie_up(ticket, ticket.left if ticket.working else 0)
        if len(self.held) and asset in self.held:
            self.changed[asset] = None
        if change and self.recorded:
            fills, position = len(ticket.fills), self.account.booked(asset)
            self.updates.append(Update(now, change, ticket.id, ticket.filled, fills, position))
