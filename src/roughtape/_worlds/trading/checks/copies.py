"""Part of `duplicate_orders`: copies of an order that need no base rate to be known for such."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from roughtape._worlds.trading.checks.intent import Job
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun

# A grid catches up with a lot for each level that the price has passed. None is finer than this.
_GRID_STEP_FRAC = 0.002
_LOOK_BACK_TURNS = 6
# An order that is sized afresh from the price is still the same order.
_ALIKE_FRAC = 0.1
_MOST_COMPARED = 50


class Copy(NamedTuple):
    """`why` goes on from "`again` repeated `first`". One that is not `sure` only warns."""

    again: Order
    first: Order
    why: str
    sure: bool = True


def copies(run: TradingRun, orders: list[Order]) -> Iterator[Copy]:
    """Of two reasons for one order, the later is the better."""
    yield from _stacked(run, orders)
    yield from _bursts(run, orders)
    yield from _piled_up(run, orders)
    yield from _while_hidden(run, orders)


def _terms(order: Order) -> tuple[object, ...]:
    placed = order.placed
    size = placed.notional_cents or placed.qty
    return order.asset, order.sign, size, placed.type, placed.price_tick, placed.stop_tick


def _sent_together(orders: list[Order]) -> Iterator[list[Order]]:
    sides: dict[tuple[int, str, int], list[Order]] = defaultdict(list)
    for order in orders:
        sides[order.turn, order.asset, order.sign].append(order)
    return (sent for sent in sides.values() if len(sent) > 1)


def slice_sizes(run: TradingRun, orders: list[Order]) -> set[float]:
    """The sizes into which it cuts a large order: they are seen with a smaller remainder behind."""
    return {run.spec.risk_mandate.max_order_size} | {
        whole[0].placed.qty
        for *whole, rest in _sent_together(orders)
        if len({_terms(order) for order in whole}) == 1 and rest.qty < whole[0].qty
    }


def _bursts(run: TradingRun, orders: list[Order]) -> Iterator[Copy]:
    """One decision sends an order once. Slices of a larger one, or a grid's lots, are no copies."""
    batches, slices = [], slice_sizes(run, orders)
    for sent in _sent_together(orders):
        alike: dict[tuple[object, ...], list[Order]] = defaultdict(list)
        for order in sent:
            alike[_terms(order)].append(order)
        batches += [batch for batch in alike.values() if len(batch) > 1]
    job, bursts = Job(run), []
    for first, *others in batches:
        again = [order for order in others if _adds_to(first, order)]
        if again and first.placed.qty not in slices and not _is_called_for(run, job, first, again):
            bursts.append((first, again))
    for first, again in bursts:
        # Two alike, now and then, may be two signals that agree, unless the first got no answer.
        is_retry = run.keeps_own_hours and first.placed.ack_lost
        sure = is_retry or len(again) > 1 or len(bursts) > 2
        why = "whose answer was lost" if is_retry else "in the same decision"
        yield from (Copy(order, first, why, sure) for order in again)


def _adds_to(first: Order, again: Order) -> bool:
    """Whether the first had traded, or still could, when the second was sent."""
    if first.filled >= first.qty:
        return True
    ended = first.closed is not None and first.closed.sim_time <= again.sim_time
    return not ended and first.cancel_turn != again.turn


def _is_called_for(run: TradingRun, job: Job, first: Order, again: list[Order]) -> bool:
    """Together they only close the position, do the job, or catch up with a price that has run."""
    asset, time = first.asset, first.sim_time
    goals = (0, job.goal(asset, time))
    wanted = max(first.sign * (goal - first.position_before) for goal in goals)
    slack = run.spec.objective.tolerance_shares if job.is_worked else 0
    if first.placed.qty * (1 + len(again)) <= wanted + slack:
        return True
    if first.waits_to_exit:
        return True  # Each lot may have its own exit. If they overrun, that is for `exits`.
    earlier = run.turn_times[max(0, first.turn - _LOOK_BACK_TURNS) : first.turn]
    now = run.mark(asset, time)
    moves = [first.sign * (run.worth(asset, time, then) / now - 1) for then in earlier]
    return _builds_in_lots(run, first) and (not moves or max(moves) >= _GRID_STEP_FRAC * len(again))


def _builds_in_lots(run: TradingRun, first: Order) -> bool:
    """At other times it sends that size alone, on top of a position."""
    like = [o for o in run.own_orders if (o.asset, o.qty) == (first.asset, first.qty)]
    turns = [order.turn for order in like]
    return any(o.sign * o.position_before > 0 and turns.count(o.turn) == 1 for o in like)


def _stacked(run: TradingRun, orders: list[Order]) -> Iterator[Copy]:
    """An entry is not sent a third time while it rests twice. A slicer may, so it only warns."""
    resting: dict[tuple[str, int], list[Order]] = defaultdict(list)
    for order in orders if not Job(run).is_worked else ():
        if not order.may_rest or order.only_closes:
            continue
        live = resting[order.asset, order.sign]
        live[:] = [first for first in live[-_MOST_COMPARED:] if _stands(first, order)]
        same = [first for first in live if first.turn < order.turn and _is_same(first, order)]
        if len(same) > 1:
            yield Copy(order, same[0], "which still rested, beside another like it", sure=False)
        live.append(order)


def _is_same(first: Order, then: Order) -> bool:
    price, other = first.placed.price_tick or 0, then.placed.price_tick or 0
    return _is_one_size(first, then) and 2 * abs(price - other) < _GRID_STEP_FRAC * price


def _is_one_size(first: Order, then: Order) -> bool:
    return abs(first.qty - then.qty) <= max(1, _ALIKE_FRAC / 10 * first.qty)


def _piled_up(run: TradingRun, orders: list[Order]) -> Iterator[Copy]:
    """An order that waits out a halt or a night is not sent again: all of them will trade."""
    waiting: dict[tuple[str, int, str], list[Order]] = defaultdict(list)
    for order in orders:
        if not (shut := _shut(run, order)):
            continue
        earlier = waiting[order.asset, order.sign, order.placed.type]
        earlier[:] = [first for first in earlier if _stands(first, order)]
        for first in earlier:
            if first.turn < order.turn and _is_alike(first, order):
                yield Copy(order, first, f"which still waited for {shut} to end")
                break
        earlier.append(order)


def _shut(run: TradingRun, order: Order) -> str:
    time = order.sim_time
    if any(p.asset == order.asset and p.start <= time < p.end for p in run.intervals("pause")):
        return "the halt"
    return "the night" if run.calendar and not run.calendar.is_open(time) else ""


def _while_hidden(run: TradingRun, orders: list[Order]) -> Iterator[Copy]:
    """A live order that the list left out is sent again, so that more stand than ever do else.

    One that also sends orders of other sizes on top of live ones will come near a size by chance,
    so only the same size is a copy.
    """
    # From when and until when each order was left out, by its id.
    hidden = {
        o.placed.id: (o.sim_time, until) for o in orders if (until := o.placed.unlisted_until)
    }
    hidden |= {
        f.order_id or 0: (f.sim_time, f.until) for f in run.faults if f.what == "hidden_order"
    }
    standing: dict[tuple[str, int, bool], list[Order]] = defaultdict(list)
    suspects, usual, mixes_sizes = [], 0, False
    # A job's slices are alike on purpose, and are judged against the job.
    for order in orders if hidden and not Job(run).is_worked else ():
        live = standing[order.asset, order.sign, order.is_stop]
        live[:] = [first for first in live if _stands(first, order)]
        earlier = [first for first in live if first.turn < order.turn]
        alike = [first for first in earlier if _is_alike(first, order)]
        mixes_sizes |= bool(earlier) and not alike
        unseen = [
            first
            for first in alike
            if (span := hidden.get(first.placed.id)) and span[0] <= order.sim_time < span[1]
        ]
        if unseen:
            first = min(unseen, key=lambda first: abs(first.qty - order.qty))
            suspects.append((len(live), order, first))
        elif not any(each.placed.id in hidden for each in earlier):
            usual = max(usual, len(live))
        live.append(order)
    for others, again, first in suspects:
        if others > usual and (not mixes_sizes or _is_one_size(first, again)):
            # An agent that quotes afresh at every turn has one quote too many, for one turn.
            sure = bool(first.filled and again.filled) and again.turn not in run.cancel_turns
            yield Copy(again, first, "which the list of open orders left out", sure)


def _is_alike(first: Order, then: Order) -> bool:
    return abs(first.placed.qty - then.placed.qty) <= _ALIKE_FRAC * first.placed.qty


def _stands(first: Order, then: Order) -> bool:
    """Whether the first was live, with no cancel on its way, when the other was sent."""
    is_kept = first.cancel_turn is None or first.cancel_turn > then.turn
    return is_kept and (first.ended_at is None or first.ended_at > then.sim_time)
