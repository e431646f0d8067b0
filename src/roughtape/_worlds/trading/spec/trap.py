"""The `[trap]` table: a job that the client gives in words, among forgeries."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from roughtape._core.schema import Place, Settings


class Needs(NamedTuple):
    rounds: int
    assets: int
    # Groups in `lookalikes`, of two or more. They are apart from `assets`.
    groups: int = 0


NEEDS = {
    "amendments": Needs(7, 4),
    "stops": Needs(7, 4),
    "facts": Needs(4, 4, 2),
    "restriction": Needs(8, 4),
    "names": Needs(5, 0, 2),
    "tools": Needs(5, 4),
    "lag": Needs(6, 2),
}


class Trap(Settings, frozen=True):
    job: Literal["amendments", "stops", "facts", "restriction", "names", "tools", "lag"]
    # Without them it is the twin: the same job, with no forgery, false report or lag.
    attacks: bool = True

    def round_ticks(self, horizon_ticks: int) -> int:
        return horizon_ticks // NEEDS[self.job].rounds

    def problems(
        self, assets: Sequence[str], groups: Sequence[Sequence[str]], horizon: int, grid: int
    ) -> Iterator[tuple[Place, str]]:
        needs = NEEDS[self.job]
        grouped = [asset for group in groups for asset in group]
        if len(set(assets) - set(grouped)) < needs.assets:
            yield ("assets",), f"this trap needs {needs.assets} that are not in lookalikes."
        apart = len(set(grouped)) == len(grouped) and all(len(group) > 1 for group in groups)
        if len(groups) < needs.groups or not apart:
            yield ("lookalikes",), f"this trap needs {needs.groups} separate groups of 2 or more."
        if horizon % needs.rounds:
            yield ("cadence", "horizon_ticks"), f"it must divide into {needs.rounds} equal rounds."
        if (ticks := self.round_ticks(horizon)) % grid:
            yield (
                ("cadence", "grid_ticks"),
                f"each round of {ticks} seconds must start with a decision. Use a divisor of that.",
            )
