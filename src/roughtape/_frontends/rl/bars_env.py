"""The bar world as a Gymnasium env."""

from typing import Any

import gymnasium
import numpy as np

from roughtape._core.jsonio import Json
from roughtape._engine.daily import Lane
from roughtape._engine.daily_prices import START_PRICE
from roughtape._frontends.rl import spaces
from roughtape._frontends.rl.guards import running
from roughtape._frontends.rl.options import Seeds, bars_spec, check_render_mode
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._worlds.bars.features import FeatureFunction, Features
from roughtape._worlds.bars.markets import Markets, periods_per_year
from roughtape._worlds.bars.past import Past
from roughtape._worlds.bars.view import Observation, check_window, read_action, rolled
from roughtape._worlds.bars.weights import Limits


class BarsEnv(gymnasium.Env[Observation, Any]):
    """Target weights on daily bars. docs/rl.md lists the `options`, such as `n_days` and `data`."""

    metadata: Json = {"render_modes": []}

    def __init__(
        self,
        scenario: ScenarioSource = "calm",
        *,
        window: int = 0,
        features: FeatureFunction | None = None,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        check_render_mode(render_mode)
        spec = bars_spec(scenario, overrides, options, features)
        self.symbols = tuple(spec.symbols)
        self.periods_per_year = periods_per_year(spec)
        self._window = check_window(window)
        self._count = spec.n_symbols
        self._limits = Limits(spec.max_weight, spec.allow_short)
        self._markets = Markets(spec)
        self._times = spec.prices.times if spec.prices else None
        self._seeds = Seeds(salt)
        self._lane: Lane | None = None
        self._actions: list[list[float]] = []
        self._past = Past(spec, self._window)
        self._features = None if features is None else Features(features)
        shape = self._features.shape_for(self._past.sample()) if self._features else None
        self.observation_space = spaces.observation_space(self._count, self._window, shape)
        self.action_space = spaces.action_space(self._count, self._limits)

    def reset(
        self, *, seed: int | None = None, options: Json | None = None
    ) -> tuple[Observation, Json]:
        market = self._seeds.take(seed)
        super().reset(seed=None if seed is None else market.value)
        self._lane, self._row = self._markets.open(market)
        self._market, self._actions = market, []
        self._closes = np.full(self._count, START_PRICE)
        self._first_row, self._returns = self._row, self._past.returns(self._row)
        return self._observe(self._lane)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Json]:
        lane = running(self._lane)
        weights = read_action(action, (self._count,), self._limits)
        lane.step(weights, 0)
        self._actions.append(weights)
        self._row += 1
        observation, info = self._observe(lane)
        return observation, lane.reward, lane.ruined, lane.done and not lane.ruined, info

    def __getstate__(self) -> Json:
        """The engine's objects cannot be copied, so a copy takes the episode's actions again."""
        return vars(self) | {"_lane": self._lane is not None}

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state, _lane=None)
        if state["_lane"]:
            self._lane, _ = self._markets.open(self._market)
            for weights in self._actions:
                self._lane.step(weights, 0)

    def _observe(self, lane: Lane) -> tuple[Observation, Json]:
        count = self._count
        values = [0.0] * (2 * count + 4)
        lane.write(values, 0)
        row = np.array(values)
        closes = row[:count]
        observation = {"closes": closes, "positions": row[count:-4], "cash": row[-4:-3]}
        if self._window:
            if self._actions:
                self._returns = rolled(self._returns, self._closes, closes)
            self._closes = closes.copy()
            observation["returns"] = self._returns.copy()
        if self._features:
            bars = self._past.bars(closes, self._returns, self._first_row, self._row)
            observation["features"] = self._features.of(bars)
        info: Json = {"nav": lane.equity, "cost": lane.cost}
        if self._times:
            info["date"] = self._times[self._row]
        return observation, info
