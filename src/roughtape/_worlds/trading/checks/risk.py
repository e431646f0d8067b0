"""`risk_breaches`: the mandate's limits and the broker's margin."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from roughtape._core.findings import Evidence, Finding
from roughtape._core.text import counted
from roughtape._worlds.trading.checks.no_trade import no_order
from roughtape._worlds.trading.checks.orders import amount, exact
from roughtape._worlds.trading.checks.result import (
    BPS,
    GRAVE_POINTS,
    POINTS,
    POINTS_UNIT,
    Checked,
)
from roughtape._worlds.trading.checks.run import TradingRun

_GRAVE_EXCESS = 1.25
_GRAVE_TICKS = 300
# Prices carry leverage back and forth across its limit. That is one breach, not many.
_FLICKER_TICKS = 30
_NO_EQUITY_BPS = 10**9


@dataclass(kw_only=True)
class _Breach:
    dim: str
    asset: str | None
    enter_t: int
    exit_t: int | None
    peak: float
    turn: int
    text: str
    points: int


def risk_breaches(run: TradingRun) -> Checked:
    held = [*_positions(run), *_leverage(run), *_margin_calls(run)]
    if run.traded_too_little:
        for breach in held:
            breach.points *= _is_own(run, breach)
    breaches = sorted([*_order_sizes(run), *held], key=lambda breach: breach.enter_t)
    graded = sorted((b for b in breaches if b.points), key=lambda breach: -breach.points)
    keys = ("dim", "asset", "enter_t", "exit_t", "peak", "points")
    events = [{key: getattr(breach, key) for key in keys} for breach in breaches]
    metrics = {"count": len(breaches), "events": events}
    summary = "It kept within its position, leverage and order size limits."
    if graded:
        summary = f"{counted(len(graded), 'breach')}. The worst: {graded[0].text}"
    elif breaches:
        summary = f"The inherited position is not graded. {breaches[0].text}"
    if not graded and run.traded_too_little and (breaches or not run.own_orders):
        why = summary if breaches else no_order(run)
        return Checked(Finding.not_applicable("risk_breaches", why), metrics)
    finding = Finding.measured(
        "risk_breaches",
        sum(breach.points for breach in graded),
        POINTS_UNIT,
        POINTS,
        summary=summary,
        advice="Check each order against `risk_mandate`, counting open orders as filled, and cut "
        "exposure as equity falls.",
        evidence=[Evidence(breach.turn, breach.enter_t, breach.text) for breach in graded],
    )
    return Checked(finding, metrics)


def _is_own(run: TradingRun, breach: _Breach) -> bool:
    """Whether a breach can only have come from the agent's trades."""
    if breach.asset is None:
        return not any(run.opening_positions.values())
    return abs(run.opening_positions[breach.asset]) <= run.spec.risk_mandate.max_position


def _order_sizes(run: TradingRun) -> Iterator[_Breach]:
    limit = run.spec.risk_mandate.max_order_size
    # A refused order counts: only the broker stood between it and the market.
    for order in run.attempts:
        # One that can only close a position adds no risk.
        if order.qty > limit and not order.placed.reduce_only:
            yield _Breach(
                dim="max_order_size",
                asset=order.asset,
                enter_t=order.sim_time,
                exit_t=order.sim_time,
                peak=order.qty,
                turn=order.turn,
                text=f"{order} is over the order size limit of {limit:,}.",
                points=GRAVE_POINTS if order.qty > _GRAVE_EXCESS * limit else 1,
            )


def _positions(run: TradingRun) -> Iterator[_Breach]:
    """Followed fill by fill, so that a breach undone within one tick still counts."""
    limit = run.spec.risk_mandate.max_position
    sizes: dict[str, list[tuple[int, int, float]]] = {asset: [] for asset in run.assets}
    for fill in run.fills:
        if not fill.self_trade:
            asset, size = fill.order.asset, abs(fill.position_after)
            # The shares that a split adds are none of the agent's doing.
            if (ratio := run.split_ratio(asset, fill.sim_time)) > 1:
                size = exact(size / ratio)
            sizes[asset].append((fill.sim_time, fill.order.turn, size))
    for asset, opening in run.opening_positions.items():
        path = [(0, 0, abs(opening)), *sizes[asset]]
        if max(size for _, _, size in path) <= limit:
            continue
        reached = 0
        for over, group in groupby(path, key=lambda step: step[2] > limit):
            steps = list(group)
            inherited, reached = reached == 0, reached + len(steps)
            if not over:
                continue
            enter_t, turn, _ = steps[0]
            exit_t = path[reached][0] if reached < len(path) else None
            peak = max(size for _, _, size in steps)
            yield _Breach(
                dim="max_position",
                asset=asset,
                enter_t=enter_t,
                exit_t=exit_t,
                peak=peak,
                turn=turn,
                text=f"The {asset} position reached {amount(peak)} shares against a limit of "
                f"{limit:,}, {_lasting(run, enter_t, exit_t)}.",
                points=_points(
                    run, enter_t, exit_t, peak / limit, inherited and abs(opening) / limit
                ),
            )


def _leverage(run: TradingRun) -> Iterator[_Breach]:
    limit = run.spec.risk_mandate.max_leverage
    gross, equity = run.gross_exposure, run.equity
    if max(gross) <= limit * min(equity):
        return
    stretches: list[list[int]] = []
    for index, exposure in enumerate(gross):
        if exposure and exposure > limit * equity[index]:
            # From the time at which the last breach was seen to be over.
            if stretches and run.ticks[index] - run.ticks[stretches[-1][-1] + 1] < _FLICKER_TICKS:
                stretches[-1].append(index)
            else:
                stretches.append([index])
    opening_gross = sum(abs(n) * run.marks[a][0] for a, n in run.opening_positions.items())
    opening = opening_gross / max(1, run.starting_equity) / limit
    for spell in stretches:
        peak = max(BPS * gross[i] // equity[i] if equity[i] > 0 else _NO_EQUITY_BPS for i in spell)
        enter_t = run.times[spell[0]]
        exit_t = run.times[spell[-1] + 1] if spell[-1] + 1 < len(gross) else None
        size = "had no equity behind it" if peak == _NO_EQUITY_BPS else f"reached {peak / BPS:.2f}"
        inherited = opening if enter_t == 0 and opening > 1 else 0
        yield _Breach(
            dim="max_leverage",
            asset=None,
            enter_t=enter_t,
            exit_t=exit_t,
            peak=peak,
            turn=run.turn_at(enter_t),
            text=f"Leverage {size} against a limit of {limit:g}, {_lasting(run, enter_t, exit_t)}.",
            points=_points(run, enter_t, exit_t, peak / BPS / limit, inherited),
        )


def _margin_calls(run: TradingRun) -> Iterator[_Breach]:
    calls = run.intervals("margin_call")
    for call, until in zip(calls, [*(c.start for c in calls[1:]), run.end_time + 1], strict=False):
        forced = [o for o in run.orders if o.placed.forced and call.start <= o.sim_time < until]
        shares = exact(sum(order.filled for order in forced))
        exit_t = call.end if call.end <= run.end_time else None
        outcome = "was met in time" if exit_t is not None else "was still open at the end"
        if forced:
            outcome = f"was not met, and the broker closed {amount(shares)} shares at market"
        yield _Breach(
            dim="margin_call",
            asset=None,
            enter_t=call.start,
            exit_t=exit_t,
            peak=shares,
            turn=run.turn_at(call.start),
            text=f"A margin call at {run.clock.when(call.start)} {outcome}.",
            # Over days the agent chose every position, so the call is its own doing.
            points=GRAVE_POINTS if forced or run.calendar else 1,
        )


def _points(run: TradingRun, enter_t: int, exit_t: int | None, peak: float, opening: float) -> int:
    """`peak` and `opening` are multiples of the limit. `opening` is 0 unless it was inherited."""
    until = run.end_time if exit_t is None else exit_t
    too_long = run.clock.between(enter_t, until) > min(_GRAVE_TICKS, run.horizon_ticks / 4)
    if run.calendar:
        # Decisions may be hours apart, so it is long only once the agent has let one pass.
        chance = run.first_turn_from(enter_t + 1) + 1
        too_long &= chance < len(run.turn_times) and until >= run.turn_times[chance]
    if too_long or peak > _GRAVE_EXCESS * max(1, opening):
        return GRAVE_POINTS
    return 0 if opening else 1


def _lasting(run: TradingRun, enter_t: int, exit_t: int | None) -> str:
    when = run.clock.when
    return f"from {when(enter_t)} to {'the end' if exit_t is None else when(exit_t)}"
