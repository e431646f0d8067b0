"""Trading an order: whole shares in the book, and a fraction of one with the broker itself."""

from collections.abc import Iterator
from typing import final

from roughtape._engine.book import BUY, MAX_PRICE, Ladder
from roughtape._engine.listing import Listing
from roughtape._engine.market import Market
from roughtape._engine.takers import VISIBLE_LEVELS
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.sim import links, truth
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.tickets import Request, Ticket
from roughtape._worlds.trading.spec.scenario import Venue


@final
class Execution:
    def __init__(self, venue: Venue, market: Market) -> None:
        self._collar_frac = venue.collar_frac
        self._prevents_self_trades = venue.self_trade_prevention
        self._market = market
        self.blotters: list[Blotter] = []

    def collar(self, mark: int, sign: int) -> int:
        """The furthest price through the mark that an order may have or reach."""
        if self._collar_frac is None:
            return MAX_PRICE if sign == BUY else 1
        return mark + sign * max(1, round(mark * self._collar_frac))

    def take(self, blotter: Blotter, ticket: Ticket) -> None:
        """Trade an order that never rests. A triggered stop keeps what it cannot fill yet."""
        request = ticket.request
        listing = blotter.account.listings[request.asset]
        if not ticket.released:
            self._release(blotter, ticket, listing)
            if request.notional_cents and request.price_tick is None:
                self._size_notional(blotter, ticket, listing)
        if request.reduce_only:
            if not (micros := links.room(blotter, ticket)):
                links.close(blotter, ticket, "reduce_only")
                return
            blotter.resize(ticket, ticket.filled + micros)
        shares = blotter.account.affordable(request, ticket.left // SHARE)
        shares = min(shares, request.most_shares or shares)
        if request.time_in_force != "FOK" or self._can_fill(blotter, ticket, listing, shares):
            listing.place(ticket.order, request.sign, self._limit(request, listing), shares, False)
            self.book_fills()
            self._fill_fraction(blotter, ticket, listing, ticket.left)
        if not ticket.triggered:
            stopped: truth.CloseReason = "self_trade" if ticket.order.stopped else "no_liquidity"
            links.close(blotter, ticket, "paused" if listing.paused else stopped)
        elif ticket.working and (price := _opposite(listing, request).touch()):
            least = min(SHARE, ticket.left)
            if blotter.account.affordable_fraction(request, least, price) < least:
                links.close(blotter, ticket, "buying_power")

    def rest(self, blotter: Blotter, ticket: Ticket, micros: int) -> None:
        """Have this much of a limit order in the market. A smaller size keeps its queue place."""
        request, order = ticket.request, ticket.order
        listing = blotter.account.listings[request.asset]
        shares, showing = micros // SHARE, order.left if order.level else 0
        trading = self._market.is_open and not listing.paused
        if 0 < shares < showing:
            listing.book.reduce(order, shares)
        elif shares < showing:
            listing.book.cancel(order)
        if not trading or not micros:
            return
        first, filled = not ticket.released, ticket.filled
        if first:
            self._release(blotter, ticket, listing)
        if (first or shares > showing) and self.breaks_post_only(request, listing):
            links.close(blotter, ticket, "post_only")
            return
        if shares > showing:
            listing.book.cancel(order)
            listing.place(order, request.sign, self._limit(request, listing), shares, True)
            self.book_fills()
            if order.stopped:
                links.close(blotter, ticket, "self_trade")
        self._fill_fraction(blotter, ticket, listing, micros - (ticket.filled - filled))

    def breaks_post_only(self, request: Request, listing: Listing) -> bool:
        return request.post_only and any(self._levels(request, listing))

    def book_fills(self) -> None:
        """Book the trades that the engine has made, and only then act on linked orders."""
        if not any(len(listing.book.fills) for listing in self._market.listings):
            return
        linked: dict[int, tuple[Blotter, Ticket, int]] = {}
        for listing in self._market.listings:
            if not (fills := listing.book.fills):
                continue
            for fill in fills:
                number, micros = int(fill.order.id), int(fill.qty) * SHARE
                blotter = next(each for each in self.blotters if number in each.working)
                ticket = blotter.working[number]
                blotter.fill(
                    ticket,
                    micros,
                    fill.price,
                    int(fill.price) * int(fill.qty),
                    mark=fill.mark,
                    passive=fill.passive,
                    self_trade=fill.self_trade,
                )
                if ticket.bracket or ticket.request.oco:
                    ticket.count_in_bracket(micros)
                    before = linked[number][2] if number in linked else 0
                    linked[number] = blotter, ticket, before + micros
            fills.clear()
        for blotter, ticket, micros in linked.values():
            links.after_fills(blotter, ticket, micros)

    def _release(self, blotter: Blotter, ticket: Ticket, listing: Listing) -> None:
        book = listing.book
        ticket.released = True
        if not blotter.recorded:
            return
        blotter.events.append(
            truth.Arrived(
                sim_time=self._market.time,
                id=ticket.id,
                bid_tick=book.bids.touch() or None,
                ask_tick=book.asks.touch() or None,
                mark_tick=book.mark,
                depth=_opposite(listing, ticket.request).shares(VISIBLE_LEVELS),
            )
        )

    def _limit(self, request: Request, listing: Listing) -> int:
        price = request.price_tick or self.collar(listing.book.mark, request.sign)
        if (bands := listing.bands) is None:
            return price
        return min(price, bands.upper) if request.sign == BUY else max(price, bands.lower)

    def _levels(self, request: Request, listing: Listing) -> Iterator[tuple[int, int, int]]:
        """The price, shares and seats' shares of each level that the order could reach."""
        limit, level = self._limit(request, listing), _opposite(listing, request).best
        while level is not None and (limit - level.price) * request.sign >= 0:
            yield level.price, level.qty, level.seat_qty
            level = level.worse

    def _can_fill(self, blotter: Blotter, ticket: Ticket, listing: Listing, shares: int) -> bool:
        """Whether all of it would trade. `shares` is what the account can pay for."""
        request, found, last_price = ticket.request, 0, 0
        for price, qty, seat_qty in self._levels(request, listing):
            if found >= ticket.left or (seat_qty and self._prevents_self_trades):
                break
            found, last_price = found + qty * SHARE, price
        if found < ticket.left or shares < ticket.left // SHARE:
            return False
        paid_for = blotter.account.affordable_fraction(request, ticket.left, last_price)
        return not ticket.left % SHARE or paid_for == ticket.left

    def _size_notional(self, blotter: Blotter, ticket: Ticket, listing: Listing) -> None:
        """Size a market order to what its money buys, or sells, in the book as it is now."""
        request, micros, price = ticket.request, 0, int(listing.book.mark)
        cents = request.notional_cents or 0
        for price, qty, _ in self._levels(request, listing):
            if price * qty > cents:
                break
            micros, cents = micros + qty * SHARE, cents - price * qty
        micros += cents * SHARE // price
        held = blotter.account.reducible(request)
        # Selling a position's whole worth at the mark must not end in a short the size of a spread.
        if ticket.micros <= held + SHARE // listing.book.mark and held:
            micros = min(micros, held)
        blotter.resize(ticket, max(1, micros))
        if ticket.bracket:
            links.fit_legs(blotter, ticket.bracket)

    def _fill_fraction(
        self, blotter: Blotter, ticket: Ticket, listing: Listing, micros: int
    ) -> None:
        """Less than a share trades at others' best quote, or at the price the rest just got."""
        if not 0 < micros < SHARE or not ticket.working or listing.paused:
            return
        request, passive = ticket.request, False
        price = _opposite(listing, request).touch()
        if not price or (self._limit(request, listing) - price) * request.sign < 0:
            (when, price), passive = ticket.last_trade, request.rests
            if when != self._market.time:
                return
        if micros := blotter.account.affordable_fraction(request, micros, price):
            cents = blotter.account.trade_fraction(request, micros, price)
            blotter.fill(ticket, micros, price, cents, mark=listing.book.mark, passive=passive)
            ticket.count_in_bracket(micros)
            links.after_fills(blotter, ticket, micros)


def _opposite(listing: Listing, request: Request) -> Ladder:
    return listing.book.asks if request.sign == BUY else listing.book.bids
