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
from roughtape._core.lazy import load_on_first_use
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

# Loaded on first use, so that an agent's process and `--help` do not pay for the engine.
_NAMES = {
    "_core.recording": ["Recording"],
    "_core.scenario": ["Scenario"],
    "_runner.catalog.catalog": ["load_scenario", "parse_scenario"],
    "_runner.episode.env": ["Agent", "Env", "run_episode"],
    "_runner.episode.replay": ["replay"],
}

load_on_first_use(globals(), "roughtape", _NAMES)
