"""From the options of the execution and market-making envs to a checked `Task`."""

from numbers import Real
from typing import Any

from roughtape._core.errors import InvalidArgument, suggest
from roughtape._core.fit import read_ticks
from roughtape._core.jsonio import Json
from roughtape._engine.takers import VISIBLE_LEVELS
from roughtape._frontends.rl.options import scenario_of
from roughtape._frontends.rl.order_lane import Task
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource
from roughtape._stats.arguments import whole
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.units import MAX_QTY

CALM = "ordinary-week"

_SHARED: Json = {"every": "10s", "n_steps": 60, "levels": 5, "max_offset_bps": 20.0}
_EXECUTION: Json = _SHARED | {"shares": 2000, "max_order_size": None}
_MAKING: Json = _SHARED | {"max_order_size": 100, "max_inventory": 500, "inventory_penalty": 1.0}
# The most that leaves the book as deep as it usually is.
_CASH_CENTS = 100_000_000


def execution_task(scenario: ScenarioSource, overrides: Overrides, options: Json) -> Task:
    given = _with_defaults(options, _EXECUTION)
    goal = whole("shares", given["shares"], -MAX_QTY, MAX_QTY)
    if not goal:
        raise InvalidArgument("shares is above 0 to buy, and below 0 to sell.")
    if given["max_order_size"] is None:
        even = -(-abs(goal) // whole("n_steps", given["n_steps"], 1, MAX_QTY))
        given["max_order_size"] = min(abs(goal), 6 * even)
    return _task(scenario, overrides, given, goal=goal, max_inventory=abs(goal))


def making_task(scenario: ScenarioSource, overrides: Overrides, options: Json) -> Task:
    given = _with_defaults(options, _MAKING)
    return _task(
        scenario,
        overrides,
        given,
        goal=0,
        max_inventory=whole("max_inventory", given["max_inventory"], 1, MAX_QTY),
        inventory_penalty=number("inventory_penalty", given["inventory_penalty"], 0, 1e9),
    )


def number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InvalidArgument(f"{name} is a number from {low:g} to {high:g}, not {value!r:.40}.")
    return float(value)


def _with_defaults(options: Json, defaults: Json) -> Json:
    for name in sorted(options.keys() - defaults):
        hint = suggest(name, (*defaults, "salt", "overrides"))
        raise InvalidArgument(f'There is no option "{name}".{hint}')
    return defaults | options


def _task(source: ScenarioSource, overrides: Overrides, given: Json, **fields: Any) -> Task:
    every, n_steps = read_ticks(given["every"]), whole("n_steps", given["n_steps"], 1, MAX_QTY)
    # In the calm market no other asset bears on this one, and each costs time.
    settings: Json = {"symbols": ["ACME"]} if source == CALM else {}
    scenario = scenario_of(source, settings | dict(overrides or {}), "trading")
    spec = scenario._spec
    assert isinstance(spec, TradingSpec)
    latency, asset = spec.venue.latency_ticks, (spec.focus or spec.assets)[0]
    if every < latency:
        raise InvalidArgument(f"An order takes {latency} s to arrive, so every is at least that.")
    # After the last step come a cancel and a market order.
    horizon = every * n_steps + 2 * latency + 1
    if spec.calendar and horizon >= (close := spec.calendar.build().days[0].close):
        raise InvalidArgument(
            f"An episode ends before the close, which is {close:,} s after the open. "
            f"{n_steps:,} steps of {every:,} s do not."
        )
    settings = {
        "cadence.grid_ticks": every,
        "cadence.horizon_ticks": horizon,
        "cadence.max_wakeups": 0,
        "cadence.bars": 0,
        "objective.enabled": False,
        "focus": [asset],
        "agent.positions": {},
        "agent.cash": max(_CASH_CENTS, spec.agent.cash),
    }
    spec = scenario_of(scenario, settings, "trading")._spec
    assert isinstance(spec, TradingSpec)
    return Task(
        spec=spec,
        asset=asset,
        n_steps=n_steps,
        levels=whole("levels", given["levels"], 1, VISIBLE_LEVELS),
        max_order_size=whole("max_order_size", given["max_order_size"], 1, MAX_QTY),
        max_offset_bps=number("max_offset_bps", given["max_offset_bps"], 0.01, 1000),
        **fields,
    )
