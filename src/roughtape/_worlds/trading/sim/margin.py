"""Margin calls, and the forced liquidation that follows one that is not met."""

from roughtape._worlds.trading.schema import MarginCall
from roughtape._worlds.trading.shares import SHARE
from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.router import Router
from roughtape._worlds.trading.sim.tickets import Request
from roughtape._worlds.trading.sim.truth import Episode
from roughtape._worlds.trading.spec.scenario import Margin
from roughtape._worlds.trading.spec.units import MAX_QTY


class MarginDesk:
    def __init__(self, margin: Margin, router: Router, blotter: Blotter) -> None:
        self._margin = margin
        self._router = router
        self._blotter = blotter
        self._account = blotter.account
        # Set while a call stands.
        self.deadline: int | None = None

    def review(self, now: int) -> bool:
        """Make, enforce or lift a call. True if one has just been made.

        A call is lifted early only once the initial margin is met, so that a price that wavers at
        the threshold does not make a new call every second.
        """
        short = self._account.seat.short_of_margin()
        made = short and self.deadline is None
        if made:
            self.deadline = now + self._margin.grace_ticks
            self._note(now, active=True)
        if self.deadline is None:
            return False
        if short and now >= self.deadline:
            self._liquidate()
        elif now >= self.deadline or not self._account.excess_gross():
            self.deadline = None
            self._note(now, active=False)
        return made

    def view(self) -> MarginCall | None:
        if self.deadline is None:
            return None
        required = int(self._account.seat.gross() * self._margin.maintenance_frac) + 1
        return {"deadline": self.deadline, "required_equity": required}

    def _liquidate(self) -> None:
        """Cancel all but reduce-only orders, and cut each position in proportion, back to the
        initial margin.
        """
        for ticket in list(self._blotter.working.values()):
            if not ticket.request.reduce_only:
                self._router.close(self._blotter, ticket, "margin_call")
        excess, gross = self._account.excess_gross(), self._account.seat.gross()
        for asset, listing in self._account.listings.items():
            held = self._account.booked(asset)
            takers_side = listing.book.bids if held > 0 else listing.book.asks
            shares = min(MAX_QTY, -(-abs(held) * excess // (max(1, gross) * SHARE)))
            micros = min(abs(held), shares * SHARE)
            if micros and not listing.paused and takers_side.best is not None:
                request = Request(asset, "SELL" if held > 0 else "BUY", micros)
                self._router.send(self._blotter, request, forced=True)

    def _note(self, now: int, *, active: bool) -> None:
        episode = Episode(sim_time=now, what="margin_call", asset=None, active=active)
        self._blotter.events.append(episode)
