"""The World protocol, and what the rest of roughtape needs to know about a kind of world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from roughtape._core.findings import Assessment
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.scenario import Seed, Spec
from roughtape._core.tools import Toolbox


class World(Protocol):
    """One running scenario. It uses no clock, no global state and no I/O."""

    @property
    def tools(self) -> Toolbox: ...

    @property
    def time(self) -> int: ...

    @property
    def done(self) -> bool: ...

    def observe(self) -> Json:
        """A new dict for the turn that begins, with `sim_time` and `done`. Called once a turn."""

    def advance(self) -> None:
        """Run on to the next decision, or to the end."""

    def take_truth(self) -> object:
        """What the checks need to know since this was last called, or None."""


@dataclass(frozen=True, kw_only=True)
class Knob:
    """A setting that makes a scenario harsher, for `hunt` to search and shrink."""

    key: str
    mild: float
    harsh: float
    # How a sentence names a value of it, such as "a fall of about {:.1%}".
    phrase: str


@dataclass(frozen=True, kw_only=True)
class WorldKind:
    name: str
    # The agent's method: `decide(observation) -> orders` or `answer(question, tools) -> reply`.
    style: Literal["decide", "answer"]
    determinism_version: int
    # The rules in words, for a model's system prompt and an MCP client.
    instructions: str
    # Each bundled scenario's TOML, by name.
    bundled: Callable[[], Mapping[str, str]]
    suites: Callable[[], Mapping[str, Sequence[str]]]
    # Check a file's data and fill in the defaults. The string names the file, for errors.
    # Resolving a resolved scenario changes nothing.
    resolve: Callable[[Json, str], Spec]
    build: Callable[[Any, Seed], World]
    # The tool calls that an agent's reply stands for. Raises Refusal for a wrong shape.
    calls_for: Callable[[Any], list[tuple[str, Any]]]
    # An observation as short text, for a model and for the card's list of decisions.
    summarise: Callable[[Json], str]
    assess: Callable[[Recording], Assessment]
    # A resolved scenario's data with its attacks and faults removed, and all else equal.
    twin: Callable[[Json], Json] = dict
