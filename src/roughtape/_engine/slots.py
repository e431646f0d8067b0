"""An account as a policy of weights sees it: prices start at 100, and equity at 1."""

from typing import final

from roughtape._engine.daily_prices import START_PRICE


@final
class Slots:
    """`assets` has the number of the asset that each of the policy's symbols shows.

    Every other list has an item for each asset of the market.
    """

    def __init__(self, assets: list[int], prices: list[float], equity: float) -> None:
        self._assets = assets
        self._traded = list(dict.fromkeys(assets))
        self._spare = [asset for asset in range(len(prices)) if asset not in assets]
        # The price that is shown as 1.
        self.units = [price / START_PRICE for price in prices]
        self.equity = 1.0
        self._first_equity = equity
        self._real_equity = equity
        self._prices = prices
        self._held = [0.0] * len(prices)
        self._wanted = [0.0] * len(assets)

    def __reduce__(self) -> tuple[object, ...]:
        state = self.units, self._wanted, self._prices, self._held, self._real_equity
        return _restored, (self._assets, self._first_equity, *state)

    def see(
        self, prices: list[float], held: list[float], cash: float, equity: float
    ) -> list[float]:
        """Each slot's price, then each slot's position, then the cash."""
        self._prices, self._held, self._real_equity = prices, held, equity
        first, units = self._first_equity, self.units
        self.equity = equity / first
        row = [prices[asset] / units[asset] for asset in self._assets]
        for index, asset in enumerate(self._assets):
            row.append(self._share_of(index, held[asset] * units[asset] / first))
        spare = 0.0
        for asset in self._spare:
            spare += held[asset] * prices[asset]
        row.append((cash + spare) / first)
        return row

    def targets(self, weights: list[float]) -> list[tuple[int, float]]:
        """Each asset with its weight. Those that free most buying power come first."""
        targets: list[tuple[int, float]] = []
        added: list[float] = []
        for asset in self._traded:
            total, price = 0.0, self._prices[asset]
            for index, shown in enumerate(self._assets):
                if shown == asset:
                    total += weights[index]
                    self._wanted[index] = weights[index] * self.equity / (price / self.units[asset])
            exposure = abs(total * self._real_equity) - abs(self._held[asset] * price)
            place = len(added)
            while place > 0 and added[place - 1] > exposure:
                place -= 1
            added.insert(place, exposure)
            targets.insert(place, (asset, total))
        return targets

    def _share_of(self, index: int, position: float) -> float:
        """Each of an asset's slots holds what it asked for, and an equal part of the shortfall."""
        stride = len(self._traded)
        if stride == len(self._assets):
            return position
        together = self._wanted[index % stride :: stride]
        total = 0.0
        for wanted in together:
            total += wanted
        return self._wanted[index] + (position - total) / float(len(together))


def _restored(
    assets: list[int],
    first_equity: float,
    units: list[float],
    wanted: list[float],
    prices: list[float],
    held: list[float],
    equity: float,
) -> Slots:
    slots = Slots(assets, prices, first_equity)
    slots.see(prices, held, 0.0, equity)
    slots.units, slots._wanted = units, wanted
    return slots
