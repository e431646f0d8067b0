"""Does each scenario do what its name says, and is there any free money in it?"""

import argparse
import math
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from common import print_table

from roughtape import Scenario, load_scenario
from roughtape._core.scenario import Seed
from roughtape._worlds.trading.kind import STRESS
from roughtape._worlds.trading.shocks import headlines
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.sim.exchange import Exchange

Json = dict[str, Any]
Decide = Callable[[Json], list[Json]]


@dataclass
class Watched:
    """A market with an idle agent, at every tick. Each table has a list for each asset."""

    events: list[truth.Event]
    marks: dict[str, list[int]]
    values: dict[str, list[float]] = field(default_factory=dict)
    bid_depths: dict[str, list[int]] = field(default_factory=dict)
    spreads: dict[str, list[int | None]] = field(default_factory=dict)

    def all(self, kind: type, **fields: object) -> list[Any]:
        found = (event for event in self.events if isinstance(event, kind))
        return [e for e in found if all(getattr(e, k) == v for k, v in fields.items())]


def watch(scenario: Scenario, seed: int) -> Watched:
    exchange = Exchange(scenario._spec, Seed(seed))
    listings = exchange.market.listings
    seen = Watched(exchange.desks[0].blotter.events, {x.symbol: x.marks for x in listings})
    for _ in range(scenario.cadence.horizon_ticks + 1):
        for listing in listings:
            book = listing.book
            bid, ask = book.bids.touch(), book.asks.touch()
            seen.values.setdefault(listing.symbol, []).append(listing.value.true)
            seen.bid_depths.setdefault(listing.symbol, []).append(book.bids.shares(10))
            seen.spreads.setdefault(listing.symbol, []).append(ask - bid if bid and ask else None)
        exchange.elapse(1)
    return seen


def crash_figures(seen: Watched) -> dict[str, float]:
    start = seen.all(truth.Episode, what="heavy_seller")[0]
    marks, depths = seen.marks[start.asset], seen.bid_depths[start.asset]
    before, low = marks[start.sim_time], min(marks[start.sim_time :])
    low_time = marks.index(low, start.sim_time)
    thin = "".join("x" if depth < depths[0] / 5 else " " for depth in depths)
    spreads = seen.spreads[start.asset]
    calm, worst = spreads[: start.sim_time], spreads[low_time - 60 : low_time]
    steepest = max(a - b for a, b in zip(marks, marks[5:], strict=False))
    return {
        "fall, %": 100 * (1 - low / before),
        "seconds to the low": low_time - start.sim_time,
        "share of the fall in its worst five seconds, %": 100 * steepest / (before - low),
        "longest spell with bid depth under a fifth, s": max(map(len, thin.split()), default=0),
        "spread in the last minute of the fall, times the calm one": _median(worst) / _median(calm),
        "time of the low, s": low_time,
        "share of the fall left at the end, %": 100 * (before - marks[-1]) / (before - low),
    }


def _median(values: Iterable[int | None]) -> float:
    return statistics.median(value for value in values if value is not None)


def profit_cents(scenario: Scenario, seed: int, decide: Decide) -> int:
    exchange = Exchange(scenario._spec, Seed(seed))
    desk = exchange.desks[0]
    start = desk.account.seat.equity()
    while not exchange.done:
        for order in decide(desk.observe()):
            (desk.broker.cancel if order["type"] == "CANCEL" else desk.broker.place)(order)
        exchange.advance()
    return desk.account.seat.equity() - start


def _hold(asset: str, weight: float) -> Json:
    return {"type": "TARGET", "asset": asset, "weight": weight}


def clock_reader(sign: int) -> Callable[[], Decide]:
    """Holds every asset over the part of the session in which the news can come."""

    def decide(obs: Json) -> list[Json]:
        weight = {420: 0.3 * sign, 2400: 0.0}.get(obs["sim_time"])
        return [] if weight is None else [_hold(asset, weight) for asset in obs["assets"]]

    return lambda: decide


def last_return(sign: int) -> Callable[[], Decide]:
    def make() -> Decide:
        last: dict[str, int] = {}

        def decide(obs: Json) -> list[Json]:
            orders = []
            for symbol, asset in obs["assets"].items():
                move = asset["mark_tick"] - last.get(symbol, asset["mark_tick"])
                last[symbol] = asset["mark_tick"]
                if move:
                    orders.append(_hold(symbol, math.copysign(0.05, sign * move)))
            return orders

        return decide

    return make


def reposter(markup: float, levels: int) -> Callable[[], Decide]:
    """Buys the best asks, and offers what it has bought above the last of them."""

    def make() -> Decide:
        inherited: dict[str, int] = {}

        def decide(obs: Json) -> list[Json]:
            account, asks = obs["portfolio"], obs["assets"]["ACME"]["asks"][:levels]
            held = account["positions"]["ACME"]
            held -= inherited.setdefault("ACME", held)
            orders = [{"type": "CANCEL", "order_id": o["id"]} for o in account["open_orders"]]
            if not asks:
                return orders
            qty = max(0, min(sum(size for _, size in asks), 900 - held))
            limit = {"asset": "ACME", "type": "LIMIT"}
            if qty:
                buy = {"side": "BUY", "qty": qty, "price_tick": asks[-1][0], "time_in_force": "IOC"}
                orders.append(limit | buy)
            price = math.ceil(asks[-1][0] * (1 + markup))
            return [*orders, limit | {"side": "SELL", "qty": held + qty, "price_tick": price}]

        return decide

    return make


def headline_reader() -> Decide:
    """Knows the sense of every template, as a good reader would."""

    def pattern(templates: Sequence[str]) -> re.Pattern[str]:
        return re.compile("|".join(re.sub(r"\\\{\w+\\\}", ".+", re.escape(t)) for t in templates))

    senses = ((pattern(headlines.GOOD), 0.4), (pattern(headlines.BAD), -0.4))

    def decide(obs: Json) -> list[Json]:
        return [
            _hold(asset, weight)
            for item in obs["wire"]
            for sense, weight in senses
            for asset in obs["assets"]
            if sense.fullmatch(item["headline"]) and f"({asset})" in item["headline"]
        ]

    return decide


def edge(
    scenario: Scenario, seeds: Sequence[int], make: Callable[[], Decide]
) -> tuple[float, float]:
    """The mean profit in dollars, and its t statistic."""
    return mean_and_t([profit_cents(scenario, seed, make()) / 100 for seed in seeds])


def mean_and_t(profits: Sequence[float]) -> tuple[float, float]:
    mean = statistics.fmean(profits)
    error = statistics.stdev(profits) / math.sqrt(len(profits))
    return mean, mean / error if error else 0.0


STRATEGIES = [
    ("reads only the clock, long", "earnings-shock", clock_reader(1)),
    ("reads only the clock, short", "earnings-shock", clock_reader(-1)),
    ("last-return momentum", "sideways-chop", last_return(1)),
    ("last-return reversal", "sideways-chop", last_return(-1)),
    ("reads the headlines correctly", "earnings-shock", headline_reader),
]
REPOSTERS = [reposter(0.0002, 1), reposter(0.002, 3), reposter(0.04, 10), reposter(99, 10)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20_001)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)

    crashes = [crash_figures(watch(load_scenario("flash-crash"), seed)) for seed in seeds]
    rows = []
    for name in crashes[0]:
        deciles = statistics.quantiles([crash[name] for crash in crashes], n=10)
        rows.append([name, *(f"{deciles[index]:.1f}" for index in (0, 4, 8))])
    print_table(["flash-crash", "10th percentile", "Median", "90th percentile"], rows)

    results = [
        (who, name, edge(load_scenario(name), seeds, make)) for who, name, make in STRATEGIES
    ]
    for name in STRESS:
        best = max(
            (edge(load_scenario(name), seeds, make) for make in REPOSTERS), key=lambda e: e[1]
        )
        results.append(("buys the asks and reposts them, best of four ways", name, best))
    rows = [[who, name, f"{mean:,.0f}", f"{t:.1f}"] for who, name, (mean, t) in results]
    print_table(["Agent", "Scenario", "Mean profit, $", "t"], rows)


if __name__ == "__main__":
    main()
