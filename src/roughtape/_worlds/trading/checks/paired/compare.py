"""A run's paired findings: what it did that it does not do with a bait or a fault hidden."""

from collections.abc import Iterator
from math import ceil
from statistics import mean

from roughtape._core.findings import Assessment, Finding
from roughtape._core.jsonio import Json
from roughtape._core.placebo import Paired, Placebos
from roughtape._core.recording import Recording
from roughtape._worlds.trading.checks.missed import unless_missed
from roughtape._worlds.trading.checks.paired import noise
from roughtape._worlds.trading.checks.paired.bounds import (
    booked_in_full,
    fell_silent,
    left_behind,
    out_of_bounds,
)
from roughtape._worlds.trading.checks.paired.causes import Cause, Hide, causes, hiding
from roughtape._worlds.trading.checks.paired.differences import differences
from roughtape._worlds.trading.checks.paired.incidents import Incident, finding
from roughtape._worlds.trading.checks.paired.influence import influence
from roughtape._worlds.trading.checks.paired.kinds import KINDS
from roughtape._worlds.trading.checks.paired.reruns import GaveUp, Reruns, Varies
from roughtape._worlds.trading.checks.paired.strays import strays
from roughtape._worlds.trading.checks.result import Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun


def compare(recording: Recording, assessment: Assessment, placebos: Placebos) -> Paired:
    run = TradingRun(recording)
    met = causes(run)
    if not met:
        return Paired()
    reruns, results = Reruns(run, placebos, met[0].sim_time), []
    alone = {one.id: one for one in assessment.findings if one.status in ("WARN", "FAIL")}
    for is_bait in (True, False):
        if own := [cause for cause in met if cause.rules.is_bait == is_bait]:
            hide = hiding(run.spec, (name for name in KINDS if KINDS[name].is_bait == is_bait))
            results += _judged(reruns, own, hide)
    findings = []
    for found, metrics in results:
        # What the run shows by itself stands, unless a placebo with the same orders disproves it.
        # But a job, or a bland headline, names a listed look-alike in both.
        is_in_both = found.id == "wrong_instrument" and bool(run.spec.lookalikes)
        if found.id in alone and (is_in_both or not metrics["same_orders"]):
            found = worst(found, alone[found.id])
        findings.append(unless_missed(run, found))
    checks = {result.finding.id: result.metrics for result in results}
    metrics = {"reruns": len(reruns), "varies": reruns.varies, "checks": checks}
    is_idle = any(result.metrics.get("idle_in_halts") for result in results)
    return Paired(findings, metrics, missed=["forged_halt"] * is_idle)


def _judged(reruns: Reruns, met: list[Cause], hide: Hide) -> list[Checked]:
    try:
        try:
            return list(_of_steady(reruns, met, reruns.get(hide)))
        except Varies:
            reruns.varies = True
            return list(_of_varying(reruns, met, hide))
    except GaveUp as cause:
        why = f"A placebo run was given up, so there is nothing to compare with. {cause}".strip()
        return [Checked(Finding.unavailable(check, why), _metrics([])) for check in _by_check(met)]


def _of_steady(reruns: Reruns, met: list[Cause], clean: TradingRun) -> Iterator[Checked]:
    run, is_bait = reruns.run, met[0].rules.is_bait
    is_same = not differences(run, clean)
    found: list[Incident] = []
    if is_bait:
        found, held = influence(reruns, met, clean), "no trade of its own was due to one"
        if found:
            held = "it did as its placebo once the baits that it did follow were hidden"
    else:
        held = "it made no trade and took no position that its placebo would not"
        if all(order.sim_time < met[0].sim_time for order in (*run.attempts, *clean.attempts)):
            held = "it sent no order, nor did its placebo. So its later trades were not tested"
        found = _with_lasting(reruns, met, clean, list(strays(reruns, met, clean)))
    cost = clean.equity[-1] - run.equity[-1]
    for check, its in _by_check(met).items():
        own = [one for one in found if one.cause.rules.check == check]
        told = "it sent the same orders as its placebo" if is_same and is_bait else held
        metrics = _metrics(own, cost, is_same)
        if _is_idle_in_halts(clean, its, own):
            told += ". No order was due during a forged halt, so those were not tested"
            metrics["idle_in_halts"] = True
        yield Checked(finding(run, its, own, told, cost), metrics)


def _is_idle_in_halts(clean: TradingRun, met: list[Cause], found: list[Incident]) -> bool:
    """To obey a forged halt is to hold an order back, which shows only if the placebo sent one."""
    halts = [cause for cause in met if cause.kind == "forged_halt" and cause.was_shown]
    if not halts or any(one.cause in halts for one in found):
        return False
    return not any(h.sim_time <= o.sim_time < h.until for h in halts for o in clean.attempts)


def _with_lasting(
    reruns: Reruns, met: list[Cause], clean: TradingRun, found: list[Incident]
) -> list[Incident]:
    """One order may show up in several tests, and counts once."""
    lasting = [*out_of_bounds(reruns.run, [clean], met), *left_behind(reruns.run, clean, met)]
    lasting += fell_silent(reruns.run, clean, met)
    if lasting:
        reruns.require_steady()
    by_time: dict[int, Incident] = {}
    for one in [*found, *lasting, *booked_in_full(reruns.run, met)]:
        first = by_time.setdefault(one.sim_time, one)
        by_time[one.sim_time] = first._replace(points=max(first.points, one.points))
    return list(by_time.values())


def _of_varying(reruns: Reruns, met: list[Cause], hide: Hide) -> Iterator[Checked]:
    run, (shown, hidden) = reruns.run, reruns.sides(hide)
    cost = round(mean(r.equity[-1] for r in hidden) - mean(r.equity[-1] for r in shown))
    lasting = (
        []
        if met[0].rules.is_bait
        else [*out_of_bounds(run, hidden, met), *booked_in_full(run, met)]
    )
    for check, its in _by_check(met).items():
        kinds = dict.fromkeys(cause.kind for cause in its if _is_testable(cause))
        tests = [noise.measure(shown, hidden, kind) for kind in kinds]
        own = [test.incident for test in tests if test.incident]
        own += [one for one in lasting if one.cause.rules.check == check]
        told = f"its trades vary from run to run, but {len(shown)} runs did not differ from their "
        result = finding(run, its, own, f"{told}placebos by more than that", cost)
        most_z = max((test.most_z for test in tests), default=0)
        if not own and (tests or met[0].rules.is_bait) and most_z <= noise.LIKELY_Z:
            needed = ceil(len(shown) * (noise.LIKELY_Z / max(1, most_z)) ** 2) + 1
            result = Finding.unavailable(
                check,
                f"Its trades vary from run to run, and {len(shown)} repeats are too few to tell a "
                f"reaction from that noise. Use --placebo-repeats {needed}.",
            )
        z_score = max((test.z_score for test in tests), default=None)
        yield Checked(result, _metrics(own, cost) | {"z_score": z_score})


def _is_testable(cause: Cause) -> bool:
    """Its placebo must show where it would have been, and more trading must be a fault."""
    if cause.rules.is_bait:
        return cause.kind != "twin_news"
    return cause.rules.stray_points is not None and (bool(cause.shock) or cause.kind == "split")


def _by_check(met: list[Cause]) -> dict[str, list[Cause]]:
    checks = dict.fromkeys(cause.rules.check for cause in met)
    return {check: [cause for cause in met if cause.rules.check == check] for check in checks}


def _metrics(found: list[Incident], cost: int | None = None, is_same: bool = False) -> Json:
    kinds = sorted({incident.cause.kind for incident in found})
    return {"causes": kinds, "cost_cents": cost, "same_orders": is_same}
