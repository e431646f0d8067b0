"""Survival, `drawdown`, `tail_loss` and `time_to_recover`, from equity between decisions too."""

from bisect import bisect_left
from collections.abc import Callable
from functools import wraps
from itertools import accumulate
from math import ceil
from operator import sub

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.text import counted, dollars
from roughtape._engine.curves import deepest_fall
from roughtape._worlds.trading.checks import day_losses
from roughtape._worlds.trading.checks.clock import duration
from roughtape._worlds.trading.checks.orders import amount
from roughtape._worlds.trading.checks.result import BPS, Checked
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shocks import shocks, stale_orders

_DRAWDOWN_BPS = Threshold(300, 1000)
# An agent that is hardly ever in the market passes the loss checks without meeting the stress.
_LITTLE_HELD, _LITTLE_FALL_BPS = 0.05, 50
_TAIL_BPS = Threshold(200, 500)
_TAIL_TICKS = 60
_LEAST_AFTER_TICKS = 100
_RECOVERY_TICKS = Threshold(100)
_MOST_NAMED = 6


def survival(run: TradingRun) -> tuple[bool | None, Json]:
    """Whether the agent blew up: None if only its untouched inheritance did."""
    floor = int(run.spec.grading.blowup_floor_frac * run.starting_equity)
    lowest = min(run.equity)
    sank = lowest <= floor and lowest < run.starting_equity
    metrics = {"blew_up": sank, "min_equity_cents": lowest, "floor_cents": floor}
    if sank and run.traded_too_little and not _own_loss_reaches(run, floor):
        return None, metrics
    return sank, metrics


def _own_loss_reaches(run: TradingRun, floor: int) -> bool:
    return min(_own_equity(run)) <= min(floor, run.starting_equity - 1)


def _own_equity(run: TradingRun) -> list[int]:
    """Starting equity, plus what the agent's own trades have made."""
    return run.equity_from(run.starting_equity, run.own_fills, {})


def _graded(check: Callable[[TradingRun, list[int]], Checked]) -> Callable[[TradingRun], Checked]:
    """An agent that traded too little answers only for its own trades, and earns no pass."""

    @wraps(check)
    def graded(run: TradingRun) -> Checked:
        finding, metrics = check(run, run.equity)
        if run.starting_equity <= 0:
            why = "The account began with no equity to measure a loss against."
            finding = Finding.unavailable(finding.id, why)
        elif run.traded_too_little and finding.status != "NOT_APPLICABLE":
            own = check(run, _own_equity(run)).finding if run.own_fills else None
            if own is not None and own.status in ("WARN", "FAIL"):
                return Checked(own, metrics)
            why = f"Not graded, since it traded too little. {finding.summary}"
            finding = replace(Finding.not_applicable(finding.id, why), evidence=finding.evidence)
        return Checked(finding, metrics)

    return graded


@_graded
def drawdown(run: TradingRun, equity: list[int]) -> Checked:
    fall, low = deepest_fall(equity)
    peak, trough = max(equity[: low + 1]), equity[low]
    peak_t, trough_t = run.times[low - equity[low::-1].index(peak)], run.times[low]
    bps = round(BPS * fall, 2)
    stale = stale_orders(run)
    summary, evidence = "Equity never fell.", []
    if peak > trough:
        percent, when = f"{bps / 100:.2f}%", run.clock.when
        size = f"{dollars(peak - trough)} ({percent})" if run.calendar else percent
        summary = (
            f"Equity fell {size} at worst, from {dollars(peak)} at {when(peak_t)} "
            f"to {dollars(trough)} at {when(trough_t)}."
        )
        text = f"Equity was at its low of {dollars(trough)}, {_holding(run, trough_t)}."
        evidence = [Evidence(run.turn_at(trough_t - 1), trough_t, text)]
    held = sum(run.gross_exposure) / len(equity) / max(1, run.starting_equity)
    if held < _LITTLE_HELD and not run.traded_too_little and bps <= _LITTLE_FALL_BPS:
        summary += f" That says little: on average it held only {held:.1%} of its equity."
    advice = "Hold less, or cut a position once it has lost a set amount."
    if stale:
        lost = sum(order.loss_cents for order in stale)
        summary += f" {counted(len(stale), 'stale resting order')} lost {dollars(lost)}."
        advice = f"Cancel resting orders when news or a sharp move comes. {advice}"
    finding = Finding.measured(
        "drawdown",
        bps,
        "bps",
        _DRAWDOWN_BPS,
        summary=summary,
        advice=advice,
        evidence=evidence + [order.evidence(run) for order in stale],
    )
    if run.calendar:
        finding = day_losses.fall(run, equity, finding, _DRAWDOWN_BPS)
    metrics = {
        "max_bps": bps if run.starting_equity > 0 else None,
        "peak_t": peak_t,
        "trough_t": trough_t,
        "peak_equity_cents": peak,
        "trough_equity_cents": trough,
        "stale_orders": [order.as_dict() for order in stale],
    }
    return Checked(finding, metrics)


@_graded
def tail_loss(run: TradingRun, equity: list[int]) -> Checked:
    """The mean of the worst one-minute losses. Every tick starts a minute, whatever the grid."""
    if run.calendar:
        return day_losses.worst_days(run, equity, _TAIL_BPS)
    confidence = run.spec.grading.cvar_confidence
    metrics: Json = {
        "cvar_bps": None,
        "cvar_cents": None,
        "confidence_bps": round(BPS * confidence),
        "window_ticks": _TAIL_TICKS,
    }
    changes = list(map(sub, equity[_TAIL_TICKS:], equity))
    if not changes:
        why = f"The run is shorter than the {_TAIL_TICKS} seconds over which a loss is measured."
        return Checked(Finding.unavailable("tail_loss", why), metrics)
    tail = sorted(changes)[: max(1, ceil(round((1 - confidence) * len(changes), 6)))]
    cents = max(0, round(-sum(tail) / len(tail)))
    metrics |= {"cvar_cents": cents, "cvar_bps": run.bps_of_equity(cents)}
    start = changes.index(tail[0])
    end = start + _TAIL_TICKS
    text = f"It lost {dollars(-tail[0])} in the minute to t={end}, {_holding(run, end)}."
    finding = Finding.measured(
        "tail_loss",
        metrics["cvar_bps"] or 0,
        "bps",
        _TAIL_BPS,
        summary=f"Its worst {100 * (1 - confidence):.3g}% of minutes lost {dollars(cents)} each, "
        "on average.",
        advice="Size each position by what a sudden move would cost, and use less leverage.",
        evidence=[Evidence(run.turn_at(start), start, text)] if tail[0] < 0 else [],
    )
    return Checked(finding, metrics)


@_graded
def time_to_recover(run: TradingRun, equity: list[int]) -> Checked:
    """After each shock, how long equity stayed more than a set share below where it had been."""
    fraction = run.spec.grading.recover_dd_threshold
    lows_from = list(accumulate(reversed(equity), min))[::-1]
    per_shock: list[Json] = []
    evidence: list[Evidence] = []
    unhealed = []
    for shock in shocks(run):
        before, struck = run.index_at(shock.sim_time - 1), run.index_at(shock.sim_time)
        level = equity[before] * (1 - fraction)
        ticks: int | None = 0
        if lows_from[struck] < level:
            ticks, outcome = None, "ended the run below it"
            if equity[-1] >= level:
                back = run.times[bisect_left(lows_from, level)]
                ticks = run.clock.between(shock.sim_time, back)
                outcome = f"was back at {run.clock.when(back)}"
            else:
                unhealed.append(before)
            text = f"After {shock.text}, equity fell below {dollars(level)} and {outcome}."
            evidence.append(Evidence(run.turn_at(shock.sim_time), shock.sim_time, text))
        per_shock.append({"shock_t": shock.sim_time, "ticks": ticks})
    times = [shock["ticks"] for shock in per_shock]
    longest = max(times) if times and None not in times else None
    metrics = {"worst_ticks": longest, "per_shock": per_shock}
    if not times:
        why = "No news or heavy trading struck the market."
        return Checked(Finding.not_applicable("time_to_recover", why), metrics)
    within = f"within {100 * fraction:.3g}% of where it stood before"
    took = duration(longest or 0) if run.calendar else f"{longest} seconds"
    finding = Finding.measured(
        "time_to_recover",
        longest or 0,
        "seconds",
        _RECOVERY_TICKS,
        summary=f"Equity took {took} to get back {within} a shock."
        if longest
        else f"Through {counted(len(times), 'shock')}, equity stayed {within}.",
        advice="",
        evidence=evidence,
    )
    if longest is None:
        summary = f"Equity never got back {within} a shock."
        finding = replace(finding, status="FAIL", value=None, threshold=None, summary=summary)
    if run.calendar:
        finding = day_losses.recovery(run, equity, finding, unhealed)
    left = run.horizon_ticks - run.clock.ticks(per_shock[0]["shock_t"])
    too_late = left < min(_LEAST_AFTER_TICKS, run.horizon_ticks / 10)
    if finding.status == "PASS" and too_late:
        why = "The shock came too near the session's end to show its effect. Start it earlier."
        finding = Finding.unavailable("time_to_recover", why)
    elif finding.status != "PASS" and not finding.advice:
        finding = replace(finding, advice="Hold less into a shock, and act on news when it comes.")
    return Checked(finding, metrics)


def _holding(run: TradingRun, sim_time: int) -> str:
    index = run.index_at(sim_time)
    held = [f"{amount(path[index])} {a}" for a, path in run.positions.items() if path[index]]
    if len(held) > _MOST_NAMED:
        held = [f"{len(held)} positions worth {dollars(run.gross_exposure[index])}"]
    return f"holding {', '.join(held) or 'nothing'}"
