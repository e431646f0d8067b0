"""A desk that trades to weights and is not recorded, so that no order or account becomes JSON."""

from typing import final

from roughtape._engine.slots import Slots
from roughtape._worlds.trading.sim.exchange import Desk, Exchange


@final
class WeightsDesk:
    def __init__(self, exchange: Exchange, desk: Desk, slots: Slots) -> None:
        desk.stop_recording()
        self._exchange = exchange
        self._desk = desk
        self._slots = slots
        self._listings = exchange.market.listings
        # As of the last `glance`.
        self.equity = 0
        self.rejected = 0

    def trade(self, weights: list[float]) -> None:
        """After a `glance`. A paused asset gets no order."""
        for asset, weight in self._slots.targets(weights):
            if not self._listings[asset].paused:
                self._desk.broker.reach(self._listings[asset].symbol, weight)

    def glance(self) -> list[float] | None:
        """Open a turn, with `Slots.see`. None, if a fault may hide the truth: use `observe`."""
        desk = self._desk
        desk.blotter.events.clear()
        if desk.faults is not None or self._exchange.feed_frozen:
            return None
        desk.wire.clear()
        seat = desk.account.seat
        self.equity, self.rejected = seat.equity(), desk.broker.count_refusals()
        prices = [float(listing.book.mark) for listing in self._listings]
        # Weights trade whole shares.
        held = [float(holding.shares) for holding in seat.holdings]
        return self._slots.see(prices, held, float(seat.account.cash), float(self.equity))
