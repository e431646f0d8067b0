"""A language model as the agent. Importing this loads no provider's SDK."""

from roughtape._agents.driver import Driver
from roughtape._agents.spec import AgentSpec
from roughtape._core.world import WorldKind


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    from roughtape._agents.llm.driver import ModelDriver

    return ModelDriver(spec)
