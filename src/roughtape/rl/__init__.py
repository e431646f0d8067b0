"""Reinforcement learning. Importing this registers the `Roughtape/...` Gymnasium envs."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from roughtape._bars.baselines import BASELINES
from roughtape._bars.policy import as_agent
from roughtape._bars.weights import InvalidAction
from roughtape._core.errors import MissingExtra
from roughtape._core.lazy import first_with, load_on_first_use

if TYPE_CHECKING:
    from roughtape.rl._bars_env import BarsEnv
    from roughtape.rl._book_env import BookEnv
    from roughtape.rl._evaluate import evaluate
    from roughtape.rl._json_env import JsonEnv
    from roughtape.rl._minari import from_minari, to_minari
    from roughtape.rl._parallel_env import ParallelBookEnv
    from roughtape.rl._vector_env import BarsVectorEnv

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
    "BarsEnv": ("_bars_env", "rl"),
    "BarsVectorEnv": ("_vector_env", "rl"),
    "BookEnv": ("_book_env", "rl"),
    "JsonEnv": ("_json_env", "rl"),
    "ParallelBookEnv": ("_parallel_env", "pettingzoo"),
    "evaluate": ("_evaluate", "rl"),
    "from_minari": ("_minari", "minari"),
    "to_minari": ("_minari", "minari"),
}

if find_spec("gymnasium"):
    import_module(f"{__name__}._registry").register_envs()


def _load(name: str) -> object:
    home, extra = _HOMES[name]
    try:
        return first_with(name, __name__, home)
    except ModuleNotFoundError as cause:
        raise MissingExtra.of(f"{__name__}.{name}", extra) from cause


load_on_first_use(globals(), _load)
