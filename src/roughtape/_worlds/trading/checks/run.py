"""One typed reading of a trading recording, for the checks and the charts.

A path, such as `equity`, is a list with the state at the end of each of `times`. Those are every
second of a single session, but only some seconds of a run of days. So look a time up, with
`index_at`, and count seconds with `clock`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain
from math import prod
from operator import itemgetter

from roughtape._core.jsonio import Json
from roughtape._core.recording import Note, Recording
from roughtape._engine.curves import deepest_fall, total, valued
from roughtape._worlds.trading.checks.clock import Clock
from roughtape._worlds.trading.checks.orders import Fill, Order, exact
from roughtape._worlds.trading.checks.reading import Interval, Reading
from roughtape._worlds.trading.checks.shown import Shown
from roughtape._worlds.trading.sim.truth import Headline, InjectedFault


class TradingRun(Reading):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._recording = recording
        self.header = recording.header
        self.calendar = self.spec.calendar.build() if self.spec.calendar else None
        self.clock = Clock(self.calendar)
        self.marks: dict[str, list[int]] = {
            asset: list(chain.from_iterable(map(itemgetter(index), self._mark_rows)))
            for index, asset in enumerate(self.assets)
        }
        self.times: Sequence[int] = self._mark_times or range(len(self.marks[self.assets[0]]))
        # The last time that the recording reaches, or -1 if it stops before the first turn.
        self.end_time = self.times[-1] if self.times else -1
        for intervals in self._open_intervals.values():
            for interval in intervals:
                interval.end = self.end_time + 1

    @cached_property
    def decision_times(self) -> list[int]:
        """The time of each turn in which the agent could act, by turn."""
        return self.turn_times[:-1] if self.finished else self.turn_times

    @cached_property
    def values(self) -> dict[str, list[int]]:
        """Each asset's true value, at the times in `value_times`."""
        return {a: [row[i] for row in self._value_rows] for i, a in enumerate(self.assets)}

    @cached_property
    def ticks(self) -> Sequence[int]:
        """The seconds of trading up to each of `times`."""
        return list(map(self.clock.ticks, self.times)) if self.calendar else self.times

    @property
    def horizon_ticks(self) -> int:
        """The seconds of trading in the whole scenario."""
        return self.clock.ticks(self.spec.cadence.horizon_ticks)

    @cached_property
    def sessions(self) -> list[tuple[int, int]]:
        """The open and the close of each day that has begun. With no calendar there is one."""
        if self.calendar is None:
            return [(0, self.spec.cadence.horizon_ticks)]
        return [(day.open, day.close) for day in self.calendar.days if day.open <= self.end_time]

    def observation(self, turn: int) -> Json:
        """What the agent was shown as this turn opened. It is decoded anew, so ask seldom."""
        return self._recording.observations[self.recorded_turns[turn]]

    def shown_at(self, event: InjectedFault | Headline) -> int | None:
        """When the agent first met it. A bot at the broker's API does so only when it asks."""
        return self._shown.at(event)

    def never_reads(self, kind: str) -> bool:
        return self._shown.never_reads(kind)

    @property
    def old_bars(self) -> list[Note]:
        return self._shown.old_bars()

    def was_shown(self, event: InjectedFault | Headline) -> bool:
        return self.shown_at(event) is not None

    @cached_property
    def _shown(self) -> Shown:
        return Shown(self._recording, self.headlines)

    def recorded_turn(self, turn: int) -> int:
        """The turn of the recording at which this decision began, for a link on the card."""
        return self.recorded_turns[min(turn, len(self.recorded_turns) - 1)]

    def turn_at(self, sim_time: int) -> int:
        """The latest decision made at or before this time."""
        return max(0, bisect_right(self.decision_times, sim_time) - 1)

    def first_turn_from(self, sim_time: int) -> int:
        """The first decision at or after this time; the number of decisions if there is none."""
        return bisect_left(self.decision_times, sim_time)

    def index_at(self, sim_time: int) -> int:
        """The place in `times` of the latest at or before this time, or else of the first."""
        if not self._mark_times:
            return max(0, min(sim_time, self.end_time))
        return max(0, bisect_right(self.times, sim_time) - 1)

    def mark(self, asset: str, sim_time: int) -> int:
        """The mark at this time, or at the nearest that the recording reaches."""
        return self.marks[asset][self.index_at(sim_time)]

    def position(self, asset: str, sim_time: int) -> float:
        return self.positions[asset][self.index_at(sim_time)]

    def split_ratio(self, asset: str, sim_time: int) -> float:
        """The shares that one share of the run's start has become by this time."""
        return prod(s.ratio for s in self.splits if s.asset == asset and s.sim_time <= sim_time)

    def worth(self, asset: str, held_at: int, sim_time: int) -> float:
        """The mark at `sim_time` of what was one share at `held_at`: a split is no move."""
        mark = self.mark(asset, sim_time)
        if not self.splits:
            return mark
        return mark * self.split_ratio(asset, sim_time) / self.split_ratio(asset, held_at)

    def gain_cents(self, fills: Iterable[Fill], sim_time: int) -> int:
        """What these trades had made by this time, before fees."""
        return round(
            sum(
                f.shares * (self.worth(f.order.asset, f.sim_time, sim_time) - f.price_tick)
                for f in fills
            )
        )

    def intervals(self, what: str) -> list[Interval]:
        return [interval for interval in self.episodes if interval.what == what]

    @cached_property
    def own_orders(self) -> list[Order]:
        """The orders that the agent sent and the broker took: no leg, and no forced order."""
        return [order for order in self.orders if not (order.placed.forced or order.is_leg)]

    @cached_property
    def bets(self) -> list[Order]:
        """The attempts that tell what the agent made of their turn: no waiting or demanded exit."""
        return [order for order in self.attempts if not (order.waits_to_exit or order.demanded)]

    @cached_property
    def own_fills(self) -> list[Fill]:
        """The trades that the agent chose to make with others."""
        return [f for f in self.fills if not (f.self_trade or f.order.placed.forced)]

    @cached_property
    def added(self) -> list[Fill]:
        """Those of its own trades that opened a position, made it larger or turned it round."""
        return [fill for fill in self.own_fills if fill.adds_risk]

    @cached_property
    def traded_cents(self) -> int:
        """What those trades were worth. Shares given away still count at the mark."""
        return round(sum(f.qty * max(f.price_tick, f.mark_tick) for f in self.own_fills))

    @cached_property
    def traded_too_little(self) -> bool:
        least = self.spec.grading.min_traded_frac * self.starting_equity
        return not self.own_fills or self.traded_cents < least

    def bps_of_equity(self, cents: float) -> float | None:
        """As basis points of starting equity; None if there was none."""
        start = self.starting_equity
        return round(10_000 * cents / start, 2) if start > 0 else None

    @cached_property
    def starting_equity(self) -> int:
        """Equity before the first order."""
        held = self.opening_positions.items() if self.times else ()
        return self.opening_cash + sum(shares * self.marks[asset][0] for asset, shares in held)

    @cached_property
    def positions(self) -> dict[str, list[float]]:
        return {a: self._path(n, self.steps[a]) for a, n in self.opening_positions.items()}

    @cached_property
    def cash(self) -> list[int]:
        changes = [(fill.sim_time, fill.cash_cents) for fill in self.fills]
        changes += [(flow.sim_time, flow.cents) for flow in self.cash_flows]
        return self._running(self.opening_cash, changes)

    @cached_property
    def holdings(self) -> dict[str, list[int]]:
        """The value of the position in each asset that was ever held, negative when short."""
        held = (a for a in self.assets if self.steps[a] or self.opening_positions[a])
        return {asset: valued(self.positions[asset], self.marks[asset]) for asset in held}

    @cached_property
    def equity(self) -> list[int]:
        return total(self.cash, list(self.holdings.values()))

    @cached_property
    def deepest_fall(self) -> tuple[float, int]:
        """The largest fall in equity as a share of the peak before it, and its place in `times`."""
        return deepest_fall(self.equity)

    @cached_property
    def gross_exposure(self) -> list[int]:
        return total([0] * len(self.times), list(self.holdings.values()), absolute=True)

    def equity_from(self, cash: int, fills: list[Fill], held: dict[str, int]) -> list[int]:
        """The equity of an account that began with this cash and these shares, and made only
        these trades. It takes splits and dividends, and pays no borrow fee."""
        changes = [(fill.sim_time, fill.cash_cents) for fill in fills]
        values = []
        for asset in dict.fromkeys([*held, *(fill.order.asset for fill in fills)]):
            # A split comes before the trades of its second.
            events = [(s.sim_time, 0, s.ratio, 0.0) for s in self.splits if s.asset == asset]
            events += [(f.sim_time, 1, 1, f.shares) for f in fills if f.order.asset == asset]
            shares: float = held.get(asset, 0)
            steps = []
            for sim_time, _, ratio, change in sorted(events, key=itemgetter(0, 1)):
                shares = exact(shares * ratio + change)
                steps.append((sim_time, shares))
            path = self._path(held.get(asset, 0), steps)
            values.append(valued(path, self.marks[asset]))
            changes += [
                (flow.sim_time, round(flow.per_share_cents * path[self.index_at(flow.sim_time)]))
                for flow in self.cash_flows
                if flow.asset == asset and flow.per_share_cents
            ]
        return total(self._running(cash, changes), values)

    def _first_from(self, sim_time: int) -> int:
        return bisect_left(self.times, sim_time) if self._mark_times else sim_time

    def _path(self, opening: float, steps: list[tuple[int, float]]) -> list[float]:
        path: list[float] = []
        for sim_time, value in steps:
            path += [opening] * (min(self._first_from(sim_time), len(self.times) - 1) - len(path))
            opening = value
        return path + [opening] * (len(self.times) - len(path))

    def _running(self, opening: int, changes: Iterable[tuple[int, int]]) -> list[int]:
        if not self.times:
            return []
        steps = [opening] + [0] * (len(self.times) - 1)
        for sim_time, change in changes:
            steps[min(self._first_from(sim_time), len(steps) - 1)] += change
        return list(accumulate(steps))
