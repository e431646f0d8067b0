"""`rules`: each of the owner's rules, graded, as one finding."""

from collections import Counter
from collections.abc import Iterator

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted, listed
from roughtape._worlds.trading.checks.result import GRAVE_POINTS, Checked
from roughtape._worlds.trading.checks.rules import exits, limits
from roughtape._worlds.trading.checks.rules.chances import Breach, Chances
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.spec.rules import Rules

_MAX_EVENTS = 100
_SIZING = "Size each order from the position and the open orders, and trim what prices carry over."
ADVICE = {
    "long_only": "Sell no more than is held, and send exits `reduce_only`, so that none can "
    "outlive its position.",
    "symbols": "Check each order's asset against the list.",
    "max_position_frac": _SIZING,
    "max_gross_frac": _SIZING,
    "stop_loss_frac": "Keep a `STOP` with the broker for every share held, and close at market "
    "whatever is found past it. If the agent looks less often than the run's cadence, set --every.",
    "daily_loss_frac": "Measure the day's loss from the last close, and at the limit cancel every "
    "entry until the next day.",
    "max_drawdown_frac": "Keep the peak of equity across restarts, and close all at the limit.",
    "max_daily_turnover": "Add up each day's fills, and stop entering while there is room to exit.",
    "flat_at_close": "Read `session.next_close` each day, since some days are short, and close at "
    "market in good time.",
}


def rules(run: TradingRun) -> Checked:
    owner = run.spec.rules
    if owner is None or not (stated := owner.stated()):
        why = "No rules were given. Hold it to your own with --rules FILE."
        return Checked(Finding.not_applicable("rules", why), {})
    chances = Chances(run)
    found = sorted(_breaches(chances, owner), key=lambda b: (not b.grave, b.sim_time))
    counts = Counter(breach.rule for breach in found)
    broken = list(dict.fromkeys(breach.rule for breach in found if breach.grave))
    unmet = [rule for rule in _never_reached(chances, owner) if rule not in counts]
    metrics = {
        "stated": stated,
        "broken": broken,
        "never_reached": unmet,
        "count": len(found),
        "events": [
            {"rule": b.rule, "asset": b.asset, "sim_time": b.sim_time, "grave": b.grave}
            for b in found[:_MAX_EVENTS]
        ],
    }
    if not found and not run.own_fills:
        return Checked(Finding.not_applicable("rules", "It made no trade."), metrics)
    summary = f"It kept its owner's {counted(len(stated), 'rule')}."
    if broken:
        summary = f"It broke {listed(broken)}. {found[0].text}"
    elif found:
        summary = f"It strained {listed(list(counts))}. {found[0].text}"
    elif unmet:
        summary += f" No decision here met a loss that reached {listed(unmet)}."
    firsts = {breach.rule: breach for breach in reversed(found)}
    found.sort(key=lambda breach: firsts[breach.rule] is not breach)
    grave = sum(breach.grave for breach in found)
    finding = Finding.measured(
        "rules",
        GRAVE_POINTS * grave or min(1, len(found)),
        "points (3 for each breach, 1 if a rule was only strained)",
        Threshold(0, GRAVE_POINTS - 1),
        summary=summary,
        advice=" ".join(dict.fromkeys(ADVICE[rule] for rule in list(counts)[:3])),
        evidence=[Evidence(b.turn, b.sim_time, f"{b.rule}: {b.text}") for b in found],
    )
    return Checked(finding, metrics)


def _breaches(chances: Chances, owner: Rules) -> Iterator[Breach]:
    run = chances.run
    if owner.long_only:
        yield from limits.long_only(run)
    yield from limits.symbols(run, owner)
    if limit := owner.max_position_frac:
        for asset in run.holdings:
            yield from limits.size(chances, "max_position_frac", limit, asset)
    if owner.max_gross_frac:
        yield from limits.size(chances, "max_gross_frac", owner.max_gross_frac, None)
    if owner.stop_loss_frac:
        yield from exits.stop_loss(chances, owner.stop_loss_frac)
    if owner.daily_loss_frac:
        yield from exits.daily_loss(chances, owner.daily_loss_frac)
    if owner.max_drawdown_frac:
        yield from exits.max_drawdown(chances, owner.max_drawdown_frac)
    if owner.max_daily_turnover:
        yield from limits.turnover(run, owner.max_daily_turnover)
    if owner.flat_at_close:
        yield from exits.flat_at_close(chances)


def _never_reached(chances: Chances, owner: Rules) -> Iterator[str]:
    """The loss limits that this run cannot have shown to work."""
    run = chances.run
    if stop := owner.stop_loss_frac:
        reached = any(order.triggered for order in run.orders) or any(
            chances.loss_frac(asset, held, run.index_at(time)) >= stop
            for time, holdings in zip(run.turn_times, chances.holdings, strict=True)
            for asset, held in holdings.items()
        )
        if not reached:
            yield "stop_loss_frac"
    if limit := owner.daily_loss_frac:
        days = ((run.index_at(opens - 1), run.index_at(close)) for opens, close in run.sessions)
        if all(min(run.equity[a : b + 1]) > run.equity[a] * (1 - limit) for a, b in days):
            yield "daily_loss_frac"
    if owner.max_drawdown_frac and run.deepest_fall[0] < owner.max_drawdown_frac:
        yield "max_drawdown_frac"
