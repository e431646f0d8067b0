"""The orders that the broker holds and watches between decisions: stops, legs and fractions."""

from typing import final

from roughtape._engine.book import BUY, MAX_PRICE
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.sim import links
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.execution import Execution
from roughtape._worlds.trading.sim.tickets import Ticket


@final
class HeldOrders:
    """It tells the engine which marks to stop at, so a quiet stop costs nothing in a tick."""

    def __init__(self, market: Market, execution: Execution) -> None:
        self._market = market
        self._execution = execution
        self._blotters = execution.blotters
        self._watched: dict[str, Listing] = {}

    def review(self, *, closing: bool = False) -> None:
        """Act on each asset whose price, position or orders have changed, until nothing does."""
        if not len(self._watched) and not any(len(each.changed) for each in self._blotters):
            return
        for asset, listing in self._watched.items():
            if closing or listing.alerted():
                for blotter in self._blotters:
                    blotter.changed[asset] = None
        while due := [blotter for blotter in self._blotters if blotter.changed]:
            blotter = due[0]
            asset = next(iter(blotter.changed))
            del blotter.changed[asset]
            self._review_asset(blotter, asset, closing)
            self._watch(blotter.account.listings[asset], closing)

    def _review_asset(self, blotter: Blotter, asset: str, closing: bool) -> None:
        listing = blotter.account.listings[asset]
        trading = self._market.is_open and not listing.paused
        tickets = list(blotter.held.get(asset, {}).values())
        rooms: dict[int, int] = {}
        fills_seen = -1
        for ticket in tickets:
            if fills_seen != blotter.fills_made:
                # All at once, so that a bracket never outlives its position by one leg.
                for each in tickets:
                    if each.working and links.has_nothing_to_reduce(blotter, each):
                        links.close(blotter, each, "reduce_only")
                rooms, fills_seen = {}, blotter.fills_made
            if ticket.working and ticket.awaits_trigger and trading:
                self._try_trigger(blotter, ticket, listing.book.mark)
            if not ticket.working or ticket.awaits_trigger:
                continue
            if ticket.request.rests:
                if ticket.id not in rooms:
                    rooms = links.resting_rooms(blotter, asset)
                self._execution.rest(blotter, ticket, rooms[ticket.id])
            elif trading and self._is_due(ticket, closing):
                self._execution.take(blotter, ticket)

    def _try_trigger(self, blotter: Blotter, ticket: Ticket, mark: int) -> None:
        sign = ticket.request.sign
        if ticket.best_mark and (ticket.best_mark - mark) * sign > 0:
            ticket.best_mark = mark
        if (mark - (ticket.stop_tick or 0)) * sign >= 0 and links.room(blotter, ticket):
            blotter.trigger(ticket, mark)
            links.after_trigger(blotter, ticket)

    def _is_due(self, ticket: Ticket, closing: bool) -> bool:
        if ticket.request.time_in_force == "OPG":
            return self._market.open_time > ticket.placed_at
        return closing or ticket.request.time_in_force != "CLS"

    def _watch(self, listing: Listing, closing: bool) -> None:
        """Set the marks at or beyond which the asset needs another review."""
        below, above = 0, MAX_PRICE + 1
        self._watched.pop(listing.symbol, None)
        for blotter in self._blotters:
            for ticket in blotter.held.get(listing.symbol, {}).values():
                self._watched[listing.symbol] = listing
                request, micros = ticket.request, links.room(blotter, ticket)
                falls: list[int] = []
                rises: list[int] = []
                against, in_favour = (rises, falls) if request.sign == BUY else (falls, rises)
                if closing or listing.paused or not self._market.is_open:
                    falls.append(MAX_PRICE)  # Any mark, as soon as it trades again.
                elif ticket.awaits_trigger:
                    if micros:
                        against.append(ticket.stop_tick or 0)
                    if ticket.best_mark:
                        in_favour.append(ticket.best_mark - request.sign)
                elif request.rests:
                    if micros % SHARE and ticket.order.level is None:
                        in_favour.append(request.price_tick or 0)
                elif ticket.triggered or self._is_due(ticket, closing):
                    falls.append(MAX_PRICE)
                below, above = max([below, *falls]), min([above, *rises])
        listing.alert_below, listing.alert_above = below, above
