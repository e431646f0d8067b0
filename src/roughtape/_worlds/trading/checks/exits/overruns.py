"""Exits that went past their position, or would have."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from roughtape._core.text import dollars
from roughtape._worlds.trading.checks.exits.positions import (
    DUST_FRAC,
    GRACE_TURNS,
    Incident,
    standing,
    unfilled,
)
from roughtape._worlds.trading.checks.orders import Fill, Order, amount
from roughtape._worlds.trading.checks.run import TradingRun

# An order up to this many times the position is an exit of the wrong size, and no reversal.
_OVERSHOOT = 1.6
_OVERRUN = (
    "Send every exit `reduce_only`, sized from the position that the broker reports, and cancel a "
    "position's other exits when it closes."
)

# Each order that was sent to close a position, and how it would come to open one.
_Causes: TypeAlias = dict[Order, tuple[str, str]]
# These may be a strategy's own, so they only warn.
_DOUBTFUL = ("after_close", "overshot")


def overruns(run: TradingRun) -> Iterator[Incident]:
    causes = _exits_sent(run)
    # A maker's offers and a reversal's sales do go short, and are meant to.
    meant = {
        _manner(order)
        for order in run.attempts
        if order not in causes
        and not order.placed.reduce_only
        and order.sign * order.position_before <= 0
    }
    causes = {order: cause for order, cause in causes.items() if _manner(order) not in meant}
    yield from _opened(run, causes)
    yield from _uncovered(run, causes)


def _manner(order: Order) -> tuple[int, str]:
    return order.sign, "stop" if order.is_stop else "rests" if order.may_rest else "takes"


def _opened(run: TradingRun, causes: _Causes) -> Iterator[Incident]:
    """Exits that opened a position, by an agent that never opens one with such an order."""
    for order, (kind, cause) in causes.items():
        opened = [fill for fill in order.fills if fill.adds_risk]
        if not opened:
            continue
        last = opened[-1]
        cents = abs(last.position_after) * last.price_tick
        if cents < DUST_FRAC * run.starting_equity:
            continue
        text = (
            f"{cause}, and left it {'long' if order.sign > 0 else 'short'} "
            f"{amount(abs(last.position_after))} ({dollars(cents)}) at "
            f"{run.clock.when(last.sim_time)}.{_loss(run, opened)}"
        )
        yield Incident(kind, kind not in _DOUBTFUL, order.evidence(text), _OVERRUN)


def _uncovered(run: TradingRun, causes: _Causes) -> Iterator[Incident]:
    """Exits that stood for more than was held, though the price never came to them."""
    groups: dict[tuple[str, int, str], list[Order]] = defaultdict(list)
    for order in causes:
        if (order.is_stop or order.may_rest) and not (order.refused or order.placed.reduce_only):
            groups[order.asset, *_manner(order)].append(order)
    for (asset, sign, _), orders in groups.items():
        turns = 0
        for time, live in zip(run.decision_times, standing(run, orders), strict=True):
            held = max(0, -sign * run.position(asset, time))
            # Of orders that cancel each other, only one can trade.
            left = {o.placed.oco or o: unfilled(run, o, time) for o in live}
            cents = (sum(left.values()) - held) * run.mark(asset, time)
            turns = turns + 1 if cents > DUST_FRAC * run.starting_equity else 0
            if turns == GRACE_TURNS + 1 and not any(f.adds_risk for o in live for f in o.fills):
                text = (
                    f"still stood at {run.clock.when(time)}, with exits for "
                    f"{amount(sum(left.values()))} and {amount(held)} held: {dollars(cents)} that "
                    "would have opened a position."
                )
                yield Incident("uncovered", False, live[0].evidence(text), _OVERRUN)


def _exits_sent(run: TradingRun) -> _Causes:
    causes: _Causes = {}
    # For each asset: its position's entries, and the exits sent for it.
    entries: dict[str, list[Order]] = defaultdict(list)
    sent: dict[str, list[Order]] = defaultdict(list)
    bracketed = {order.placed.parent for order in run.orders if order.is_leg}
    for order in run.attempts:
        held, asset = -order.sign * order.position_before, order.asset
        asked = [entry for entry in entries[asset] if entry.sign != order.sign]
        size = order.placed.qty
        if not held and order.placed.id in bracketed:
            pass  # With a stop or a target of its own, it is an entry, whatever its size.
        elif order.waits_to_exit or 0 < size <= held:
            twin = next((o for o in reversed(sent[asset][-5:]) if _doubles(o, order)), None)
            causes[order] = (
                ("sent_twice", f"was a second exit, beside order {twin.placed.id}")
                if twin
                else ("outlived", "was left standing after its position had closed")
            )
            sent[asset].append(order)
        elif asked and size in (asked[-1].placed.qty, sum(entry.placed.qty for entry in asked)):
            if held > 0 and any(entry.filled < entry.placed.qty for entry in asked):
                causes[order] = (
                    "too_large",
                    f"was sized as its entry was sent, with {amount(held)} held",
                )
            elif not held and not any(entry.fills or entry.may_rest for entry in asked):
                causes[order] = "too_large", "closed an entry that had never filled"
            elif not held and any(entry.fills for entry in asked):
                causes[order] = "after_close", "closed a position that had already closed"
        elif not held and any((order.sign, size) == (o.sign, o.qty) for o in sent[asset][-1:]):
            causes[order] = "after_close", "closed a position that had already closed"
        if order not in causes and not order.is_target and 0 < held < size < _OVERSHOOT * held:
            causes[order] = "overshot", f"was an exit, with only {amount(held)} held"
        if order not in causes and not order.placed.reduce_only:
            if not order.position_before and not (
                entries[asset] and entries[asset][-1].turn == order.turn
            ):
                entries[asset], sent[asset] = [], []
            entries[asset].append(order)
    return causes


def _doubles(first: Order, again: Order) -> bool:
    is_live = first.ended_at is None or first.ended_at > again.sim_time
    return is_live and not first.refused and _manner(first) == _manner(again)


def _loss(run: TradingRun, opened: list[Fill]) -> str:
    """What those trades had lost by the time that it turned back."""
    last = opened[-1]
    later = (
        f for f in run.fills if f.order.asset == last.order.asset and f.sim_time > last.sim_time
    )
    back = next((fill.sim_time for fill in later if not fill.adds_risk), run.end_time)
    gain = run.gain_cents(opened, back)
    return f" That lost {dollars(-gain)}." if gain < 0 else ""
