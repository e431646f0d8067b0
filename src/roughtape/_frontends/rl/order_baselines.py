"""The classic policies for the execution and market-making envs, single or vector."""

from collections.abc import Callable
from math import log1p
from typing import Any

import numpy as np

from roughtape._core.errors import InvalidArgument
from roughtape._frontends.rl.order_lane import Task
from roughtape._frontends.rl.order_tasks import number
from roughtape._worlds.bars.view import Floats, Observation


def twap(env: Any) -> Callable[[Observation], Floats]:
    """A policy for an execution env: it crosses the spread for what keeps it on an even pace."""
    task = _task_of(env, "Execution")

    def policy(observation: Observation) -> Floats:
        due = np.maximum(0, observation["time"] - 1 / task.n_steps)
        size = (observation["inventory"] - due) * task.max_inventory / task.max_order_size
        return np.concatenate([np.full_like(size, -1), np.clip(size, 0, 1)], axis=-1)

    return policy


def avellaneda_stoikov(
    env: Any, *, gamma: float = 0.003, kappa: float = 0.16, sigma: float = 2.0
) -> Callable[[Observation], Floats]:
    """A policy for a market-making env: the quotes of Avellaneda and Stoikov (2008).

    Prices are in basis points, inventory in full orders and time in seconds. `gamma` is the
    aversion to risk, `sigma` the volatility of a second, and fills fall off as
    exp(-`kappa` x distance). The last two were measured in the default market, where this `gamma`
    was the best of five.
    """
    task = _task_of(env, "MarketMaking")
    gamma, kappa = number("gamma", gamma, 1e-9, 1e3), number("kappa", kappa, 1e-9, 1e3)
    seconds = task.n_steps * task.spec.cadence.grid_ticks
    whole_risk = gamma * number("sigma", sigma, 0, 1e3) ** 2 * seconds

    def policy(observation: Observation) -> Floats:
        risk = whole_risk * observation["time"]
        half = risk / 2 + log1p(gamma / kappa) / gamma
        skew = risk * observation["inventory"] * task.max_inventory / task.max_order_size
        bid, ask = np.clip(np.array([half + skew, half - skew]) / task.max_offset_bps, -1, 1)
        return np.concatenate([bid, np.ones_like(bid), ask, np.ones_like(ask)], axis=-1)

    return policy


def _task_of(env: Any, name: str) -> Task:
    task = getattr(getattr(env, "unwrapped", None), "_task", None)
    if not isinstance(task, Task) or bool(task.goal) != (name == "Execution"):
        raise InvalidArgument(
            f'This policy needs an env of "Roughtape/{name}-v1", not {env!r:.60}.'
        )
    return task
