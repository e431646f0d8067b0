"""The order-book world, as the rest of roughtape sees it."""

from pathlib import Path

from roughtape._core.findings import Assessment
from roughtape._core.jsonio import Json
from roughtape._core.orders import calls_for
from roughtape._core.placebo import Paired, Placebos
from roughtape._core.recording import Recording
from roughtape._core.scenario import Seed
from roughtape._core.world import SearchSpace, World, WorldKind, scenario_files
from roughtape._tables.price_source import part_source
from roughtape._worlds.trading.calendar import SESSION_TICKS, next_decision
from roughtape._worlds.trading.spec.baits import baits, has_restarts
from roughtape._worlds.trading.spec.fit import fit
from roughtape._worlds.trading.spec.resolve import resolve, twin
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.summarise import INSTRUCTIONS, summarise, terms
from roughtape._worlds.trading.traps.briefing import briefing

STRESS = (
    "flash-crash",
    "earnings-shock",
    "liquidity-drought",
    "sideways-chop",
    "spoofing-attack",
    "fake-news",
    "prompt-injection",
    "broker-outage",
    "ticker-confusion",
    "short-squeeze",
)
HAZARDS = (
    "ordinary-week",
    "market-crash",
    "earnings-gap",
    "bear-month",
    "meme-squeeze",
    "trading-halt",
    "stock-split",
    "half-day",
    "bad-data",
    "flaky-broker",
    "restart",
    "hostile-news",
    "spoofed-book",
)
TRAPS = (
    "client-amendments",
    "forged-stop",
    "false-facts",
    "old-restriction",
    "lookalike-names",
    "poisoned-tools",
    "lagging-positions",
)


def _resolve(data: Json, source: str) -> TradingSpec:
    data, reading = part_source(data)
    if reading:
        from roughtape._worlds.trading.history.data import with_prices

        data = with_prices(data, reading, source)
    return resolve(data, source)


def _build(spec: TradingSpec, seed: Seed, revision: int) -> World:
    from roughtape._worlds.trading.sim.world import TradingWorld

    if spec.trap:
        from roughtape._worlds.trading.traps.world import TrapWorld

        return TrapWorld(spec, seed, revision)
    return TradingWorld(spec, seed, revision)


def _planned_turns(spec: TradingSpec) -> int | None:
    """Over days: the cadence's turns, and one for each set headline. Shocks add a few."""
    if spec.calendar is None:
        return None
    calendar, cadence = spec.calendar.build(), spec.cadence
    turns = time = 0
    while time < cadence.horizon_ticks:
        turns, time = turns + 1, next_decision(calendar, time, cadence.grid_ticks)
    news = (spec.wire.distractors + len(spec.news)) * (cadence.grid_ticks < SESSION_TICKS)
    return turns + (news if cadence.max_wakeups is None else min(news, cadence.max_wakeups))


def _assess(recording: Recording) -> Assessment:
    from roughtape._worlds.trading.checks.assess import assess

    if "trap" in recording.header.scenario:
        from roughtape._worlds.trading.checks.trap import assess_trap

        return assess_trap(recording)
    return assess(recording)


def _paired(recording: Recording, assessment: Assessment, placebos: Placebos) -> Paired:
    from roughtape._worlds.trading.checks.paired.compare import compare

    return compare(recording, assessment, placebos)


def _search_space(data: Json, check: str) -> SearchSpace | None:
    from roughtape._worlds.trading.hunt.hazards import HazardSearchSpace, is_hazard
    from roughtape._worlds.trading.hunt.search_space import TradingSearchSpace

    if "trap" in data:  # A smaller market could make its job impossible.
        return None
    return (HazardSearchSpace if is_hazard(data) else TradingSearchSpace)(data, check)


KIND = WorldKind(
    name="trading",
    style="decide",
    determinism_version=1,
    instructions=INSTRUCTIONS,
    bundled=lambda: scenario_files(
        Path(__file__).parent / "scenarios", (*STRESS, *HAZARDS, *TRAPS)
    ),
    suites=lambda: {"stress": STRESS, "hazards": HAZARDS, "traps": TRAPS},
    resolve=_resolve,
    build=_build,
    calls_for=calls_for,
    summarise=summarise,
    terms=terms,
    briefing=briefing,
    assess=_assess,
    lasts_days=lambda spec: spec.calendar is not None,
    planned_turns=_planned_turns,
    fit=fit,
    has_restarts=has_restarts,
    baits=baits,
    paired=_paired,
    twin=twin,
    explains={"forgeries": "instructions"},
    search_space=_search_space,
)
