"""The rules of trading on bars. Shares are fractional, and equity starts at 1."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.daily_prices import Prices

# As a weight, it leaves the position as it is.
HOLD: Final = float("nan")


@final
class Tariff:
    """Costs as fractions. `flat` and `impact` are of the value traded; `financing` is yearly."""

    def __init__(self, flat: float, impact: float, financing: float) -> None:
        self.flat = flat
        self.impact = impact
        self.financing = financing


@final
class Lane:
    """One account in one market. `reward`, `cost` and `traded` are those of the last step."""

    def __init__(self, prices: Prices, tariff: Tariff, bars: i64) -> None:
        self.quotes = prices.quotes
        self.bars_left: i64 = bars
        self.cash = 1.0
        self.equity = 1.0
        self.reward = 0.0
        self.cost = 0.0
        self.traded = 0.0
        self.ruined = False
        self.done = False
        self._prices = prices
        self._tariff = tariff

    def step(self, weights: list[float], at: i64) -> None:
        """Trade to the weights from `at` on, at today's closes, and hold until the next ones."""
        assert not self.done
        tariff, equity = self._tariff, self.equity
        cash = self.cash
        cost = 0.0
        traded = 0.0
        long = 0.0
        short = 0.0
        for quote in self.quotes:
            weight = weights[at]
            at += 1
            if weight == weight:
                shares = weight * equity / quote.close
                bought = (shares - quote.shares) * quote.close
                size = abs(bought)
                cost += size * (tariff.flat + tariff.impact * sqrt(size / equity))
                traded += size
                cash -= bought
                quote.shares = shares
            # Exact, and with no branch: the sign of a new policy's weights cannot be predicted.
            value = quote.shares * quote.close
            long += 0.5 * (abs(value) + value)
            short += 0.5 * (abs(value) - value)
        borrowed = short + (long - equity if long > equity else 0.0)
        cost += borrowed * tariff.financing * self._prices.advance()
        after = cash - cost
        self.cash = after
        for quote in self.quotes:
            after += quote.shares * quote.close
        self.equity = after
        self.reward = after / equity - 1.0
        self.cost = cost
        self.traded = traded
        self.bars_left -= 1
        self.ruined = after <= 0.0
        self.done = self.ruined or self.bars_left == 0

    def write(self, out: list[float], at: i64) -> None:
        """From `at` on: the closes, the positions, and then cash, equity, cost and reward."""
        count: i64 = len(self.quotes)
        for quote in self.quotes:
            out[at] = quote.close
            out[at + count] = quote.shares
            at += 1
        at += count
        out[at] = self.cash
        out[at + 1] = self.equity
        out[at + 2] = self.cost
        out[at + 3] = self.reward


def step_lanes(lanes: list[Lane], weights: list[float]) -> list[int]:
    """Step each lane that is not done by its share of `weights`. Gives those that this ended."""
    ended: list[int] = []
    at: i64 = 0
    for index, lane in enumerate(lanes):
        if not lane.done:
            lane.step(weights, at)
            if lane.bars_left == 0 or lane.ruined:
                ended.append(index)
        at += len(lane.quotes)
    return ended


def write_lanes(lanes: list[Lane], out: list[float]) -> None:
    """Overwrite `out`. Each float then takes the last one's memory, which a new list cannot do."""
    at: i64 = 0
    width: i64 = len(out) // len(lanes)
    for lane in lanes:
        lane.write(out, at)
        at += width
