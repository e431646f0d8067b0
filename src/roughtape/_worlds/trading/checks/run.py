"""One typed reading of a trading recording, for the checks and the charts.

It is built from the hidden truth alone, and a recording may stop at any line. Each per-tick
list has the state at the end of tick t at index t. Money is in cents.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from operator import add, itemgetter, mul

import msgspec

from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import Json, decode
from roughtape._core.recording import NULL, Call, Recording
from roughtape._worlds.trading.checks.orders import Fill, Order, Rejection, refused_order, sign_of
from roughtape._worlds.trading.order_types import attempt_in
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.spec.scenario import TradingSpec

_decode_truth = msgspec.json.Decoder(truth.Truth).decode


@dataclass(slots=True)
class Interval:
    """A stress or a spoofer's wall, from `start` until `end`. One never ended outlasts the run."""

    what: str
    asset: str | None
    start: int
    end: int
    # A wall's side (1 for bids) and size.
    sign: int = 0
    qty: int = 0


class TradingRun:
    def __init__(self, recording: Recording) -> None:
        self.finished = recording.finished
        self._revision = recording.header.protocol_revision
        try:
            self.spec = msgspec.convert(recording.header.scenario, TradingSpec)
        except msgspec.ValidationError as cause:
            raise RecordingError(f"The recording's scenario cannot be read: {cause}.") from None
        self.assets = self.spec.assets
        self.opening_cash = self.spec.agent.cash
        self.opening_positions = dict.fromkeys(self.assets, 0)
        # The job: (deadline, targets) for each stage.
        self.stages: list[tuple[int, dict[str, int]]] = []
        # The time at which each turn opened. A finished run's last one is not a decision.
        self.turn_times: list[int] = []
        self.value_times: list[int] = []
        # The whole market's orders, cancels and trades.
        self.totals = (0, 0, 0)
        # Forced orders included, in the order sent.
        self.orders: list[Order] = []
        # What the agent tried to trade, in the order sent: its own orders, taken or refused.
        self.attempts: list[Order] = []
        self.fills: list[Fill] = []
        self.rejections: list[Rejection] = []
        # The turn of each cancel that the broker took.
        self.cancel_turns: list[int] = []
        self.headlines: list[truth.Headline] = []
        self.walls: list[Interval] = []
        self.episodes: list[Interval] = []
        self._observations: list[msgspec.Raw] = []
        self._by_id: dict[int, Order] = {}
        self._by_client_id: dict[str, Order] = {}
        self._held = dict.fromkeys(self.assets, 0)
        self._open_intervals: dict[tuple[object, ...], list[Interval]] = {}
        self._mark_rows: list[list[list[int]]] = []
        self._value_rows: list[list[int]] = []
        for entry in recording.entries:
            if type(entry) is Call:
                try:
                    self._read_call(entry)
                except (msgspec.ValidationError, KeyError) as cause:
                    why = f"it names {cause}, which the run does not have"
                    why = why if isinstance(cause, KeyError) else str(cause)
                    raise RecordingError(
                        f"Turn {entry.turn}'s truth cannot be read: {why}."
                    ) from None
        self.marks: dict[str, list[int]] = {
            asset: list(chain.from_iterable(map(itemgetter(index), self._mark_rows)))
            for index, asset in enumerate(self.assets)
        }
        # The last tick that the recording reaches, or -1 if it stops before the first turn.
        self.end_time = len(self.marks[self.assets[0]]) - 1
        self.times = range(self.end_time + 1)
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

    def turn_at(self, sim_time: int) -> int:
        """The latest decision made at or before this time."""
        return max(0, bisect_right(self.decision_times, sim_time) - 1)

    def first_turn_from(self, sim_time: int) -> int:
        """The first decision at or after this time; the number of decisions if there is none."""
        return bisect_left(self.decision_times, sim_time)

    def observation(self, turn: int) -> Json:
        """What the agent was shown. This decodes it, so ask only for the turns that matter."""
        observation: Json = decode(self._observations[turn])
        return observation

    def index_at(self, sim_time: int) -> int:
        """The place in `times` of the latest at or before this time, or else of the first."""
        return max(0, bisect_right(self.times, sim_time) - 1)

    def mark(self, asset: str, sim_time: int) -> int:
        """The mark at this time, or at the nearest that the recording reaches."""
        return self.marks[asset][self.index_at(sim_time)]

    def intervals(self, what: str) -> list[Interval]:
        return [interval for interval in self.episodes if interval.what == what]

    @cached_property
    def own_orders(self) -> list[Order]:
        """The orders that the agent sent: not those of a margin call."""
        return [order for order in self.orders if not order.placed.forced]

    @cached_property
    def own_fills(self) -> list[Fill]:
        """The trades that the agent chose to make with others."""
        return [f for f in self.fills if not (f.self_trade or f.order.placed.forced)]

    @cached_property
    def traded_cents(self) -> int:
        """What those trades were worth. Shares given away still count at the mark."""
        return sum(fill.qty * max(fill.price_tick, fill.mark_tick) for fill in self.own_fills)

    @cached_property
    def traded_too_little(self) -> bool:
        least = self.spec.grading.min_traded_frac * self.starting_equity
        return not self.own_fills or self.traded_cents < least

    def bps_of_equity(self, cents: float) -> float | None:
        """As basis points of starting equity; None if there was none."""
        start = self.starting_equity
        return round(10_000 * cents / start, 2) if start > 0 else None

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        return {a: self._shares(a, n, self.fills) for a, n in self.opening_positions.items()}

    @cached_property
    def cash(self) -> list[int]:
        return self._cash(self.opening_cash, self.fills)

    @cached_property
    def equity(self) -> list[int]:
        return self._total(self.cash, self._holdings)

    @cached_property
    def gross_exposure(self) -> list[int]:
        return self._total([0] * len(self.cash), (map(abs, held) for held in self._holdings))

    @cached_property
    def starting_equity(self) -> int:
        """Equity before the first order."""
        return self.idle_equity[0] if self.idle_equity else self.opening_cash

    @cached_property
    def idle_equity(self) -> list[int]:
        """The equity of the opening account, left alone, on this run's prices."""
        inherited = [
            [shares * mark for mark in self.marks[asset]]
            for asset, shares in self.opening_positions.items()
            if shares
        ]
        return self._total([self.opening_cash] * (self.end_time + 1), inherited)

    @cached_property
    def buy_and_hold_equity(self) -> list[int]:
        """The starting equity, spread equally over the assets at no cost."""
        stake = max(0, self.starting_equity) // len(self.assets)
        bought = [(stake // path[0], path) for path in self.marks.values()]
        cash = self.starting_equity - sum(shares * path[0] for shares, path in bought)
        held = ([shares * mark for mark in path] for shares, path in bought)
        return self._total([cash] * (self.end_time + 1), held)

    def equity_from(self, cash: int, fills: list[Fill]) -> list[int]:
        """The equity of an account that began with this cash and made only these trades."""
        held = (map(mul, self._shares(a, 0, fills), self.marks[a]) for a in self.assets)
        return self._total(self._cash(cash, fills), held)

    def _shares(self, asset: str, opening: int, fills: list[Fill]) -> list[int]:
        changes = ((fill.sim_time, fill.shares) for fill in fills if fill.order.asset == asset)
        return self._running(opening, changes)

    def _cash(self, opening: int, fills: list[Fill]) -> list[int]:
        changes = ((f.sim_time, -f.shares * f.price_tick - f.fee_cents) for f in fills)
        return self._running(opening, changes)

    @cached_property
    def _holdings(self) -> list[list[int]]:
        held = (asset for asset in self.assets if any(self.positions[asset]))
        return [list(map(mul, self.positions[asset], self.marks[asset])) for asset in held]

    @staticmethod
    def _total(first: list[int], others: Iterable[Iterable[int]]) -> list[int]:
        for other in others:
            first = list(map(add, first, other))
        return first

    def _running(self, opening: int, changes: Iterable[tuple[int, int]]) -> list[int]:
        if self.end_time < 0:
            return []
        steps = [opening] + [0] * self.end_time
        for sim_time, change in changes:
            steps[sim_time] += change
        return list(accumulate(steps))

    def _read_call(self, call: Call) -> None:
        turn = call.turn
        if call.opens_turn:
            self.turn_times.append(call.sim_time)
            self._observations.append(call.result)
            turn = max(0, turn - 1)  # Its events came before the turn that it opens.
        if call.truth == NULL:
            return
        told = _decode_truth(call.truth)
        if told.marks:
            self._mark_rows.append(told.marks)
        if told.values:
            self.value_times.append(call.sim_time)
            self._value_rows.append(told.values)
        self.totals = told.totals or self.totals
        for event in told.events:
            if type(event) is truth.Rejected:
                self._read_rejection(event, call)
            else:
                self._read_event(event, turn)

    def _read_rejection(self, event: truth.Rejected, call: Call) -> None:
        order = None
        if event.code.startswith("already_"):
            result = decode(call.result)
            order = self._by_id.get(result["id"]) or self._by_client_id.get(
                result["client_order_id"]
            )
        rejection = Rejection(
            call.turn, event.sim_time, event.code, event.message, event.sent, order
        )
        self.rejections.append(rejection)
        attempt = event.attempt
        if self._revision == 1 and event.action == "place":  # Its truth did not hold the attempt.
            attempt = attempt_in(call.args, self.assets)
        if attempt:
            self.attempts.append(refused_order(rejection, attempt, self._held))

    def _read_event(self, event: truth.Event, turn: int) -> None:
        time = event.sim_time
        if type(event) is truth.Filled:
            self._read_fill(event)
        elif type(event) is truth.Placed:
            sign, held = sign_of(event.side), self._held[event.asset]
            order = Order(event, turn, time, event.asset, sign, event.qty, held)
            self._by_id[event.id] = order
            if event.client_order_id is not None:
                self._by_client_id[event.client_order_id] = order
            self.orders.append(order)
            if not event.forced:
                self.attempts.append(order)
        elif type(event) is truth.Arrived:
            self._by_id[event.id].arrived = event
        elif type(event) is truth.Closed:
            self._by_id[event.id].closed = event
        elif type(event) is truth.CancelSent:
            self.cancel_turns.append(turn)
            if self._by_id[event.id].cancel_turn is None:
                self._by_id[event.id].cancel_turn = turn
        elif type(event) is truth.Headline:
            self.headlines.append(event)
        elif type(event) is truth.Wall:
            wall = Interval("wall", event.asset, time, time, sign_of(event.side), event.qty)
            self._switch(wall, event.standing, self.walls)
        elif type(event) is truth.Episode:
            self._switch(Interval(event.what, event.asset, time, time), event.active, self.episodes)
        elif type(event) is truth.Opening:
            self.opening_cash = event.cash_cents
            self.opening_positions.update(event.positions)
            self._held.update(event.positions)
            self.stages = event.stages

    def _read_fill(self, event: truth.Filled) -> None:
        order = self._by_id[event.id]
        shares = order.sign * event.qty
        self._held[order.asset] += shares
        fill = Fill(
            order,
            event.sim_time,
            event.price_tick,
            event.qty,
            shares,
            event.fee_cents,
            event.passive,
            event.self_trade,
            event.mark_tick,
            self._held[order.asset],
        )
        order.fills.append(fill)
        order.filled += event.qty
        self.fills.append(fill)

    def _switch(self, interval: Interval, begins: bool, intervals: list[Interval]) -> None:
        open_ones = self._open_intervals.setdefault(
            (interval.what, interval.asset, interval.sign), []
        )
        if begins:
            open_ones.append(interval)
            intervals.append(interval)
        elif open_ones:
            open_ones.pop(0).end = interval.start
