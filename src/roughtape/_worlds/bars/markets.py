"""From a scenario and a seed to a lane of the engine. Every bar surface starts here."""

from datetime import datetime
from hashlib import shake_256
from itertools import pairwise
from math import sqrt

from roughtape._core.scenario import Seed
from roughtape._engine.daily import Lane, Tariff
from roughtape._engine.daily_prices import (
    DAYS_PER_YEAR,
    KEY_BYTES,
    DrawnPrices,
    Model,
    Prices,
    TablePrices,
)
from roughtape._engine.streams import Stream
from roughtape._worlds.bars.spec import BarsSpec, Market

SECONDS_PER_YEAR = 365.25 * 86_400
_BPS = 10_000


class Markets:
    def __init__(self, spec: BarsSpec) -> None:
        costs = spec.costs
        self.spec = spec
        self._tariff = Tariff(
            (costs.fee_bps + costs.spread_bps / 2) / _BPS,
            costs.impact_bps / _BPS,
            costs.financing_bps / _BPS,
        )
        self._model = _daily(spec.market)
        self._bars = spec.bars
        times = map(datetime.fromisoformat, spec.prices.times if spec.prices else ())
        self._years = [(b - a).total_seconds() / SECONDS_PER_YEAR for a, b in pairwise(times)]

    def __reduce__(self) -> tuple[type["Markets"], tuple[BarsSpec]]:
        return Markets, (self.spec,)

    def open(self, seed: Seed) -> tuple[Lane, int]:
        """A new lane, and the row of the price table at which it starts."""
        spec, first = self.spec, 0
        key = Seed(seed.value, seed.salt, f"{seed.band}/{spec.mode}").key("bars")
        prices: Prices
        if spec.prices:
            starts = spec.rows[: -self._bars]
            first = starts[Stream(key).below(len(starts))]
            prices = TablePrices(spec.prices.closes, self._years, first)
        else:
            # A longer digest starts with the shorter one, so more symbols change no earlier one.
            prices = DrawnPrices(
                self._model, shake_256(key).digest(KEY_BYTES * (1 + spec.n_symbols))
            )
        return Lane(prices, self._tariff, self._bars), first


def periods_per_year(spec: BarsSpec) -> float:
    if spec.prices is None:
        return DAYS_PER_YEAR
    times = spec.prices.times
    span = datetime.fromisoformat(times[-1]) - datetime.fromisoformat(times[0])
    return (len(times) - 1) * SECONDS_PER_YEAR / span.total_seconds()


def _daily(market: Market) -> Model:
    model = Model()
    model.drift = market.drift / DAYS_PER_YEAR
    model.market_vol = market.market_vol / sqrt(DAYS_PER_YEAR)
    model.own_vol = market.own_vol / sqrt(DAYS_PER_YEAR)
    model.trend_sd = market.trend_sd / DAYS_PER_YEAR
    model.trend_memory = 1 - 1 / market.trend_days
    model.jump_chance = market.jumps_per_year / DAYS_PER_YEAR
    model.jump_size = market.jump_size
    model.crisis_start_chance = market.crises_per_year / DAYS_PER_YEAR
    model.crisis_end_chance = 1 / market.crisis_days
    model.crisis_vol_factor = market.crisis_vol_factor
    model.crisis_drift = market.crisis_drift / DAYS_PER_YEAR
    return model
