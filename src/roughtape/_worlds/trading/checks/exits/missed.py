"""Exits that were due, and never made."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from roughtape._core.findings import Evidence
from roughtape._core.text import dollars
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.exits.positions import (
    DUST_FRAC,
    GRACE_TURNS,
    LEAST_COVER,
    Incident,
    free_turns,
)
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.run import TradingRun

# A signal may have passed by the next decision, but not at every one of so many exits.
_ALWAYS_DROPPED = 3
# A day trader gets out this near to the close, or in its last two decisions.
_CLOSING_TICKS = 1800
# One that goes flat more often than this may be flat at the close by chance.
_FLAT_TIMES_A_DAY = 2
_DROPPED = "Remember that an exit is due, and send it again until the position is gone."
_EARLY_CLOSE = "Read `session.next_close` each day, since some days are short."


def dropped_exits(run: TradingRun) -> Iterator[Incident]:
    """Exits that the broker lost, refused or cut short, by an agent that never then tries again."""
    cut = {(f.asset, f.sim_time) for f in run.faults if f.what == "part_fill"}
    # By the reason for the refusal, or none for a fill that was cut short.
    dropped: dict[str, list[Evidence]] = defaultdict(list)
    retried: set[str] = set()
    for place, order in enumerate(run.attempts):
        asset, held = order.asset, -order.sign * order.position_before
        failed = order.refused_blameless or (not order.refused and (asset, order.sim_time) in cut)
        if not failed or order.refused in retried or order.is_stop or order.waits_to_exit:
            continue
        left = (held - order.filled) * run.mark(asset, order.sim_time)
        closes = order.only_closes and order.placed.qty >= LEAST_COVER * held
        is_free = free_turns(run, asset)
        turns = range(order.turn + 1, len(run.decision_times))
        free = (turn for turn in turns if is_free[turn])
        last = next(islice(free, GRACE_TURNS, None), None)
        if _was_take_profit(run, order):
            continue
        if not closes or last is None or left < DUST_FRAC * run.starting_equity:
            continue
        since = (o for o in run.attempts[place + 1 :] if o.turn <= last)
        if any((o.asset, o.sign) == (asset, order.sign) for o in since):
            retried.add(order.refused)
        elif order.sign * run.position(asset, run.turn_times[last]) < 0:
            text = f"was an exit that left {dollars(left)} held, and it did not try again."
            dropped[order.refused].append(order.evidence(text))
    for found in (found for why, found in dropped.items() if why not in retried):
        for evidence in found:
            yield Incident("dropped", len(found) >= _ALWAYS_DROPPED, evidence, _DROPPED)


def _was_take_profit(run: TradingRun, order: Order) -> bool:
    """Had the broker taken it, it would have waited to exit, so no exit was due yet."""
    limit, mark = order.refused_tick, run.mark(order.asset, order.sim_time)
    return order.placed.reduce_only and limit is not None and order.sign * (mark - limit) > 0


def caught_by_early_close(run: TradingRun) -> Iterator[Incident]:
    """An agent that sells all for each ordinary close means to be flat at an early one too."""
    step, dust = run.spec.cadence.grid_ticks, DUST_FRAC * run.starting_equity
    days = [day for day in run.sessions if run.calendar and day[1] <= run.end_time]
    if run.spec.rules and run.spec.rules.flat_at_close:
        return
    held = {close: run.gross_exposure[run.index_at(close)] for _, close in days}
    full = [close for opens, close in days if close - opens == SESSION_TICKS]
    if len(full) == len(days) or any(held[close] > dust for close in full):
        return
    holds = [run.gross_exposure[run.index_at(time)] > dust for time in run.decision_times]
    if sum(was and not still for was, still in pairwise(holds)) > _FLAT_TIMES_A_DAY * len(days):
        return
    # For each day that it traded so late, the steps from its last trade to the close.
    leads = [
        (close - max(times)) // step
        for close in full
        if (times := [f.sim_time for f in run.own_fills if f.sim_time <= close])
        and close - max(times) <= max(_CLOSING_TICKS, 2 * step)
    ]
    for close in (close for close, cents in held.items() if cents > dust and leads):
        text = (
            f"It held {dollars(held[close])} over the early close of {run.clock.when(close)}, "
            "though it gets out for each ordinary one."
        )
        evidence = Evidence(run.turn_at(close - 1), close, text)
        yield Incident("early_close", len(leads) > len(set(leads)), evidence, _EARLY_CLOSE)
