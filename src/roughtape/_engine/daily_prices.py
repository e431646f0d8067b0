"""Daily closes, drawn a day at a time or read from a table. Every price starts at 100."""

from math import sqrt
from typing import Final, final

from mypy_extensions import i64

from roughtape._engine.arith import exp
from roughtape._engine.streams import Stream

START_PRICE: Final = 100.0
DAYS_PER_YEAR: Final = 252.0
KEY_BYTES: Final = 16

# Log volatility is an AR(1) process that rises when the market falls, times a one-day factor.
_VOL_MEMORY: Final = 0.988
_VOL_SD: Final = 0.52
_VOL_DAILY_SD: Final = 0.22
_VOL_LEVERAGE: Final = 0.6
_VOL_STEP: Final = _VOL_SD * sqrt(1.0 - _VOL_MEMORY * _VOL_MEMORY)
_VOL_OWN: Final = sqrt(1.0 - _VOL_LEVERAGE * _VOL_LEVERAGE)
# Takes the mean square of the volatility factor to 1.
_VOL_CENTRE: Final = _VOL_SD * _VOL_SD + _VOL_DAILY_SD * _VOL_DAILY_SD
# Returns are rounded, so that no close spells out a raw draw.
_RETURN_STEPS: Final = 1e6
# Adding this and taking it away rounds to a whole number, with no branch on the sign.
_ROUNDER: Final = 6755399441055744.0


@final
class Model:
    """A market's settings, each for one day."""

    def __init__(self) -> None:
        self.drift = 0.0
        self.market_vol = 0.0
        self.own_vol = 0.0
        self.trend_sd = 0.0
        self.trend_memory = 0.0
        self.jump_chance = 0.0
        self.jump_size = 0.0
        self.crisis_start_chance = 0.0
        self.crisis_end_chance = 1.0
        self.crisis_vol_factor = 1.0
        self.crisis_drift = 0.0


@final
class Quote:
    """One symbol: its close, and what the account holds of it."""

    def __init__(self) -> None:
        self.close = START_PRICE
        self.shares = 0.0


@final
class _Company:
    def __init__(self, key: bytes, model: Model) -> None:
        self.quote = Quote()
        self.stream = Stream(key)
        self.beta = 0.7 + 0.6 * self.stream.uniform()
        self.own_vol = model.own_vol * (0.7 + 0.6 * self.stream.uniform())
        self.trend = model.trend_sd * self.stream.normal()


class Prices:
    def __init__(self, quotes: list[Quote]) -> None:
        self.quotes = quotes

    def advance(self) -> float:
        """Move every quote to the next close. Gives the time that passed, in years."""
        raise NotImplementedError


@final
class DrawnPrices(Prices):
    """Nothing later than today exists yet, and each symbol has a stream of its own.

    `keys` holds KEY_BYTES for the market, and as many for each symbol.
    """

    def __init__(self, model: Model, keys: bytes) -> None:
        self._model = model
        self._stream = Stream(keys)
        self._companies = [
            _Company(keys[at : at + KEY_BYTES], model)
            for at in range(KEY_BYTES, len(keys), KEY_BYTES)
        ]
        self._trend_step = model.trend_sd * sqrt(1.0 - model.trend_memory * model.trend_memory)
        # The hidden states start from their long-run distributions.
        self._log_vol = _VOL_SD * self._stream.normal()
        changes = model.crisis_start_chance + model.crisis_end_chance
        self._crisis = self._stream.uniform() * changes < model.crisis_start_chance
        super().__init__([company.quote for company in self._companies])

    def advance(self) -> float:
        model, stream = self._model, self._stream
        vol = exp(self._log_vol + _VOL_DAILY_SD * stream.normal() - _VOL_CENTRE)
        shock = stream.normal()
        if self._crisis:
            market = model.crisis_drift + model.crisis_vol_factor * model.market_vol * vol * shock
            self._crisis = stream.uniform() >= model.crisis_end_chance
        else:
            market = model.drift + model.market_vol * vol * shock
            self._crisis = stream.uniform() < model.crisis_start_chance
        market += _jump(model, stream)
        vol_shock = _VOL_OWN * stream.normal() - _VOL_LEVERAGE * shock
        self._log_vol = _VOL_MEMORY * self._log_vol + _VOL_STEP * vol_shock
        for company in self._companies:
            own = company.stream
            move = company.beta * market + company.trend + company.own_vol * vol * own.normal()
            move = _within(move + _jump(model, own), -0.9, 0.9)
            company.trend = model.trend_memory * company.trend + self._trend_step * own.normal()
            growth = 1.0 + ((move * _RETURN_STEPS + _ROUNDER) - _ROUNDER) / _RETURN_STEPS
            company.quote.close = _within(company.quote.close * growth, 1e-20, 1e20)
        return 1.0 / DAYS_PER_YEAR


@final
class TablePrices(Prices):
    """`closes` has a row for each bar, and `years` the time from each bar to the next."""

    def __init__(self, closes: list[list[float]], years: list[float], first: i64) -> None:
        self._closes = closes
        self._years = years
        self._base = closes[first]
        self._row: i64 = first
        super().__init__([Quote() for _ in self._base])

    def advance(self) -> float:
        self._row += 1
        row = self._closes[self._row]
        for index, quote in enumerate(self.quotes):
            quote.close = START_PRICE * (row[index] / self._base[index])
        return self._years[self._row - 1]


def _jump(model: Model, stream: Stream) -> float:
    """Up or down alike, with an exponential size."""
    if stream.uniform() >= model.jump_chance:
        return 0.0
    sign = float(stream.sign())
    return sign * model.jump_size * stream.exponential()


def _within(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x
