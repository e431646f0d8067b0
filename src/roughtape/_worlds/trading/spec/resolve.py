"""Checking a trading scenario as a whole, and filling in what depends on other keys."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from roughtape._core.errors import ScenarioError, suggest
from roughtape._core.jsonio import Json
from roughtape._core.schema import Place, convert, describe
from roughtape._worlds.trading.calendar import DAY_TICKS
from roughtape._worlds.trading.spec import baits
from roughtape._worlds.trading.spec.companies import BUNDLED, company
from roughtape._worlds.trading.spec.price_problems import price_problems
from roughtape._worlds.trading.spec.scenario import Fundamental, Ladder, TradingSpec
from roughtape._worlds.trading.spec.shocks import Crash, DailyPath, Halt, HeavyTrader, Split
from roughtape._worlds.trading.spec.sizes import SHARE_LIMITS, share_limit
from roughtape._worlds.trading.spec.traders import Crowd, Dealer, Patient, Spoofer
from roughtape._worlds.trading.spec.units import EVERY, MAX_TICKS, PICKED

MAX_TRADERS = 20_000
MAX_WAKEUPS = 1_000_000_000
MAX_ASSET_TICKS = 5_000_000
# Such a run records no mark for each second. This is 30 assets for over 60 days.
MAX_ASSET_TICKS_IN_DAYS = 50_000_000
MAX_ASSET_DECISIONS = 500_000

Problems = Iterator[tuple[Place, str]]


def resolve(data: Json, source: str) -> TradingSpec:
    _refuse_endless_session(data, source)
    convert(data, TradingSpec, source)  # First as written, so that an error names the user's key.
    spec = convert(_spread_defaults(data), TradingSpec, source)
    spec = _with_horizon(spec, data.get("cadence", {}).get("horizon_ticks"), source)
    for check in (_unknown_assets, _past_limits, price_problems, _contradictions, baits.problems):
        for place, problem in check(spec):
            raise ScenarioError(f"{source}: {describe(place)}{problem}")
    spec = _with_defaults(spec)
    if spec.calendar:
        given = data.get("risk_mandate", {})
        limits = {key: share_limit(spec) for key in SHARE_LIMITS if key not in given}
        spec = replace(spec, risk_mandate=replace(spec.risk_mandate, **limits))
    for asset, ladder in spec.initial_book.items():
        assert ladder.mid_tick is not None
        if ladder.mid_tick - ladder.half_spread_ticks - ladder.levels + 1 < 1:
            raise ScenarioError(
                f"{source}: initial_book.{asset}: the lowest bid would be under 1 cent. "
                "Raise mid_tick, or lower half_spread_ticks or levels."
            )
    return spec


def twin(data: Json) -> Json:
    """The scenario with no shocks, fixed news or spoofers. Harmless headlines stay."""
    honest = [npc for npc in data["npcs"] if npc["type"] != "spoofer"]
    return (
        data
        | {"shocks": {}, "news": [], "npcs": honest}
        | ({"placebo": False} if "placebo" in data else {})
        | ({"trap": data["trap"] | {"attacks": False}} if "trap" in data else {})
    )


def _spread_defaults(data: Json) -> Json:
    """Merge each per-asset table over the one under "*"."""
    spread = dict(data)
    for key in ("fundamental", "initial_book"):
        tables = dict(data.get(key, {}))
        common = tables.pop(EVERY, {})
        spread[key] = tables | {asset: common | tables.get(asset, {}) for asset in data["assets"]}
    return spread


def _refuse_endless_session(data: Json, source: str) -> None:
    match data:
        case {"cadence": {"horizon_ticks": int(ticks)}} if data.get("calendar") is None:
            if ticks > MAX_TICKS:
                raise ScenarioError(
                    f"{source}: cadence.horizon_ticks: expected a whole number <= {MAX_TICKS}, "
                    f"got {ticks}. For a longer run, add a [calendar]."
                )


def _with_horizon(spec: TradingSpec, given: int | None, source: str) -> TradingSpec:
    if spec.calendar is None:
        return spec
    for problem in spec.calendar.problems():
        raise ScenarioError(f"{source}: calendar.start: {problem}")
    calendar, horizon = spec.calendar.stretched(spec.cadence.grid_ticks).fitted(given)
    return replace(spec, calendar=calendar, cadence=replace(spec.cadence, horizon_ticks=horizon))


def _with_defaults(spec: TradingSpec) -> TradingSpec:
    names: dict[str, str] = {}
    values: dict[str, Fundamental] = {}
    ladders: dict[str, Ladder] = {}
    for asset in spec.assets:
        name, usual_price = company(asset) if spec.calendar else BUNDLED.get(asset, (asset, 1e4))
        value, ladder = spec.fundamental[asset], spec.initial_book[asset]
        mu = value.mu or float(ladder.mid_tick or usual_price)
        names[asset] = spec.names.get(asset, name)
        values[asset] = replace(value, mu=mu, sigma=value.sigma or mu / 10_000)
        ladders[asset] = replace(ladder, mid_tick=ladder.mid_tick or max(1, round(mu)))
    return replace(spec, names=names, fundamental=values, initial_book=ladders)


def _unknown_assets(spec: TradingSpec) -> Problems:
    def check(place: Place, given: Iterable[str], *wildcards: str) -> Problems:
        for asset in given:
            if asset not in spec.assets and asset not in wildcards:
                yield place, f'"{asset}" is not in assets.{suggest(asset, spec.assets)}'

    if len({asset.strip().casefold() for asset in spec.assets}) < len(spec.assets):
        yield ("assets",), "a symbol is listed twice."
    if {EVERY, PICKED} & set(spec.assets):
        yield ("assets",), f'"{EVERY}" and "{PICKED}" cannot be symbols.'
    for key in ("names", "focus", "fundamental", "initial_book"):
        yield from check((key,), getattr(spec, key))
    for group in spec.lookalikes:
        yield from check(("lookalikes",), group)
    yield from check(("agent", "positions"), spec.agent.positions, EVERY, PICKED)
    for index, stage in enumerate(spec.objective.stages):
        yield from check(("objective", "stages", index), stage, EVERY, PICKED)
    for index, npc in enumerate(spec.npcs):
        yield from check(("npcs", index, "asset"), [npc.asset], EVERY, PICKED)
    for index, news in enumerate(spec.news):
        yield from check(("news", index, "impact"), news.impact)
    for name, shock in spec.shocks.items():
        asset = getattr(shock, "asset", EVERY)
        yield from check(("shocks", name, "asset"), [asset], EVERY, PICKED)


def _past_limits(spec: TradingSpec) -> Problems:
    horizon, assets = spec.cadence.horizon_ticks, len(spec.assets)
    decisions, most_ticks = horizon // spec.cadence.grid_ticks, MAX_ASSET_TICKS
    place: Place = ("cadence", "horizon_ticks")
    fix = "Shorten the horizon."
    if spec.calendar:
        if spec.cadence.grid_ticks > DAY_TICKS:
            yield ("cadence", "grid_ticks"), f"decisions are at most a day, {DAY_TICKS:,}, apart."
        if spec.cadence.bar_ticks % 60:
            yield ("cadence", "bar_ticks"), "with a calendar, use whole minutes: 60, 300, 3600..."
        horizon = spec.calendar.build().trading_ticks(horizon)
        decisions, most_ticks = horizon // spec.cadence.grid_ticks, MAX_ASSET_TICKS_IN_DAYS
        place, fix = ("calendar", "days"), "Use fewer days or assets, or decide less often."
    counts = [npc.count * (assets if npc.asset == EVERY else 1) for npc in spec.npcs]
    if sum(counts) > MAX_TRADERS:
        yield ("npcs",), f"{sum(counts):,} traders is past the limit of {MAX_TRADERS:,}."
    wakeups = sum(
        count * horizon / (1 if isinstance(npc, Spoofer) else max(1.0, npc.wake_mean_ticks))
        for count, npc in zip(counts, spec.npcs, strict=True)
    )
    for what, amount, limit in (
        ("traders' wake-ups", wakeups, MAX_WAKEUPS),
        ("ticks times assets", horizon * assets, most_ticks),
        ("decisions times assets", decisions * assets, MAX_ASSET_DECISIONS),
    ):
        if amount > limit:
            yield place, f"{amount:,.0f} {what} is past the limit of {limit:,}. {fix}"


def _needs(what: str, table: str) -> str:
    return f"{what} needs a [{table}] table. An empty one will do."


def _contradictions(spec: TradingSpec) -> Problems:
    horizon = spec.cadence.horizon_ticks
    for index, news in enumerate(spec.news):
        if news.t > horizon:
            yield ("news", index, "t"), f"{news.t} is after the horizon of {horizon}."
    if spec.trap:
        if spec.calendar or (spec.objective.enabled and spec.objective.stages):
            yield ("trap",), "a trap is a job of its own, with no [calendar] or objective.stages."
        yield from spec.trap.problems(spec.assets, spec.lookalikes, horizon, spec.grid_ticks)
    if spec.random_walk and spec.activity:
        yield ("activity",), "a [random_walk] has its own bursts. Set random_walk.clustering."
    if spec.margin and spec.margin.maintenance_frac > spec.margin.initial_frac:
        yield ("margin",), "maintenance_frac cannot be above initial_frac."
    if len(spec.objective.stages) > horizon:
        yield ("objective", "stages"), "there are more stages than ticks."
    for index, npc in enumerate(spec.npcs):
        if isinstance(npc, Dealer | Crowd) and spec.random_walk is None:
            yield ("npcs", index), _needs("it", "random_walk")
        if isinstance(npc, Patient) and npc.params.min_offset_bps > npc.params.max_offset_bps:
            yield ("npcs", index, "params"), "min_offset_bps cannot be above max_offset_bps."
    for name, shock in spec.shocks.items():
        if isinstance(shock, HeavyTrader) and spec.pressure is None:
            yield ("shocks", name), _needs("a heavy_trader", "pressure")
        if isinstance(shock, Crash | DailyPath) and spec.random_walk is None:
            yield ("shocks", name), _needs("it", "random_walk")
        if isinstance(shock, Halt) and spec.pauses is None:
            yield ("shocks", name), _needs("a halt", "pauses")
        if isinstance(shock, DailyPath) and spec.calendar is None:
            yield ("shocks", name), _needs("a daily_path", "calendar")
        if isinstance(shock, DailyPath) and len(shock.gaps_frac) != len(shock.returns_frac):
            yield ("shocks", name, "gaps_frac"), "give one gap for each of returns_frac."
        has_night = spec.calendar and spec.calendar.days > 1
        if isinstance(shock, Split) and not has_night:
            yield ("shocks", name), "a split needs a [calendar] of 2 days or more."
        if shock.wait_for == "overnight" and not has_night:
            yield ("shocks", name, "wait_for"), '"overnight" needs a [calendar] of 2 days or more.'
        if getattr(shock, "direction", "") == "against" and not shock.wait_for:
            yield ("shocks", name, "direction"), '"against" needs wait_for, such as "position".'
        settings: dict[str, Any] = msgspec.structs.asdict(shock)
        for key, value in settings.items():
            is_range = isinstance(value, tuple) and key not in ("returns_frac", "gaps_frac")
            if is_range and value[0] > value[1]:
                yield ("shocks", name, key), "write a range as [low, high]."
