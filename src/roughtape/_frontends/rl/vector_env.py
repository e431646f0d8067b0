"""Many lanes of the bar world, stepped in one call to the engine."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._engine.daily import Lane, step_lanes, write_lanes
from roughtape._engine.daily_prices import START_PRICE
from roughtape._frontends.rl import spaces
from roughtape._frontends.rl.lanes import LanesEnv
from roughtape._frontends.rl.options import bars_spec, check_render_mode
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._worlds.bars.features import FeatureFunction, Features
from roughtape._worlds.bars.markets import Markets
from roughtape._worlds.bars.past import Past
from roughtape._worlds.bars.view import Floats, Observation, check_window, read_action, rolled
from roughtape._worlds.bars.weights import Limits


class BarsVectorEnv(LanesEnv):
    """After `reset(seed=s)`, lane i is `BarsEnv` after `reset(seed=s + i)`, in every episode."""

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSource = "calm",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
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
        self._window = check_window(window)
        self._limits = Limits(spec.max_weight, spec.allow_short)
        self._markets = Markets(spec)
        self._past = Past(spec, self._window)
        self._features = None if features is None else Features(features)
        shape = self._features.shape_for(self._past.sample()) if self._features else None
        super().__init__(
            num_envs,
            spaces.observation_space(spec.n_symbols, self._window, shape),
            spaces.action_space(spec.n_symbols, self._limits),
            autoreset_mode,
            salt,
        )
        lanes = self.num_envs
        self._shape = (lanes, spec.n_symbols)
        self._times = np.array(spec.prices.times, dtype=object) if spec.prices else None
        self._lanes: list[Lane] = []
        self._values = [0.0] * (lanes * (2 * spec.n_symbols + 4))
        self._rows, self._first_rows = np.zeros((2, lanes), dtype=int)
        self._closes = np.full(self._shape, START_PRICE)
        self._returns = np.zeros((lanes, self._window, spec.n_symbols))
        # The lanes that have opened since the last observation.
        self._opened: list[int] = []

    def _open(self, index: int, market: Seed) -> None:
        lane, row = self._markets.open(market)
        self._lanes[index : index + 1] = [lane]
        self._rows[index] = self._first_rows[index] = row
        self._opened.append(index)

    def _advance(self, actions: Any) -> dict[int, bool]:
        ended = step_lanes(self._lanes, read_action(actions, self._shape, self._limits))
        self._rows += 1
        return {index: self._lanes[index].ruined for index in ended}

    def _observe(self, *, stepped: bool) -> tuple[Observation, Floats, Json]:
        write_lanes(self._lanes, self._values)
        # Several times faster than np.array on a list of floats.
        packed = _packer(len(self._values))(*self._values)
        table, count = np.frombuffer(packed).reshape(self.num_envs, -1), self._shape[1]
        closes = table[:, :count]
        observations = {
            "closes": closes.copy(),
            "positions": table[:, count:-4].copy(),
            "cash": table[:, -4:-3].copy(),
        }
        opened, self._opened = self._opened, []
        if self._window:
            if stepped:
                self._returns = rolled(self._returns, self._closes, closes)
            for index in opened:
                self._returns[index] = self._past.returns(self._first_rows[index])
            self._closes = closes
            observations["returns"] = self._returns.copy()
        if self._features:
            lanes = zip(closes, self._returns, self._first_rows, self._rows, strict=True)
            bars = (self._past.bars(*lane) for lane in lanes)
            observations["features"] = np.stack(list(map(self._features.of, bars)))
        infos: Json = {"nav": table[:, -3].copy(), "cost": table[:, -2].copy()}
        if self._times is not None:
            infos["date"] = self._times[self._rows]
        return observations, table[:, -1].copy(), infos


@lru_cache(maxsize=8)
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack
