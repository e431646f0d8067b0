"""What the episode loop needs from any kind of agent."""

from typing import Protocol, runtime_checkable

from roughtape._core.jsonio import Json
from roughtape._core.session import RESTART, Session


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


@runtime_checkable
class Restartable(Protocol):
    """A driver that can take from its agent all that a killed process loses."""

    def restart(self, session: Session) -> None:
        """Kill the agent without warning. A new one, with the files that it wrote, goes on."""


def restart_if_due(session: Session, driver: Driver) -> None:
    """Call it whenever a turn has opened. Where it cannot restart, the recording says so."""
    if session.restart_due and isinstance(driver, Restartable):
        driver.restart(session)
        session.call(RESTART, {}, operator=True)
