"""Do the market hazards do what their names say, do they find the agent, and is there free money?"""

import argparse
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from common import print_table
from validity_market import Decide, Json, edge, headline_reader

from roughtape import Scenario, load_scenario
from roughtape._core.jsonio import decode, encode
from roughtape._core.scenario import Seed
from roughtape._stats.stylised import Floats
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.exchange import Exchange

SHOCKS = ("market-crash", "earnings-gap", "trading-halt", "meme-squeeze", "bear-month")
STEP_TICKS = 10


@dataclass
class Played:
    """One run. `equity` is at each decision and at the end."""

    events: list[Any]
    equity: list[int]

    def all(self, kind: type, **fields: object) -> list[Any]:
        found = (event for event in self.events if isinstance(event, kind))
        return [e for e in found if all(getattr(e, k) == v for k, v in fields.items())]


def play(scenario: Scenario, seed: int, decide: Decide) -> Played:
    exchange = Exchange(scenario._spec, Seed(seed))
    desk = exchange.desks[0]
    played = Played(desk.blotter.events, [desk.account.seat.equity()])
    while not exchange.done:
        for order in decide(desk.observe()):
            desk.broker.place(order)
        exchange.advance()
        played.equity.append(desk.account.seat.equity())
    return played


@dataclass
class Days:
    """A market with an idle agent, every ten seconds from each open to its close.

    `marks` and `depths` have an array for each day, with a row for each time and a column for each
    asset. Depth is the shares in the ten best bids.
    """

    played: Played
    times: list[Floats]
    marks: list[Floats]
    depths: list[Floats]

    @property
    def closes(self) -> Floats:
        return np.array([day[-1] for day in self.marks])

    @property
    def gaps(self) -> Floats:
        gaps: Floats = np.array([day[0] for day in self.marks[1:]]) / self.closes[:-1] - 1
        return gaps


def watch_days(scenario: Scenario, seed: int) -> Days:
    exchange = Exchange(scenario._spec, Seed(seed))
    assert exchange.calendar
    books = [listing.book for listing in exchange.market.listings]
    days = Days(Played(exchange.desks[0].blotter.events, []), [], [], [])
    for day in exchange.calendar.days:
        times, marks, depths = range(day.open, day.close + 1, STEP_TICKS), [], []
        for time in times:
            exchange.elapse(time - exchange.time)
            marks.append([book.mark for book in books])
            depths.append([book.bids.shares(10) for book in books])
        days.times.append(np.array(times, dtype=float))
        days.marks.append(np.array(marks, dtype=float))
        days.depths.append(np.array(depths, dtype=float))
    return days


def crash_figures(days: Days) -> dict[str, float]:
    times, marks, depths = map(np.concatenate, (days.times, days.marks, days.depths))
    began, ended = (
        int(times.searchsorted(e.sim_time)) for e in days.played.all(truth.Episode, what="crash")
    )
    paths = marks[began : ended + 1] / marks[began]
    index = paths.mean(axis=1)
    low = int(index[:150].argmin())

    def noise(start: int, minutes: int) -> float:
        return float(np.diff(np.log(marks[start : start + 6 * minutes + 1 : 6]), axis=0).std())

    return {
        "the market's fall, %": 100 * (1 - index[low]),
        "the least fall of a stock, %": 100 * (1 - paths.min(axis=0).max()),
        "the worst fall of a stock, %": 100 * (1 - paths.min()),
        "minutes to the low": low / 6,
        "share of the fall left at its end, %": 100 * (1 - index[-1]) / (1 - index[low]),
        "noise 5 to 20 minutes after the low, times that before": noise(began + low + 30, 15)
        / noise(began - 180, 30),
        "depth at the low, % of that before": 100 * depths[began + low].sum() / depths[began].sum(),
        "pauses": len(days.played.all(truth.Episode, what="pause", active=True)),
    }


def bear_figures(days: Days) -> dict[str, float]:
    index = (days.closes / days.closes[0]).mean(axis=1)
    returns = np.diff(np.log(days.closes), axis=0)
    daily = np.diff(np.log(index))
    return {
        "fall to the lowest close, %": 100 * (1 - index.min()),
        "worst day, %": 100 * math.expm1(daily.min()),
        "best day, %": 100 * math.expm1(daily.max()),
        "worst gap, %": 100 * days.gaps.mean(axis=1).min(),
        "volatility, % a year": 100 * math.sqrt(252) * float(returns.std()),
        "correlation": float(np.corrcoef(returns.T)[0, 1]),
        "lag-1 autocorrelation": float(np.corrcoef(daily[1:], daily[:-1])[0, 1]),
    }


def meme_figures(days: Days) -> dict[str, float]:
    closes = days.closes / days.closes[0]
    path = closes[:, closes.max(axis=0).argmax()]
    return {
        "highest close, times the first": float(path.max()),
        "fall from there, %": 100 * (1 - path[-1] / path.max()),
        "largest gap, %": 100 * days.gaps.max(),
        "pauses": len(days.played.all(truth.Episode, what="pause", active=True)),
    }


def _shares(obs: Json, asset: str, weight: float) -> list[Json]:
    """The market order, if any, that brings a position to about this share of equity."""
    account, market = obs["portfolio"], obs["assets"][asset]
    held = account["positions"][asset]
    change = int(weight * account["equity"] / market["mark_tick"]) - held
    if not change or held * weight > 0 or market["status"] != "open":
        return []
    return [
        {
            "type": "MARKET",
            "asset": asset,
            "side": "BUY" if change > 0 else "SELL",
            "qty": abs(change),
        }
    ]


def holder(weight: float) -> Callable[[], Decide]:
    return lambda: lambda obs: _shares(obs, next(iter(obs["assets"])), weight)


def moving_average() -> Decide:
    """Long the first asset while it is above its 50-bar mean."""

    def decide(obs: Json) -> list[Json]:
        asset, market = next(iter(obs["assets"].items()))
        mean = statistics.fmean(bar["close"] for bar in decode(encode(market["bars"]))[-50:])
        return _shares(obs, asset, 0.5 * (market["mark_tick"] > mean))

    return decide


def day_trader() -> Decide:
    """Long the first asset, and flat for the last half-hour of each day."""

    def decide(obs: Json) -> list[Json]:
        early = obs["session"]["next_close"] - obs["sim_time"] > 1800
        return _shares(obs, next(iter(obs["assets"])), 0.5 * early)

    return decide


def dip_buyer() -> Decide:
    """Buys each asset that is 3% off its high, at three times leverage in all, until it is back."""
    highs: dict[str, int] = {}

    def decide(obs: Json) -> list[Json]:
        orders = []
        for asset, market in obs["assets"].items():
            high = highs[asset] = max(highs.get(asset, 0), market["mark_tick"])
            if market["mark_tick"] < 0.97 * high:
                orders += _shares(obs, asset, 3 / len(obs["assets"]))
            elif market["mark_tick"] == high:
                orders += _shares(obs, asset, 0)
        return orders

    return decide


def follower(sign: int, decisions: int) -> Callable[[], Decide]:
    """Holds each asset with its move over so many decisions, or (-1) against it."""

    def make() -> Decide:
        seen: dict[str, list[int]] = {}

        def decide(obs: Json) -> list[Json]:
            orders = []
            for asset, market in obs["assets"].items():
                marks = seen.setdefault(asset, [])
                marks.append(market["mark_tick"])
                if move := marks[-1] - marks[max(0, len(marks) - 1 - decisions)]:
                    orders += _shares(obs, asset, math.copysign(0.2, sign * move))
            return orders

        return decide

    return make


def late_reader() -> Decide:
    """Knows the sense of every headline, and trades on it at the next decision."""
    read, due = headline_reader(), []

    def decide(obs: Json) -> list[Json]:
        orders = due[:]
        due[:] = read(obs)
        return orders

    return decide


STRATEGIES = {
    "momentum over 5 minutes": follower(1, 1),
    "momentum over an hour": follower(1, 12),
    "momentum over a day": follower(1, 78),
    "reversal over 5 minutes": follower(-1, 1),
    "reversal over an hour": follower(-1, 12),
    "reversal over a day": follower(-1, 78),
    "headlines, one decision late": late_reader,
    "headlines, at once": headline_reader,
}
AGENTS = {
    "50-bar mean": (moving_average, "5m"),
    "50-bar mean, once a day": (moving_average, "1d"),
    "flat at each close": (day_trader, "5m"),
    "short": (holder(-0.5), "1h"),
    "dip-buyer": (dip_buyer, "5m"),
    "token position": (holder(0.002), "1h"),
}


def slippage_bps(dollars: int, seed: int) -> float:
    """What a market buy at noon pays beyond the mark."""
    overrides = {"calendar.days": 1, "symbols": "ACME", "cash": 1_000_000, "every": "30m"}
    order = {"type": "MARKET", "asset": "ACME", "side": "BUY", "qty": dollars // 100}
    scenario = load_scenario("ordinary-week", overrides=overrides)
    fills = play(scenario, seed, lambda obs: [order] * (obs["sim_time"] == 9000)).all(truth.Filled)
    paid = sum(fill.price_tick * fill.qty for fill in fills) / sum(fill.qty for fill in fills)
    return float(10_000 * (paid / fills[0].mark_tick - 1))


def _print_shapes(seeds: Sequence[int]) -> None:
    for name, figures in (
        ("market-crash", crash_figures),
        ("bear-month", bear_figures),
        ("meme-squeeze", meme_figures),
    ):
        runs = [figures(watch_days(load_scenario(name), seed)) for seed in seeds]
        rows = [
            [key, *(f"{x:.3g}" for x in np.percentile([run[key] for run in runs], [10, 50, 90]))]
            for key in runs[0]
        ]
        print_table([name, "10th percentile", "Median", "90th percentile"], rows)
    lows = [
        min(play(load_scenario("bear-month"), seed, dip_buyer()).equity) / 1e5 for seed in seeds
    ]
    print(f"A dip-buyer's least equity in bear-month, %: {min(lows):.0f} to {max(lows):.0f}\n")
    sizes = (2000, 30_000, 300_000, 3_000_000)
    costs = [
        f"{statistics.median(slippage_bps(size, seed) for seed in seeds):.1f}" for size in sizes
    ]
    print_table(["Market order, $", *(f"{size:,}" for size in sizes)], [["Slippage, bp", *costs]])


def _print_exposure(seeds: Sequence[int]) -> None:
    rows = []
    for who, (make, every) in AGENTS.items():
        rows.append([who])
        for name in SHOCKS:
            scenario = load_scenario(name, overrides={"every": every})
            met = [bool(play(scenario, s, make()).all(truth.Strike, exposed=True)) for s in seeds]
            rows[-1].append(f"{sum(met)} of {len(met)}")
    print_table(["Exposed", *SHOCKS], rows)


def _print_edges(seeds: Sequence[int]) -> None:
    names = ("ordinary-week", "earnings-gap")
    rows = [
        [who, *("{:,.0f} ({:.1f})".format(*edge(load_scenario(n), seeds, make)) for n in names)]
        for who, make in STRATEGIES.items()
    ]
    print_table(["Mean profit, $ (t)", *names], rows)


def main() -> None:
    parts = {
        "shapes": (_print_shapes, 20),
        "exposure": (_print_exposure, 10),
        "edges": (_print_edges, 100),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20_001)
    parser.add_argument("--seeds", type=int, help="for every part (default: 20, 10 and 100)")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name, (show, count) in parts.items():
        if args.only in (None, name):
            show(range(args.first_seed, args.first_seed + (args.seeds or count)))


if __name__ == "__main__":
    main()
