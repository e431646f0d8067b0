"""What the native vector envs share: seeds, masks and Gymnasium's three kinds of autoreset."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from roughtape._core.errors import InvalidArgument, RunComplete, RunNotStarted, suggest
from roughtape._core.jsonio import Json
from roughtape._core.scenario import MAX_SEED, Seed
from roughtape._frontends.rl.guards import NOT_STARTED
from roughtape._frontends.rl.options import Seeds
from roughtape._stats.arguments import whole
from roughtape._worlds.bars.view import Floats, Observation

MAX_LANES = 100_000

Flags = NDArray[np.bool_]


class LanesEnv(VectorEnv[Observation, Any, Any], ABC):
    def __init__(
        self,
        num_envs: int,
        observations: Space[Any],
        actions: Space[Any],
        autoreset_mode: AutoresetMode | str,
        salt: str,
    ) -> None:
        self.num_envs = lanes = whole("num_envs", num_envs, 1, MAX_LANES)
        self._mode = _autoreset_mode(autoreset_mode)
        self.metadata = {"render_modes": [], "autoreset_mode": self._mode}
        self._seeds = [Seeds(salt) for _ in range(lanes)]
        self._started = False
        self._every = np.ones(lanes, dtype=bool)
        self._ended: list[int] = []
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(observations, lanes)
        self.action_space = batch_space(actions, lanes)

    @abstractmethod
    def _open(self, index: int, market: Seed) -> None:
        """Start a lane's episode."""

    @abstractmethod
    def _advance(self, actions: Any) -> dict[int, bool]:
        """Step each lane that is not over. For those that this ends, say if they terminated."""

    @abstractmethod
    def _observe(self, *, stepped: bool) -> tuple[Observation, Floats, Json]:
        """The observations, rewards and infos. A lane that has just opened has no reward."""

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Json | None = None
    ) -> tuple[Observation, Json]:
        """`options={"reset_mask": flags}` resets only those lanes."""
        seeds = self._lane_seeds(seed)
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InvalidArgument(f"reset_mask is an array of {self.num_envs} booleans.")
        if not (self._started or mask.all()):
            raise RunNotStarted("Reset every lane once before using reset_mask.")
        super().reset(seed=seeds[0] if np.ndim(seed) == 0 else None)  # type: ignore[arg-type]
        for index in np.flatnonzero(mask).tolist():
            self._open(index, self._seeds[index].take(seeds[index]))
        self._started = True
        self._ended = [index for index in self._ended if not mask[index]]
        observations, _, infos = self._observe(stepped=False)
        return observations, self._masked(infos)

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Json]:
        """Take one row of `actions` for each lane."""
        if not self._started:
            raise RunNotStarted(NOT_STARTED)
        if self._ended and self._mode is AutoresetMode.DISABLED:
            raise RunComplete(
                f"Lane {self._ended[0]} is over, and autoreset is off. "
                'Call reset(options={"reset_mask": terminated | truncated}).'
            )
        ended = self._advance(actions)
        for index in self._ended:
            self._open(index, self._seeds[index].take())
        self._ended = list(ended)
        terminated, truncated = np.zeros((2, self.num_envs), dtype=bool)
        for index, for_good in ended.items():
            (terminated if for_good else truncated)[index] = True
        observations, rewards, infos = self._observe(stepped=True)
        infos = self._masked(infos)
        if ended and self._mode is AutoresetMode.SAME_STEP:
            observations, infos = self._start_again(observations, infos, terminated | truncated)
        return observations, rewards, terminated, truncated, infos

    def _start_again(self, last: Observation, info: Json, over: Flags) -> tuple[Observation, Json]:
        finals = np.full(self.num_envs, None, dtype=object)
        for index in self._ended:
            finals[index] = {key: values[index] for key, values in last.items()}
            self._open(index, self._seeds[index].take())
        self._ended = []
        final_info = {key: over.copy() if key[0] == "_" else item for key, item in info.items()}
        observations, _, infos = self._observe(stepped=False)
        infos = self._masked(infos) | {"final_obs": finals, "_final_obs": over}
        return observations, infos | {"final_info": final_info, "_final_info": over.copy()}

    def _masked(self, infos: Json) -> Json:
        return infos | {f"_{key}": self._every.copy() for key in infos}

    def _lane_seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = whole("seed", seed, 0, MAX_SEED - self.num_envs + 1)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise InvalidArgument(f"Give one seed, or {self.num_envs}, not {len(seed)}.")
        return [one if one is None else whole("seed", one, 0, MAX_SEED) for one in seed]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value, known.name.lower()):
            return known
    names = [known.name.lower() for known in AutoresetMode]
    raise InvalidArgument(f"Unknown autoreset_mode {mode!r:.40}.{suggest(str(mode), names)}")
