"""Leading each asset's hidden value along a user's prices."""

from functools import partial

from roughtape._core.scenario import Seed
from roughtape._engine.market import Market
from roughtape._engine.random_walk import RandomWalk
from roughtape._worlds.trading.calendar import TradingDay
from roughtape._worlds.trading.history.past import Past, session_sigma
from roughtape._worlds.trading.history.route import Route
from roughtape._worlds.trading.shocks.schedule import Schedule
from roughtape._worlds.trading.spec.scenario import TradingSpec

_CALMING_TICKS = 600
# The legs already hold the file's volatility. More noise would overshoot its highs and lows.
_WANDER = 0.6


class PriceFile(Schedule):
    """A day's legs are worked out at its open, so that a long run holds few at a time."""

    def __init__(self, spec: TradingSpec, seed: Seed, market: Market, picked: str) -> None:
        super().__init__(spec, seed, market, picked)
        if spec.prices and self._calendar:
            self._given = Past(spec, seed, self._calendar)
            self._routes = {asset: Route(session_sigma(spec, asset)) for asset in spec.assets}
            self._lead(self._calendar.days[0])
            for day in self._calendar.days[1:]:
                self._at(day.open, partial(self._lead, day))

    def _lead(self, day: TradingDay) -> None:
        for asset, route in self._routes.items():
            walk, rows = self._listings[asset].value, self._given.given_rows(asset, day)
            assert isinstance(walk, RandomWalk)
            opening, legs = route.day(day, rows, self._given.given_minutes(asset, day))
            walk.open_at(float(opening))
            time = day.open + 1
            for ticks, price, turbulence in legs:
                self._at(time, partial(self._set_out, walk, ticks, price, turbulence))
                time += ticks

    def _set_out(self, walk: RandomWalk, ticks: int, price: int, turbulence: float) -> None:
        walk.aim(float(price), ticks, _WANDER / turbulence)
        walk.stir(turbulence, _CALMING_TICKS, self._spec.correlation.factor_beta)
