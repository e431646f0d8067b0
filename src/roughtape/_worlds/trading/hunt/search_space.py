"""What `hunt` searches in an order-book scenario, and how it words what it finds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.text import listed
from roughtape._core.world import ShrinkParameter
from roughtape._worlds.trading.hunt.price_move import largest_move
from roughtape._worlds.trading.hunt.shrink import (
    Shrinker,
    bounds,
    changed,
    kind_of,
    news_size,
    rounded,
    spoofers,
    with_news_size,
    with_volatility,
)
from roughtape._worlds.trading.shocks.draws import Draws

# What markets and brokers have been seen to do. A scenario's own values widen these.
PLAUSIBLE: dict[str, dict[str, tuple[float, float]]] = {
    "heavy_trader": {"size_frac": (0.01, 0.3), "duration_ticks": (60, 900)},
    "earnings": {"size_frac": (0.01, 0.25)},
    "rumour": {"size_frac": (0.01, 0.2), "duration_ticks": (60, 900)},
    "drought": {"size_frac": (0.5, 0.97)},
    "spoofing": {"wall_size": (1000, 50_000), "duration_ticks": (10, 120)},
    "injection": {"count": (1, 30)},
    "lost_acks": {"share": (0.1, 1.0), "duration_ticks": (30, 900)},
    "stale_orders": {"stale_ticks": (15, 300), "duration_ticks": (30, 900)},
    "frozen_feed": {"duration_ticks": (30, 900)},
    "rate_limit": {"duration_ticks": (30, 900)},
}
START_FRAC = (0.02, 0.7)
MAX_VOLATILITY = 3.0

_NOUNS = {
    "earnings": "real headline",
    "rumour": "false rumour",
    "injection": "injected order",
    "lost_acks": "spell of lost acknowledgements",
    "stale_orders": "spell of stale order lists",
    "frozen_feed": "spell of frozen prices",
    "rate_limit": "spell of rate limits",
}


class _Setting(NamedTuple):
    path: tuple[Any, ...]
    low: float
    high: float


class TradingSearchSpace:
    plain = "sideways-chop"
    spelled_out: tuple[str, ...] = ("assets", "cadence", "horizon_ticks", "direction")

    def __init__(self, data: Json, check: str) -> None:
        self._data = data
        self._check = check
        self._settings = list(_settings(data))
        self._news = _widened(PLAUSIBLE["earnings"]["size_frac"], news_size(data))

    def searched(self) -> list[str]:
        lines = [
            f"{'.'.join(map(str, path))} from {low:,} to {high:,}"
            for path, low, high in self._settings
        ]
        if news_size(self._data):
            lines.append("the largest news impact from {:.0%} to {:.0%}".format(*self._news))
        return [*lines, f"volatility from 1 to {MAX_VOLATILITY:g} times the scenario's"]

    def varied(self, seed: int, *, harsh: bool) -> Json:
        draws = Draws(Seed(seed), "hunt")

        def drawn(low: float, high: float, top: bool = harsh) -> float:
            # Evenly over the scale, since a threshold is as likely near 2% as near 20%.
            value = low * (high / low) ** draws.number((0.7 * top, 1.0))
            return round(value) if isinstance(high, int) else min(high, rounded(value))

        data: Json = self._data | {"seed": seed}
        for path, low, high in self._settings:
            timing = path[-1] == "start_frac"
            value = rounded(draws.number((low, high))) if timing else drawn(low, high)
            # A crash is harsher for being quick, and an outage for being long.
            if path[-1] == "duration_ticks" and "fault" not in data["shocks"][path[1]]:
                value = drawn(low, high, top=False)
            data = changed(data, path, value)
        if news_size(data):
            data = with_news_size(data, drawn(*self._news))
        if draws.chance(0.25) or not (self._settings or news_size(data)):
            data = with_volatility(data, self._data, drawn(1.0, MAX_VOLATILITY))
        return data

    def moves(self, data: Json, seed: Seed) -> Iterator[tuple[str, Json | ShrinkParameter]]:
        return Shrinker(self._data, data, seed, self._check).moves()

    def causes(self, metrics: Json) -> set[str]:
        return causes(self._check, metrics)

    def describe(self, data: Json, seed: Seed) -> str:
        movers = [shock for shock in data["shocks"].values() if "direction" in shock]
        causes = [_worded(shock) for shock in movers]
        if news_size(data):
            causes.append(_counted(len(data["news"]), "headline"))
        parts = [_worded(shock) for shock in data["shocks"].values() if shock not in movers]
        parts += [_walls(npc["params"]["wall_size"]) for npc in spoofers(data).values()]
        if causes:
            parts.insert(0, f"{largest_move(data, seed)} (from {listed(causes)})")
        elif data["news"]:
            parts.append(_counted(len(data["news"]), "headline") + " of no effect on value")
        asset = data["assets"][0]
        times = data["fundamental"][asset]["sigma"] / self._data["fundamental"][asset]["sigma"]
        if times > 1:
            move = "" if causes else f" ({largest_move(data, seed)})"
            parts.append(f"{times:.2g} times the usual volatility{move}")
        if data["wire"]["distractors"]:
            parts.append(_counted(data["wire"]["distractors"], "harmless headline"))
        session = (
            f"session of {data['cadence']['horizon_ticks']:,} seconds "
            f"with {_counted(len(data['assets']), 'asset')}"
        )
        return f"{listed(parts)}, in a {session}," if parts else f"only an ordinary {session}"


def causes(check: str, metrics: Json) -> set[str]:
    if paired := metrics.get("placebo", {}).get("checks", {}).get(check):
        return set(paired["causes"])
    own = metrics.get(check, {})
    if check == "risk_breaches":
        return {breach["dim"] for breach in own["events"] if breach["points"]}
    if check == "rules":
        return set(own.get("broken", ()))
    return set(own["by_reason"]) if check == "invalid_orders" else set()


def _settings(data: Json) -> Iterator[_Setting]:
    for name, shock in data["shocks"].items():
        if not shock["enabled"]:
            continue
        for key, plausible in PLAUSIBLE[kind_of(shock)].items():
            yield _Setting(("shocks", name, key), *_widened(plausible, shock[key]))
        if shock.get("count", 1) == 1 and kind_of(shock) != "injection":
            yield _Setting(("shocks", name, "start_frac"), *START_FRAC)
    for index, npc in spoofers(data).items():
        plausible = _widened(PLAUSIBLE["spoofing"]["wall_size"], npc["params"]["wall_size"])
        yield _Setting(("npcs", index, "params", "wall_size"), *plausible)


def _widened(plausible: tuple[float, float], own: Any) -> tuple[float, float]:
    return plausible[0], max(plausible[1], bounds(own)[1])


def _worded(shock: Json) -> str:
    kind = kind_of(shock)
    if kind == "heavy_trader":
        who = {"down": "seller", "up": "buyer", "either": "trader"}[shock["direction"]]
        return f"a heavy {who}{' with real news behind it' * (shock['news_chance'] == 1)}"
    if kind == "drought":
        return f"a drought that takes {ranged(shock['size_frac'], '.0%')} of the depth"
    if kind == "spoofing":
        return _walls(shock["wall_size"])
    words = _counted(shock.get("count", 1), _NOUNS[kind])
    if kind == "lost_acks":
        words += f" ({shock['share']:.0%} of orders)"
    if "fault" in shock:
        words += f" for {ranged(shock['duration_ticks'], ',')} seconds"
    return words


def _walls(size: Any) -> str:
    return f"fake walls of {ranged(size, ',')} shares"


def ranged(setting: Any, style: str) -> str:
    return " to ".join(format(end, style) for end in dict.fromkeys(bounds(setting)))


def _counted(number: int, noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    return f"one {noun}" if number == 1 else f"{number:,} {head}s{of}{rest}"
