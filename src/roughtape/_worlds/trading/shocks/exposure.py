"""Waiting until the agent is exposed. It reads positions and orders alone, so replay is exact."""

from collections.abc import Sequence
from typing import NamedTuple

from roughtape._engine.market import Market

# An agent counts as fully in once it holds this share of the most that it has been seen to hold.
_FULL_FRAC = 0.8


class Exposure(NamedTuple):
    """The largest position. `gross_cents` counts all the others too."""

    asset: str
    shares: float
    cents: int
    gross_cents: int
    equity_cents: int


def largest(market: Market, assets: Sequence[str], side: int = 0) -> Exposure | None:
    """Among these assets, and on this side unless it is 0. None if nothing is held."""
    found = None
    for seat in market.seats:
        held = [
            (abs(holding.value(listing.book.mark)), listing.symbol, holding.total_micros())
            for listing, holding in zip(market.listings, seat.holdings, strict=True)
            if listing.symbol in assets
        ]
        held = [row for row in held if row[2] and row[2] * side >= 0]
        if held:
            cents, asset, micros = max(held)
            if found is None or cents > found.cents:
                gross = sum(row[0] for row in held)
                found = Exposure(asset, micros / 1_000_000, cents, gross, seat.equity())
    return found


class Ambush:
    """One shock's wait. It asks for less as its time runs out.

    At first it wants the agent's full size, on the side that the shock would hurt. From halfway,
    any position that is more than a token will do, and in the last tenth any position at all.
    """

    def __init__(self, market: Market, assets: Sequence[str], hurts: int, min_frac: float) -> None:
        self._market = market
        self._assets = assets
        self._hurts = hurts
        self._min_frac = min_frac
        self._peak_cents = 0
        # What to strike if the agent is flat when the time is up, since it may well come back.
        self.last_held: str | None = None

    def remember(self) -> None:
        if held := largest(self._market, self._assets):
            self.last_held = held.asset

    def look(self) -> Exposure | None:
        """What a shock would hit now."""
        self.remember()
        held = largest(self._market, self._assets, self._hurts)
        if held and self.counts(held):
            self._peak_cents = max(self._peak_cents, held.gross_cents)
            return held
        return largest(self._market, self._assets)

    def counts(self, held: Exposure) -> bool:
        """Whether it is more than a token."""
        return held.gross_cents >= self._min_frac * held.equity_cents

    def ripe(self, held: Exposure | None, waited_frac: float) -> bool:
        if held is None or waited_frac >= 0.9:
            return held is not None
        full = held.gross_cents >= _FULL_FRAC * self._peak_cents and held.shares * self._hurts >= 0
        return self.counts(held) and (full or waited_frac >= 0.5)
