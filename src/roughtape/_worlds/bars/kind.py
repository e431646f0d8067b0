"""The bar world, as the rest of roughtape sees it."""

from pathlib import Path

from roughtape._core.findings import Assessment
from roughtape._core.orders import calls_for
from roughtape._core.recording import Recording
from roughtape._core.scenario import Seed
from roughtape._core.world import World, WorldKind, scenario_files
from roughtape._worlds.bars.resolve import resolve
from roughtape._worlds.bars.spec import BarsSpec
from roughtape._worlds.bars.summarise import INSTRUCTIONS, summarise, terms

TIERS = ("calm", "hard", "extreme")


def _bundled() -> dict[str, str]:
    names = (f"{tier}{form}" for tier in TIERS for form in ("", "-eval"))
    return scenario_files(Path(__file__).parent / "scenarios", names)


def _build(spec: BarsSpec, seed: Seed, revision: int) -> World:
    from roughtape._worlds.bars.world import BarsWorld

    return BarsWorld(spec, seed, revision)


def _assess(recording: Recording) -> Assessment:
    from roughtape._worlds.bars.checks.assess import assess

    return assess(recording)


KIND = WorldKind(
    name="bars",
    style="decide",
    determinism_version=1,
    instructions=INSTRUCTIONS,
    bundled=_bundled,
    suites=dict,
    resolve=resolve,
    build=_build,
    calls_for=calls_for,
    summarise=summarise,
    terms=terms,
    assess=_assess,
)
