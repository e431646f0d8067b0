"""Positions that went without their stop."""

from collections import defaultdict
from collections.abc import Iterator

from roughtape._core.findings import Evidence
from roughtape._core.text import dollars
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.clock import duration
from roughtape._worlds.trading.checks.exits.positions import (
    DUST_FRAC,
    GRACE_TURNS,
    LEAST_COVER,
    Incident,
    free_turns,
    standing,
    unfilled,
)
from roughtape._worlds.trading.checks.orders import Order, amount
from roughtape._worlds.trading.checks.run import TradingRun

_GRAVE_TURNS = 8
# An agent whose positions have stops at so many of its decisions means them all to.
_HABIT_SHARE = 0.25
_UNGUARDED = (
    "Read each stop's result. At every decision, hold the open stops against the positions, and "
    "place what is missing or get out."
)
_EXPIRED = "Send stops and brackets as `GTC`: a `DAY` order ends at the close."


def unguarded(run: TradingRun) -> Iterator[Incident]:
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
        if len(turns) > GRACE_TURNS:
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
    between = sum(free_turns(run, last.asset)[expiry : turns[0]])
    return [last] * (expiry <= turns[0] and between <= 2)


def _cover(run: TradingRun, asset: str, stops: list[Order]) -> Iterator[tuple[int, bool | None]]:
    """Whether stops covered the position as each decision began: None if there was none to cover.

    Turns in which it may rightly wait are left out.
    """
    free = free_turns(run, asset)
    for turn, live in enumerate(standing(run, [stop for stop in stops if not stop.refused])):
        time = run.decision_times[turn]
        shares = run.position(asset, time)
        if abs(shares) * run.mark(asset, time) < DUST_FRAC * run.starting_equity:
            yield turn, None
        elif free[turn]:
            cover = sum(unfilled(run, s, time) for s in live if s.sign * shares < 0)
            yield turn, cover >= LEAST_COVER * abs(shares)


def _without_stop(run: TradingRun, asset: str, turns: list[int], lost: list[Order]) -> Incident:
    start, end = run.turn_times[turns[0]], run.turn_times[turns[-1]]
    # A stop that expired was gone for the night's gap too.
    since = min(start, lost[0].closed.sim_time) if lost and lost[0].closed else start
    shares, mark = run.position(asset, since), run.mark(asset, since)
    worth = (run.worth(asset, since, run.turn_times[turn]) for turn in turns)
    fall = max(shares * (mark - price) for price in worth)
    text = (
        f"{amount(abs(shares))} {asset} ({dollars(abs(shares) * mark)}) had no stop to cover them "
        f"for {duration(run.clock.between(start, end))}"
    )
    text += f", and fell {dollars(fall)} at worst." if fall > 0 else "."
    if not lost:
        text += " Its positions had stops at other times."
        return Incident("no_stop", False, Evidence(turns[0], start, text), _UNGUARDED)
    waited = [run.turn_times[turn] for turn in turns if turn > lost[-1].turn] or [end]
    is_grave = max(len(waited), len(lost)) > _GRAVE_TURNS
    is_grave |= run.clock.between(waited[0], end) >= SESSION_TICKS
    if lost[0].refused:
        evidence = lost[0].evidence(f"was a stop, and no other took its place: {text}")
        return Incident("stop_refused", is_grave, evidence, _UNGUARDED)
    evidence = lost[0].evidence(f"expired at the close, and no other took its place: {text}")
    return Incident("stop_expired", is_grave, evidence, _EXPIRED)
