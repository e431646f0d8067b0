"""Many lanes of the bar world, stepped in one call to the engine."""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from roughtape._core.errors import InvalidArgument, RunComplete, RunNotStarted, suggest
from roughtape._core.jsonio import Json
from roughtape._core.scenario import MAX_SEED
from roughtape._engine.daily import Lane, step_lanes, write_lanes
from roughtape._engine.daily_prices import START_PRICE
from roughtape._frontends.rl import spaces
from roughtape._frontends.rl.options import Seeds, bars_spec, check_render_mode
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._stats.arguments import whole
from roughtape._worlds.bars.markets import Markets
from roughtape._worlds.bars.view import Floats, Observation, check_window, read_action, rolled
from roughtape._worlds.bars.weights import Limits

MAX_LANES = 100_000

Flags = NDArray[np.bool_]


class BarsVectorEnv(VectorEnv[Observation, Any, Any]):
    """After `reset(seed=s)`, lane i is `BarsEnv` after `reset(seed=s + i)`, in every episode."""

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSource = "calm",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        window: int = 0,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        check_render_mode(render_mode)
        spec = bars_spec(scenario, overrides, options)
        self.num_envs = lanes = whole("num_envs", num_envs, 1, MAX_LANES)
        self.symbols = tuple(spec.symbols)
        self._mode = _autoreset_mode(autoreset_mode)
        self.metadata = {"render_modes": [], "autoreset_mode": self._mode}
        self._window = check_window(window)
        self._shape = (lanes, spec.n_symbols)
        self._limits = Limits(spec.max_weight, spec.allow_short)
        self._markets = Markets(spec)
        self._times = np.array(spec.prices.times, dtype=object) if spec.prices else None
        self._seeds = [Seeds(salt) for _ in range(lanes)]
        self._lanes: list[Lane] = []
        self._values = [0.0] * (lanes * (2 * spec.n_symbols + 4))
        self._every = np.ones(lanes, dtype=bool)
        self._ended: list[int] = []
        self._rows = np.zeros(lanes, dtype=int)
        self._closes = np.full(self._shape, START_PRICE)
        self._returns = np.zeros((lanes, self._window, spec.n_symbols))
        self.single_observation_space = spaces.observation_space(spec.n_symbols, self._window)
        self.single_action_space = spaces.action_space(spec.n_symbols, self._limits)
        self.observation_space = batch_space(self.single_observation_space, lanes)
        self.action_space = batch_space(self.single_action_space, lanes)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Json | None = None
    ) -> tuple[Observation, Json]:
        """`options={"reset_mask": flags}` resets only those lanes."""
        seeds = self._lane_seeds(seed)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InvalidArgument(f"reset_mask is an array of {self.num_envs} booleans.")
        if not (self._lanes or mask.all()):
            raise RunNotStarted("Reset every lane once before using reset_mask.")
        super().reset(seed=seeds[0] if np.ndim(seed) == 0 else None)  # type: ignore[arg-type]
        for index in np.flatnonzero(mask).tolist():
            self._open(index, seeds[index])
        self._ended = [index for index in self._ended if not mask[index]]
        return self._observe(self._read())

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Json]:
        if not self._lanes:
            raise RunNotStarted("There is no episode yet. Call reset() first.")
        if self._ended and self._mode is AutoresetMode.DISABLED:
            raise RunComplete(
                f"Lane {self._ended[0]} is over, and autoreset is off. "
                'Call reset(options={"reset_mask": terminated | truncated}).'
            )
        ended = step_lanes(self._lanes, read_action(actions, self._shape, self._limits))
        self._rows += 1
        for index in self._ended:
            self._open(index)
        self._ended = ended
        terminated, truncated = np.zeros((2, self.num_envs), dtype=bool)
        for index in ended:
            (terminated if self._lanes[index].ruined else truncated)[index] = True
        table = self._read()
        if self._window:
            closes = table[:, : self._shape[1]]
            self._returns = rolled(self._returns, self._closes, closes)
            self._closes = closes.copy()
        observations, infos = self._observe(table)
        if ended and self._mode is AutoresetMode.SAME_STEP:
            observations, infos = self._start_again(observations, infos, terminated | truncated)
        return observations, table[:, -1].copy(), terminated, truncated, infos

    def _start_again(self, last: Observation, info: Json, over: Flags) -> tuple[Observation, Json]:
        finals = np.full(self.num_envs, None, dtype=object)
        for index in self._ended:
            finals[index] = {key: values[index] for key, values in last.items()}
            self._open(index)
        self._ended = []
        final_info = {key: over.copy() if key[0] == "_" else item for key, item in info.items()}
        observations, infos = self._observe(self._read())
        infos |= {"final_obs": finals, "_final_obs": over}
        return observations, infos | {"final_info": final_info, "_final_info": over.copy()}

    def _lane_seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = whole("seed", seed, 0, MAX_SEED - self.num_envs + 1)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise InvalidArgument(f"Give one seed, or {self.num_envs}, not {len(seed)}.")
        return [one if one is None else whole("seed", one, 0, MAX_SEED) for one in seed]

    def _open(self, index: int, seed: int | None = None) -> None:
        lane, self._rows[index] = self._markets.open(self._seeds[index].take(seed))
        self._lanes[index : index + 1] = [lane]
        if self._window:
            self._closes[index] = START_PRICE
            self._returns[index] = 0.0

    def _read(self) -> Floats:
        """A row for each lane, as `Lane.write` lays it out."""
        write_lanes(self._lanes, self._values)
        # Several times faster than np.array on a list of floats.
        packed = _packer(len(self._values))(*self._values)
        return np.frombuffer(packed).reshape(self.num_envs, -1)

    def _observe(self, table: Floats) -> tuple[Observation, Json]:
        count = self._shape[1]
        observations = {
            "closes": table[:, :count].copy(),
            "positions": table[:, count:-4].copy(),
            "cash": table[:, -4:-3].copy(),
        }
        if self._window:
            observations["returns"] = self._returns.copy()
        infos: Json = {"nav": table[:, -3].copy(), "cost": table[:, -2].copy()}
        if self._times is not None:
            infos["date"] = self._times[self._rows]
        return observations, infos | {f"_{key}": self._every.copy() for key in infos}


@lru_cache(maxsize=8)
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name.lower()):
            return known
    names = [known.name.lower() for known in AutoresetMode]
    raise InvalidArgument(f"Unknown autoreset_mode {mode!r:.40}.{suggest(str(mode), names)}")
