"""Execution and market making, as Gymnasium envs whose actions are limit orders."""

from collections.abc import Callable
from math import prod
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._frontends.rl.guards import running
from roughtape._frontends.rl.lanes import LanesEnv
from roughtape._frontends.rl.options import Seeds, check_render_mode
from roughtape._frontends.rl.order_lane import OrderLane, Task
from roughtape._frontends.rl.order_tasks import CALM, execution_task, making_task
from roughtape._frontends.rl.spaces import HUGE
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._worlds.bars.view import Floats, Observation, read_array
from roughtape._worlds.bars.weights import InvalidAction

MakeTask = Callable[[ScenarioSource, Overrides, Json], Task]


class _Spaces:
    def __init__(self, task: Task) -> None:
        sides = len(task.sides)
        # In the order of `OrderLane.row`.
        shapes = {"bids": (task.levels, 2), "asks": (task.levels, 2), "orders": (sides, 2)}
        self._parts, start = [], 0
        for key, shape in (*shapes.items(), *((k, (1,)) for k in ("inventory", "time", "price"))):
            self._parts.append((key, slice(start, start := start + prod(shape)), shape))
        self.observation: spaces.Space[Any] = spaces.Dict(
            {key: spaces.Box(-HUGE, HUGE, shape, np.float64) for key, _, shape in self._parts}
        )
        self._low = np.array([-1, 0] * sides, dtype=np.float32)
        self.action = spaces.Box(self._low, np.ones_like(self._low))

    def observe(self, rows: list[float] | list[list[float]]) -> Observation:
        table = np.array(rows, dtype=float)
        lanes = table.shape[:-1]
        return {key: table[..., at].reshape(*lanes, *shape) for key, at, shape in self._parts}

    def read(self, action: object, *lanes: int) -> Any:
        array = read_array(action, (*lanes, len(self._low)), "a price and a size for each side")
        if not (inside := (self._low <= array) & (array <= 1)).all():
            place = np.argwhere(~inside)[0].tolist()
            rule = "A size is from 0 to 1" if place[-1] % 2 else "A price is from -1 to 1"
            raise InvalidAction(f"action{place} is {array[tuple(place)]:g}. {rule}.")
        return array.tolist()


class OrderEnv(gymnasium.Env[Observation, Any]):
    metadata: Json = {"render_modes": []}
    _make_task: ClassVar[MakeTask]

    def __init__(
        self,
        scenario: ScenarioSource = CALM,
        *,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        check_render_mode(render_mode)
        self._task = type(self)._make_task(scenario, overrides, options)
        self._spaces = _Spaces(self._task)
        self._seeds = Seeds(salt)
        self._lane: OrderLane | None = None
        self.observation_space, self.action_space = self._spaces.observation, self._spaces.action

    def reset(
        self, *, seed: int | None = None, options: Json | None = None
    ) -> tuple[Observation, Json]:
        """Start at the open of the seed's market, with no position."""
        self._market = self._seeds.take(seed)
        super().reset(seed=None if seed is None else self._market.value)
        self._lane = OrderLane(self._task, self._market)
        self._actions: list[list[float]] = []
        return self._spaces.observe(self._lane.row), self._lane.info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Json]:
        """Place, keep, replace or cancel each side's order, and let `every` pass."""
        lane = running(self._lane)
        self._actions.append(self._spaces.read(action))
        lane.step(self._actions[-1])
        return self._spaces.observe(lane.row), lane.reward, lane.done, False, lane.info

    def __getstate__(self) -> Json:
        """The engine's objects cannot be copied, so a copy takes the episode's actions again."""
        return vars(self) | {"_lane": self._lane is not None}

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state, _lane=None)
        if state["_lane"]:
            self._lane = OrderLane(self._task, self._market)
            for action in self._actions:
                self._lane.step(action)


class ExecutionEnv(OrderEnv):
    """Buy `shares`, or sell if it is negative, by a deadline. Rewards sum to minus the shortfall.

    An action is `[price, size]`: from -1 to 1 times `max_offset_bps` back from the mark, and from 0
    to 1 times `max_order_size`. Those are `options`, as are `shares`, the `n_steps` of an episode,
    the time of `every` step (such as "10s"), and the `levels` of the book that are shown.
    """

    _make_task = execution_task


class MarketMakingEnv(OrderEnv):
    """Quote both sides. The reward is the profit, less a penalty on the square of the inventory.

    An action is the bid's `[price, size]` and then the ask's, each as in `ExecutionEnv`. It has
    that env's `options`, with `max_inventory` and `inventory_penalty` in place of `shares`.
    """

    _make_task = making_task


class OrderVectorEnv(LanesEnv):
    """After `reset(seed=s)`, lane i is the single env after `reset(seed=s + i)`."""

    _make_task: ClassVar[MakeTask]

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSource = CALM,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        salt: str = "",
        overrides: Overrides = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        check_render_mode(render_mode)
        self._task = type(self)._make_task(scenario, overrides, options)
        self._spaces = own = _Spaces(self._task)
        super().__init__(num_envs, own.observation, own.action, autoreset_mode, salt)
        self._lanes: list[OrderLane] = []

    def _open(self, index: int, market: Seed) -> None:
        self._lanes[index : index + 1] = [OrderLane(self._task, market)]

    def _advance(self, actions: Any) -> dict[int, bool]:
        ended: dict[int, bool] = {}
        waiting = set(self._ended)
        for index, action in enumerate(self._spaces.read(actions, self.num_envs)):
            if index not in waiting:
                self._lanes[index].step(action)
                if self._lanes[index].done:
                    ended[index] = True
        return ended

    def _observe(self, *, stepped: bool) -> tuple[Observation, Floats, Json]:
        lanes = self._lanes
        infos = {key: np.array([lane.info[key] for lane in lanes]) for key in lanes[0].info}
        rewards = np.array([lane.reward for lane in lanes])
        return self._spaces.observe([lane.row for lane in lanes]), rewards, infos


class ExecutionVectorEnv(OrderVectorEnv):
    _make_task = execution_task


class MarketMakingVectorEnv(OrderVectorEnv):
    _make_task = making_task
