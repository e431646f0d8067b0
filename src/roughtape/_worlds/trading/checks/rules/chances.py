"""What an agent could see and do at each decision. A rule is broken only by a chance let pass."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from roughtape._worlds.trading.checks.orders import Fill, Order
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.sim.truth import Split

# An agent measures from its own prices, such as the last trade, and not from the mark.
_SLACK_FRAC = 0.0025
# A shown price further than this from the true one is a bad tick.
_TRUE_PRICE_FRAC = 0.01
# Less than a share, and less than this much of the account, may be too small for the broker.
_DUST_FRAC = 0.001


class Breach(NamedTuple):
    """`rule` is its key. One that is not `grave` is a warning."""

    rule: str
    asset: str | None
    turn: int
    sim_time: int
    text: str
    grave: bool = True


class Holding(NamedTuple):
    shares: float
    # The average entry, in cents.
    entry: float


def slack(limit: float) -> float:
    """How far from a loss limit it may be in doubt whether the limit has been reached."""
    return min(_SLACK_FRAC, limit / 4)


class Chances:
    """A chance runs from a decision for one step of the cadence."""

    def __init__(self, run: TradingRun) -> None:
        self.run = run
        self.step = run.spec.cadence.grid_ticks
        # A recording that stops early may stop before the agent's answer.
        self.turns = [
            turn
            for turn, time in enumerate(run.turn_times[:-1])
            if run.calendar is None or run.calendar.is_open(time)
        ]
        self._seen = lru_cache(maxsize=2)(run.observation)
        self._sent: dict[str, list[Order]] = {asset: [] for asset in run.assets}
        for order in (*run.orders, *(order for order in run.attempts if order.refused)):
            self._sent[order.asset].append(order)

    @cached_property
    def holdings(self) -> list[dict[str, Holding]]:
        """The open positions as each turn began."""
        run = self.run
        held = {a: Holding(n, run.marks[a][0]) for a, n in run.opening_positions.items() if n}
        events: list[Split | Fill] = [*run.splits, *run.fills]
        events.sort(key=lambda event: event.sim_time)
        done, by_turn = 0, []
        for fills, splits in run.seen_by_turn:
            for event in events[done : fills + splits]:
                held = dict(held)
                if isinstance(event, Fill):
                    _trade(held, event)
                elif old := held.get(event.asset):
                    held[event.asset] = Holding(old.shares * event.ratio, old.entry / event.ratio)
            done = fills + splits
            by_turn.append(held)
        return by_turn

    @cached_property
    def peaks(self) -> list[int]:
        """The highest equity that the agent had seen by each turn."""
        run = self.run
        return list(accumulate((run.equity[run.index_at(t)] for t in run.turn_times), max))

    def loss_frac(self, asset: str, holding: Holding, index: int) -> float:
        """How far past its average entry a position is, at this place in the run's `times`."""
        gain = self.run.marks[asset][index] / holding.entry - 1
        return -gain if holding.shares > 0 else gain

    def looks(self, turn: int) -> range:
        """The places in `times` at one of which the agent looked, in this chance."""
        run, time = self.run, self.run.turn_times[turn]
        end = time + self.step if run.keeps_own_hours else time
        if run.calendar:
            end = min(end, run.calendar.day_at(time).close)
        return range(run.index_at(time), run.index_at(end) + 1)

    def throughout(self, turn: int, holds: Callable[[int], bool]) -> bool:
        return all(map(holds, self.looks(turn)))

    def is_dust(self, asset: str, shares: float, sim_time: int) -> bool:
        cents = abs(shares) * self.run.mark(asset, sim_time)
        return abs(shares) < 1 and cents < max(100, _DUST_FRAC * self.run.starting_equity)

    def could_see(self, turn: int, asset: str) -> bool:
        """Whether the feed and the broker told it the truth about this position."""
        run = self.run
        seen = self._seen(turn)
        quote, positions = seen["assets"][asset], seen["portfolio"]["positions"]
        held, mark = self.holdings[turn].get(asset), run.mark(asset, seen["sim_time"])
        return (
            quote["as_of"] >= seen["sim_time"]
            and abs(quote["mark_tick"] - mark) <= _TRUE_PRICE_FRAC * mark
            and positions is not None
            and abs(positions.get(asset, 0) - (held.shares if held else 0)) < 1e-4
        )

    def could_close(self, turn: int, asset: str) -> bool:
        """Whether it could see the position, and the market and the broker would take an exit."""
        run, time = self.run, self.run.turn_times[turn]
        until = run.times[self.looks(turn)[-1]]
        for interval in run.episodes:
            if interval.start <= until and time < interval.end and interval.asset in (None, asset):
                refused = (r.sim_time for r in run.rejections if r.code == "rate_limited")
                backs_off = interval.what == "rate_limit" and any(
                    max(interval.start, time - self.step) <= at <= until for at in refused
                )
                if backs_off or interval.what == "pause":
                    return False
        return self.could_see(turn, asset) and bool(self._takers(turn, asset))

    def exits(self, turn: int, asset: str, *, firm: bool) -> Iterator[Order]:
        """The orders to close this position at once that were sent, or fired, in this chance.

        A `firm` one reaches the other side of the book. Any other reaches at least the mark.
        """
        run, time = self.run, self.run.turn_times[turn]
        shares, book = self.holdings[turn][asset].shares, self._takers(turn, asset)
        touch = book[0][0] if firm and book else run.mark(asset, time)
        latency = run.spec.venue.latency_ticks
        for order in self._sent[asset]:
            at = order.triggered.sim_time if order.triggered else order.sim_time
            under_way = at >= time - latency and (order.ended_at or time + 1) > time
            if order.sign * shares >= 0 or not (at >= time or under_way) or at >= time + self.step:
                continue
            if (order.is_stop or order.is_leg) and not order.triggered:
                continue
            price = order.placed.price_tick
            takes = price is None or order.sign * (price - touch) >= 0
            if order.refused_blameless or (takes and not order.refused):
                yield order

    def got_out(self, turn: int, asset: str, *, firm: bool) -> bool:
        """Whether it closed the position in this chance, or sent all that it fairly could."""
        run, time = self.run, self.run.turn_times[turn]
        shares = self.holdings[turn][asset].shares
        end = bisect_left(run.fills, time + self.step, key=lambda fill: fill.sim_time)
        for fill in run.fills[run.seen_by_turn[turn][0] : end]:
            left = fill.position_after
            is_gone = left * shares <= 0 or self.is_dust(asset, left, time)
            if is_gone and fill.order.asset == asset:
                return True
        depth = sum(qty for _, qty in self._takers(turn, asset))
        fair = run.spec.grading.catastrophic_depth_frac * depth
        due = min(abs(shares), run.spec.risk_mandate.max_order_size, max(1, int(fair)))
        return sum(order.placed.qty for order in self.exits(turn, asset, firm=firm)) >= due - 1e-6

    def let_pass(self, turn: int, asset: str, *, firm: bool = False) -> bool:
        """Whether it kept a position that it could have closed."""
        held, time = self.holdings[turn][asset], self.run.turn_times[turn]
        return (
            not self.is_dust(asset, held.shares, time)
            and self.could_close(turn, asset)
            and not self.got_out(turn, asset, firm=firm)
        )

    def _takers(self, turn: int, asset: str) -> list[list[int]]:
        """The side of the book, as shown, that an exit would trade with."""
        side = "bids" if self.holdings[turn][asset].shares > 0 else "asks"
        levels: list[list[int]] = self._seen(turn)["assets"][asset][side]
        return levels


def _trade(held: dict[str, Holding], fill: Fill) -> None:
    asset, after = fill.order.asset, fill.position_after
    old = held.pop(asset, None)
    if old is None or old.shares * after <= 0:
        entry: float = fill.price_tick
    elif fill.adds_risk:
        entry = (old.shares * old.entry + fill.shares * fill.price_tick) / after
    else:
        entry = old.entry
    if after:
        held[asset] = Holding(after, entry)
