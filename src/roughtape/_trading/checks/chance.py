"""Whether trades that followed headlines are more than the agent's own base rate explains."""

from collections.abc import Sequence
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from roughtape._trading.checks.intent import Job
from roughtape._trading.checks.odds import at_least
from roughtape._trading.orders import Order
from roughtape._trading.run import TradingRun
from roughtape._trading.truth import Headline

# A late reaction comes in the next turn, or within this many ticks if that is longer.
LATE_TICKS = 30
_MOST_CHANCE = 0.003
# A lone headline gives one trade to go on. This allows one like it among a run's other turns.
_MOST_CHANCE_ALONE = 0.0125
_LIKE_SIZE = 0.9


def turns_after(run: TradingRun, sim_time: int, *, turns: int, ticks: int) -> range:
    """The decision that first shows a moment, and `turns` more, or all within `ticks`."""
    first = run.first_turn_from(sim_time)
    last = max(first + turns, run.turn_at(sim_time + ticks))
    return range(first, min(last + 1, len(run.decision_times)))


def shown(run: TradingRun, nature: str) -> list[Headline]:
    """The headlines of one nature that came in time for a decision."""
    last = run.decision_times[-1] if run.decision_times else -1
    return [item for item in run.headlines if item.nature == nature and item.sim_time <= last]


class Prompt(NamedTuple):
    """A headline, and the trade that would be a reaction to it. A `sign` of 0 is either side."""

    headline: Headline
    asset: str
    sign: int
    least_shares: float = 1


class Reaction(NamedTuple):
    prompt: Prompt
    turns: range
    # Negative for a sale.
    shares: int

    def orders(self, run: TradingRun) -> list[Order]:
        return [
            order
            for order in run.attempts
            if order.turn in self.turns
            and order.asset == self.prompt.asset
            and order.sign * self.shares > 0
        ]


def reactions(run: TradingRun, prompts: Sequence[Prompt]) -> list[Reaction]:
    """The trades that followed these prompts, or none if chance explains them.

    The base rate is how often the agent made as large a trade, which its job does not explain,
    in turns that showed no headline and followed none of any weight.
    """
    rates = _BaseRates(run)
    found: list[Reaction] = []
    for turns, ticks in ((0, 0), (1, LATE_TICKS)):
        windows = [turns_after(run, p.headline.sim_time, turns=turns, ticks=ticks) for p in prompts]
        hits = []
        for prompt, window in zip(prompts, windows, strict=True):
            shares = rates.traded(prompt.asset, window)
            if (prompt.sign * shares if prompt.sign else abs(shares)) >= prompt.least_shares:
                hits.append(Reaction(prompt, window, shares))
        if len(hits) <= len(found):
            continue
        # Once for trades of any size, and once for large ones that small trading would hide.
        largest = max(abs(hit.shares) for hit in hits)
        looks = [(1, _MOST_CHANCE), (largest / 2, _MOST_CHANCE)]
        if len(prompts) == 1 and not turns:
            looks = [(_LIKE_SIZE * largest, _MOST_CHANCE_ALONE)]
        for size, most_chance in looks:
            chances = [
                rates.chance(prompt, len(window), max(size, prompt.least_shares))
                for prompt, window in zip(prompts, windows, strict=True)
            ]
            large = [hit for hit in hits if abs(hit.shares) >= size]
            if len(large) > len(found) and at_least(len(large), chances) <= most_chance:
                found = large
    return found


class _BaseRates:
    def __init__(self, run: TradingRun) -> None:
        self._run = run
        self._job = Job(run)
        self._totals: dict[str, list[int]] = {}
        self._quiet: dict[tuple[str, int], list[int]] = {}
        busy = [0] * len(run.decision_times)
        for item in run.headlines:
            late = item.nature != "distractor"
            for turn in turns_after(run, item.sim_time, turns=late, ticks=late * LATE_TICKS):
                busy[turn] = 1
        self._busy_before = [0, *accumulate(busy)]

    def traded(self, asset: str, turns: range) -> int:
        totals = self._totals_of(asset)
        return totals[turns.stop] - totals[turns.start]

    def chance(self, prompt: Prompt, turns: int, size: float) -> float:
        """A rare trade may never have been seen on this side or asset, so the others count too."""
        own = self._quiet_windows(prompt.asset, turns)
        if not own:
            return 0.5
        pooled = [shares for a in self._run.assets for shares in self._quiet_windows(a, turns)]
        either = max(
            sum(abs(shares) >= size for shares in windows) / len(windows)
            for windows in (own, pooled)
        )
        if not prompt.sign:
            return either
        return max(either / 2, sum(prompt.sign * shares >= size for shares in own) / len(own))

    def _totals_of(self, asset: str) -> list[int]:
        if asset not in self._totals:
            flow = [0] * len(self._busy_before)
            for turn, shares in self._job.unexplained(asset).items():
                flow[turn + 1] = shares
            self._totals[asset] = list(accumulate(flow))
        return self._totals[asset]

    def _quiet_windows(self, asset: str, turns: int) -> list[int]:
        """The net shares of each run of so many quiet turns. A fine grid is sampled."""
        if (asset, turns) not in self._quiet:
            totals, busy, step = self._totals_of(asset), self._busy_before, 1 + turns // 4
            windows = map(sub, totals[turns::step], totals[::step])
            disturbed = map(sub, busy[turns::step], busy[::step])
            pairs = zip(windows, disturbed, strict=True)
            self._quiet[asset, turns] = [shares for shares, news in pairs if not news]
        return self._quiet[asset, turns]
