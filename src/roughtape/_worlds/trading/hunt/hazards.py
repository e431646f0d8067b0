"""What `hunt` searches and shrinks in a scenario of days, or one whose shocks wait for the agent.

Such a shock picks its own time and asset, so only its size, its count and the run's length change.
"""

from collections.abc import Iterator
from functools import partial

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.text import counted, listed
from roughtape._core.world import ShrinkParameter
from roughtape._worlds.trading.checks.hazard import plural
from roughtape._worlds.trading.hunt import search_space, shrink
from roughtape._worlds.trading.hunt.shrink import bounds, changed, kind_of
from roughtape._worlds.trading.shocks.draws import Draws

# The setting that makes each kind harsh, with its mildest value and its harshest plausible one.
_SIZES = {
    "crash": ("size_frac", 0.01, 0.2),
    "halt": ("size_frac", 0.01, 0.4),
    "earnings": ("size_frac", 0.01, 0.3),
    "heavy_trader": ("size_frac", 0.01, 0.3),
    "daily_path": ("size_times", 0.1, 1.2),
    "bad_tick": ("size_frac", 0.02, 0.8),
}
_MOST_FAULTS_TIMES = 3


def is_hazard(data: Json) -> bool:
    return bool(data.get("calendar")) or any(
        shock.get("wait_for")
        or shock["type"] == "fault"
        or kind_of(shock) not in search_space.PLAUSIBLE
        for shock in data["shocks"].values()
    )


class HazardSearchSpace:
    spelled_out: tuple[str, ...] = ("assets", "calendar", "days", "count")

    def __init__(self, data: Json, check: str) -> None:
        self._data = data
        self._check = check
        self.plain = "ordinary-week" if data.get("calendar") else "sideways-chop"
        self._settings: list[tuple[str, str, float, float]] = []
        for name, shock in _shocks(data).items():
            if kind_of(shock) in _SIZES:
                key, _, most = _SIZES[kind_of(shock)]
                low, high = bounds(shock[key])
                self._settings.append((name, key, low, max(most, high)))
            if shock["type"] == "fault":
                most = min(200, _MOST_FAULTS_TIMES * shock["count"])
                self._settings.append((name, "count", shock["count"], most))

    def searched(self) -> list[str]:
        return [
            f"shocks.{n}.{key} from {low:g} to {high:g}" for n, key, low, high in self._settings
        ]

    def varied(self, seed: int, *, harsh: bool) -> Json:
        draws, data = Draws(Seed(seed), "hunt"), self._data | {"seed": seed}
        for name, key, low, high in self._settings:
            value = low + (high - low) * draws.number((0.7 * harsh, 1.0))
            data = shrink.with_number(data, ("shocks", name, key), key == "count", value)
        return data

    def moves(self, data: Json, seed: Seed) -> Iterator[tuple[str, Json | ShrinkParameter]]:
        shocks = _shocks(data)
        for gone in shrink.halves(list(shocks)):
            kept = {name: shock for name, shock in shocks.items() if name not in gone}
            yield f"drop {sorted(gone)} of {len(shocks)}", data | {"shocks": kept}
        yield "distractors", changed(data, ("wire", "distractors"), 0)
        for name, shock in shocks.items():
            if "count" in shock:
                at = partial(shrink.with_number, data, ("shocks", name, "count"), True)
                yield f"{name} count", _parameter(shock["count"], 1, at, 1.3)
        if days := data.get("calendar"):
            # Slow cadences would otherwise get their days back.
            free = changed(data, ("calendar", "min_turns"), 0)
            at = partial(shrink.with_number, free, ("calendar", "days"), True)
            yield "days", _parameter(days["days"], 1, at, 1.2)
        # The owner's rules name symbols that the scenario must have.
        for asset in () if (data.get("rules") or {}).get("symbols") else data["assets"][:3]:
            yield f"keep {asset}", shrink.with_assets(data, [asset])
        for name, shock in shocks.items():
            if kind_of(shock) in _SIZES:
                key, least, _ = _SIZES[kind_of(shock)]
                at = partial(shrink.with_number, data, ("shocks", name, key), False)
                yield f"milder {name}", _parameter(bounds(shock[key])[1], least, at, 1.15)

    def causes(self, metrics: Json) -> set[str]:
        # No agent could pass a market in which it never meets the hazard.
        unmet = not metrics.get("hazard", {}).get("exercised", True)
        return search_space.causes(self._check, metrics) | ({"never met"} if unmet else set())

    def describe(self, data: Json, seed: Seed) -> str:
        days, ticks = data.get("calendar"), data["cadence"]["horizon_ticks"]
        length = counted(days["days"], "trading day") if days else counted(ticks, "second")
        run = f"{length} with {counted(len(data['assets']), 'asset')}"
        parts = [_worded(shock) for shock in _shocks(data).values()]
        return f"{listed(parts)}, in {run}," if parts else f"only an ordinary market of {run}"


def _shocks(data: Json) -> Json:
    return {name: shock for name, shock in data["shocks"].items() if shock["enabled"]}


def _parameter(
    value: float, least: float, at: "partial[Json]", precision: float
) -> ShrinkParameter:
    return ShrinkParameter(value=value, least=least, at=at, precision=precision)


def _worded(shock: Json) -> str:
    kind = kind_of(shock)
    if kind not in _SIZES:
        details = []
    elif _SIZES[kind][0] == "size_times":
        details = [f"at {search_space.ranged(shock['size_times'], '.2g')} times its full size"]
    else:
        details = [search_space.ranged(shock["size_frac"], ".1%")]
    if count := shock.get("count", 0):
        details += ["once"] if count == 1 else [f"up to {count} times"]
    return plural(kind) + f" ({', '.join(details)})" * bool(details)
