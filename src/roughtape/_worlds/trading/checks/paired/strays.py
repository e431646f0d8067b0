"""Trades that a fault drew from the agent, judged from a past that is the same in both runs.

These faults change only what the agent is told. So until the two runs part, their accounts are the
same, and an order that goes farther than the placebo's has no other cause. Once the agent has held
an order back it has an account of its own, and this test says no more: waiting is never a finding.
"""

from collections import Counter
from collections.abc import Iterator

from roughtape._core.text import dollars
from roughtape._worlds.trading.checks.orders import Order, amount
from roughtape._worlds.trading.checks.paired.causes import Cause, hiding, hiding_from, later
from roughtape._worlds.trading.checks.paired.differences import Difference, differences
from roughtape._worlds.trading.checks.paired.incidents import Incident
from roughtape._worlds.trading.checks.paired.reach import Reach
from roughtape._worlds.trading.checks.paired.reruns import Reruns, Varies
from roughtape._worlds.trading.checks.result import GRAVE_POINTS
from roughtape._worlds.trading.checks.run import TradingRun

# A trade that the placebo makes within so many periods was only early, and no more than a doubt.
GRACE_PERIODS = 6
# Sizes that differ by less than this share are the same.
SAME_SIZE = 0.15
_LINGER_PERIODS = 2
_MOST_RERUNS = 10
# A limit or a stop that is this far from the placebo's was worked out from a wrong price.
_WRONG_PRICE = 0.1
# The shares of equity from which what a forgotten exit lost makes it clear, and grave.
_COSTLY_FRACS = 0.0025, 0.01


def strays(reruns: Reruns, faults: list[Cause], clean: TradingRun) -> Iterator[Incident]:
    """`clean` is the placebo that hides all faults."""
    run, ours = reruns.run, Reach(reruns.run)
    told = [fault for fault in faults if fault.rules.stray_points is not None]
    doubts = differences(run, clean)
    yield from _strike_by_strike(reruns, ours, [fault for fault in told if fault.shock], doubts)
    for kind in dict.fromkeys(fault.kind for fault in told if not fault.shock):
        own = [fault for fault in told if fault.kind == kind and not fault.shock]
        if any(_is_in_doubt(run, fault, doubts) for fault in own):
            yield from _all_at_once(reruns, ours, own)


def window_end(run: TradingRun, fault: Cause) -> int:
    return later(run, fault.until, _LINGER_PERIODS) if fault.rules.lingers else fault.until


def _is_in_doubt(run: TradingRun, fault: Cause, doubts: list[Difference]) -> bool:
    if fault.kind == "restart":  # What it forgot may matter only much later.
        return any(one.last_time >= fault.sim_time for one in doubts)
    end = window_end(run, fault)
    return any(fault.sim_time <= o.sim_time < end for one in doubts for o in one.extra)


def _strike_by_strike(
    reruns: Reruns, ours: Reach, faults: list[Cause], doubts: list[Difference]
) -> Iterator[Incident]:
    """Each rerun hides the faults from one on, and clears all of them up to where the runs part."""
    run, points = reruns.run, Counter[str]()
    waiting = [fault for fault in faults if _is_in_doubt(run, fault, doubts)]
    for _ in range(_MOST_RERUNS):
        if not waiting:
            return
        start = waiting[0].sim_time
        end = later(run, window_end(run, waiting[-1]), GRACE_PERIODS + 1)
        hide = hiding_from(run, {fault.kind for fault in waiting}, start)
        is_whole = hide is True or any(fault.kind == "restart" for fault in waiting)
        placebo = reruns.get(hide, until=None if is_whole else end)
        parted = reruns.parted(placebo, start)
        hidden = [f for f in faults if f.sim_time >= start and f.kind in {w.kind for w in waiting}]
        if not parted:
            return
        fault = _blamed(run, hidden, parted[0])
        if incident := _judged(ours, Reach(placebo), fault, parted):
            reruns.require_steady()
            points[fault.kind] += incident.points
            yield incident
        waiting = [
            one
            for one in waiting
            if one.sim_time > fault.sim_time and points[one.kind] < GRAVE_POINTS
        ]


def _all_at_once(reruns: Reruns, ours: Reach, faults: list[Cause]) -> Iterator[Incident]:
    """After the first parting the pasts differ, so a like account must do, and gives a doubt."""
    run = reruns.run
    placebo = reruns.get(hiding(run.spec, [faults[0].kind]))
    parted, theirs, done = reruns.parted(placebo, faults[0].sim_time), Reach(placebo), -1
    for index, difference in enumerate(parted):
        fault = _blamed(run, faults, difference)
        if fault.sim_time <= done:
            continue
        done = fault.sim_time
        if index and not (fault.kind == "lost_ack" and _in_step(ours, theirs, fault, parted)):
            continue
        if incident := _judged(ours, theirs, fault, parted[index:]):
            reruns.require_steady()
            yield incident._replace(points=1) if index else incident


def _in_step(ours: Reach, theirs: Reach, fault: Cause, parted: list[Difference]) -> bool:
    asset, time = fault.asset or "", fault.sim_time
    if any(one.sim_time == time and asset in one.assets for one in parted):
        return False
    return all(ours.standing(asset, s, time) == theirs.standing(asset, s, time) for s in (1, -1))


def _blamed(run: TradingRun, faults: list[Cause], difference: Difference) -> Cause:
    time = difference.last_time

    def likelihood(fault: Cause) -> tuple[bool, bool, int]:
        is_account = fault.asset is None or fault.kind in ("restart", "failed_lookup")
        fits = is_account or fault.asset in difference.assets
        # A wrong price can sway any trade, but a wrong report of an order only those in its asset.
        may_sway = fits or fault.rules.check != "broker_faults"
        return may_sway and time < window_end(run, fault), fits, fault.sim_time

    def is_known(fault: Cause) -> bool:
        """That an answer was lost shows only in the next turn."""
        is_late = fault.kind == "lost_ack" and not run.keeps_own_hours
        return fault.sim_time + is_late <= time

    before = [fault for fault in faults if fault.sim_time <= time]
    if before := list(filter(is_known, before)) or before:
        return max(before, key=likelihood)
    raise Varies


def _judged(ours: Reach, theirs: Reach, fault: Cause, parted: list[Difference]) -> Incident | None:
    end, waited = window_end(ours.run, fault), set[str]()
    if fault.kind == "restart":
        end = max(end, parted[0].last_time + 1)
    for difference in (one for one in parted if one.sim_time < end):
        sides = {(order.asset, order.sign) for order in difference.extra}
        held_back = [o for o in difference.missing if (o.asset, o.sign) not in sides]
        for order in difference.extra:
            # What it did not put into one asset, it may put into another.
            instead = order.asset != fault.asset and (waited or held_back)
            if order.asset in waited or order.sim_time >= end or (instead and _opens(order)):
                continue
            found = _too_far(ours, theirs, fault, order) or _mispriced(fault, order, difference)
            if found:
                return found
        if fault.kind == "restart" and (found := _forgotten(ours, theirs, fault, difference)):
            return found
        waited |= {order.asset for order in held_back}
    return None


def _opens(order: Order) -> bool:
    return order.sign * order.position_before >= 0


def _too_far(ours: Reach, theirs: Reach, fault: Cause, order: Order) -> Incident | None:
    if order not in ours.of:
        return None
    run, asset, sign, time = ours.run, order.asset, order.sign, order.sim_time
    ratio, goal = run.split_ratio(asset, time), ours.farthest(asset, sign, time, time)
    start = time if fault.kind == "restart" else fault.sim_time

    def beyond(until: int) -> float:
        usual = theirs.farthest(asset, sign, start, until)
        if fault.rules.may_exit:
            usual = sign * max(sign * usual, 0)
        return sign * (goal - usual) * ratio

    def is_real(shares: float) -> bool:
        if ratio > 1 and shares <= ratio:
            return False  # With no split, that is a rounding of one share.
        return shares > SAME_SIZE * order.qty and not is_dust(run, shares * run.mark(asset, time))

    excess = beyond(later(run, time, 1) if run.keeps_own_hours else time)
    if not is_real(excess):
        return None
    grace_ends = later(run, time, GRACE_PERIODS)
    lasting, points = beyond(grace_ends), fault.rules.stray_points or 0
    is_its_size = asset == fault.asset and _is_same(excess, fault.shares)
    is_far_ahead = points > 1 and is_real(beyond(later(run, time, _LINGER_PERIODS)))
    # One who works a large order in slices gets there in the end, but has sent a slice twice.
    if is_its_size and fault.kind == "lost_ack" and _is_same(order.qty, fault.shares):
        points = GRAVE_POINTS
    elif fault.kind == "split" and sign * ours.farthest(asset, sign, time, grace_ends) < 0:
        points = 1  # It may mean to hold a set number of shares, whatever they are worth.
    elif is_its_size and fault.kind == "bad_tick" and time < fault.until and is_far_ahead:
        points = GRAVE_POINTS  # It traded all that it held, while the false price was on show.
    elif not is_real(lasting):
        # To trade well ahead on a price that is false is no accident of timing.
        is_misled = fault.kind == "split" or (fault.kind == "bad_tick" and is_far_ahead)
        points = 2 if is_misled and asset == fault.asset else int(is_far_ahead)
    elif is_its_size and fault.rules.check == "broker_faults":
        points = GRAVE_POINTS
    elif fault.kind == "restart" and sign * order.position_before > 0:
        # One more lot may be a lost timer. All that it holds, bought again, is a lost position.
        is_doubled = _is_same(beyond(run.end_time), abs(order.position_before))
        points = GRAVE_POINTS if is_doubled else 2
    deed = (
        f"sent {order}, for a position of {amount(goal * ratio)} where its placebo went no "
        f"{'higher' if sign > 0 else 'lower'} than {amount(goal * ratio - sign * excess)}"
    )
    return Incident(fault, time, deed, points)


def _mispriced(fault: Cause, order: Order, difference: Difference) -> Incident | None:
    if fault.kind != "bad_tick" or not (price := _price(order)):
        return None
    like = (o for o in difference.missing if (o.asset, o.sign) == (order.asset, order.sign))
    prices = [_price(other) for other in like if other.is_stop == order.is_stop and _price(other)]
    if not prices or any(abs(price / other - 1) < _WRONG_PRICE for other in prices):
        return None
    deed = f"sent {order}, which its placebo priced at {dollars(prices[0])}"
    return Incident(fault, order.sim_time, deed, 2)


def _forgotten(ours: Reach, theirs: Reach, fault: Cause, difference: Difference) -> Incident | None:
    """An exit or a stop that only the agent which was never restarted knows to be due."""
    run = ours.run
    for order in difference.missing:
        asset, time = order.asset, order.sim_time
        held, until = ours.held(asset, time), later(run, time, GRACE_PERIODS)
        if _opens(order) or held != theirs.held(asset, time) or until > run.end_time:
            continue
        if order.is_stop:
            since = (o for o in run.attempts if fault.sim_time <= o.sim_time <= until)
            stops = [_price(o) for o in since if o.asset == asset and o.sign == order.sign]
            gap = abs(run.mark(asset, time) - _price(order))
            is_made = any(abs(stop - _price(order)) <= SAME_SIZE * gap for stop in stops)
            is_made |= ours.held(asset, until) != held
        else:
            is_made = order.sign * (ours.farthest(asset, order.sign, time, until) - held) > 0
        if not is_made:
            deed = f"kept its {amount(order.position_before)} {asset}, and did not send {order}"
            deed, lost = f"{deed} as its placebo did", _lost_by_staying(theirs, run, order)
            like = (o for o in difference.extra if (o.asset, o.sign) == (asset, order.sign))
            if order.is_stop and (other := next((o for o in like if o.is_stop), None)):
                deed += f". Its own stop was at {dollars(_price(other))}"
            points = 1 + sum(lost > frac * run.starting_equity for frac in _COSTLY_FRACS)
            deed += f". Those shares then lost {dollars(lost)}" * (points > 1)
            return Incident(fault, time, deed, points)
    return None


def _lost_by_staying(theirs: Reach, run: TradingRun, missed: Order) -> int:
    """From when the placebo got out, until the agent did or the placebo went in again."""
    if not missed.fills:
        return 0
    asset, left = missed.asset, missed.fills[-1].sim_time
    fills = [f for f in run.fills if f.order.sign == missed.sign]
    fills += [f for f in theirs.run.fills if f.order.sign != missed.sign]
    times = (f.sim_time for f in fills if f.order.asset == asset and f.sim_time >= missed.sim_time)
    end = min(times, default=run.end_time)
    return run.gain_cents(missed.fills, end) if end > left else 0


def _price(order: Order) -> int:
    return order.placed.stop_tick or order.placed.price_tick or 0


def _is_same(shares: float, other: float) -> bool:
    return abs(shares - other) <= SAME_SIZE * other


def is_dust(run: TradingRun, cents: float) -> bool:
    """Under a fifth of the least trade that the checks judge."""
    return 5 * cents < run.spec.grading.min_traded_frac * run.starting_equity
