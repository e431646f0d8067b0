"""What the episode loop needs from any kind of agent."""

from typing import Protocol

from roughtape._core.jsonio import Json
from roughtape._core.session import Session


class Driver(Protocol):
    """One agent for one run. Creating a driver runs none of the agent's code."""

    def identity(self) -> Json:
        """The header's `agent`: `ref`, and whatever else tells this agent from another."""

    def start(self, session: Session) -> None:
        """Get ready, or raise AgentError. Nothing is on disk yet."""

    def take_turn(self, session: Session) -> None:
        """Act on the current observation. The agent's mistakes go to `session.fault`."""

    def close(self) -> None:
        """Release everything. Safe before `start`, and twice."""
