"""Reinforcement learning. Importing this registers the `Roughtape/...` Gymnasium envs."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from roughtape._core.lazy import load_on_first_use
from roughtape._worlds.bars.agents.baselines import BASELINES
from roughtape._worlds.bars.agents.policy import as_agent
from roughtape._worlds.bars.weights import InvalidAction

if TYPE_CHECKING:
    from roughtape._frontends.rl.bars_env import BarsEnv
    from roughtape._frontends.rl.book_env import BookEnv
    from roughtape._frontends.rl.evaluate import evaluate
    from roughtape._frontends.rl.json_env import JsonEnv
    from roughtape._frontends.rl.minari import from_minari, to_minari
    from roughtape._frontends.rl.order_baselines import avellaneda_stoikov, twap
    from roughtape._frontends.rl.order_envs import ExecutionEnv, MarketMakingEnv
    from roughtape._frontends.rl.parallel_env import ParallelBookEnv
    from roughtape._frontends.rl.vector_env import BarsVectorEnv

__all__ = [
    "BASELINES",
    "BarsEnv",
    "BarsVectorEnv",
    "BookEnv",
    "ExecutionEnv",
    "InvalidAction",
    "JsonEnv",
    "MarketMakingEnv",
    "ParallelBookEnv",
    "as_agent",
    "avellaneda_stoikov",
    "evaluate",
    "from_minari",
    "to_minari",
    "twap",
]

# Loaded on first use, so that each needs only its own extra.
_NAMES = {
    "bars_env": ["BarsEnv"],
    "book_env": ["BookEnv"],
    "evaluate": ["evaluate"],
    "json_env": ["JsonEnv"],
    "minari": ["from_minari", "to_minari"],
    "order_baselines": ["avellaneda_stoikov", "twap"],
    "order_envs": ["ExecutionEnv", "MarketMakingEnv"],
    "parallel_env": ["ParallelBookEnv"],
    "vector_env": ["BarsVectorEnv"],
}
_EXTRAS = dict.fromkeys(_NAMES, "rl") | {"minari": "minari", "parallel_env": "pettingzoo"}

load_on_first_use(globals(), "roughtape._frontends.rl", _NAMES, _EXTRAS)

if find_spec("gymnasium"):
    from roughtape._frontends.rl import registry as _registry

    _registry.register_envs()
