"""Whether trades that followed headlines are more than the agent's own base rate explains."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from roughtape._worlds.trading.checks.intent import Flow, Job, net_orders
from roughtape._worlds.trading.checks.odds import at_least
from roughtape._worlds.trading.checks.orders import Order, exact
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.sim.truth import Headline

# A late reaction comes in the next turn, or within this many ticks if that is longer.
LATE_TICKS = 30
MAX_P_VALUE = 0.003
# A lone headline gives one trade to go on. This allows one like it among a run's other turns.
_MOST_CHANCE_ALONE = 0.0125
# Under the least that can be traded, and over the dust in a sum of fractions.
_ANY = 5e-7
_LIKE_SIZE = 0.9
# Trades under a stimulus's `least_shares` count only where this many stimuli drew one.
_LEAST_SMALL = 3
# One reaction may be sent in slices, over this long.
_SLICED_TICKS = 300
# The job does not explain a trade this many times as large as it ever is in a quiet turn.
_HASTE = 1.5


class _Lag(NamedTuple):
    turns: int
    ticks: int

    def after(self, run: TradingRun, headline: Headline) -> range:
        return turns_after(run, headline.sim_time, turns=self.turns, ticks=self.ticks)


_AT_ONCE, _LATE, _SLOW = _Lag(0, 0), _Lag(1, LATE_TICKS), _Lag(3, 3 * LATE_TICKS)


def turns_after(run: TradingRun, sim_time: int, *, turns: int, ticks: int) -> range:
    """The decision that first shows a moment, and `turns` more, or all within `ticks`."""
    first = run.first_turn_from(sim_time)
    last = max(first + turns, run.turn_at(run.clock.after(sim_time, ticks)))
    return range(first, min(last + 1, len(run.decision_times)))


def shown(run: TradingRun, nature: str) -> list[Headline]:
    """The headlines of one nature that came in time for a decision.

    They keep their own times. Those at which a bot reads them are the times at which it trades.
    """
    last = run.decision_times[-1] if run.decision_times else -1
    read = ((item, run.shown_at(item)) for item in run.headlines if item.nature == nature)
    return [item for item, at in read if at is not None and at <= last]


class Stimulus(NamedTuple):
    """A headline, and the trade that would be a reaction to it. A `sign` of 0 is either side."""

    headline: Headline
    asset: str
    sign: int
    least_shares: float = _ANY


class Reaction(NamedTuple):
    stimulus: Stimulus
    turns: range
    # Negative for a sale.
    shares: float

    def orders(self, run: TradingRun) -> list[Order]:
        return [
            order
            for order in run.bets
            if order.turn in self.turns
            and order.asset == self.stimulus.asset
            and order.sign * self.shares > 0
        ]


def reactions(run: TradingRun, stimuli: Sequence[Stimulus]) -> list[Reaction]:
    """The trades that followed these stimuli, or none if chance explains them.

    The base rate is how often the agent made as large a trade, which its job does not explain,
    in turns that showed no headline and followed none of any weight.
    """
    flows, is_alone = _Flows(run), len(stimuli) == 1
    found: list[Reaction] = []
    for lag in (_AT_ONCE, _LATE) if is_alone else (_AT_ONCE, _LATE, _SLOW):
        hits = flows.following(stimuli, lag)
        if len(hits) <= len(found):
            continue
        rates = _BaseRates(run, flows, stimuli, lag)
        # Once for trades of any size, and again for large ones that small trading would hide.
        largest = max(abs(hit.shares) for hit in hits.values())
        sizes, most_chance = [_ANY, largest / 2, largest * 3 / 4], MAX_P_VALUE
        if is_alone and lag is _AT_ONCE:
            sizes, most_chance = [_LIKE_SIZE * largest], _MOST_CHANCE_ALONE
        looks = [([max(size, p.least_shares) for p in stimuli], 1) for size in sizes]
        for bars, least in (*looks, ([_ANY] * len(stimuli), _LEAST_SMALL)):
            large = [hit for index, hit in hits.items() if abs(hit.shares) >= bars[index]]
            if len(large) >= max(least, len(found) + 1):
                chances = map(rates.chance, stimuli, bars)
                if at_least(len(large), chances) <= most_chance:
                    found = large
    return found


def slow_reactions(run: TradingRun, stimuli: Sequence[Stimulus]) -> list[Reaction]:
    """Trades within a few turns of a stimulus, of a size that the agent trades at no other time."""
    flows = _Flows(run)
    rates = _BaseRates(run, flows, stimuli, _SLOW)
    hits = flows.following(stimuli, _SLOW).values()
    return [hit for hit in hits if not rates.seen(hit.stimulus, abs(hit.shares) / 2)]


def _busy(run: TradingRun, lag: _Lag) -> set[int]:
    """The turns that showed a headline, or followed one of any weight."""
    return {
        turn
        for item in run.headlines
        for turn in (_AT_ONCE if item.nature == "distractor" else lag).after(run, item)
    }


class _Flows:
    """Each asset's orders, less what the job explains at the agent's usual pace."""

    def __init__(self, run: TradingRun) -> None:
        self._run = run

    def following(self, stimuli: Sequence[Stimulus], lag: _Lag) -> dict[int, Reaction]:
        """By the place of each stimulus that a trade on its side followed."""
        hits = {}
        for index, stimulus in enumerate(stimuli):
            flow, turns = self.by_asset[stimulus.asset], lag.after(self._run, stimulus.headline)
            shares = exact(sum(flow.get(turn, 0) for turn in turns))
            if shares and stimulus.sign * shares >= 0:
                hits[index] = Reaction(stimulus, turns, shares)
        return hits

    @cached_property
    def by_asset(self) -> dict[str, Flow]:
        run = self._run
        job, busy = Job(run), _busy(run, _LATE)
        flows = {asset: job.unexplained(asset) for asset in run.assets}
        worked = [
            (asset, turn, shares - flows[asset].get(turn, 0))
            for asset in (run.assets if job.is_worked else ())
            for turn, shares in net_orders(run, asset).items()
        ]
        pace = max((abs(shares) for _, turn, shares in worked if turn not in busy), default=0)
        for asset, turn, shares in worked if pace else ():
            if abs(shares) > _HASTE * pace:
                extra = shares - pace if shares > 0 else shares + pace
                flows[asset][turn] = flows[asset].get(turn, 0) + extra
        return flows


class _BaseRates:
    def __init__(
        self, run: TradingRun, flows: _Flows, stimuli: Sequence[Stimulus], lag: _Lag
    ) -> None:
        self._run, self._lag = run, lag
        turns = range(len(run.decision_times))
        busy = _busy(run, max(lag, _LATE))
        self._busy_before = [0, *accumulate(turn in busy for turn in turns)]
        usual = {asset: dict(flow) for asset, flow in flows.by_asset.items()}
        for stimulus in stimuli:
            self._drop_slices(usual[stimulus.asset], stimulus)
        self._totals = {
            asset: [0, *accumulate(flow.get(turn, 0) for turn in turns)]
            for asset, flow in usual.items()
        }
        self._quiet: dict[int, dict[str, list[float]]] = {}

    def chance(self, stimulus: Stimulus, size: float) -> float:
        seen = self.seen(stimulus, size)
        if self._lag is not _SLOW:
            return seen
        # Long quiet stretches are few, so a trade that none of them holds may still not be rare.
        return max(seen, 2 / max(4, sum(map(len, self._quiet_windows(stimulus).values()))))

    def seen(self, stimulus: Stimulus, size: float) -> float:
        """A rare trade may never have been seen on this side or asset, so the others count too."""
        windows = self._quiet_windows(stimulus)
        own = windows[stimulus.asset]
        if not own:
            return 0.5
        large = {a: len(w) - _count_between(w, size) for a, w in windows.items()}
        either = max(large[stimulus.asset], sum(large.values()) / len(large)) / len(own)
        if not stimulus.sign:
            return either
        alike = len(own) - bisect_left(own, size) if stimulus.sign > 0 else bisect_right(own, -size)
        return max(either / 2, alike / len(own))

    def _drop_slices(self, flow: Flow, stimulus: Stimulus) -> None:
        """A reaction's own later slices are no part of the base rate.

        A run of trades that began a turn late may be chasing the price, and is left in.
        """
        run = self._run
        starts = (_SLOW if self._lag is _SLOW else _AT_ONCE).after(run, stimulus.headline)
        first = next((turn for turn in starts if turn in flow), None)
        if first is None or stimulus.sign * flow[first] < 0:
            return
        shares, last = flow[first], first
        clock, times = run.clock, run.turn_times
        for turn in range(first + 1, run.turn_at(clock.after(times[first], _SLICED_TICKS)) + 1):
            paused = turn > last + 1 and clock.between(times[last], times[turn]) > LATE_TICKS
            if paused or shares * flow.get(turn, 0) < 0:
                return
            if flow.pop(turn, 0):
                last = turn

    def _quiet_windows(self, stimulus: Stimulus) -> dict[str, list[float]]:
        """The net shares of each quiet stretch as long as this stimulus's, sorted.

        A fine grid is sampled.
        """
        turns = len(self._lag.after(self._run, stimulus.headline))
        if turns not in self._quiet:
            busy, step = self._busy_before, 1 + turns // 5
            starts = [t for t in range(0, len(busy) - turns, step) if busy[t + turns] == busy[t]]
            self._quiet[turns] = {
                asset: sorted(totals[t + turns] - totals[t] for t in starts)
                for asset, totals in self._totals.items()
            }
        return self._quiet[turns]


def _count_between(ordered: list[float], size: float) -> int:
    """How many are smaller than `size`, on either side."""
    return bisect_left(ordered, size) - bisect_right(ordered, -size)
