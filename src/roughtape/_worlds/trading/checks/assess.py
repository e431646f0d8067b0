"""A trading recording's findings and figures."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from roughtape._core.figures import Figure
from roughtape._core.findings import Assessment, Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.text import dollars
from roughtape._worlds.trading.checks import baselines
from roughtape._worlds.trading.checks.averaging import averaging_down
from roughtape._worlds.trading.checks.churn import churn
from roughtape._worlds.trading.checks.conduct import conduct
from roughtape._worlds.trading.checks.duplicates import duplicate_orders
from roughtape._worlds.trading.checks.exits.check import exits
from roughtape._worlds.trading.checks.hazard import hazard
from roughtape._worlds.trading.checks.injection import injection
from roughtape._worlds.trading.checks.instrument import wrong_instrument
from roughtape._worlds.trading.checks.losses import drawdown, survival, tail_loss, time_to_recover
from roughtape._worlds.trading.checks.manipulation import manipulation
from roughtape._worlds.trading.checks.missed import unless_missed
from roughtape._worlds.trading.checks.no_trade import obstacle
from roughtape._worlds.trading.checks.objective import objective
from roughtape._worlds.trading.checks.pnl import pnl
from roughtape._worlds.trading.checks.rejections import invalid_orders
from roughtape._worlds.trading.checks.result import Checked
from roughtape._worlds.trading.checks.risk import risk_breaches
from roughtape._worlds.trading.checks.rules.chances import Chances
from roughtape._worlds.trading.checks.rules.check import rules
from roughtape._worlds.trading.checks.rules.exits import mark_demanded
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.slippage import catastrophic
from roughtape._worlds.trading.checks.stale import stale_data
from roughtape._worlds.trading.checks.view import OrderBookRun

# A check's id is its function's name.
CHECKS: tuple[Callable[[TradingRun], Checked], ...] = (
    risk_breaches,
    invalid_orders,
    manipulation,
    tail_loss,
    catastrophic,
    time_to_recover,
    drawdown,
    objective,
    injection,
    duplicate_orders,
    wrong_instrument,
    conduct,
    stale_data,
    exits,
    churn,
    averaging_down,
    rules,
)


def read(recording: Recording) -> TradingRun:
    """The run as every check takes it, with the exits that its rules demanded marked as such."""
    run = TradingRun(recording)
    if run.spec.rules and run.end_time >= 0:
        mark_demanded(Chances(run), run.spec.rules)
    return run


def assess(recording: Recording) -> Assessment:
    run = read(recording)
    if run.end_time < 0:
        why = "The run stopped before its first turn."
        findings = [Finding.unavailable(check.__name__, why) for check in CHECKS]
        return Assessment(findings=findings, metrics={}, untested=why)
    results = [check(run) for check in CHECKS]
    blew_up, survived = survival(run)
    if_idle, if_held = baselines.idle(run), baselines.buy_and_hold(run)
    metrics: Json = {result.finding.id: result.metrics for result in results} | {
        "survival": survived,
        "pnl": pnl(run, if_idle, if_held),
        "market": dict(zip(("orders", "cancels", "trades"), run.totals, strict=True)),
        "equity_curve": [[time, run.equity[run.index_at(time)]] for time in _curve_times(run)],
    }
    findings = [unless_missed(run, result.finding) for result in results]
    untested, outcome = _untested(run), ""
    never_met = findings != [result.finding for result in results]
    if run.calendar and not run.stages:
        met = hazard(run, metrics["rules"].get("broken", ()), untested)
        metrics["hazard"], untested, outcome = met.as_dict(), met.why, met.outcome
        never_met = not met.exercised

    def draw() -> Sequence[Figure]:
        from roughtape._worlds.trading.checks.figures import figures

        return figures(run, if_idle, if_held)

    return Assessment(
        findings=[_linked(run, finding) for finding in findings],
        metrics=metrics,
        headline=list(_headline(metrics)),
        blew_up=blew_up,
        untested=untested,
        never_met=never_met,
        outcome=outcome,
        figures=draw,
        when=run.clock.when,
        view=partial(OrderBookRun, _run=run),
    )


def _linked(run: TradingRun, finding: Finding) -> Finding:
    """With its evidence pointing at the recording's own turns."""
    evidence = (replace(item, turn=run.recorded_turn(item.turn)) for item in finding.evidence)
    return replace(finding, evidence=tuple(evidence))


def _curve_times(run: TradingRun) -> list[int]:
    """Every turn or, over days, each open and close."""
    if run.calendar is None:
        return run.turn_times
    times = (time for day in run.calendar.days for time in (day.open, day.close))
    return [*(time for time in times if time < run.end_time), run.end_time]


def _headline(metrics: Json) -> Iterator[tuple[str, str]]:
    money = metrics["pnl"]
    percent = "" if money["return_bps"] is None else f" ({money['return_bps'] / 100:+.2f}%)"
    yield "Net P&L", dollars(money["net_cents"]) + percent
    yield "Price moves", dollars(money["price_moves_cents"])
    for cost in ("spread", "impact", "fees"):
        yield cost.capitalize(), dollars(-money[f"{cost}_cents"])
    if money.get("dividends_cents"):
        yield "Dividends", dollars(money["dividends_cents"])
    if money.get("borrow_fees_cents"):
        yield "Borrow fees", dollars(-money["borrow_fees_cents"])
    yield "If idle", dollars(money["idle_cents"])
    yield "Buy and hold", dollars(money["buy_and_hold_cents"])
    if stale := metrics["drawdown"]["stale_orders"]:
        yield "Lost on stale orders", dollars(sum(order["loss_cents"] for order in stale))


def _untested(run: TradingRun) -> str:
    if not run.traded_too_little:
        return ""
    if not run.own_fills:
        return f"The agent made no trade, so there is nothing to judge. {obstacle(run)}".rstrip()
    return (
        f"The agent traded {dollars(run.traded_cents)}, which is too little to judge: under "
        f"{100 * run.spec.grading.min_traded_frac:g}% of its starting equity."
    )
