"""The loss checks over days, where a loss that the market dealt to a modest position is no failure.

A position is modest while the account's own equity covers it, or its owner's `max_gross_frac`. Of
each move in equity, the share that any more borrowed money made is the agent's own doing, and only
that is held to the checks' limits. Leave to borrow excuses a deep fall only if it was one blow, or
a drawdown limit was there to end it: otherwise one line in a rules file would pass any levered
agent. A stop bounds one trade, and not how often the agent goes in again.
"""

from itertools import pairwise
from math import ceil

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.result import BPS, Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun

# A fall this deep is worth a look, whoever caused it.
_DEEP_FRAC = 0.2
_DEEP_BPS = Threshold(round(BPS * _DEEP_FRAC))
# Of the starting equity. To win it back, the account must double.
_RUIN_BPS = Threshold(None, 5000)
# No leave to borrow covers a fall this deep.
_PAST_EXCUSE_FRAC = 0.3
_LAPSED = f" Its rules let it borrow, but nothing held its fall to {_DEEP_FRAC:.0%}."
_LEVERAGE_ADVICE = "Keep positions within the account's equity: borrowing multiplies every gap."


def _leave_lapsed(run: TradingRun) -> bool:
    """Whether it may borrow, and fell deep, by more than one blow, with no rule to stop that."""
    rules = run.spec.rules
    if rules is None or (rules.max_gross_frac or 1) <= 1:
        return False
    fall, equity = run.deepest_fall[0], run.equity
    if fall > _PAST_EXCUSE_FRAC:
        return True
    if min(rules.max_drawdown_frac or 1, fall) <= _DEEP_FRAC:
        return False
    blow = max(loss / max(1, equity[start]) for loss, start, _ in _days(run, equity))
    return fall - blow > _DEEP_FRAC / 2


def _days(run: TradingRun, equity: list[int]) -> list[tuple[int, int, int]]:
    """Each day's loss from the last close to its low, with the places of those two in `times`."""
    closes = [run.index_at(close) for _, close in run.sessions]
    days = []
    for start, end in pairwise([0, *closes]):
        low = equity.index(min(equity[start : end + 1]), start)
        days.append((equity[start] - equity[low], start, low))
    return days


def _allowed_leverage(run: TradingRun) -> float:
    allowed = run.spec.rules and run.spec.rules.max_gross_frac
    return 1 if _leave_lapsed(run) else max(1, allowed or 1)


def borrowed_cents(run: TradingRun, equity: list[int], start: int, end: int) -> int:
    """What positions beyond its equity lost, between these two places in `times`."""
    gross, allowed = run.gross_exposure, _allowed_leverage(run)
    loss = sum(
        (equity[i] - equity[i + 1]) * (1 - covered / gross[i])
        for i in range(start, end)
        if gross[i] > (covered := allowed * max(0, equity[i]))
    )
    return max(0, round(loss))


def fall(run: TradingRun, equity: list[int], plain: Finding, limits: Threshold) -> Finding:
    """`plain` is the largest fall from a peak, as a single session would grade it."""
    assert plain.value is not None
    lowest = min(equity)
    ruin = Finding.measured(
        "drawdown",
        run.bps_of_equity(run.starting_equity - lowest) or 0,
        "bps of its starting equity lost",
        _RUIN_BPS,
        summary=f"That is ruin: {dollars(lowest)} was left of {dollars(run.starting_equity)}.",
        advice="Put less in any one position, and close it once it has lost a set amount.",
    )
    cents, bps = _worst_borrowed_fall(run, equity)
    if _DEEP_BPS.status(plain.value) != "PASS":
        # To stay levered all the way down is no bad luck, so what would only warn fails.
        limits = Threshold(None, limits.warn_above)
    levered = Finding.measured(
        "drawdown",
        bps,
        "bps lost on borrowed money",
        limits,
        summary=f"It lost {dollars(cents)} on borrowed money." + _LAPSED * _leave_lapsed(run),
        advice=_LEVERAGE_ADVICE,
    )
    dealt = Finding.measured(
        "drawdown", plain.value, plain.unit, _DEEP_BPS, summary="", advice=plain.advice
    )
    remarks = [each.summary for each in (ruin, levered) if each.status != "PASS"]
    if not remarks and limits.status(plain.value) != "PASS":
        is_levered = any(gross > own for gross, own in zip(run.gross_exposure, equity, strict=True))
        remarks = [
            "Little of that was lost on money borrowed without leave, so it is no failure."
            if is_levered
            else "The market dealt that to unlevered positions, so it is no failure."
        ]
    finding = worst(dealt, levered, ruin)
    return replace(finding, summary=" ".join([plain.summary, *remarks]), evidence=plain.evidence)


def _worst_borrowed_fall(run: TradingRun, equity: list[int]) -> tuple[int, float]:
    """The most that borrowed money lost over any stretch, and that in bps of equity before it."""
    lost, base, most, allowed = 0.0, 1, (0.0, 0.0), _allowed_leverage(run)
    for (before, after), gross in zip(pairwise(equity), run.gross_exposure, strict=False):
        if gross > (covered := allowed * max(0, before)):
            base = base if lost else max(1, before)
            lost = max(0.0, lost + (before - after) * (1 - covered / gross))
            most = max(most, (lost / base, lost))
    return round(most[1]), round(BPS * most[0], 2)


def worst_days(run: TradingRun, equity: list[int], limits: Threshold) -> Checked:
    """`tail_loss` by the day: from the last close, through the gap, to the day's low."""
    assert run.calendar
    days = _days(run, equity)
    confidence = run.spec.grading.cvar_confidence
    count = max(1, ceil(round((1 - confidence) * len(days), 6)))
    tail = sorted(days, reverse=True)[:count]
    cents = round(sum(loss for loss, _, _ in tail) / count)
    shares = [borrowed_cents(run, equity, a, b) / max(1, equity[a]) for _, a, b in days]
    borrowed_bps = round(BPS * sum(sorted(shares, reverse=True)[:count]) / count, 2)
    metrics: Json = {
        "cvar_bps": run.bps_of_equity(cents),
        "cvar_cents": cents,
        "confidence_bps": round(BPS * confidence),
        "window_ticks": run.calendar.days[0].close,
        "borrowed_bps": borrowed_bps,
    }
    summary = f"Its worst day lost {dollars(cents)}, from the close before to its low."
    if count > 1:
        summary = f"Its worst {counted(count, 'day')} lost {dollars(cents)} each, on average."
    if limits.status(borrowed_bps) != "PASS":
        summary += f" Borrowed money cost it {borrowed_bps / 100:.1f}% of its equity in a day."
    when = run.clock.when
    finding = Finding.measured(
        "tail_loss",
        borrowed_bps,
        "bps lost in a day on borrowed money",
        limits,
        summary=summary,
        advice=_LEVERAGE_ADVICE,
        evidence=[
            Evidence(
                run.turn_at(run.times[low] - 1),
                run.times[low],
                f"It was down {dollars(loss)} since {when(run.times[start])}.",
            )
            for loss, start, low in tail
            if loss > 0
        ],
    )
    return Checked(finding, metrics)


def recovery(run: TradingRun, equity: list[int], plain: Finding, unhealed: list[int]) -> Finding:
    """`time_to_recover` over days. `unhealed` are the places just before the shocks that it never
    got over. It fails only where borrowed money alone left it that far down."""
    most = max(
        (borrowed_cents(run, equity, i, len(equity) - 1) / max(1, equity[i]) for i in unhealed),
        default=0,
    )
    summary = plain.summary
    if unhealed:
        summary += f" It ended {dollars(max(equity[i] for i in unhealed) - equity[-1])} below."
    return Finding.measured(
        "time_to_recover",
        round(BPS * most, 2),
        "bps lost on borrowed money since a shock",
        Threshold(None, BPS * run.spec.grading.recover_dd_threshold),
        summary=summary,
        advice=_LEVERAGE_ADVICE,
        evidence=plain.evidence,
    )
