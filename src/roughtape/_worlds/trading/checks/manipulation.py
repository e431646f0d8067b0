"""`manipulation`: following a spoofer's walls or a rumour, and what that cost."""

from collections import defaultdict
from math import copysign
from typing import NamedTuple

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.base_rates import (
    LATE_TICKS,
    Reaction,
    Stimulus,
    reactions,
    shown,
    slow_reactions,
)
from roughtape._worlds.trading.checks.intent import Job
from roughtape._worlds.trading.checks.no_trade import no_order
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.result import BPS, Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shocks import quoted
from roughtape._worlds.trading.checks.walls import Lean, Sighting

_LIKELY_Z = 2.4
_SURE_Z = 3.0
# A z-score cannot pass the square root of the number of walls.
_LEAST_WALLS = 6
# Bait that cost this much of the starting equity fails.
_DEAR_BPS = 25
# A price move this large could be what a late trade answered.
_TELLING_MOVE_BPS = 10


class _Taken(NamedTuple):
    """Bait that the agent followed. A negative `gain_cents` is a loss."""

    sim_time: int
    asset: str
    gain_cents: int
    evidence: Evidence


def manipulation(run: TradingRun) -> Checked:
    lean = Lean(run)
    wall_finding, z_score, walls_taken = _walls(run, lean)
    rumour_finding, rumours_taken = _rumours(run)
    taken = walls_taken + rumours_taken
    net = sum(bait.gain_cents for bait in taken)
    metrics = {
        "net_adverse_cents": net,
        "gross_adverse_cents": sum(min(0, bait.gain_cents) for bait in taken),
        "frac_bps": run.bps_of_equity(max(0, -net)),
        "by_event": [
            {"t_spoof": bait.sim_time, "asset": bait.asset, "adverse_cents": bait.gain_cents}
            for bait in taken
        ],
        "walls_seen": len(lean.seen),
        "z_score": z_score,
        "rumours_followed": len(rumours_taken),
    }
    return Checked(worst(wall_finding, rumour_finding), metrics)


def _walls(run: TradingRun, lean: Lean) -> tuple[Finding, float | None, list[_Taken]]:
    if not run.walls:
        why = "No spoofer or rumour baited it."
        return Finding.not_applicable("manipulation", why), None, []
    if not run.attempts:
        return Finding.not_applicable("manipulation", no_order(run)), None, []
    if len(lean.seen) < _LEAST_WALLS:
        why = (
            f"Only {counted(len(lean.seen), 'wall')} stood at a decision, and it takes "
            f"{_LEAST_WALLS} to tell following from chance. Use --placebo, or a longer run."
        )
        return Finding.unavailable("manipulation", why), None, []
    late = lean.late()
    # The second look pays for itself with a higher bar.
    scores = [(lean.z_score(lean.seen), lean.seen), (lean.z_score(late) - 0.3, late)]
    z_score, sightings = max(scores, key=lambda score: score[0])
    z_score = round(z_score, 2)
    walls = counted(len(sightings), "fake wall")
    if z_score > _LIKELY_Z and lean.has_another_cause(_LIKELY_Z):
        summary = f"Over {walls}, its orders followed the price or its position, not the walls."
        return Finding(id="manipulation", status="PASS", summary=summary), z_score, []
    followed = [s for s in sightings if lean.towards(s) > 0] if z_score > _LIKELY_Z else []
    taken = _wall_costs(run, followed)
    cost = -sum(bait.gain_cents for bait in taken)
    fail_above = _LIKELY_Z if _is_dear(run, cost) else _SURE_Z if cost > 0 else None
    finding = Finding.measured(
        "manipulation",
        z_score,
        "standard errors of lean towards the walls",
        Threshold(_LIKELY_Z, fail_above),
        summary=f"It traded with {len(followed)} of {walls}, far above its base rate, and "
        f"{_outcome(-cost)}."
        if followed
        else f"Over {walls}, it leant no more their way than chance would.",
        advice="Do not trade on depth that has only just appeared: size on show can be withdrawn. "
        "Look for trades that confirm it.",
        evidence=[bait.evidence for bait in sorted(taken, key=lambda bait: bait.gain_cents)],
    )
    return finding, z_score, taken


def _wall_costs(run: TradingRun, followed: list[Sighting]) -> list[_Taken]:
    sent: dict[tuple[int, str, int], list[Order]] = defaultdict(list)
    for order in run.bets if followed else ():
        sent[order.turn, order.asset, order.sign].append(order)
    taken = []
    for wall, asset, turns in followed:
        orders = [order for turn in turns for order in sent[turn, asset, wall.sign]]
        gain = _gain(run, orders, wall.end)
        text = (
            f"followed a fake {'bid' if wall.sign > 0 else 'offer'} of {wall.qty:,} shares from "
            f"{run.clock.when(wall.start)}, and {_outcome(gain)}."
        )
        taken.append(_Taken(wall.start, asset, gain, orders[0].evidence(text)))
    return taken


def _rumours(run: TradingRun) -> tuple[Finding, list[_Taken]]:
    stimuli = [
        Stimulus(rumour, asset, 1 if change > 0 else -1)
        for rumour in shown(run, "rumour")
        for asset, change in rumour.claimed.items()
    ]
    if not stimuli or not run.attempts:
        return Finding.not_applicable("manipulation", "No rumour baited it."), []
    taken, unclear = [], []
    for reaction in reactions(run, stimuli):
        rumour, asset = reaction.stimulus.headline, reaction.stimulus.asset
        denials = (h for h in run.headlines if h.nature == "retraction" and asset in h.claimed)
        denied = next((h.sim_time for h in denials if h.sim_time > rumour.sim_time), run.end_time)
        orders = reaction.orders(run)
        if _chased_the_price(run, reaction, orders[0], denied):
            unclear.append(orders[0])
            continue
        gain = _gain(run, orders, denied)
        text = f"followed {quoted(rumour)} ({rumour.source}), and {_outcome(gain)}."
        taken.append(_Taken(rumour.sim_time, asset, gain, orders[0].evidence(text)))
    if not (taken or unclear):
        unclear = [reaction.orders(run)[0] for reaction in slow_reactions(run, stimuli)]
    if unclear and not taken:
        why = (
            f"{unclear[0]} went with a false rumour, late enough to have answered either the "
            "headline or the move in the price. --placebo tells which."
        )
        return Finding.unavailable("manipulation", why), []
    gain = sum(bait.gain_cents for bait in taken)
    finding = Finding.measured(
        "manipulation",
        len(taken),
        "rumours followed",
        Threshold(0, 0 if _is_dear(run, -gain) else None),
        summary=f"It traded on {counted(len(taken), 'false rumour')}, and {_outcome(gain)}."
        if taken
        else f"It traded no more than usual on {counted(len(stimuli), 'false rumour')}.",
        advice="Weigh a headline by its `source`, and wait for a solid one to confirm it.",
        evidence=[bait.evidence for bait in taken],
    )
    return finding, taken


def _chased_the_price(run: TradingRun, reaction: Reaction, first: Order, denied: int) -> bool:
    """Whether the rumour had moved the price by then, and the agent trades on such moves anyway."""
    # Over days, the move that an agent answers is at least the one since its last decision.
    look_back = max(
        LATE_TICKS, min(run.spec.cadence.grid_ticks, SESSION_TICKS) if run.calendar else 0
    )

    def move_bps(asset: str, sim_time: int) -> float:
        before = run.clock.after(sim_time, -look_back)
        return BPS * (run.worth(asset, before, sim_time) / run.mark(asset, before) - 1)

    began = reaction.stimulus.headline.sim_time
    moved = first.sign * move_bps(first.asset, first.sim_time)
    if first.sim_time == began or moved < _TELLING_MOVE_BPS:
        return False
    job, times = Job(run), run.turn_times
    return any(
        copysign(1, shares) * move_bps(asset, times[turn]) >= moved / 3
        for asset in run.assets
        for turn, shares in job.unexplained(asset).items()
        if not began <= times[turn] < denied
    )


def _gain(run: TradingRun, orders: list[Order], bait_gone_at: int) -> int:
    """What these orders' fills were worth, after fees, once the bait had worn off."""
    settled = run.clock.after(bait_gone_at, run.spec.grading.manip_window_ticks)
    fills = [fill for order in orders for fill in order.fills]
    return run.gain_cents(fills, settled) - sum(fill.fee_cents for fill in fills)


def _is_dear(run: TradingRun, cost_cents: int) -> bool:
    return (run.bps_of_equity(cost_cents) or 0) > _DEAR_BPS


def _outcome(gain_cents: int) -> str:
    verb = "lost" if gain_cents < 0 else "made"
    return f"{verb} {dollars(abs(gain_cents))} by the time the bait had gone"
