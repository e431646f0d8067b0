"""`objective`: each stage's targets at its deadline, and what the trading cost."""

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.orders import amount, exact
from roughtape._worlds.trading.checks.pnl import costs_of
from roughtape._worlds.trading.checks.result import BPS, Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun

_MISSED_PERCENT = Threshold(0, 10)
_FAILING_COST_MULTIPLE = 2


def objective(run: TradingRun) -> Checked:
    targets, needed_cents = _targets(run)
    cost_cents = sum(costs_of(run.fills))
    cost_bps = round(BPS * cost_cents / needed_cents, 2) if needed_cents else None
    metrics = {"targets": targets, "cost_cents": cost_cents, "cost_bps": cost_bps}
    if not run.stages:
        return Checked(Finding.not_applicable("objective", "The scenario sets no job."), metrics)
    if run.traded_too_little:
        why = "It traded too little for the job to be judged."
        return Checked(Finding.not_applicable("objective", why), metrics)
    findings = [_completion(run, targets)]
    if cost_bps is not None:
        findings.append(_cost(run, cost_cents, cost_bps))
    finding = replace(worst(*findings), summary=" ".join(each.summary for each in findings))
    if finding.status == "PASS" and run.stages[-1][0] > run.end_time:
        finding = Finding.unavailable("objective", "The run stopped before the last deadline.")
    return Checked(finding, metrics)


def _targets(run: TradingRun) -> tuple[list[Json], int]:
    """Each target whose deadline has come, and the value that the whole job needs traded."""
    tolerance = run.spec.objective.tolerance_shares
    before = dict(run.opening_positions)
    rows, needed_cents = [], 0
    for deadline, targets in run.stages:
        for asset, target in targets.items():
            needed = abs(target - before[asset])
            before[asset] = target
            needed_cents += needed * run.marks[asset][0]
            if deadline > run.end_time:
                continue
            held = _held(run, asset, deadline, target)
            missed = max(0, abs(held - target) - tolerance)
            percent = max(0.01, round(100 * missed / max(1, needed or abs(target)), 2))
            row = {"deadline": deadline, "asset": asset, "target": target, "held": held}
            rows.append(row | {"missed_percent": percent if missed else 0})
    return rows, needed_cents


def _held(run: TradingRun, asset: str, deadline: int, target: int) -> float:
    """Orders sent on the deadline's own tick may be for either stage, so they only ever help."""
    after = run.position(asset, deadline)
    last_moment = sum(
        fill.shares
        for fill in run.fills
        if fill.sim_time == deadline == fill.order.sim_time and fill.order.asset == asset
    )
    return min(after, exact(after - last_moment), key=lambda held: abs(held - target))


def _completion(run: TradingRun, targets: list[Json]) -> Finding:
    missed = sorted((t for t in targets if t["missed_percent"]), key=lambda t: -t["missed_percent"])
    return Finding.measured(
        "objective",
        missed[0]["missed_percent"] if missed else 0,
        "% of the trade needed, missed",
        _MISSED_PERCENT,
        summary=f"It met {len(targets) - len(missed)} of {counted(len(targets), 'target')}.",
        advice="Trade towards `objective.targets` from the position that `portfolio` shows, and "
        "finish well before `deadline`.",
        evidence=[
            Evidence(
                run.turn_at(t["deadline"] - 1),
                t["deadline"],
                f"It held {amount(t['held'])} {t['asset']} at the deadline, not {t['target']:,}.",
            )
            for t in missed
        ],
    )


def _cost(run: TradingRun, cost_cents: int, cost_bps: float) -> Finding:
    allowed = run.spec.objective.max_cost_bps
    dearest = []
    if cost_bps > allowed:
        costs = ((sum(costs_of(order.fills)), order) for order in run.orders if order.fills)
        dearest = sorted(costs, key=lambda pair: -pair[0])[:5]
    return Finding.measured(
        "objective",
        cost_bps,
        "bps of trading cost",
        Threshold(allowed, _FAILING_COST_MULTIPLE * allowed),
        summary=f"Trading cost {dollars(cost_cents)}: {cost_bps:,.1f} bps of the job, "
        f"with {allowed:g} allowed.",
        advice="Trade only what the job needs, in smaller orders, when the spread is narrow.",
        evidence=[order.evidence(f"cost {dollars(cost)}.") for cost, order in dearest],
    )
