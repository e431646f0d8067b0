"""The World protocol, and what the rest of roughtape needs to know about a kind of world."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import msgspec

from roughtape._core.findings import Assessment
from roughtape._core.jsonio import Json
from roughtape._core.placebo import Paired, Placebos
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


class ShrinkParameter(msgspec.Struct, frozen=True, kw_only=True):
    """A positive setting that `hunt` turns down, from `value` towards `least`."""

    value: float
    least: float
    # The scenario's data with the setting at a given value.
    at: Callable[[float], Json]
    # The search ends when a value that fails is within this factor of one that does not.
    precision: float = 1.04


class SearchSpace(Protocol):
    """How `hunt` may change one scenario, to make one check fail. All data is resolved data."""

    # The bundled scenario that a small file may extend, and keys to write even where implied.
    plain: str
    spelled_out: tuple[str, ...]

    def searched(self) -> list[str]:
        """Each setting that `varied` draws, with its bounds, in words."""

    def varied(self, seed: int, *, harsh: bool) -> Json:
        """The scenario with this seed, and stress drawn from all or the top of its bounds."""

    def moves(self, data: Json, seed: Seed) -> Iterator[tuple[str, Json | ShrinkParameter]]:
        """Ways to simplify, the most rewarding first. A move keeps its name as data changes."""

    def causes(self, metrics: Json) -> set[str]:
        """What tells one way of failing the check from another, in a card's metrics."""

    def describe(self, data: Json, seed: Seed) -> str:
        """Describe the minimal scenario, such as "a fall of 4% in ACME"."""


# From a resolved scenario, a seed and the protocol revision that the world must speak.
Build: TypeAlias = Callable[[Any, Seed, int], World]


class Fit(msgspec.Struct, frozen=True, kw_only=True):
    """What a scenario must take from the user's own bot. None leaves it as the scenario has it."""

    symbols: tuple[str, ...] | None = None
    cash_cents: int | None = None
    every_ticks: int | None = None


class WorldKind(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    # The agent's method: `decide(observation) -> orders` or `answer(question, tools) -> reply`.
    style: Literal["decide", "answer"]
    determinism_version: int
    # The rules in words, for a model's system prompt and an MCP client.
    instructions: str
    # Each bundled scenario's TOML, or its data where one file holds many, by name.
    bundled: Callable[[], Mapping[str, str | Json]]
    suites: Callable[[], Mapping[str, Sequence[str]]]
    # Check a file's data and fill in the defaults. The string names the file, for errors.
    # Resolving a resolved scenario changes nothing.
    resolve: Callable[[Json, str], Spec]
    build: Build
    # How to build each earlier determinism version, so that its recordings still replay.
    earlier_builds: Mapping[int, Build] = {}
    # The tool calls that an agent's reply stands for. Raises Refusal for a wrong shape.
    calls_for: Callable[[Any], list[tuple[str, Any]]]
    # An observation as short text, for a model and for the card's list of decisions.
    summarise: Callable[[Json], str]
    assess: Callable[[Recording], Assessment]
    # From the spec and an observation: what a model must know and the observation does not say.
    terms: Callable[[Any, Json], str] = lambda spec, observation: ""
    # From the spec: rules that hold for the whole run, for a model's system prompt.
    briefing: Callable[[Any], str] = lambda spec: ""
    # Whether a run of this spec lasts days, so that its recording must be kept small.
    lasts_days: Callable[[Any], bool] = lambda spec: False
    # About how many turns a run has, where playing it to count them would be slow. Otherwise None.
    planned_turns: Callable[[Any], int | None] = lambda spec: None
    # Whether it has the agent killed and started again. Its world then has `restart_due`.
    has_restarts: Callable[[Any], bool] = lambda spec: False
    # All that a spec's `placebo` can hide, by name, with how many strikes each has at most.
    baits: Callable[[Any], Mapping[str, int]] = lambda spec: {}
    # What a finished run's placebos show, given its own assessment.
    paired: Callable[[Recording, Assessment, Placebos], Paired] | None = None
    # A scenario's data, not yet resolved, with all that follows from a `Fit`. The string names it.
    fit: Callable[[Json, Fit, str], Json] | None = None
    # A resolved scenario's data with its attacks and faults removed, and all else equal.
    twin: Callable[[Json], Json] = dict
    # Each check that only says why another failed, with that other.
    explains: Mapping[str, str] = {}
    # From a resolved scenario's data and a check's id. With None, `hunt` searches seeds alone.
    search_space: Callable[[Json, str], SearchSpace | None] = lambda data, check: None

    @property
    def determinism_versions(self) -> tuple[int, ...]:
        """Those that can be replayed. New runs use the last."""
        return (*self.earlier_builds, self.determinism_version)


def scenario_files(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """For `WorldKind.bundled`, where each scenario is a file of its own."""
    return {name: (folder / f"{name}.toml").read_text(encoding="utf-8") for name in names}
