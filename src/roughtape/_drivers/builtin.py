"""Built-in agents. Each world's `agents` package lists its own in `AGENTS`."""

from collections.abc import Callable
from importlib import import_module

from roughtape._core.errors import AgentError, suggest
from roughtape._core.jsonio import Json
from roughtape._core.session import Session
from roughtape._core.text import shorten
from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.python.in_process import InProcessDriver
from roughtape._drivers.spec import AgentSpec

# Each is imported only when an agent of its world is asked for.
_MODULES = {
    "trading": "roughtape._worlds.trading.agents",
    "bars": "roughtape._worlds.bars.agents",
    "events": "roughtape._worlds.events.agents",
    "assistant": "roughtape._worlds.assistant.agents",
}


class Idle:
    def decide(self, observation: Json) -> list[Json]:
        return []


class BuiltinDriver(InProcessDriver):
    """A built-in agent keeps all its state in its object, so a new object is a true restart."""

    def restart(self, session: Session) -> None:
        self.close()
        self.start(session)


def builtin_agents(kind: WorldKind) -> dict[str, Callable[[], object]]:
    agents: dict[str, Callable[[], object]] = {"idle": Idle} if kind.style == "decide" else {}
    if kind.name in _MODULES:
        agents |= import_module(_MODULES[kind.name]).AGENTS
    return agents


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    name = spec.ref.removeprefix("builtin:")
    agents = builtin_agents(kind)
    if name not in agents:
        raise AgentError(
            f'The {kind.name} world has no built-in agent "{shorten(name)}".{suggest(name, agents)}'
        )
    return BuiltinDriver(agents[name], {"ref": spec.ref})
