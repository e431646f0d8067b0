"""Pricing a basket down the book, and finding the size that earns the most."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, islice

from roughtape._worlds.events.pricing.exact import ZERO
from roughtape._worlds.events.pricing.quotes import Level, Quote, take, total_size, total_value
from roughtape._worlds.events.pricing.relations import Shape

# Bounds the search among sizes that differ only by rounding: levels visited, and sizes tried.
_MAX_WORK = 100_000
_MAX_TRIES = 2000


@dataclass(frozen=True)
class Priced:
    """A basket at one size. `fills` and `leg_fees` have an item for each leg."""

    contracts: Decimal
    fills: Sequence[Sequence[Level]]
    leg_fees: Sequence[Decimal]
    payoff: Decimal
    cost: Decimal
    fees: Decimal

    @property
    def net_edge(self) -> Decimal:
        return self.payoff - self.cost - self.fees


class Basket:
    """One shape over quotes that all have an ask on the side that it buys."""

    def __init__(self, shape: Shape, quotes: Sequence[Quote], maker: bool = False) -> None:
        self.shape = shape
        self.quotes = quotes
        self.asks = [quote.asks[side] for quote, side in zip(quotes, shape.sides, strict=True)]
        self.fillable = min(total_size(asks.levels) for asks in self.asks)
        self._maker = maker

    def priced(self, contracts: Decimal) -> Priced:
        assert contracts <= self.fillable
        fills = [take(asks.levels, contracts) for asks in self.asks]
        fees = [
            sum(quote.fees.order_fees(leg, maker=self._maker), ZERO)
            for quote, leg in zip(self.quotes, fills, strict=True)
        ]
        paid = min(quote.fees.settlement(contracts) for quote in self.quotes)
        cost = sum(map(total_value, fills), ZERO)
        return Priced(contracts, fills, fees, self.shape.payoff * paid, cost, sum(fees, ZERO))

    def best(self, limit: Decimal) -> Priced:
        """The most profitable size up to `limit`, or size 0 if none earns anything.

        Before rounding, each further contract earns no more than the last, so the edge has one
        peak. Rounding can move the best size off it, so the search goes outwards from the peak
        until the unrounded edge can no longer beat the best found.
        """
        limit = min(limit, self.fillable)
        ends, peak = self._level_ends(limit)
        levels = sum(len(asks.levels) for asks in self.asks)
        tries = max(2, min(_MAX_TRIES, _MAX_WORK // levels))
        best = max(self.priced(ZERO), self.priced(peak), key=lambda priced: priced.net_edge)
        for direction in (-1, 1):
            for size in islice(_sizes_from(peak, direction, ends), tries):
                priced = self.priced(size)
                if self._ceiling(priced) <= best.net_edge:
                    break
                if priced.net_edge > best.net_edge:
                    best = priced
        return best

    def _level_ends(self, limit: Decimal) -> tuple[list[Decimal], Decimal]:
        """The sizes at which some leg's price steps up, and the last that is worth reaching."""
        steps = {limit: ZERO}
        margin = Decimal(self.shape.payoff)
        for quote, asks in zip(self.quotes, self.asks, strict=True):
            costs = [p + quote.fees.unrounded(p, Decimal(1), self._maker) for p, _ in asks.levels]
            margin -= costs[0]
            depths = accumulate(size for _, size in asks.levels)
            for depth, cost, later in zip(depths, costs, costs[1:], strict=False):
                if depth < limit:
                    steps[depth] = steps.get(depth, ZERO) + later - cost
        ends, peak = sorted(steps), ZERO
        for end in ends:
            if margin <= 0:
                break
            peak, margin = end, margin - steps[end]
        return ends, peak

    def _ceiling(self, priced: Priced) -> Decimal:
        """The most that this size could earn under any luck in rounding."""
        edge = self.shape.payoff * priced.contracts - priced.cost
        for quote, fills in zip(self.quotes, priced.fills, strict=True):
            fees = quote.fees
            edge -= sum(fees.unrounded(price, size, self._maker) for price, size in fills)
            if fees.fee_rounding != "up":
                edge += fees.fee_increment * (len(fills) + 1)
        return edge


def _sizes_from(start: Decimal, direction: int, ends: Sequence[Decimal]) -> Iterator[Decimal]:
    """Whole sizes and level ends, going away from `start`, above 0 and up to the last end."""
    size = start
    while True:
        index = bisect_left(ends, size)
        if direction > 0:
            index += index < len(ends) and ends[index] == size
            if index == len(ends):
                return
            size = min(size // 1 + 1, ends[index])
        else:
            size = max(size - (size % 1 or 1), ends[index - 1] if index else ZERO)
            if size <= 0:
                return
        yield size
