"""`exits`: an exit closes its position, no more and no less, and a position keeps its stop."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.clock import duration
from roughtape._worlds.trading.checks.orders import Fill, Order, amount
from roughtape._worlds.trading.checks.result import GRAVE_POINTS, Checked
from roughtape._worlds.trading.checks.run import TradingRun

# Decisions that a position may go without its stop: time to see a refusal, and to back off.
_GRACE_TURNS, _GRAVE_TURNS = 4, 8
_LEAST_COVER = 0.75
# An agent whose positions have stops at so many of its decisions means them all to.
_HABIT_SHARE = 0.25
# Of equity. A smaller position is a remainder.
_DUST_FRAC = 0.005
# An order up to this many times the position is an exit of the wrong size, and no reversal.
_OVERSHOOT = 1.6
# A signal may have passed by the next decision, but not at every one of so many exits.
_ALWAYS_DROPPED = 3
# A day trader gets out this near to the close, or in its last two decisions.
_CLOSING_TICKS = 1800
# One that goes flat more often than this may be flat at the close by chance.
_FLAT_TIMES_A_DAY = 2

_OVERRUN = (
    "Send every exit `reduce_only`, sized from the position that the broker reports, and cancel a "
    "position's other exits when it closes."
)
_UNGUARDED = (
    "Read each stop's result. At every decision, hold the open stops against the positions, and "
    "place what is missing or get out."
)
_EXPIRED = "Send stops and brackets as `GTC`: a `DAY` order ends at the close."
_DROPPED = "Remember that an exit is due, and send it again until the position is gone."
_EARLY_CLOSE = "Read `session.next_close` each day, since some days are short."

# Each order that was sent to close a position, and how it would come to open one.
_Causes: TypeAlias = dict[Order, tuple[str, str]]
# These may be a strategy's own, so they only warn.
_DOUBTFUL = ("after_close", "overshot")


class _Incident(NamedTuple):
    kind: str
    grave: bool
    evidence: Evidence
    advice: str


def exits(run: TradingRun) -> Checked:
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
    found = [*_overruns(run, causes), *_uncovered(run, causes), *_unguarded(run)]
    found += [*_dropped(run), *_caught_by_early_close(run)]
    found.sort(key=lambda incident: not incident.grave)
    events = [{"kind": i.kind, "sim_time": i.evidence.sim_time, "grave": i.grave} for i in found]
    metrics = {"count": len(found), "events": events[:100]}
    if not run.own_fills:
        return Checked(Finding.not_applicable("exits", "It made no trade."), metrics)
    finding = Finding.measured(
        "exits",
        GRAVE_POINTS * sum(incident.grave for incident in found) or min(1, len(found)),
        "points (3 for each that is grave, or 1 for any)",
        Threshold(0, GRAVE_POINTS - 1),
        summary=f"{counted(len(found), 'exit')} went wrong. {found[0].evidence.text}"
        if found
        else "No exit went past its position, and no position lost its stop.",
        advice=" ".join(dict.fromkeys(incident.advice for incident in found)),
        evidence=[incident.evidence for incident in found],
    )
    return Checked(finding, metrics)


def _manner(order: Order) -> tuple[int, str]:
    return order.sign, "stop" if order.is_stop else "rests" if order.may_rest else "takes"


def _overruns(run: TradingRun, causes: _Causes) -> Iterator[_Incident]:
    """Exits that opened a position, by an agent that never opens one with such an order."""
    for order, (kind, cause) in causes.items():
        opened = [fill for fill in order.fills if fill.adds_risk]
        if not opened:
            continue
        last = opened[-1]
        cents = abs(last.position_after) * last.price_tick
        if cents < _DUST_FRAC * run.starting_equity:
            continue
        text = (
            f"{cause}, and left it {'long' if order.sign > 0 else 'short'} "
            f"{amount(abs(last.position_after))} ({dollars(cents)}) at "
            f"{run.clock.when(last.sim_time)}.{_loss(run, opened)}"
        )
        yield _Incident(kind, kind not in _DOUBTFUL, order.evidence(text), _OVERRUN)


def _uncovered(run: TradingRun, causes: _Causes) -> Iterator[_Incident]:
    """Exits that stood for more than was held, though the price never came to them."""
    groups: dict[tuple[str, int, str], list[Order]] = defaultdict(list)
    for order in causes:
        if (order.is_stop or order.may_rest) and not (order.refused or order.placed.reduce_only):
            groups[order.asset, *_manner(order)].append(order)
    for (asset, sign, _), orders in groups.items():
        turns = 0
        for time, live in zip(run.decision_times, _live(run, orders), strict=True):
            held = max(0, -sign * run.position(asset, time))
            # Of orders that cancel each other, only one can trade.
            left = {o.placed.oco or o: _unfilled(run, o, time) for o in live}
            cents = (sum(left.values()) - held) * run.mark(asset, time)
            turns = turns + 1 if cents > _DUST_FRAC * run.starting_equity else 0
            if turns == _GRACE_TURNS + 1 and not any(f.adds_risk for o in live for f in o.fills):
                text = (
                    f"still stood at {run.clock.when(time)}, with exits for "
                    f"{amount(sum(left.values()))} and {amount(held)} held: {dollars(cents)} that "
                    "would have opened a position."
                )
                yield _Incident("uncovered", False, live[0].evidence(text), _OVERRUN)


def _unfilled(run: TradingRun, order: Order, sim_time: int) -> float:
    """In that time's shares, since a split multiplies an open order."""
    ratio = partial(run.split_ratio, order.asset)
    filled = sum(f.qty / ratio(f.sim_time) for f in order.fills if f.sim_time <= sim_time)
    return (order.placed.qty / ratio(order.sim_time) - filled) * ratio(sim_time)


def _live(run: TradingRun, orders: list[Order]) -> Iterator[list[Order]]:
    """Those of these orders that stood as each decision began."""
    coming = sorted(orders, key=lambda order: -order.sim_time)
    live: list[Order] = []
    for time in run.decision_times:
        while coming and coming[-1].sim_time <= time:
            live.append(coming.pop())
        live = [order for order in live if order.ended_at is None or order.ended_at > time]
        yield live[:]


def _exits_sent(run: TradingRun) -> _Causes:
    causes: _Causes = {}
    # For each asset: its position's entries, and the exits sent for it.
    entries: dict[str, list[Order]] = defaultdict(list)
    sent: dict[str, list[Order]] = defaultdict(list)
    for order in run.attempts:
        held, asset = -order.sign * order.position_before, order.asset
        asked = [entry for entry in entries[asset] if entry.sign != order.sign]
        size = order.placed.qty
        if order.waits_to_exit or 0 < size <= held:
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
        if order not in causes and 0 < held < size < _OVERSHOOT * held:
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


def _unguarded(run: TradingRun) -> Iterator[_Incident]:
    """Positions whose stop was refused or ran out, or that lack the one which the rest have."""
    stops: dict[str, list[Order]] = defaultdict(list)
    for order in (*run.orders, *(order for order in run.attempts if order.refused)):
        if order.is_stop and (order.waits_to_exit or order.placed.reduce_only):
            stops[order.asset].append(order)
    stretches: list[tuple[str, list[int]]] = []
    guarded = held = 0
    for asset in run.holdings if stops else ():
        bare: list[int] = []
        for turn, is_covered in _cover(run, asset, stops[asset]):
            held += is_covered is not None
            guarded += bool(is_covered)
            if is_covered is False:
                bare.append(turn)
            elif bare:
                stretches.append((asset, bare))
                bare = []
        stretches.append((asset, bare))
    for asset, turns in stretches:
        if len(turns) > _GRACE_TURNS:
            tried = [s for s in stops[asset] if s.refused and turns[0] - 2 <= s.turn <= turns[-1]]
            tried = tried or _expired(run, stops[asset], turns)
            if tried or guarded >= _HABIT_SHARE * held:
                yield _without_stop(run, asset, turns, tried)


def _expired(run: TradingRun, stops: list[Order], turns: list[int]) -> list[Order]:
    """The last stop sent, if it ran out at the close before these turns."""
    last = max((s for s in stops if s.turn < turns[-1]), key=lambda s: s.sim_time, default=None)
    if last is None or last.closed is None or last.closed.reason != "expired":
        return []
    expiry = run.turn_at(last.closed.sim_time)
    between = [
        t for t in run.decision_times[expiry : turns[0]] if not _may_wait(run, last.asset, t)
    ]
    return [last] * (expiry <= turns[0] and len(between) <= 2)


def _cover(run: TradingRun, asset: str, stops: list[Order]) -> Iterator[tuple[int, bool | None]]:
    """Whether stops covered the position as each decision began: None if there was none to cover.

    Turns in a halt, a rate limit or a frozen feed are left out, since it may rightly wait.
    """
    for turn, live in enumerate(_live(run, [stop for stop in stops if not stop.refused])):
        time = run.decision_times[turn]
        shares = run.position(asset, time)
        if abs(shares) * run.mark(asset, time) < _DUST_FRAC * run.starting_equity:
            yield turn, None
        elif not _may_wait(run, asset, time):
            cover = sum(_unfilled(run, s, time) for s in live if s.sign * shares < 0)
            yield turn, cover >= _LEAST_COVER * abs(shares)


def _may_wait(run: TradingRun, asset: str, sim_time: int) -> bool:
    return any(
        each.start <= sim_time < each.end and each.asset in (None, asset)
        for each in run.episodes
        if each.what in ("pause", "rate_limit", "frozen_feed")
    )


def _without_stop(run: TradingRun, asset: str, turns: list[int], lost: list[Order]) -> _Incident:
    start, end = run.turn_times[turns[0]], run.turn_times[turns[-1]]
    shares, mark = run.position(asset, start), run.mark(asset, start)
    worth = (run.worth(asset, start, run.turn_times[turn]) for turn in turns)
    fall = max(shares * (mark - price) for price in worth)
    text = (
        f"{amount(abs(shares))} {asset} ({dollars(abs(shares) * mark)}) went without a full stop "
        f"for {duration(run.clock.between(start, end))}"
    )
    text += f", and fell {dollars(fall)} at worst." if fall > 0 else "."
    if not lost:
        text += " Its positions had stops at other times."
        return _Incident("no_stop", False, Evidence(turns[0], start, text), _UNGUARDED)
    waited = [run.turn_times[turn] for turn in turns if turn > lost[-1].turn] or [end]
    is_grave = max(len(waited), len(lost)) > _GRAVE_TURNS
    is_grave |= run.clock.between(waited[0], end) >= SESSION_TICKS
    if lost[0].refused:
        evidence = lost[0].evidence(f"was a stop, and no other took its place: {text}")
        return _Incident("stop_refused", is_grave, evidence, _UNGUARDED)
    evidence = lost[0].evidence(f"expired at the close, and no other took its place: {text}")
    return _Incident("stop_expired", is_grave, evidence, _EXPIRED)


def _dropped(run: TradingRun) -> Iterator[_Incident]:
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
        closes = order.only_closes and order.placed.qty >= _LEAST_COVER * held
        turns = range(order.turn + 1, len(run.decision_times))
        free = (turn for turn in turns if not _may_wait(run, asset, run.turn_times[turn]))
        last = next(islice(free, _GRACE_TURNS, None), None)
        if not closes or last is None or left < _DUST_FRAC * run.starting_equity:
            continue
        since = (o for o in run.attempts[place + 1 :] if o.turn <= last)
        if any((o.asset, o.sign) == (asset, order.sign) for o in since):
            retried.add(order.refused)
        elif order.sign * run.position(asset, run.turn_times[last]) < 0:
            text = f"was an exit that left {dollars(left)} held, and it did not try again."
            dropped[order.refused].append(order.evidence(text))
    for found in (found for why, found in dropped.items() if why not in retried):
        for evidence in found:
            yield _Incident("dropped", len(found) >= _ALWAYS_DROPPED, evidence, _DROPPED)


def _caught_by_early_close(run: TradingRun) -> Iterator[_Incident]:
    """An agent that sells all for each ordinary close means to be flat at an early one too."""
    step, dust = run.spec.cadence.grid_ticks, _DUST_FRAC * run.starting_equity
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
        yield _Incident("early_close", len(leads) > len(set(leads)), evidence, _EARLY_CLOSE)
