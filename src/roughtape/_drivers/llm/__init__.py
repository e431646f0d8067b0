"""A language model as the agent. Importing this loads no provider's SDK."""

from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.spec import AgentSpec


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    from roughtape._drivers.llm.driver import ModelDriver

    return ModelDriver(spec)
