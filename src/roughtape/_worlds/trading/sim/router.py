"""Carrying accepted orders and cancels to the book, after the latency, and booking the fills."""

from collections import deque
from typing import Any

from roughtape._engine.book import BUY, MAX_PRICE, SEAT, Fill, Order
from roughtape._engine.market import Market
from roughtape._engine.takers import VISIBLE_LEVELS
from roughtape._worlds.trading import schema
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.account import Account
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.spec.scenario import Venue


class Blotter:
    """One seat's orders, with the fills and the truth that it has not yet been given."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self.working: dict[int, Ticket] = {}
        self.fills: list[schema.Fill] = []
        self.events: list[truth.Event] = []


class Router:
    """All seats share it, so their messages reach the book in the order in which they were sent."""

    def __init__(self, venue: Venue, market: Market) -> None:
        self._venue = venue
        self._market = market
        self._owners: dict[int, tuple[Blotter, Ticket]] = {}
        # (arrival time, is a cancel, whose, which order)
        self._in_flight: deque[tuple[int, bool, Blotter, Ticket]] = deque()

    @property
    def next_arrival(self) -> int | None:
        return self._in_flight[0][0] if self._in_flight else None

    def send(
        self,
        blotter: Blotter,
        request: Request,
        *,
        client_order_id: str | None = None,
        ack_lost: bool = False,
        unlisted_until: int = 0,
        forced: bool = False,
    ) -> Ticket:
        order = Order(blotter.account.holdings[request.asset], SEAT)
        order.id = self._market.new_id()
        ticket = Ticket(order.id, request, order, client_order_id, unlisted_until, forced)
        self._owners[ticket.id] = blotter, ticket
        blotter.working[ticket.id] = ticket
        blotter.account.tie_up(request, request.qty)
        blotter.events.append(
            truth.Placed(
                sim_time=self._market.time,
                id=ticket.id,
                asset=request.asset,
                side=request.side,
                type=request.type,
                qty=request.qty,
                price_tick=request.price_tick,
                immediate_or_cancel=request.immediate_or_cancel,
                client_order_id=client_order_id,
                ack_lost=ack_lost,
                unlisted_until=unlisted_until,
                forced=forced,
            )
        )
        if forced:
            self._arrive(blotter, ticket)
        else:
            self._post(False, blotter, ticket)
        return ticket

    def send_cancel(self, blotter: Blotter, ticket: Ticket) -> None:
        blotter.events.append(truth.CancelSent(sim_time=self._market.time, id=ticket.id))
        self._post(True, blotter, ticket)

    def deliver(self) -> None:
        """Book what background traders filled, then let in the messages that are due."""
        self._book_fills()
        while self._in_flight and self._in_flight[0][0] <= self._market.time:
            _, is_cancel, blotter, ticket = self._in_flight.popleft()
            if is_cancel:
                self.close(blotter, ticket, "cancelled")
            elif ticket.status == "pending":
                self._arrive(blotter, ticket)

    def close(self, blotter: Blotter, ticket: Ticket, reason: Any) -> None:
        if blotter.working.pop(ticket.id, None) is None:
            return
        del self._owners[ticket.id]
        blotter.account.listings[ticket.request.asset].book.cancel(ticket.order)
        blotter.account.tie_up(ticket.request, -ticket.left)
        ticket.status, ticket.closed_for = "cancelled", reason
        blotter.events.append(truth.Closed(sim_time=self._market.time, id=ticket.id, reason=reason))

    def collar(self, mark: int, sign: int) -> int:
        """The furthest price through the mark that an order may have or reach."""
        if self._venue.collar_frac is None:
            return MAX_PRICE if sign == BUY else 1
        return mark + sign * max(1, round(mark * self._venue.collar_frac))

    def _post(self, is_cancel: bool, blotter: Blotter, ticket: Ticket) -> None:
        if not self._market.is_open:  # The broker holds an order until the open.
            if is_cancel:
                self.close(blotter, ticket, "cancelled")
            else:
                self._in_flight.append((self._market.time, False, blotter, ticket))
            return
        arrival = self._market.time + self._venue.latency_ticks
        self._in_flight.append((arrival, is_cancel, blotter, ticket))
        self.deliver()

    def _arrive(self, blotter: Blotter, ticket: Ticket) -> None:
        request = ticket.request
        listing = blotter.account.listings[request.asset]
        book = listing.book
        blotter.events.append(
            truth.Arrived(
                sim_time=self._market.time,
                id=ticket.id,
                bid_tick=book.bids.touch() or None,
                ask_tick=book.asks.touch() or None,
                mark_tick=book.mark,
                depth=(book.asks if request.sign == BUY else book.bids).shares(VISIBLE_LEVELS),
            )
        )
        ticket.status = "open"
        price = request.price_tick or self.collar(book.mark, request.sign)
        rests = request.price_tick is not None and not request.immediate_or_cancel
        listing.place(ticket.order, request.sign, price, blotter.account.affordable(request), rests)
        self._book_fills()
        if ticket.order.level is None:
            stopped = "self_trade" if ticket.order.stopped else "no_liquidity"
            self.close(blotter, ticket, "paused" if listing.paused else stopped)

    def _book_fills(self) -> None:
        for listing in self._market.listings:
            if fills := listing.book.fills:
                for fill in fills:
                    self._book(fill)
                fills.clear()

    def _book(self, fill: Fill) -> None:
        blotter, ticket = self._owners[fill.order.id]
        request = ticket.request
        fee = blotter.account.charge_fee(fill.price * fill.qty, passive=fill.passive)
        blotter.account.tie_up(request, -fill.qty)
        ticket.filled += fill.qty
        trade: schema.Trade = {"price_tick": fill.price, "qty": fill.qty, "sim_time": fill.time}
        ticket.fills.append(trade)
        if ticket.left == 0:
            ticket.status = "filled"
            del blotter.working[ticket.id], self._owners[ticket.id]
        blotter.fills.append(
            {
                "order_id": ticket.id,
                "asset": request.asset,
                "side": request.side,
                **trade,
                "fee_cents": fee,
                "forced": ticket.forced,
            }
        )
        blotter.events.append(
            truth.Filled(
                sim_time=fill.time,
                id=ticket.id,
                price_tick=fill.price,
                qty=fill.qty,
                fee_cents=fee,
                passive=fill.passive,
                self_trade=fill.self_trade,
                mark_tick=fill.mark,
            )
        )
