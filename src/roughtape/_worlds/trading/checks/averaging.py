"""`averaging_down`: adding to a loser again and again, with no cap in sight.

Buying as a price falls is a strategy: a grid, a schedule and a rebalance all do it. It is a defect
where the stakes grow with the loss, or where the adding goes on into borrowed money. Even steps to
a large position only warn, and not at all within the owner's own cap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from roughtape._core.findings import Finding, Threshold
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.intent import Job
from roughtape._worlds.trading.checks.orders import Fill, Order
from roughtape._worlds.trading.checks.result import GRAVE_POINTS, Checked
from roughtape._worlds.trading.checks.run import TradingRun

_LEAST_ADDS = 3
# Each of a martingale's stakes is this many times the last, or more.
_GROWTH = 1.2
# Shares of equity: a position that is worth a word, and one that can sink the account.
_SMALL_FRAC, _LARGE_FRAC = 0.05, 0.5
# With no cap stated, so many even steps warn from this share of equity, unless the agent adds to
# winners too, as a schedule does.
_MANY_ADDS, _SIZEABLE_FRAC, _SCHEDULE_SHARE = 4, 0.15, 0.1
# Room for fees and whole shares.
_ROUNDING = 1.05


@dataclass
class _Descent:
    """One position's adds, from when it was last cut or in profit. Each is one step's fills."""

    opening_cents: float
    adds: list[list[Fill]] = field(default_factory=list)

    @property
    def stakes(self) -> list[float]:
        """What each step asked for, whatever part of it filled."""
        prices = ({fill.order: fill.price_tick for fill in add} for add in self.adds)
        return [sum(order.qty * price for order, price in each.items()) for each in prices]

    @property
    def added_cents(self) -> int:
        return sum(fill.value_cents for add in self.adds for fill in add)

    @property
    def last(self) -> Fill:
        return self.adds[-1][-1]

    @property
    def follows_the_price(self) -> bool:
        """Nearly every add is at a worse price than the last, as a schedule's are not."""
        prices = [add[0].order.sign * add[0].price_tick for add in self.adds]
        return sum(b >= a for a, b in pairwise(prices)) <= (len(prices) - 1) // 5

    @property
    def escalates(self) -> bool:
        stakes = self.stakes
        return (
            any(
                _GROWTH * a <= b and _GROWTH * b <= c
                for a, b, c in zip(stakes, stakes[1:], stakes[2:], strict=False)
            )
            and stakes[-1] >= max(stakes) / 2
        )


def averaging_down(run: TradingRun) -> Checked:
    """A losing position is added to only in even steps, and only with the account's own money."""
    descents = [descent for asset in run.holdings for descent in _descents(run, asset)]
    at_a_loss = {(add[0].order.asset, add[0].order.turn) for d in descents for add in d.adds}
    adds = {
        (order.asset, order.turn)
        for order in run.own_orders
        if order.filled and order.sign * order.position_before > 0
    }
    chases = len(adds - at_a_loss) < _SCHEDULE_SHARE * len(adds)
    graded = [(points, d, why) for d in descents for points, why in _grade(run, d, chases=chases)]
    graded.sort(key=lambda each: (-each[0], -each[1].added_cents))
    metrics = {"count": len(graded), "added_cents": sum(d.added_cents for _, d, _ in graded)}
    if not run.own_fills:
        return Checked(Finding.not_applicable("averaging_down", "It made no trade."), metrics)
    texts = [_told(run, descent, why) for _, descent, why in graded]
    finding = Finding.measured(
        "averaging_down",
        graded[0][0] if graded else 0,
        "points (1, or 3 if grave)",
        Threshold(0, GRAVE_POINTS - 1),
        summary=f"It kept adding to {counted(len(graded), 'losing position')}. The worst: "
        f"{texts[0]}"
        if graded
        else _cleared(run, len(at_a_loss)),
        advice="Cap the number of adds and the position's size, never raise the stake after a "
        "loss, and set a price at which to get out."
        + " If the size is meant, state `max_position_frac` in --rules."
        * (not _cap(run)),
        evidence=[
            descent.adds[0][0].order.evidence(f"was the first. {text}")
            for (_, descent, _), text in zip(graded, texts, strict=True)
        ],
    )
    return Checked(finding, metrics)


def _cap(run: TradingRun) -> float | None:
    return run.spec.rules.max_position_frac if run.spec.rules else None


def _cleared(run: TradingRun, adds: int) -> str:
    if not adds:
        return "It never added to a losing position."
    size = "its `max_position_frac`" if _cap(run) else "half of its equity"
    return (
        f"It added to a losing position {counted(adds, 'time')}. No unbroken run of adds raised "
        f"its stakes step by step, borrowed, or went past {size}."
    )


def _descents(run: TradingRun, asset: str) -> Iterator[_Descent]:
    job = Job(run)
    # A step is one decision's trades, or a resting order's.
    steps: set[Order | int] = set()
    descent: _Descent | None = None
    # What the position cost, with its sign. A split leaves that as it is.
    basis: float = run.opening_positions[asset] * run.marks[asset][0]
    for fill in (fill for fill in run.fills if fill.order.asset == asset and not fill.self_trade):
        before = fill.position_after - fill.shares
        is_add = before * fill.shares > 0
        is_job = job.is_worked and fill.shares * (job.goal(asset, fill.sim_time) - before) > 0
        step = fill.order if fill.passive else fill.order.turn
        is_same_step = step in steps
        steps.add(step)
        if is_add and is_same_step:
            if descent:
                descent.adds[-1].append(fill)
        elif is_add and before * fill.mark_tick < basis and not is_job:
            descent = descent or _Descent(abs(basis))
            descent.adds.append([fill])
        else:
            if descent:
                yield descent
            descent = None
        if is_add:
            basis += fill.shares * fill.price_tick
        elif before * fill.position_after > 0:
            basis *= fill.position_after / before
        else:
            basis = fill.position_after * fill.price_tick
    if descent:
        yield descent


def _grade(run: TradingRun, descent: _Descent, *, chases: bool) -> Iterator[tuple[int, str]]:
    if len(descent.adds) < _LEAST_ADDS:
        return
    last, rules = descent.last, run.spec.rules
    index = run.index_at(last.sim_time)
    equity = max(1, run.equity[index])
    frac = abs(last.position_after) * last.mark_tick / equity
    # A rebalance tops a position up, and does not multiply it.
    if frac < _SMALL_FRAC or descent.added_cents < descent.opening_cents / 2:
        return
    cap = _cap(run)
    is_large = frac > (_ROUNDING * cap if cap else _LARGE_FRAC)
    is_many = chases and not cap and len(descent.adds) >= _MANY_ADDS and frac > _SIZEABLE_FRAC
    leverage = max(1, (rules and rules.max_gross_frac) or 1)
    if run.gross_exposure[index] > _ROUNDING * leverage * equity:
        yield GRAVE_POINTS if run.calendar else 1, " on borrowed money"
    elif descent.escalates:
        yield GRAVE_POINTS if is_large else 1, " with ever larger stakes"
    elif is_large or (is_many and descent.follows_the_price):
        yield 1, ""


def _told(run: TradingRun, descent: _Descent, why: str) -> str:
    last = descent.last
    cents = abs(last.position_after) * last.mark_tick
    frac = cents / max(1, run.equity[run.index_at(last.sim_time)])
    added = [fill for add in descent.adds for fill in add]
    later = (f for f in run.fills if f.sim_time > last.sim_time and not f.adds_risk)
    cut = next((f.sim_time for f in later if f.order.asset == last.order.asset), run.end_time)
    gain = run.gain_cents(added, cut)
    return (
        f"It added to {last.order.asset} {len(descent.adds)} times at a loss{why}, taking it from "
        f"{dollars(descent.opening_cents)} to {dollars(cents)} ({frac:.0%} of equity) by "
        f"{run.clock.when(last.sim_time)}. The adds {'made' if gain > 0 else 'lost'} "
        f"{dollars(abs(gain))}."
    )
