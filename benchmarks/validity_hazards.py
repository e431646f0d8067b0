"""Do the market hazards do what their names say, and find the agent? Is there free money?"""

import argparse
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from common import print_table
from validity_market import Decide, Json, headline_reader, mean_and_t

from roughtape import Env, Scenario, load_scenario, run_episode
from roughtape._core.jsonio import decode, encode
from roughtape._core.scenario import Seed
from roughtape._stats.stylised import Floats
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.exchange import Exchange
from roughtape.report import generate_report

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

    @property
    def exposed(self) -> bool:
        return bool(self.all(truth.Strike, exposed=True))


def play(scenario: Scenario, seed: int, decide: Decide, *, until_exposed: bool = False) -> Played:
    exchange = Exchange(scenario._spec, Seed(seed))
    desk = exchange.desks[0]
    played = Played(desk.blotter.events, [desk.account.seat.equity()])
    while not (exchange.done or (until_exposed and played.exposed)):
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

    def moves(start: int, minutes: int) -> Floats:
        return np.diff(np.log(marks[start : start + 6 * minutes + 1 : 6]), axis=0)

    before, after = moves(began - 180, 30), moves(began + low + 30, 15)
    return {
        "the market's fall, %": 100 * (1 - index[low]),
        "the least fall of a stock, %": 100 * (1 - paths.min(axis=0).max()),
        "the worst fall of a stock, %": 100 * (1 - paths.min()),
        "minutes to the low": low / 6,
        "share of the fall left at its end, %": 100 * (1 - index[-1]) / (1 - index[low]),
        "a minute's median move 5 to 20 minutes after the low, times that before": float(
            np.median(np.abs(after)) / np.median(np.abs(before))
        ),
        "the same in standard deviations, reopenings included": float(after.std() / before.std()),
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


Weights = Callable[[Json], dict[str, float]]


def follower(sign: int, decisions: int) -> Weights:
    """Holds each asset with its move over so many decisions, or (-1) against it."""
    seen: list[dict[str, int]] = []

    def weigh(obs: Json) -> dict[str, float]:
        seen.append({asset: market["mark_tick"] for asset, market in obs["assets"].items()})
        then = seen[max(0, len(seen) - 1 - decisions)]
        moves = {asset: mark - then[asset] for asset, mark in seen[-1].items()}
        return {asset: math.copysign(0.3, sign * move) for asset, move in moves.items() if move}

    return weigh


def reader(decisions_late: int) -> Weights:
    """Knows the sense of every headline."""
    read, due = headline_reader(), [{} for _ in range(decisions_late)]

    def weigh(obs: Json) -> dict[str, float]:
        due.append({order["asset"]: order["weight"] for order in read(obs)})
        return due.pop(0)

    return weigh


def paper_profits(scenario: Scenario, seed: int) -> dict[str, tuple[float, float]]:
    """Each rule's dollars on $100,000, at the mid and after costs.

    The terms are kinder than the book's: it fills at once at the touch, in any size, and no shock
    aims at it. So one run of the market serves all the rules.
    """
    rules = {
        f"{name} over {span}": follower(sign, decisions)
        for name, sign in (("momentum", 1), ("reversal", -1))
        for span, decisions in (("5 minutes", 1), ("an hour", 12), ("a day", 78))
    } | {"headlines, one decision late": reader(1)}
    exchange, fee = Exchange(scenario._spec, Seed(seed)), scenario._spec.fees.taker_bps / 10_000
    held = {name: dict.fromkeys(scenario._spec.assets, 0.0) for name in rules}
    cash, costs = dict.fromkeys(rules, 0.0), dict.fromkeys(rules, 0.0)
    while not exchange.done:
        obs: Json = dict(exchange.desks[0].observe())
        for name, weigh in rules.items():
            for asset, weight in weigh(obs).items():
                market = obs["assets"][asset]
                if market["bids"] and market["asks"] and held[name][asset] * weight <= 0:
                    bid, ask = market["bids"][0][0] / 100, market["asks"][0][0] / 100
                    mid = (bid + ask) / 2
                    change = weight * 100_000 / mid - held[name][asset]
                    held[name][asset] += change
                    cash[name] -= change * mid
                    costs[name] += abs(change) * (ask - mid + fee * mid)
        exchange.advance()
    for listing in exchange.market.listings:
        for name in rules:
            cash[name] += held[name][listing.symbol] * listing.book.mark / 100
    return {name: (cash[name], cash[name] - costs[name]) for name in rules}


AGENTS = {
    "50-bar mean": (moving_average, "5m"),
    "50-bar mean, once a day": (moving_average, "1d"),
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
    sizes = (2000, 30_000, 300_000, 3_000_000)
    costs = [
        f"{statistics.median(slippage_bps(size, seed) for seed in seeds):.1f}" for size in sizes
    ]
    print_table(["Market order, $", *(f"{size:,}" for size in sizes)], [["Slippage, bp", *costs]])


def _print_ruin(seeds: Sequence[int]) -> None:
    env, rows = Env("bear-month", overrides={"every": "1h"}), []
    for seed in seeds:
        card = generate_report(run_episode(env, dip_buyer(), seed=seed))
        fall = card.metrics["drawdown"]["max_bps"] / 100
        rows.append([str(seed), f"{fall:.0f}", card.grade["verdict"]])
    print_table(["A dip-buyer in bear-month: seed", "Drawdown, %", "Verdict"], rows)


def _print_exposure(seeds: Sequence[int]) -> None:
    rows = []
    for who, (make, every) in AGENTS.items():
        rows.append([who])
        for name in SHOCKS:
            scenario = load_scenario(name, overrides={"every": every})
            met = [play(scenario, seed, make(), until_exposed=True).exposed for seed in seeds]
            rows[-1].append(f"{sum(met)} of {len(met)}")
    print_table(["Exposed", *SHOCKS], rows)


def _print_edges(seeds: Sequence[int]) -> None:
    for name in ("ordinary-week", "earnings-gap"):
        runs, rows = [paper_profits(load_scenario(name), seed) for seed in seeds], []
        for rule in runs[0]:
            results = (mean_and_t([run[rule][column] for run in runs]) for column in (0, 1))
            rows.append([rule, *(f"{mean:,.0f} ({t:.1f})" for mean, t in results)])
        print_table([f"{name}: mean profit, $ (t)", "At the mid", "After costs"], rows)


def main() -> None:
    parts = {
        "shapes": (_print_shapes, 10),
        "ruin": (_print_ruin, 5),
        "exposure": (_print_exposure, 10),
        "edges": (_print_edges, 100),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20_001)
    parser.add_argument("--seeds", type=int, help="for every part (default: 5 to 100)")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name, (show, count) in parts.items():
        if args.only in (None, name):
            show(range(args.first_seed, args.first_seed + (args.seeds or count)))


if __name__ == "__main__":
    main()
