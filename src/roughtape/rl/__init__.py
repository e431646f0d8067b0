"""Reinforcement learning. Importing this registers the `Roughtape/...` Gymnasium envs."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from roughtape._core.errors import MissingExtra
from roughtape._core.lazy import first_with, load_on_first_use
from roughtape._worlds.bars.agents.baselines import BASELINES
from roughtape._worlds.bars.agents.policy import as_agent
from roughtape._worlds.bars.weights import InvalidAction

if TYPE_CHECKING:
    from roughtape._frontends.rl.bars_env import BarsEnv
    from roughtape._frontends.rl.book_env import BookEnv
    from roughtape._frontends.rl.evaluate import evaluate
    from roughtape._frontends.rl.json_env import JsonEnv
    from roughtape._frontends.rl.minari import from_minari, to_minari
    from roughtape._frontends.rl.parallel_env import ParallelBookEnv
    from roughtape._frontends.rl.vector_env import BarsVectorEnv

__all__ = [
    "BASELINES",
    "BarsEnv",
    "BarsVectorEnv",
    "BookEnv",
    "InvalidAction",
    "JsonEnv",
    "ParallelBookEnv",
    "as_agent",
    "evaluate",
    "from_minari",
    "to_minari",
]

# Each name's module, and the extra that it needs. They load on first use.
_HOMES = {
    "BarsEnv": ("bars_env", "rl"),
    "BarsVectorEnv": ("vector_env", "rl"),
    "BookEnv": ("book_env", "rl"),
    "JsonEnv": ("json_env", "rl"),
    "ParallelBookEnv": ("parallel_env", "pettingzoo"),
    "evaluate": ("evaluate", "rl"),
    "from_minari": ("minari", "minari"),
    "to_minari": ("minari", "minari"),
}

if find_spec("gymnasium"):
    import_module("roughtape._frontends.rl.registry").register_envs()


def _load(name: str) -> object:
    home, extra = _HOMES[name]
    try:
        return first_with(name, "roughtape._frontends.rl", home)
    except ModuleNotFoundError as cause:
        raise MissingExtra.of(f"{__name__}.{name}", extra) from cause


load_on_first_use(globals(), _load)
