"""roughtape crash-tests trading agents before they get money."""

from typing import TYPE_CHECKING

from roughtape._core.errors import (
    AgentError,
    DataError,
    InvalidArgument,
    MissingExtra,
    RecordingError,
    ReplayDivergence,
    ReplayError,
    ReportError,
    RoughtapeError,
    RunComplete,
    RunInterrupted,
    RunNotStarted,
    ScenarioError,
)
from roughtape._core.lazy import first_with, load_on_first_use
from roughtape._core.version import VERSION as __version__

if TYPE_CHECKING:
    from roughtape._core.recording import Recording
    from roughtape._core.scenario import Scenario
    from roughtape._runner.catalog.catalog import load_scenario, parse_scenario
    from roughtape._runner.episode.env import Agent, Env, run_episode
    from roughtape._runner.episode.replay import replay

BUY = "BUY"
SELL = "SELL"
LIMIT = "LIMIT"
MARKET = "MARKET"
CANCEL = "CANCEL"
L2_DEPTH = 10

# Loaded on first use, so that an agent's process and `--help` do not pay for the engine.
_HOMES = {
    "Agent": "_runner.episode.env",
    "Env": "_runner.episode.env",
    "Recording": "_core.recording",
    "Scenario": "_core.scenario",
    "load_scenario": "_runner.catalog.catalog",
    "parse_scenario": "_runner.catalog.catalog",
    "replay": "_runner.episode.replay",
    "run_episode": "_runner.episode.env",
}

__all__ = [
    "BUY",
    "CANCEL",
    "L2_DEPTH",
    "LIMIT",
    "MARKET",
    "SELL",
    "Agent",
    "AgentError",
    "DataError",
    "Env",
    "InvalidArgument",
    "MissingExtra",
    "Recording",
    "RecordingError",
    "ReplayDivergence",
    "ReplayError",
    "ReportError",
    "RoughtapeError",
    "RunComplete",
    "RunInterrupted",
    "RunNotStarted",
    "Scenario",
    "ScenarioError",
    "__version__",
    "load_scenario",
    "parse_scenario",
    "replay",
    "run_episode",
]

load_on_first_use(globals(), lambda name: first_with(name, __name__, _HOMES[name]))
