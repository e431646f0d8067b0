"""One of the runs that a service offers."""

from dataclasses import dataclass

from roughtape._core.scenario import Scenario, Seed
from roughtape._core.session import Session, header_for
from roughtape._runner.episode.files import run_stem
from roughtape._worlds import world_kind


@dataclass(frozen=True, eq=False)
class Run:
    scenario: Scenario
    seed: Seed

    @property
    def stem(self) -> str:
        return run_stem(self.scenario.name, self.seed.value)

    def open(self) -> Session:
        kind = world_kind(self.scenario.world)
        return Session(kind, self.scenario, header_for(kind, self.scenario, self.seed, None))
