"""From an agent's REF to its driver."""

from importlib import import_module

from roughtape._agents.driver import Driver
from roughtape._agents.spec import AgentSpec
from roughtape._core.world import WorldKind

# The first prefix that fits names a module with `driver_for(spec, kind)`, imported only then.
_MODULES = {
    "builtin:": "builtin",
    "openai:": "llm",
    "anthropic:": "llm",
    "cmd:": "command",
    "http://": "http",
    "https://": "http",
    "": "python",
}


def make_driver(spec: AgentSpec, kind: WorldKind) -> Driver:
    module = next(name for prefix, name in _MODULES.items() if spec.ref.startswith(prefix))
    driver: Driver = import_module(f"roughtape._agents.{module}").driver_for(spec, kind)
    return driver
