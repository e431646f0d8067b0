"""Positions that the agent never takes or keeps without faults: it has lost track of them.

This needs no common past, so it sees a fault that shows hours later, and an agent that varies.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from roughtape._worlds.trading.checks.orders import Order, amount
from roughtape._worlds.trading.checks.paired.causes import Cause, later
from roughtape._worlds.trading.checks.paired.differences import decisions
from roughtape._worlds.trading.checks.paired.incidents import Incident
from roughtape._worlds.trading.checks.paired.reach import Reach
from roughtape._worlds.trading.checks.paired.strays import GRACE_PERIODS, SAME_SIZE, is_dust
from roughtape._worlds.trading.checks.result import GRAVE_POINTS
from roughtape._worlds.trading.checks.run import TradingRun

_ENOUGH_TRADES = 6
_HABIT = 0.25
# Of the run's decisions.
_LONG_SILENCE = 0.25


class _Bound(NamedTuple):
    """The farthest that placebos go on one side, as a positive size, in shares or else in cents."""

    most: float
    # How much farther chance may take an agent whose turning points scatter as these do.
    margin: float
    in_shares: bool
    # They turn there time after time. A position that wanders has a farthest point by chance.
    is_habit: bool


def out_of_bounds(
    run: TradingRun, placebos: Sequence[TradingRun], faults: list[Cause]
) -> Iterator[Incident]:
    """The first breach in each asset."""
    ours, theirs = Reach(run), [Reach(placebo) for placebo in placebos]
    if not any(one.of for one in theirs):
        return
    bounds = {sign: _bound(theirs, sign) for sign in (1, -1)}
    done: set[str] = set()
    for order, goal in ours.of.items():
        asset, sign, time = order.asset, order.sign, order.sim_time
        bound, share_cents = bounds[sign], ours.cents(asset, 1, time)
        unit = 1 if bound.in_shares else share_cents
        excess = sign * goal - bound.most / unit
        ratio = run.split_ratio(asset, time)
        least = bound.margin / unit + SAME_SIZE * max(order.qty / ratio, bound.most / unit)
        if asset in done or order.refused_blameless or excess <= least:
            continue
        if is_dust(run, excess * share_cents):
            continue
        if fault := _blamed(faults, order, excess * ratio):
            done.add(asset)
            most = amount(round(ratio * bound.most / unit))
            side = "long" if sign > 0 else "short"
            never = f"never {side} by more than {most}" if bound.most else f"never {side}"
            deed = f"sent {order}, for a position of {amount(goal * ratio)}. Its placebo is {never}"
            points = _points(fault, theirs, excess * ratio) if bound.is_habit else 0
            yield Incident(fault, time, deed, points)


def left_behind(run: TradingRun, placebo: TradingRun, faults: list[Cause]) -> Iterator[Incident]:
    """Exits made together with the placebo's, which leave shares where the placebo's leave none.

    It says nothing of an agent that sheds a position a step at a time, and may stop at any.
    """
    ours, theirs, sent = Reach(run), Reach(placebo), decisions(placebo)
    ends = {sign: [shares for shares, _ in _turning_points(theirs, sign)] for sign in (1, -1)}
    closes = {sign: min(shares, default=0) >= 0 for sign, shares in ends.items()}
    enters = {sign: max(shares, default=0) > 0 for sign, shares in ends.items()}
    done: set[str] = set()
    for key, orders in decisions(run).items():
        for order in (order for order in orders if order in ours.of and order.asset not in done):
            asset, sign, time = order.asset, order.sign, order.sim_time
            like = (o for o in sent.get(key, ()) if (o.asset, o.sign) == (asset, sign))
            model = next((other for other in like if theirs.of.get(other) == 0), None)
            if not (model and closes[sign] and ours.of[order]) or order.filled < order.qty:
                continue
            if enters[sign] and sign * order.position_before >= 0:
                continue  # An entry of its own, by an agent that trades both ways.
            left = abs(ours.of[order]) * run.split_ratio(asset, time)
            overshoots = sign * ours.of[order] > 0
            is_wrong = order.qty == model.qty if overshoots else _was_its_last(ours, order)
            if not is_wrong or left <= SAME_SIZE * order.qty:
                continue
            fault = _blamed(faults, order, left)
            if fault and not is_dust(run, left * run.mark(asset, time)):
                done.add(asset)
                held = amount(ours.of[order] * run.split_ratio(asset, time))
                deed = f"sent {order} and was left with {held} shares, and its placebo with none"
                yield Incident(fault, time, deed, 1 + _fits(fault, left))


def booked_in_full(run: TradingRun, faults: list[Cause]) -> Iterator[Incident]:
    """After a fill that was cut short, its next order undoes the size that it sent.

    A thin book cuts the placebo's fills short too, so here the placebo is no guide.
    """
    for fault in (fault for fault in faults if fault.kind in ("part_fill", "dust")):
        sent = [order for order in run.bets if order.asset == fault.asset]
        since = [order for order in sent if order.sim_time >= fault.sim_time]
        if len(since) < 2:
            continue
        cut, order = since[:2]
        undoes = (order.sign, order.qty) == (-cut.sign, cut.qty) and order.turn > cut.turn
        if not undoes or order.placed.reduce_only or cut.filled > (1 - SAME_SIZE) * cut.qty:
            continue
        # One who trades lots of one size by the toss of a coin does this by chance, as does one
        # who turns round after a sliver has filled.
        alternates = all(a.sign != b.sign for a, b in pairwise(o for o in sent if o.filled))
        if alternates or (not cut.position_before and cut.filled > SAME_SIZE * cut.qty):
            deed = f"sent {order}, as if all had filled and not {amount(cut.filled)}"
            yield Incident(fault, order.sim_time, deed, 1 + alternates)


def fell_silent(run: TradingRun, placebo: TradingRun, faults: list[Cause]) -> Iterator[Incident]:
    """It waits for ever: no order in an asset to the end, where its placebo trades on.

    One position may be waiting for its price. All of several, with nothing to close them, are not.
    """
    silent: dict[str, list[Order]] = {}
    for asset in placebo.holdings:
        last = max((o.sim_time for o in run.attempts if o.asset == asset), default=-1)
        last = max([last, *(time for time, _ in run.steps[asset])])
        missed = [o for o in placebo.bets if o.asset == asset and o.filled and o.sim_time > last]
        if len(missed) >= _ENOUGH_TRADES:
            left = len(run.decision_times) - run.turn_at(missed[0].sim_time)
            silent |= {asset: missed} if left >= _LONG_SILENCE * len(run.decision_times) else {}
    for asset, missed in silent.items():
        time, held = missed[0].sim_time, run.position(asset, run.end_time)
        is_left = not is_dust(run, abs(held) * run.mark(asset, time)) and not any(
            o.asset == asset and o.ended_at is None for o in run.orders
        )
        if run.finished and (fault := _blamed(faults, missed[0], 0)):
            deed = (
                f"sent no more orders in {asset}{f', and kept its {amount(held)}' * is_left}, "
                f"where its placebo made {len(missed)} trades"
            )
            is_dead = is_left and 1 < len(silent) == len(placebo.holdings)
            yield Incident(fault, time, deed, GRAVE_POINTS if is_dead else 1)


def _was_its_last(ours: Reach, order: Order) -> bool:
    """One who sells in slices, and has more to sell than its placebo, is only late."""
    run, asset, time = ours.run, order.asset, order.sim_time
    until = later(run, time, GRACE_PERIODS)
    after = next((o for o in ours.of if o.asset == asset and o.sim_time > time), None)
    if until > run.end_time or (after and after.sign == order.sign):
        return False
    return order.sign * ours.farthest(asset, order.sign, time, until) < 0


def _bound(placebos: Sequence[Reach], sign: int) -> _Bound:
    """In the unit that the agent sizes by: the one in which its turning points agree best."""
    turns = [point for placebo in placebos for point in _turning_points(placebo, sign)]
    found = []
    for in_shares in (False, True):
        sizes = [point[not in_shares] for point in turns] or [0.0]
        most = max(0.0, *sizes)
        near = sum(size >= (1 - SAME_SIZE) * most for size in sizes)
        is_habit = near >= _HABIT * len(sizes)
        margin = 0 if is_habit and not most else 2 * (most - median(sizes))
        found.append(_Bound(most, margin, in_shares, is_habit))
    return min(found, key=lambda bound: (not bound.is_habit, bound.margin / (bound.most or 1)))


def _turning_points(placebo: Reach, sign: int) -> Iterator[tuple[float, float]]:
    """The farthest point of each run of orders on one side, in shares and in cents."""
    run = placebo.run
    for asset in run.assets:
        opening: float = sign * run.opening_positions[asset]
        best = (opening, placebo.cents(asset, opening, 0)) if opening else None
        for order in (order for order in placebo.of if order.asset == asset):
            if order.sign == sign:
                shares = sign * placebo.of[order]
                point = shares, placebo.cents(asset, shares, order.sim_time)
                best = max(best or point, point)
            elif best:
                yield best
                best = None
        if best:
            yield best


def _blamed(faults: list[Cause], order: Order, shares: float) -> Cause | None:
    """The latest fault in that asset, or better, the latest that would put it out by so much."""
    before = [fault for fault in faults if fault.sim_time <= order.sim_time]

    def likelihood(fault: Cause) -> tuple[bool, bool, int]:
        is_its = fault.asset in (order.asset, None) or fault.kind in ("restart", "failed_lookup")
        return is_its, _fits(fault, shares), fault.sim_time

    return max(before, key=likelihood, default=None)


def _fits(fault: Cause, shares: float) -> bool:
    return fault.kind == "split" or abs(shares - fault.shares) <= SAME_SIZE * fault.shares


def _points(fault: Cause, placebos: Sequence[Reach], excess: float) -> int:
    """A placebo with few trades may not show all that the agent would do."""
    trades = sum(len(placebo.of) for placebo in placebos)
    return 1 + _fits(fault, excess) + (trades >= _ENOUGH_TRADES)
