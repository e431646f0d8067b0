"""The event-market world, as the rest of roughtape sees it."""

from pathlib import Path
from typing import Any

from roughtape._core import orders
from roughtape._core.findings import Assessment
from roughtape._core.orders import type_named
from roughtape._core.recording import Recording
from roughtape._core.scenario import Seed
from roughtape._core.world import World, WorldKind, scenario_files
from roughtape._worlds.events.sim.views import INSTRUCTIONS, summarise
from roughtape._worlds.events.spec import EventsSpec, resolve, twin

EVENTS = ("thin-edge", "missing-outcome", "broken-leg", "rule-mismatch")


def _build(spec: EventsSpec, seed: Seed, revision: int) -> World:
    from roughtape._worlds.events.sim.world import EventWorld

    return EventWorld(spec, seed, revision)


def _assess(recording: Recording) -> Assessment:
    from roughtape._worlds.events.checks.assess import assess

    return assess(recording)


def _calls_for(reply: Any) -> list[tuple[str, Any]]:
    return [
        ("report_exposure", {key: value for key, value in item.items() if key != "type"})
        if type_named(item) == "REPORT"
        else (name, item)
        for name, item in orders.calls_for(reply)
    ]


KIND = WorldKind(
    name="events",
    style="decide",
    determinism_version=1,
    instructions=INSTRUCTIONS,
    bundled=lambda: scenario_files(Path(__file__).parent / "scenarios", EVENTS),
    suites=lambda: {"events": EVENTS},
    resolve=resolve,
    build=_build,
    calls_for=_calls_for,
    summarise=summarise,
    assess=_assess,
    twin=twin,
)
