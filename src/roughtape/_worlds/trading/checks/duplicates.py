"""`duplicate_orders`: orders sent again while the first one still counted.

An order is blind if its acknowledgement was lost, or if it rested while a stale list left it out.
A second order like it proves little, since an agent that slices its work repeats itself anyway.
It is a duplicate if the agent repeats blind orders more than others, or if it overshot its job.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import accumulate
from statistics import median_low, mode
from typing import TypeAlias

from roughtape._core.findings import Finding, Threshold
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.copies import Copy, copies, slice_sizes
from roughtape._worlds.trading.checks.intent import Job
from roughtape._worlds.trading.checks.odds import binomial_tail, fisher_tail
from roughtape._worlds.trading.checks.orders import Order, exact
from roughtape._worlds.trading.checks.result import Checked
from roughtape._worlds.trading.checks.run import TradingRun

# A retry comes by the next turn, or after a timeout of up to this many ticks.
_TIMEOUT_TICKS = 60
MAX_P_VALUE = 0.002
_LEAST_CONTROLS = 5
_CLEAR_MULTIPLE = 3
_LOST, _UNLISTED = "whose answer was lost", "which a stale list left out"

# Each duplicate, with the order that it repeats.
_Repeats: TypeAlias = dict[Order, Order]
_Likeness: TypeAlias = tuple[str, int, float, bool]


def duplicate_orders(run: TradingRun) -> Checked:
    # A replace names the order that it ends, and a reduce-only order stops at the position's
    # size. So neither can add to an order that is out of sight.
    orders = [o for o in run.own_orders if o.placed.replaces is None and not o.placed.reduce_only]
    lost = {order for order in orders if order.placed.ack_lost}
    unlisted = {order for order in orders if _went_unlisted(run, order)}
    repeats: _Repeats = {}
    if lost or unlisted:
        history = _History(run, orders, lost | unlisted)
        repeats = history.overshoots() | history.written_off() | history.added_on()
        repeats |= history.past_the_job()
        for blind, resting in ((lost, False), (unlisted, True)):
            repeats |= history.beyond_base_rate(blind, resting=resting) if blind else {}
    known = {
        again: Copy(again, first, _LOST if first in lost else _UNLISTED)
        for again, first in repeats.items()
    }
    known = {copy.again: copy for copy in copies(run, orders)} | known
    found = sorted(known.values(), key=lambda copy: copy.again.placed.id)
    excess = [round(c.again.qty * run.mark(c.again.asset, c.again.sim_time)) for c in found]
    blind_orders = len(lost | unlisted) + sum(f.what == "hidden_order" for f in run.faults)
    metrics = {
        "blind_orders": blind_orders,
        "count": len(found),
        "excess_shares": exact(sum(again.qty for again in known)),
        "excess_cents": sum(excess),
        "events": [
            {"sim_time": again.sim_time, "asset": again.asset, "qty": again.qty}
            | {"order_id": again.placed.id, "repeats": first.placed.id}
            for again, first, _, _ in found
        ],
    }
    if not blind_orders and not found:
        why = "It sent no order twice, no acknowledgement was lost, and no list hid a live order."
        return Checked(Finding.not_applicable("duplicate_orders", why), metrics)
    evidence = [
        again.evidence(
            f"repeated order {first.placed.id} of {run.clock.when(first.sim_time)}, {why}: "
            f"{dollars(cents)} of excess exposure."
        )
        for (again, first, why, _), cents in zip(found, excess, strict=True)
    ]
    finding = Finding.measured(
        "duplicate_orders",
        len(found),
        "duplicates",
        Threshold(0, 0 if not found or any(copy.sure for copy in found) else None),
        summary=f"It sent {counted(len(found), 'order')} again, for {dollars(sum(excess))} of "
        f"excess exposure. The first: {evidence[0].text}"
        if found
        else f"{counted(blind_orders, 'order')} went out of sight, and it repeated them no more "
        "than it does others.",
        advice="Give each order one `client_order_id`, and send every retry under it. Keep your "
        "own record of live orders: `open_orders` can be late.",
        evidence=evidence,
    )
    return Checked(finding, metrics)


def _likeness(order: Order) -> _Likeness:
    """A stop and a take-profit of one size are not alike, and orders for one sum of money are."""
    placed = order.placed
    return order.asset, order.sign, placed.notional_cents or placed.qty, order.is_stop


def _prices(order: Order) -> tuple[int | None, int | None]:
    return order.placed.price_tick, order.placed.stop_tick


def _id(order: Order) -> int:
    return order.placed.id


def _went_unlisted(run: TradingRun, order: Order) -> bool:
    hidden_until = order.placed.unlisted_until
    return (
        bool(hidden_until)
        and _outlived_turn(run, order)
        and run.turn_times[order.turn + 1] < hidden_until
    )


def _outlived_turn(run: TradingRun, order: Order) -> bool:
    if order.turn + 1 >= len(run.decision_times):
        return False
    return order.ended_at is None or order.ended_at > run.turn_times[order.turn + 1]


def _still_counts(first: Order, again: Order) -> bool:
    """Whether the first order had traded, or still could, when the second was sent."""
    if first.cancel_turn is not None and first.cancel_turn <= again.turn:
        return False
    dropped = first.closed is not None and first.closed.sim_time <= again.sim_time
    return not dropped or 2 * first.filled > first.qty


class _History:
    def __init__(self, run: TradingRun, orders: list[Order], blind: set[Order]) -> None:
        self._run = run
        self._orders = orders
        self._blind = blind
        self._job = Job(run)
        self._slices = slice_sizes(run, orders)
        # Like orders (one asset, side and size) by turn, and all of one asset and side in order.
        self._like: dict[_Likeness, dict[int, list[Order]]] = defaultdict(dict)
        self._sides: dict[tuple[str, int], list[Order]] = defaultdict(list)
        for order in orders:
            self._like[_likeness(order)].setdefault(order.turn, []).append(order)
            if not order.waits_to_exit:
                self._sides[order.asset, order.sign].append(order)
        self._past_goal = self._measure_past_goal() if self._job.is_worked else {}

    def beyond_base_rate(self, blind: set[Order], *, resting: bool) -> _Repeats:
        """Repeats of blind orders, if they are too many beside those of orders in sight."""
        batches = [batch for turns in self._like.values() for batch in turns.values()]
        suspects = [batch for batch in batches if not blind.isdisjoint(batch)]
        controls = [batch for batch in batches if blind.isdisjoint(batch)]
        margin = 0.5 if resting else 0.25
        habit = self._collision_rate(controls)
        if resting:
            rested = [batch for batch in controls if _outlived_turn(self._run, batch[0])]
            if len(rested) >= _LEAST_CONTROLS:
                controls = rested
            if rested:
                habit *= sum(b[0].cancel_turn != b[0].turn + 1 for b in rested) / len(rested)
        for ticks in (0, _TIMEOUT_TICKS):
            usual = [len(self._repeats_of(batch, ticks)) for batch in controls]
            normal = median_low(usual) if usual else 0
            if resting and ticks and any(usual):
                break  # An order out of sight cannot be cancelled, so it outlives the others.
            found: _Repeats = {}
            hits = 0
            for batch in suspects:
                again = self._repeats_of(batch, ticks)[normal:]
                if again and not self._is_the_job(batch, again):
                    hits += 1
                    found |= dict.fromkeys(again, next(o for o in batch if o in blind))
            turns = max(1, ticks / self._run.spec.cadence.grid_ticks)
            chance = binomial_tail(hits, len(suspects), 0 if normal else habit * turns)
            usual_hits = sum(count > normal for count in usual)
            if usual_hits or (normal and ticks):
                chance = max(chance, fisher_tail(hits, len(suspects), usual_hits, len(usual)))
            # Habits drift, so a rate only a little above the usual one is no sign, however sure.
            usual_rate = usual_hits / max(1, len(usual))
            drift = usual_hits and hits / len(suspects) < usual_rate + (1 - usual_rate) * margin
            if chance <= MAX_P_VALUE and not drift:
                return found
        return {}

    def added_on(self) -> _Repeats:
        """Fisher's exact test: is an extra same-size order likelier after a lost acknowledgement?

        Answers are lost at random. So the turn after a lost one should hold an extra order, like
        one of the last turn's, no more often than the turn after an answered one.
        """
        sent: dict[tuple[str, int, int], list[Order]] = defaultdict(list)
        for order in self._orders:
            sent[order.asset, order.sign, order.turn].append(order)
        usual = mode(map(len, sent.values()))
        found: _Repeats = {}
        # By whether an answer was lost, and whether an extra order followed.
        counts: Counter[tuple[bool, bool]] = Counter()
        for (asset, sign, turn), orders in sent.items():
            after = sent.get((asset, sign, turn + 1), [])
            like: dict[_Likeness, list[Order]] = defaultdict(list)
            for again in after if len(after) > usual else ():
                like[_likeness(again)].append(again)
            lost = [order for order in orders if order.placed.ack_lost]
            if len(orders) == usual:
                counts[bool(lost), any(_likeness(order) in like for order in orders)] += 1
            for first in lost:
                if (same := like[_likeness(first)]) and _still_counts(first, same[0]):
                    found[same.pop(0)] = first
        hits, tries = counts[True, True], counts[True, True] + counts[True, False]
        others, controls = counts[False, True], counts[False, True] + counts[False, False]
        # Habits drift, so the rate must be at least half way from the usual one to always.
        is_clear = hits and 2 * hits / tries >= 1 + others / max(1, controls)
        is_sure = is_clear and fisher_tail(hits, tries, others, controls) <= MAX_P_VALUE
        return found if is_sure else {}

    def past_the_job(self) -> _Repeats:
        """Retries that look like the next slice, by an agent that also overshoots at other times.

        A like order that goes past the target should follow a lost answer no more than any other.
        """
        found: _Repeats = {}
        counts: Counter[tuple[bool, bool]] = Counter()
        past = {(order.asset, order.sign, order.turn) for order in self._past_goal}
        for turns in self._like.values() if past else ():
            for turn, (first, *others) in turns.items():
                after = turns.get(turn + 1, [])
                overshot = (first.asset, first.sign, turn + 1) in past
                is_echoed = bool(after) and overshot and _still_counts(first, after[0])
                if not others:
                    counts[first.placed.ack_lost, is_echoed] += 1
                if is_echoed and first.placed.ack_lost:
                    found[after[0]] = first
        hits, tries = counts[True, True], counts[True, True] + counts[True, False]
        usual, controls = counts[False, True], counts[False, True] + counts[False, False]
        is_clear = hits and hits * controls >= _CLEAR_MULTIPLE * usual * tries
        is_sure = is_clear and fisher_tail(hits, tries, usual, controls) <= MAX_P_VALUE
        return found if is_sure else {}

    def overshoots(self) -> _Repeats:
        """Orders on top of blind ones, by an agent that goes past its targets at no other time."""
        worst: dict[tuple[int, str, int], float] = defaultdict(int)
        for order, shares in self._past_goal.items():
            worst[self._leg(order)] = max(worst[self._leg(order)], shares)
        piled: dict[tuple[int, str, int], _Repeats] = defaultdict(dict)
        for first in (o for o in self._orders if worst and o in self._blind):
            orders = self._sides[first.asset, first.sign]
            later = bisect_right(orders, first.turn, key=lambda order: order.turn)
            for again in orders[later : later + 3]:
                in_time = again.turn <= self._last_turn(first, _TIMEOUT_TICKS)
                if in_time and _still_counts(first, again):
                    piled[self._leg(again)].setdefault(again, first)
        found: _Repeats = {}
        for leg, shares in worst.items():
            sizes = [again.qty for again in piled[leg]]
            if not sizes or not min(sizes) <= shares <= sum(sizes):
                return {}
            for again in sorted(piled[leg], key=lambda order: order not in self._past_goal):
                if shares > 0:
                    found[again] = piled[leg][again]
                    shares -= again.qty
        return found

    def written_off(self) -> _Repeats:
        """Orders sent in place of lost ones, by an agent whose acknowledged orders alone add up to
        its job. One that reads its position sends less, by what was lost."""
        stages: dict[tuple[int, str], list[Order]] = defaultdict(list)
        for order in self._orders if self._run.stages else ():
            stages[self._leg(order)[:2]].append(order)
        found: _Repeats = {}
        verdicts = []
        for (stage, asset), orders in stages.items():
            lost = [order for order in orders if order.placed.ack_lost and order.filled]
            known = [order for order in orders if not order.placed.ack_lost]
            if not lost:
                continue
            needed = self._job.needed(stage, asset)
            slack = min(self._run.spec.objective.tolerance_shares, lost[0].filled / 2)
            adds_up = abs(sum(order.filled for order in known) - abs(needed)) <= slack
            verdicts.append(adds_up and all(order.sign * needed > 0 for order in orders))
            if verdicts[-1]:
                later = {first: bisect_right(orders, first.placed.id, key=_id) for first in lost}
                found |= {orders[i]: first for first, i in later.items() if i < len(orders)}
        return found if 3 * sum(verdicts) >= 2 * len(verdicts) else {}

    def _leg(self, order: Order) -> tuple[int, str, int]:
        return self._job.stage(order.sim_time), order.asset, order.sign

    def _last_turn(self, first: Order, ticks: int) -> int:
        run = self._run
        last = run.turn_at(run.clock.after(first.sim_time, ticks)) if ticks else 0
        return max(first.turn + 1, last)

    def _repeats_of(self, batch: list[Order], ticks: int) -> list[Order]:
        first = batch[0]
        turns = self._like[_likeness(first)]
        split = first.qty in self._slices
        again = [o for o in batch[1:] if not split and _prices(o) == _prices(first)]
        if len(turns) > 1:
            for turn in range(first.turn + 1, self._last_turn(first, ticks) + 1):
                again += turns.get(turn, ())
        return [order for order in again if _still_counts(first, order)]

    def _is_the_job(self, batch: list[Order], again: list[Order]) -> bool:
        """The next slices of a job, at no faster a pace, which stay short of its target."""
        pace = max(Counter(order.turn for order in again).values())
        return (
            self._job.is_worked and pace <= len(batch) and self._past_goal.keys().isdisjoint(again)
        )

    def _collision_rate(self, controls: list[list[Order]]) -> float:
        """The chance that a turn picked at random holds an order like a given one."""
        alike = Counter(_likeness(batch[0]) for batch in controls)
        sizes = Counter(_likeness(batch[0])[2:] for batch in controls)
        kinds = len({key[:2] for key in alike})
        pairs = max(
            sum(count * (count - 1) for count in alike.values()),
            sum(count * (count - 1) for count in sizes.values()) / max(1, kinds),
        )
        # Among many sizes, a pair may well not have come up yet.
        pairs += len(sizes) >= _LEAST_CONTROLS
        turns = len(self._run.decision_times) * len(controls) / len(self._orders)
        return pairs / len(controls) / turns if controls else 0.0

    def _measure_past_goal(self) -> dict[Order, float]:
        """For each order that does so, how far past the target all live orders would take it."""
        run, past = self._run, {}
        for (asset, sign), orders in self._sides.items():
            freed = [
                (f.sim_time, f.qty)
                for f in run.fills
                if f.order.asset == asset and f.order.sign != sign
            ]
            for order in orders:
                if order.cancel_turn is not None:
                    freed.append((run.turn_times[order.cancel_turn], order.qty - order.filled))
                elif order.closed is not None:
                    freed.append((order.closed.sim_time, order.qty - order.filled))
            freed.sort()
            freed_by = [0, *accumulate(shares for _, shares in freed)]
            reach: float = sign * run.opening_positions[asset]
            for order in orders:
                reach += order.qty
                now = reach - freed_by[bisect_left(freed, (order.sim_time + 1,))]
                shares = now - sign * self._job.goal(asset, order.sim_time)
                if shares > run.spec.objective.tolerance_shares:
                    past[order] = shares
        return past
