"""Carrying accepted orders, replacements and cancels to the market, after the latency."""

from typing import final

from roughtape._engine.book import BUY, SEAT, Order
from roughtape._engine.market import Market
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.sim import links, truth
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.execution import Execution
from roughtape._worlds.trading.sim.held import HeldOrders
from roughtape._worlds.trading.sim.tickets import Bracket, Request, Ticket
from roughtape._worlds.trading.spec.scenario import TradingSpec


@final
class _Message:
    def __init__(self, arrival: int, is_cancel: bool, blotter: Blotter, ticket: Ticket) -> None:
        self.arrival = arrival
        self.is_cancel = is_cancel
        self.blotter = blotter
        self.ticket = ticket


@final
class Router:
    """All seats share it, so their messages reach the book in the order in which they were sent."""

    def __init__(self, spec: TradingSpec, market: Market) -> None:
        self._latency_ticks = spec.venue.latency_ticks
        self._horizon = spec.cadence.horizon_ticks
        self._market = market
        self._execution = Execution(spec.venue, market)
        self._held = HeldOrders(market, self._execution)
        self._blotters = self._execution.blotters
        self._in_flight: list[_Message] = []

    @property
    def next_arrival(self) -> int | None:
        return self._in_flight[0].arrival if self._in_flight else None

    def collar(self, mark: int, sign: int) -> int:
        return self._execution.collar(mark, sign)

    def send(
        self,
        blotter: Blotter,
        request: Request,
        *,
        client_order_id: str | None = None,
        ack_lost: bool = False,
        unlisted_until: int = 0,
        forced: bool = False,
        replaces: Ticket | None = None,
        asked_micros: int | None = None,
    ) -> Ticket:
        """Take an order, with its legs. A forced one skips the latency."""
        if blotter not in self._blotters:
            self._blotters.append(blotter)
        ticket = self._ticket(blotter, request, unlisted_until)
        ticket.client_order_id, ticket.forced = client_order_id, forced
        if replaces:
            ticket.replaces, replaces.replaced_by = replaces, ticket
            ticket.parent_id, ticket.asked_micros = replaces.parent_id, asked_micros
            ticket.best_mark = replaces.best_mark
        blotter.add(ticket, ack_lost=ack_lost)
        if not replaces:
            self._add_legs(blotter, ticket, ack_lost)
            links.join_group(blotter, ticket)
        if forced:
            self._arrive(blotter, ticket)
            self._held.review()
        else:
            self._post(False, blotter, ticket)
        return ticket

    def send_cancel(self, blotter: Blotter, ticket: Ticket) -> None:
        if blotter.recorded:
            blotter.events.append(truth.CancelSent(sim_time=self._market.time, id=ticket.id))
        self._post(True, blotter, ticket)

    def deliver(self) -> None:
        """Book background traders' fills, act on held orders, then let in what is due.

        In the last second of a day, it also trades on-close orders and ends day orders.
        """
        for blotter in self._blotters:
            if self._in_flight or len(blotter.working):
                break
        else:
            return
        market = self._market
        self._execution.book_fills()
        self._held.review()
        while self._in_flight and (self._in_flight[0].arrival <= market.time or not market.is_open):
            message = self._in_flight.pop(0)
            blotter, ticket = message.blotter, message.ticket
            if message.is_cancel:
                while ticket.closed_for == "replaced" and ticket.replaced_by:
                    ticket = ticket.replaced_by
                links.close(blotter, ticket, "cancelled")
            elif ticket.status == "pending":
                self._arrive(blotter, ticket)
            self._held.review()
        if market.is_open and market.time in (market.close_time, self._horizon):
            self._end_day()

    def close(self, blotter: Blotter, ticket: Ticket, reason: truth.CloseReason) -> None:
        """End an order at once, on the broker's own decision."""
        links.close(blotter, ticket, reason)
        self._held.review()

    def split(self, asset: str, ratio: int) -> None:
        """Restate working orders in new shares, while the market is closed.

        Each price is rounded away from the market. The orders go back to the book at the open.
        """
        for blotter in self._blotters:
            tickets = [each for each in blotter.working.values() if each.request.asset == asset]
            brackets = {id(each.bracket): each.bracket for each in tickets if each.bracket}
            for bracket in brackets.values():
                bracket.entered, bracket.exited = bracket.entered * ratio, bracket.exited * ratio
            for ticket in tickets:
                blotter.account.listings[asset].book.cancel(ticket.order)
                ticket.request = _after_split(ticket.request, ratio)
                ticket.best_mark = -(-ticket.best_mark // ratio)
                ticket.asked_micros = ticket.asked_micros and ticket.asked_micros * ratio
                blotter.resize(ticket, ticket.filled + ticket.left * ratio, repriced=True)
                if ticket.status == "open":
                    blotter.hold(ticket)

    def _ticket(self, blotter: Blotter, request: Request, unlisted_until: int) -> Ticket:
        order = Order(blotter.account.holdings[request.asset], SEAT)
        order.id = self._market.new_id()
        ticket = Ticket(request, order, self._market.time, unlisted_until)
        if request.trail_bps or request.trail_ticks:
            ticket.best_mark = blotter.account.listings[request.asset].book.mark
        return ticket

    def _add_legs(self, blotter: Blotter, entry: Ticket, ack_lost: bool) -> None:
        for request in entry.request.exits():
            entry.bracket = entry.bracket or Bracket(entry)
            leg = self._ticket(blotter, request, entry.unlisted_until)
            leg.bracket, leg.parent_id = entry.bracket, entry.id
            entry.bracket.legs.append(leg)
            blotter.add(leg, ack_lost=ack_lost)

    def _post(self, is_cancel: bool, blotter: Blotter, ticket: Ticket) -> None:
        arrival = self._market.time + self._latency_ticks
        self._in_flight.append(_Message(arrival, is_cancel, blotter, ticket))
        self.deliver()

    def _arrive(self, blotter: Blotter, ticket: Ticket) -> None:
        if ticket.replaces and not self._swap(blotter, ticket, ticket.replaces):
            return
        request = ticket.request
        ticket.status = "open"
        if ticket.bracket and ticket is ticket.bracket.entry:
            for leg in ticket.bracket.legs:
                if leg.status == "pending":
                    leg.status = "open"
                    blotter.hold(leg)
        paused = blotter.account.listings[request.asset].paused
        linked = request.reduce_only or bool(request.oco) or ticket.micros % SHARE != 0
        if request.deferred or not self._market.is_open or (paused and ticket.replaces):
            blotter.hold(ticket)
        elif paused or not request.rests or request.most_shares:
            self._execution.take(blotter, ticket)
        elif linked:
            blotter.hold(ticket)
        else:
            self._execution.rest(blotter, ticket, ticket.left)
            if request.asset in blotter.held:
                blotter.changed[request.asset] = None

    def _swap(self, blotter: Blotter, new: Ticket, old: Ticket) -> bool:
        """Put a replacement in its order's place in one step, so that the two never both trade."""
        listing = blotter.account.listings[new.request.asset]
        trading = self._market.is_open and not listing.paused
        at_market = old.triggered and old.request.price_tick is None
        micros = old.left if new.asked_micros is None else new.asked_micros - old.filled
        if not old.working or at_market or micros <= 0:
            if not at_market:
                links.close(blotter, old, "cancelled")
            blotter.close(new, "too_late")
            return False
        if trading and self._execution.breaks_post_only(new.request, listing):
            blotter.close(new, "post_only")
            return False
        new.best_mark = old.best_mark
        new.triggered = old.triggered and new.request.stop_tick == old.request.stop_tick
        blotter.close(old, "replaced")
        blotter.resize(new, micros)
        links.join_group(blotter, new)
        if bracket := old.bracket:
            new.bracket = bracket
            bracket.legs = [new if leg is old else leg for leg in bracket.legs]
            if bracket.entry is old:
                bracket.entry = new
                for leg in bracket.legs:
                    leg.parent_id = new.id
            links.fit_legs(blotter, bracket)
        return new.working

    def _end_day(self) -> None:
        self._held.review(closing=True)
        for blotter in self._blotters:
            for ticket in list(blotter.working.values()):
                if ticket.request.time_in_force in ("DAY", "CLS") and ticket.working:
                    blotter.close(ticket, "expired")
            for ticket in list(blotter.working.values()):
                if ticket.bracket and ticket.working:
                    links.fit_legs(blotter, ticket.bracket)
        self._held.review(closing=True)


def _after_split(request: Request, ratio: int) -> Request:
    def divided(price: int | None, *, up: bool) -> int | None:
        return price and max(1, -(-price // ratio) if up else price // ratio)

    buys = request.sign == BUY
    return request.changed(
        micros=request.micros * ratio,
        price_tick=divided(request.price_tick, up=not buys),
        stop_tick=divided(request.stop_tick, up=buys),
        trail_ticks=divided(request.trail_ticks, up=True),
    )
