"""Built-in agents. A module here, named for its world, lists that world's in `AGENTS`."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from roughtape._agents.driver import Driver
from roughtape._agents.in_process import InProcessDriver
from roughtape._agents.spec import AgentSpec
from roughtape._core.errors import AgentError, suggest
from roughtape._core.jsonio import Json
from roughtape._core.text import shorten
from roughtape._core.world import WorldKind


class Idle:
    def decide(self, observation: Json) -> list[Json]:
        return []


def builtin_agents(kind: WorldKind) -> dict[str, Callable[[], object]]:
    agents: dict[str, Callable[[], object]] = {"idle": Idle} if kind.style == "decide" else {}
    if find_spec(module := f"{__name__}.{kind.name}"):
        agents |= import_module(module).AGENTS
    return agents


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    name = spec.ref.removeprefix("builtin:")
    agents = builtin_agents(kind)
    if name not in agents:
        raise AgentError(
            f'The {kind.name} world has no built-in agent "{shorten(name)}".{suggest(name, agents)}'
        )
    return InProcessDriver(agents[name], {"ref": spec.ref})
