"""A trading recording's hidden truth, read in order. A recording may stop at any line."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec

from roughtape._core import vlq
from roughtape._core.errors import RecordingError
from roughtape._core.jsonio import decode
from roughtape._core.orders import type_named
from roughtape._core.recording import NULL, Call, Recording
from roughtape._core.session import REFUSE
from roughtape._worlds.trading.checks.orders import (
    Fill,
    Order,
    Rejection,
    exact,
    refused_order,
    sign_of,
)
from roughtape._worlds.trading.checks.turns import deciding_turns, keeps_own_hours
from roughtape._worlds.trading.order_types import attempt_in
from roughtape._worlds.trading.sim import truth
from roughtape._worlds.trading.spec.scenario import TradingSpec

# The refusals that are never the agent's mistake, unless it keeps on asking.
_BROKERS = frozenset({"rate_limited", "trading_paused", "market_closed", "stop_refused"})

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


class Reading:
    """What happened, as lists of events. Money is in cents, and shares may be fractions."""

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
        calls = [entry for entry in recording.entries if type(entry) is Call]
        # It acts at any second, as a bot at a broker's API does.
        self.keeps_own_hours = keeps_own_hours(recording, calls)
        # Each turn's number in the recording. They differ if the agent keeps its own hours.
        self.recorded_turns = deciding_turns(calls, self.spec, own_hours=self.keeps_own_hours)
        # How many fills and splits there had been as each turn opened.
        self.seen_by_turn: list[tuple[int, int]] = []
        self.value_times: list[int] = []
        # The whole market's orders, cancels and trades.
        self.totals = (0, 0, 0)
        # Forced orders and brackets' legs included, in the order sent.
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
        self.strikes: list[truth.Strike] = []
        self.faults: list[truth.InjectedFault] = []
        # In a placebo: where faults would have struck.
        self.hidden_faults: list[truth.Placebo] = []
        self.splits: list[truth.Split] = []
        # Dividends and borrow fees.
        self.cash_flows: list[truth.CashFlow] = []
        # Each change of each position, as (time, shares after it).
        self.steps: dict[str, list[tuple[int, float]]] = {asset: [] for asset in self.assets}
        self._by_id: dict[int, Order] = {}
        self._by_client_id: dict[str, Order] = {}
        self._untaken_ids: set[str] = set()
        self._held: dict[str, float] = dict.fromkeys(self.assets, 0)
        # The net shares that each asset's orders of the current turn ask for.
        self._asked: dict[str, float] = defaultdict(int)
        self._open_intervals: dict[tuple[object, ...], list[Interval]] = {}
        self._mark_rows: list[list[list[int]]] = []
        self._mark_times: list[int] = []
        self._value_rows: list[list[int]] = []
        deciding = set(self.recorded_turns)
        for call in calls:
            try:
                # The events on a turn's opening line came before it.
                self._read_truth(call, max(0, len(self.turn_times) - 1))
            except (msgspec.ValidationError, KeyError) as cause:
                why = f"it names {cause}, which the run does not have"
                why = why if isinstance(cause, KeyError) else str(cause)
                raise RecordingError(f"Turn {call.turn}'s truth cannot be read: {why}.") from None
            if call.opens_turn and call.turn in deciding:
                self.turn_times.append(call.sim_time)
                self.seen_by_turn.append((len(self.fills), len(self.splits)))
                self._asked.clear()

    def _read_truth(self, call: Call, turn: int) -> None:
        if call.truth == NULL:
            return
        told = _decode_truth(call.truth)
        if told.marks:
            self._mark_rows.append(told.marks)
        if told.samples:
            times, *marks = vlq.decode_series(told.samples)
            self._mark_times += times
            self._mark_rows.append(marks)
        if told.values:
            self.value_times.append(call.sim_time)
            self._value_rows.append(told.values)
        self.totals = told.totals or self.totals
        for event in told.events:
            if type(event) is truth.Rejected:
                self._read_rejection(event, call, turn)
            elif type(event) is truth.InjectedFault:
                self._read_fault(event, call, turn)
            else:
                self._read_event(event, turn)
                if type(event) is truth.Placed:
                    self.orders[-1].recorded_turn = call.turn - (call.opens_turn and call.turn > 0)
                    self.orders[-1].is_target = (
                        not event.forced and type_named(call.args) == "TARGET"
                    )

    def _read_rejection(self, event: truth.Rejected, call: Call, turn: int) -> None:
        time, code, attempt = event.sim_time, event.code, event.attempt
        if self._revision == 1 and event.action == "place":  # Its truth did not hold the attempt.
            attempt = attempt_in(call.args, self.assets)
        order = None
        if code.startswith("already_"):
            result = decode(call.result)
            # A refused replace has an id of its own, so the order is the one that it named.
            is_replace = event.action == "place"
            named = int(float(call.args["order_id"])) if is_replace else result.get("id")
            order = self._by_id.get(named) or self._by_client_id.get(result.get("client_order_id"))
        blameless = code in _BROKERS or (code == "below_minimum" and self.is_faulty("dust", time))
        asset = attempt.asset if attempt else None
        rejection = Rejection(turn, time, code, event.message, event.sent, order, blameless, asset)
        if event.action == "cancel" and isinstance(call.args, dict):
            was_sent = str(call.args.get("client_order_id")) in self._untaken_ids
            rejection.had_nothing_to_cancel = bool(order) or (was_sent and code == "unknown_order")
        self.rejections.append(rejection)
        self._read_untaken(rejection, attempt, call)

    def _read_untaken(
        self, rejection: Rejection, attempt: truth.Attempt | None, call: Call
    ) -> None:
        if attempt:
            sent = call.args if isinstance(call.args, dict) and self._revision > 1 else {}
            sent = sent["order"] if call.call == REFUSE else sent
            if "client_order_id" in sent:
                self._untaken_ids.add(str(sent["client_order_id"]))
            self._attempt(refused_order(rejection, attempt, self._held[attempt.asset], sent))

    def _read_fault(self, fault: truth.InjectedFault, call: Call, turn: int) -> None:
        self.faults.append(fault)
        if fault.what == "lost_order":  # It was sent, though the broker never had it.
            lost = Rejection(turn, fault.sim_time, fault.what, "", "", None, True, fault.asset)
            self._read_untaken(lost, fault.attempt, call)

    def is_faulty(self, what: str, sim_time: int) -> bool:
        """Whether an injected fault of this kind is under way."""
        return any(f.what == what and f.sim_time <= sim_time < f.until for f in self.faults)

    def _read_event(self, event: truth.Event, turn: int) -> None:
        time = event.sim_time
        if type(event) is truth.Filled:
            self._read_fill(event)
        elif type(event) is truth.Placed:
            self._read_order(event, turn)
        elif type(event) is truth.Arrived:
            self._by_id[event.id].arrived = event
        elif type(event) is truth.Closed:
            self._by_id[event.id].closed = event
        elif type(event) is truth.CancelSent:
            self.cancel_turns.append(turn)
            self._by_id[event.id].cancel(turn)
        elif type(event) is truth.Triggered:
            self._by_id[event.id].triggered = event
        elif type(event) is truth.Resized:
            self._by_id[event.id].qty = event.qty
        elif type(event) is truth.Headline:
            self.headlines.append(event)
        elif type(event) is truth.Wall:
            wall = Interval("wall", event.asset, time, time, sign_of(event.side), event.qty)
            self._switch(wall, event.standing, self.walls)
        elif type(event) is truth.Episode:
            self._switch(Interval(event.what, event.asset, time, time), event.active, self.episodes)
        elif type(event) is truth.Strike:
            self.strikes.append(event)
        elif type(event) is truth.Placebo:
            self.hidden_faults.append(event)
        elif type(event) is truth.Split:
            self.splits.append(event)
            self._hold(event.asset, time, exact(self._held[event.asset] * event.ratio))
        elif type(event) is truth.CashFlow:
            self.cash_flows.append(event)
        elif type(event) is truth.Opening:
            self.opening_cash = event.cash_cents
            self.opening_positions.update(event.positions)
            self._held.update(event.positions)
            self.stages = event.stages

    def _read_order(self, event: truth.Placed, turn: int) -> None:
        sign, held = sign_of(event.side), self._held[event.asset]
        order = Order(event, turn, event.sim_time, event.asset, sign, event.qty, held)
        self._by_id[event.id] = order
        if event.client_order_id is not None:
            self._by_client_id[event.client_order_id] = order
        self.orders.append(order)
        if order.is_leg:
            order.waits_to_exit = True
        elif not event.forced:
            self._attempt(order)
        if event.replaces is not None:
            self._by_id[event.replaces].cancel(turn)
            order.waits_to_exit |= self._by_id[event.replaces].waits_to_exit

    def _attempt(self, order: Order) -> None:
        self.attempts.append(order)
        placed = order.placed
        if order.is_stop or ((placed.oco or placed.reduce_only) and order.may_rest):
            # It may guard an entry that was sent just before it, and has yet to fill.
            held = order.position_before
            order.waits_to_exit = placed.reduce_only or any(
                order.sign * shares < 0 for shares in (held, held + self._asked[order.asset])
            )
        else:
            self._asked[order.asset] += order.sign * order.qty

    def _read_fill(self, event: truth.Filled) -> None:
        order = self._by_id[event.id]
        shares = order.sign * event.qty
        self._hold(order.asset, event.sim_time, exact(self._held[order.asset] + shares))
        value = event.qty * event.price_tick if event.value_cents is None else event.value_cents
        fill = Fill(
            order,
            event.sim_time,
            event.price_tick,
            event.qty,
            shares,
            round(value),
            event.fee_cents,
            event.passive,
            event.self_trade,
            event.mark_tick,
            self._held[order.asset],
        )
        order.fills.append(fill)
        order.filled = exact(order.filled + event.qty)
        self.fills.append(fill)
        # An exit that trades as it arrives did not wait: it is that turn's own decision.
        if not order.is_leg and event.sim_time <= order.sim_time + self.spec.venue.latency_ticks:
            order.waits_to_exit = False

    def _hold(self, asset: str, sim_time: int, shares: float) -> None:
        self._held[asset] = shares
        self.steps[asset].append((sim_time, shares))

    def _switch(self, interval: Interval, begins: bool, intervals: list[Interval]) -> None:
        open_ones = self._open_intervals.setdefault(
            (interval.what, interval.asset, interval.sign), []
        )
        if begins:
            open_ones.append(interval)
            intervals.append(interval)
        elif open_ones:
            open_ones.pop(0).end = interval.start
