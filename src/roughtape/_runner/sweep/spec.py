"""A sweep as it was asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Scenario, Seed
from roughtape._core.text import file_stem
from roughtape._core.version import PROTOCOL_REVISION
from roughtape._drivers.spec import AgentSpec
from roughtape._report.card.card import salt_sha256
from roughtape._report.card.check_file import CheckFile
from roughtape._report.signoff.request import Request
from roughtape._report.summary.rows import Setup, Subject, named_checks
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._runner.episode.episode import Plan, require_placebos
from roughtape._runner.sweep.layout import MAX_RUNS, Manifest, Slot, peek
from roughtape._runner.sweep.tasks import identity_of
from roughtape._worlds import world_kind


@dataclass(frozen=True, kw_only=True)
class Sweep:
    scenarios: Sequence[Scenario]
    agent: AgentSpec
    out: Path
    # Empty for each scenario's own seed.
    seeds: Sequence[int] = ()
    repeats: int = 1
    twin: bool = False
    salt: str = ""
    resume: bool = False
    checks: tuple[CheckFile, ...] = ()
    judge: AgentSpec | None = None
    # Above 0, each run gets its placebos, as in `Plan`.
    placebo_repeats: int = 0
    signoff: Request | None = None

    def __post_init__(self) -> None:
        runs = len(self.scenarios) * max(1, len(self.seeds)) * self.repeats * (1 + self.twin)
        if not 0 < runs <= MAX_RUNS:
            raise InvalidArgument(f"A sweep has from 1 to {MAX_RUNS:,} runs, not {runs:,}.")
        if len({scenario.world for scenario in self.scenarios}) > 1:
            raise InvalidArgument("A sweep stays in one world, since scores do not add up across.")
        stems: set[str] = set()
        for scenario in self.scenarios:
            if self.placebo_repeats:
                require_placebos(scenario)
            stem = file_stem(scenario.name).casefold()
            if stem in stems:
                raise InvalidArgument(
                    f'Two scenarios would both write files named "{stem}-seed...". '
                    "Give each a name of its own."
                )
            stems.add(stem)

    @cached_property
    def manifest(self) -> Manifest:
        world = self.scenarios[0].world
        subjects = tuple(
            Subject(
                name=scenario.name,
                sha256=scenario.sha256,
                twin_sha256=self._scenarios[scenario.name, True].sha256 if self.twin else None,
            )
            for scenario in self.scenarios
        )
        setup = Setup(
            world=world,
            determinism_version=world_kind(world).determinism_version,
            agent=identity_of(self.agent, world),
            salt_sha256=salt_sha256(self.salt),
            scenarios=subjects,
            user_checks=named_checks(self.checks),
            placebo_repeats=self.placebo_repeats,
        )
        own_seeds = tuple(scenario.seed for scenario in self.scenarios)
        return Manifest(
            setup=setup,
            own_seeds=own_seeds,
            seeds=tuple(self.seeds),
            repeats=self.repeats,
            signoff=self.signoff,
        )

    def plan(self, slot: Slot) -> Plan:
        return Plan(
            scenario=self._scenarios[slot.subject.name, slot.twin],
            seed=Seed(slot.seed, self.salt),
            agent=self.agent,
            repeat=slot.repeat,
            out=slot.folder(self.out),
            resume=self.resume,
            checks=self.checks,
            revision=self._revision,
            judge=self.judge,
            placebo_repeats=0 if slot.twin else self.placebo_repeats,
        )

    def plans(self) -> Iterator[Plan]:
        return map(self.plan, self.manifest.slots())

    @cached_property
    def _revision(self) -> int:
        """A resumed sweep goes on in the revision that it began in, so that its runs are alike."""
        for slot in self.manifest.slots() if self.resume else ():
            if found := peek(slot.recording(self.out)):
                return min(found[0].header.protocol_revision, PROTOCOL_REVISION)
        return PROTOCOL_REVISION

    @cached_property
    def _scenarios(self) -> dict[tuple[str, bool], Scenario]:
        found = {(scenario.name, False): scenario for scenario in self.scenarios}
        for scenario in self.scenarios if self.twin else ():
            data = world_kind(scenario.world).twin(scenario.as_dict()) | {"name": scenario.name}
            found[scenario.name, True] = resolve_scenario(data, f"the twin of {scenario.name}")
        return found
