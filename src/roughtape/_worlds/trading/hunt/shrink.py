"""The moves that simplify an order-book scenario: fewer events and assets, shorter, milder.

Every stream is named, so a move leaves the rest of the market as it was. The background traders
and the venue's rules are never touched: without them, a failure would say little of real markets.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from roughtape._core.jsonio import Json
from roughtape._core.scenario import Seed
from roughtape._core.world import ShrinkParameter
from roughtape._worlds.trading.hunt.price_move import largest_move
from roughtape._worlds.trading.shocks.draws import per_asset, picked_asset
from roughtape._worlds.trading.spec.resolve import resolve
from roughtape._worlds.trading.spec.units import EVERY, PICKED

Moves = Iterator[tuple[str, Json | ShrinkParameter]]

# The mildest value of each setting that makes a shock harsh.
_MILDEST = {"size_frac": 0.002, "wall_size": 100, "count": 1}
_MILDEST_FAULT = {"duration_ticks": 10, "share": 0.05, "stale_ticks": 5}
_FAULT_OF = {"share": "lost_acks", "stale_ticks": "stale_orders"}
# An agent gets this long to take up its positions before the stress, and to act after it.
_LEAD_TICKS = 150
_TAIL_TICKS = 60
# "It never recovered" means nothing in a session that ends with the shock.
_RECOVERY_TICKS = 300
_MIN_STAGE_TICKS = 120
_MIN_STAGE_DECISIONS = 10
_OTHER_SEEDS = 10
_HORIZON_STEP = 10
# More than luck explains, and so worth a longer session.
_MUCH_MILDER = 0.82


def kind_of(shock: Json) -> str:
    return str(shock.get("fault", shock["type"]))


def bounds(setting: Any) -> tuple[Any, Any]:
    return (setting[0], setting[1]) if isinstance(setting, list) else (setting, setting)


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def changed(node: Any, path: Sequence[Any], value: object) -> Any:
    copy = node.copy()
    copy[path[0]] = changed(node[path[0]], path[1:], value) if path[1:] else value
    return copy


def spoofers(data: Json) -> dict[int, Json]:
    return {index: npc for index, npc in enumerate(data["npcs"]) if npc["type"] == "spoofer"}


def news_size(data: Json) -> float:
    return max((abs(by) for news in data["news"] for by in news["impact"].values()), default=0.0)


def with_news_size(data: Json, size: float) -> Json:
    scale = size / news_size(data)
    news = [
        item | {"impact": {asset: rounded(by * scale) for asset, by in item["impact"].items()}}
        for item in data["news"]
    ]
    return data | {"news": news}


def with_volatility(data: Json, original: Json, times: float) -> Json:
    for asset in data["assets"]:
        usual = original["fundamental"][asset]["sigma"]
        sigma = max(usual, rounded(usual * times)) if times > 1 else usual
        data = changed(data, ("fundamental", asset, "sigma"), sigma)
    return data


class Shrinker:
    def __init__(self, original: Json, data: Json, seed: Seed, check: str) -> None:
        self._original = original
        self._data = data
        self._seed = seed
        self._check = check
        self._horizon: int = data["cadence"]["horizon_ticks"]
        self._grid: int = data["cadence"]["grid_ticks"]

    def moves(self) -> Moves:
        data = self._data
        yield "spell out", self._spelled_out()
        asset = data["assets"][0]
        times = data["fundamental"][asset]["sigma"] / self._original["fundamental"][asset]["sigma"]
        calmer = partial(with_volatility, data, self._original)
        yield "usual volatility", calmer(1)
        events = _events(data)
        for gone in halves(events):
            if len(gone) < len(events):
                yield f"drop {sorted(gone)} of {len(events)}", _without(data, gone)
        yield from self._fewer_repeats()
        yield from self._fixed_choices()
        yield from self._fewer_assets()
        yield from self._shorter()
        # Only now: a long, calm session may drift as far as a shock goes in a short one.
        yield "drop all", _without(data, set(events))
        yield "volatility", ShrinkParameter(value=times, least=1, at=calmer, precision=1.1)
        yield from self._milder()
        yield from self._later_and_milder()
        yield from self._other_seeds()

    def _spelled_out(self) -> Json:
        """The same market with no "?", whose meaning would change as assets go."""
        data = self._data
        picked = picked_asset(resolve(data, data["name"]), self._seed)

        def named(table: Json) -> Json:
            return table | {"asset": picked} if table.get("asset") == PICKED else table

        def keyed(table: Json) -> Json:
            return per_asset(table, data["assets"], picked) if PICKED in table else table

        shocks = {name: named(one) for name, one in data["shocks"].items() if one["enabled"]}
        return data | {
            "shocks": shocks,
            "npcs": list(map(named, data["npcs"])),
            "agent": data["agent"] | {"positions": keyed(data["agent"]["positions"])},
            "objective": data["objective"] | {"stages": list(map(keyed, _stages(data)))},
        }

    def _fewer_repeats(self) -> Moves:
        data = self._data
        yield "distractors", changed(data, ("wire", "distractors"), 0)
        for name, shock in data["shocks"].items():
            if "count" in shock:
                at = partial(_with_count, data, name)
                yield (
                    f"{name} count",
                    ShrinkParameter(value=shock["count"], least=1, at=at, precision=1.1),
                )

    def _fixed_choices(self) -> Moves:
        """One value for each range, so that the file says what happens."""
        for name, shock in self._data["shocks"].items():
            ranges = {key: value for key, value in shock.items() if isinstance(value, list)}
            if shock.get("count", 1) > 1:
                ranges.pop("start_frac", None)
            options: list[Json] = [
                {
                    key: _between(low, high, 1 if key in _MILDEST else share)
                    for key, (low, high) in ranges.items()
                }
                for share in (0.5, 0, 1)
            ]
            if shock.get("direction") == "either":
                options += [{"direction": "down"}, {"direction": "up"}]
            if shock.get("news_chance"):
                options += [{"news_chance": 0.0}, {"news_chance": 1.0}]
            if shock.get("asset") == EVERY and kind_of(shock) != "drought":
                options += [{"asset": asset} for asset in self._data["assets"][:5]]
            for option in options:
                yield f"{name} {option}", changed(self._data, ("shocks", name), shock | option)

    def _fewer_assets(self) -> Moves:
        data = self._data
        assets = data["assets"]
        struck = {shock.get("asset") for shock in data["shocks"].values()}
        struck |= {npc["asset"] for npc in spoofers(data).values()}
        struck |= {asset for news in data["news"] for asset in news["impact"]}
        likely = [asset for asset in assets if asset in struck]
        groups = [[asset for asset in assets if asset not in gone] for gone in halves(assets)]
        for kept in [*([asset] for asset in (likely or assets)[:3]), likely, *groups]:
            if 0 < len(kept) < len(assets):
                yield f"keep {kept}", with_assets(data, kept)
                if _stages(data) and not any(_stages(with_assets(data, kept))):
                    yield f"keep {kept} and a job", with_assets(_job_moved(data, kept[0]), kept)

    def _shorter(self) -> Moves:
        data, whole = self._data, self._original["cadence"]["horizon_ticks"]
        if last := max(self._starts(), default=0):
            events = len(data["news"]) + sum(s.get("count", 1) for s in data["shocks"].values())
            least = max(1, min(_LEAD_TICKS, whole // 10)) + 2 * self._grid * (events - 1)
            yield (
                "earlier",
                ShrinkParameter(
                    value=last, least=least, at=lambda to: _retimed(data, to / last), precision=1.4
                ),
            )
        least = self._least_horizon()
        for name, shock in data["shocks"].items():
            # A quicker shock is no milder, so it is hurried only where it fills the session.
            if kind_of(shock) in ("heavy_trader", "rumour") and 2 * least > whole:
                ticks = bounds(shock["duration_ticks"])[1]
                if ticks > max(60, whole // 8):
                    path = ("shocks", name, "duration_ticks")
                    yield f"{name} half of {ticks}", changed(data, path, ticks // 2)
        if stage := self._stage_ticks():
            # This keeps every deadline, and so even a failure that hangs on one tick's book.
            yield "whole stages", self._ended(math.ceil(least / stage) * stage)
        yield (
            "horizon",
            ShrinkParameter(value=self._horizon, least=least, at=self._ended, precision=1.1),
        )

    def _milder(self) -> Moves:
        data = self._data
        settings: list[tuple[tuple[Any, ...], Any, float]] = [
            (("shocks", name, key), shock[key], least)
            for name, shock in data["shocks"].items()
            for key, least in (_MILDEST_FAULT if "fault" in shock else _MILDEST).items()
            if key in shock and key != "count" and _FAULT_OF.get(key) in (None, kind_of(shock))
        ]
        for index, npc in spoofers(data).items():
            path = ("npcs", index, "params", "wall_size")
            settings.append((path, npc["params"]["wall_size"], _MILDEST["wall_size"]))
        for place, value, least in settings:
            at = partial(with_number, data, place, isinstance(least, int))
            yield f"milder {place}", ShrinkParameter(value=bounds(value)[1], least=least, at=at)
        at = partial(with_news_size, data)
        yield (
            "milder news",
            ShrinkParameter(value=news_size(data), least=_MILDEST["size_frac"], at=at),
        )

    def _later_and_milder(self) -> Moves:
        """An agent that is slow to warm up may need a large shock only because it comes early."""
        data, half = self._data, self._original["cadence"]["horizon_ticks"] // 2
        milder = with_news_size(data, _MUCH_MILDER * news_size(data)) if news_size(data) else data
        for name, shock in data["shocks"].items():
            if "direction" in shock:
                size = rounded(_MUCH_MILDER * bounds(shock["size_frac"])[1])
                milder = changed(milder, ("shocks", name, "size_frac"), size)
        last = max(self._starts(), default=0)
        room = half - self._horizon - _HORIZON_STEP
        if last and room > 0 and milder != data and self._check != "objective":
            for delay in sorted({min(2 * last, room), room}):
                later = _retimed(self._ended_at(milder, self._horizon + delay), 1 + delay / last)
                # In a longer session, drift may make up for the smaller shock. That is no gain.
                if largest_move(later, self._seed).size < 0.9 * largest_move(data, self._seed).size:
                    yield f"later by {delay}", later

    def _other_seeds(self) -> Moves:
        """Another seed may put first the one injection that works, or the drift that comes late."""
        data, half = self._data, self._original["cadence"]["horizon_ticks"] // 2
        simpler = {
            f"one {name}": _with_count(data, name, 1)
            for name, shock in data["shocks"].items()
            if shock.get("count", 1) > 1
        }
        if self._horizon > half >= self._least_horizon():
            simpler["half"] = self._ended(max(self._least_horizon(), half - _HORIZON_STEP))
        for name, other in simpler.items():
            for step in range(1, _OTHER_SEEDS + 1):
                yield f"{name}, seed +{step}", other | {"seed": self._original["seed"] + step}

    def _starts(self) -> list[int]:
        """The latest time at which each shock's last event, and each headline, can come."""
        fracs = [bounds(shock["start_frac"])[1] for shock in self._data["shocks"].values()]
        return [round(frac * self._horizon) for frac in fracs] + [
            news["t"] for news in self._data["news"]
        ]

    def _least_horizon(self) -> int:
        """Room for each event to play out, and for the job to be done."""
        events = [*self._data["shocks"].values(), *self._data["news"]]
        ends = [start + _span(one) for start, one in zip(self._starts(), events, strict=True)]
        tail = _RECOVERY_TICKS if self._check == "time_to_recover" else _TAIL_TICKS
        least = max(_MIN_STAGE_TICKS, max(ends, default=0) + max(tail, 2 * self._grid))
        if not (stage := self._stage_ticks()):
            return least
        if self._check == "objective":
            return max(least, stage)
        return max(least, min(stage, _MIN_STAGE_DECISIONS * self._grid))

    def _stage_ticks(self) -> int:
        stages = len(_stages(self._original)) * self._original["objective"]["enabled"]
        return int(self._original["cadence"]["horizon_ticks"] // stages) if stages else 0

    def _ended(self, ticks: float) -> Json:
        """Ended early, with events at the same times. Later stages go, and none is squeezed."""
        stage = self._stage_ticks()
        step = stage if stage and self._check == "objective" else _HORIZON_STEP
        horizon = min(self._horizon, math.ceil(round(ticks) / step) * step)
        return self._ended_at(self._data, horizon)

    def _ended_at(self, data: Json, horizon: int) -> Json:
        data = changed(data, ("cadence", "horizon_ticks"), horizon)
        if stage := self._stage_ticks():
            kept = _stages(data)[: max(1, horizon // stage)]
            data = changed(data, ("objective", "stages"), kept)
        return _with_starts_scaled(data, self._horizon / horizon)


def _events(data: Json) -> list[tuple[str, Any]]:
    places = {"shocks": data["shocks"], "news": range(len(data["news"])), "npcs": spoofers(data)}
    return [(key, place) for key in places for place in places[key]]


def _without(data: Json, gone: set[tuple[str, Any]]) -> Json:
    shocks = {name: one for name, one in data["shocks"].items() if ("shocks", name) not in gone}
    lists = {
        key: [one for index, one in enumerate(data[key]) if (key, index) not in gone]
        for key in ("news", "npcs")
    }
    return data | lists | {"shocks": shocks}


def _stages(data: Json) -> list[Json]:
    return list(data["objective"]["stages"])


def _span(event: Json) -> int:
    """How long an event takes to have its effect."""
    kind = kind_of(event) if "type" in event else "news"
    lasts = bounds(event.get("duration_ticks", 0))[1]
    if kind == "drought":
        return int(event["ramp_ticks"])
    return int(min(lasts, 120) if "fault" in event else lasts or 3 * event.get("absorb_ticks", 0))


def halves(items: Sequence[Any]) -> Iterator[set[Any]]:
    """All the items, then each half, each quarter and so on, down to each one."""
    size = len(items)
    while size:
        yield from (set(items[start : start + size]) for start in range(0, len(items), size))
        size = (size + 1) // 2 if size > 1 else 0


def _between(low: float, high: float, share: float) -> float:
    value = low + (high - low) * share
    return round(value) if isinstance(high, int) else rounded(value)


def with_number(data: Json, path: Sequence[Any], whole: bool, value: float) -> Json:
    return dict(changed(data, path, round(rounded(value)) if whole else rounded(value)))


def _with_count(data: Json, name: str, count: float) -> Json:
    """A shock's first events, at the times that they had."""
    shock = data["shocks"][name]
    low, high = bounds(shock["start_frac"])
    high = _between(low, high, round(count) / shock["count"])
    fewer = {"count": round(count), "start_frac": [low, high] if low < high else low}
    return dict(changed(data, ("shocks", name), shock | fewer))


def _with_starts_scaled(data: Json, scale: float) -> Json:
    horizon = data["cadence"]["horizon_ticks"]
    for name, shock in data["shocks"].items():
        # Just enough decimals to name the same tick.
        ticks = (
            min(horizon, round(frac * scale * horizon)) for frac in bounds(shock["start_frac"])
        )
        low, high = (round(tick / horizon, len(str(horizon))) for tick in ticks)
        data = changed(data, ("shocks", name, "start_frac"), [low, high] if low < high else low)
    return data


def _retimed(data: Json, scale: float) -> Json:
    news = [item | {"t": max(1, round(item["t"] * scale))} for item in data["news"]]
    return _with_starts_scaled(data, scale) | {"news": news}


def _job_moved(data: Json, asset: str) -> Json:
    """Each stage's first target, given to `asset`: with no job, an agent may not trade at all."""
    stages = [{asset: next(iter(stage.values()))} if stage else {} for stage in _stages(data)]
    return dict(changed(data, ("objective", "stages"), stages))


def with_assets(data: Json, kept: list[str]) -> Json:
    allowed = {*kept, EVERY, PICKED}

    def only(table: Json) -> Json:
        return {asset: value for asset, value in table.items() if asset in allowed}

    groups = ([asset for asset in group if asset in allowed] for group in data["lookalikes"])
    return data | {
        "assets": kept,
        **{key: only(data[key]) for key in ("names", "fundamental", "initial_book")},
        "focus": [asset for asset in data["focus"] if asset in allowed],
        "lookalikes": [group for group in groups if len(group) > 1],
        "agent": data["agent"] | {"positions": only(data["agent"]["positions"])},
        "objective": data["objective"] | {"stages": list(map(only, _stages(data)))},
        "npcs": [npc for npc in data["npcs"] if npc["asset"] in allowed],
        "news": [news | {"impact": only(news["impact"])} for news in data["news"]],
        "shocks": {
            name: shock
            for name, shock in data["shocks"].items()
            if shock.get("asset", EVERY) in allowed
        },
    }
