"""What the envs share in reading their options and choosing their markets."""

import secrets
from collections.abc import Mapping
from numbers import Real
from typing import Any

from roughtape._core.errors import InvalidArgument, ScenarioError, suggest
from roughtape._core.orders import MAX_WEIGHT
from roughtape._core.scenario import MAX_SEED, Scenario, Seed
from roughtape._runner.catalog.catalog import Overrides, ScenarioSource, load_scenario
from roughtape._stats.arguments import whole
from roughtape._tables.price_source import Source
from roughtape._worlds.bars.earlier import timeframe_of
from roughtape._worlds.bars.spec import BarsSpec, Costs
from roughtape._worlds.bars.view import check_symbols, slots_for
from roughtape._worlds.bars.weights import Limits
from roughtape._worlds.trading.spec.scenario import TradingSpec

# SharpeArena's options, whose nearest name here would often be the wrong one.
_INSTEAD = {
    "seed": "reset(seed=...)",
    "csv_text": "data=PATH",
    "window_start": "start=DATE",
    "window_end": "end=DATE",
    "distribution_mode": "the tier's id, such as Roughtape/Hard-v1",
    "mode": "an -Eval id, such as Roughtape/Calm-Eval-v1",
    "env_kwargs": "each as an option of its own, such as fee_bps=2",
}
# Each keyword option of the bar envs, and the scenario's key that it sets.
_BAR_KEYS = {
    **{key: key for key in ("n_symbols", "n_days", "max_weight", "allow_short", "holdout")},
    **{key: key for key in ("warmup", "columns")},
    **{key: key for key in Source.__struct_fields__},
    **{key: f"costs.{key}" for key in Costs.__struct_fields__},
}


def scenario_of(source: ScenarioSource, overrides: Overrides, *worlds: str) -> Scenario:
    if isinstance(source, str) and source.startswith("Roughtape/") and source.endswith("-v1"):
        raise InvalidArgument(f'"{source}" is an id for gymnasium.make. Name a scenario: "calm".')
    scenario = load_scenario(source, overrides=overrides)
    if scenario.world not in worlds:
        raise InvalidArgument(
            f'"{scenario.name}" is a scenario of the {scenario.world} world. '
            f"This env takes those of {' or '.join(worlds)}: `roughtape list` shows them."
        )
    return scenario


def jobless(scenario: Scenario) -> Scenario:
    """Weights answer to the reward, so a job would only be missed."""
    if scenario.world != "trading":
        return scenario
    return load_scenario(scenario, overrides={"objective.enabled": False})


def book_scenario(
    source: ScenarioSource, overrides: Overrides, n_symbols: int | None, every: str | None = None
) -> tuple[Scenario, tuple[str, ...]]:
    """The scenario, with its shocks aimed at assets that have a slot, and each slot's asset."""
    settings = {**({} if every is None else {"every": every}), **(overrides or {})}
    scenario = jobless(scenario_of(source, settings, "trading"))
    spec = scenario._spec
    assert isinstance(spec, TradingSpec)
    if spec.calendar:  # News wakes no policy, so each row of its window is one bar.
        scenario = load_scenario(scenario, overrides={"cadence.max_wakeups": 0})
    slots = slots_for(spec.assets, check_symbols(n_symbols))
    focus = list(spec.focus or spec.assets)
    seen = [asset for asset in focus if asset in slots]
    if not seen:
        raise InvalidArgument(
            f"With n_symbols={n_symbols} the policy trades {', '.join(slots)}, and the shocks "
            f"strike {', '.join(focus)}. Raise n_symbols, or change focus."
        )
    return scenario if seen == focus else load_scenario(scenario, overrides={"focus": seen}), slots


def book_timeframe(scenario: Scenario) -> str | None:
    """That of the past's bars which are as long as a step, if there are any."""
    spec = scenario._spec
    assert isinstance(spec, TradingSpec)
    return timeframe_of(spec.cadence.grid_ticks) if spec.calendar else None


def bars_spec(
    source: ScenarioSource, overrides: Overrides, options: Mapping[str, Any], features: object
) -> BarsSpec:
    settings = dict(overrides or {})
    for name, value in options.items():
        if name not in _BAR_KEYS:
            known = (*_BAR_KEYS, "window", "features", "salt", "overrides")
            hint = f" Use {_INSTEAD[name]}." if name in _INSTEAD else suggest(name, known)
            raise InvalidArgument(f'There is no option "{name}".{hint}')
        if value is not None:
            settings[_BAR_KEYS[name]] = value
    if hasattr(settings.get("data"), "to_csv"):
        raise InvalidArgument('data is a path. Save the frame first: frame.to_csv("prices.csv").')
    # A fault in the scenario itself is a ScenarioError. Any after that lies in the options.
    scenario = scenario_of(source, None, "bars") if isinstance(source, str) else source
    try:
        spec = scenario_of(scenario, settings, "bars")._spec
    except ScenarioError as cause:
        raise InvalidArgument(str(cause)) from None
    assert isinstance(spec, BarsSpec)
    if options.get("columns") and features is None:
        first = options["columns"][0]
        raise InvalidArgument(
            "columns reach a policy only through features. To show their latest values, add "
            f'features=lambda bars: bars["{first}"][-1].'
        )
    return spec


def limits_of(max_weight: Any, allow_short: Any) -> Limits:
    if isinstance(max_weight, bool) or not isinstance(max_weight, Real):
        raise InvalidArgument(f"max_weight is a number, not {max_weight!r:.40}.")
    if not 0 < float(max_weight) <= MAX_WEIGHT:
        raise InvalidArgument(f"max_weight is above 0 and at most {MAX_WEIGHT}, not {max_weight}.")
    if allow_short not in (True, False):
        raise InvalidArgument(f"allow_short is True or False, not {allow_short!r:.40}.")
    return Limits(float(max_weight), bool(allow_short))


def check_render_mode(render_mode: str | None) -> None:
    # Stable-Baselines3 asks every env for "rgb_array", and tries again after a TypeError.
    if render_mode is not None:
        raise _NoRendering(f"These envs draw nothing, so render_mode cannot be {render_mode!r}.")


class _NoRendering(InvalidArgument, TypeError):
    pass


class Seeds:
    """The markets of one env. With no seed, each follows from the last, and the first is random."""

    def __init__(self, salt: str) -> None:
        if not isinstance(salt, str):
            raise InvalidArgument(f"salt is text, not {salt!r:.40}.")
        self._salt = salt
        self._last: Seed | None = None

    def take(self, seed: object = None) -> Seed:
        if seed is not None:
            value = whole("seed", seed, 0, MAX_SEED)
        elif self._last is None:
            value = secrets.randbits(63)
        else:
            value = int.from_bytes(self._last.key("next episode")[:8]) >> 1
        self._last = Seed(value, self._salt)
        return self._last
