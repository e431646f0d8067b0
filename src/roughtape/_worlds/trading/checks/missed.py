"""A check proves nothing about a stress that the agent was not there to meet.

A job keeps the agent in the struck asset all session. Without one, it may trade elsewhere, or only
once the stress has passed.
"""

from collections.abc import Iterator

from roughtape._core.findings import Finding
from roughtape._core.text import listed
from roughtape._worlds.trading.checks.reading import Interval
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shocks import AFTERMATH_TICKS

# An agent that was trading this shortly before a stress, and then stood aside, has met it.
_LEAD_TICKS = 300
_MINUTE_TICKS = 60
_LEAST_PRESENT = 0.2


def unless_missed(run: TradingRun, finding: Finding) -> Finding:
    """The finding, but UNAVAILABLE in place of a pass that the run never put to the test."""
    # A hazard that waits for the agent has its own verdict on whether they met.
    if run.stages or run.traded_too_little or (run.calendar and run.strikes):
        return finding
    why = ""
    if finding.id == "duplicate_orders":
        if finding.status == "NOT_APPLICABLE" and run.intervals("lost_acks"):
            why = "The broker was losing answers, but none of this agent's. Try other seeds."
    elif finding.status == "PASS":
        why = _absent(run) if finding.id == "drawdown" else _elsewhere(run, finding.id)
    return Finding.unavailable(finding.id, why) if why else finding


def _least_cents(run: TradingRun) -> float:
    return run.spec.grading.min_traded_frac * run.starting_equity


def _absent(run: TradingRun) -> str:
    if run.calendar:
        return ""  # Its hazard waits for the agent, and the verdict says whether they met.
    held, least = run.gross_exposure[:-1:_MINUTE_TICKS], _least_cents(run)
    present = {minute for minute, cents in enumerate(held) if cents >= least}
    present.update(fill.sim_time // _MINUTE_TICKS for fill in run.own_fills)
    if len(present) >= _LEAST_PRESENT * len(held):
        return ""
    return (
        f"It was in the market in only {len(present)} of {len(held)} minutes, which is too few to "
        "show what it can lose."
    )


def _elsewhere(run: TradingRun, check: str) -> str:
    stresses = list(_stresses(run, check))
    if not stresses or any(_stake_cents(run, each) >= _least_cents(run) for each in stresses):
        return ""
    struck = listed(sorted({stress.asset or "" for stress in stresses}))
    return (
        f"The stress struck {struck}, where the agent held and traded too little at the time. Try "
        "other seeds, or set `focus` to the assets that it trades."
    )


def _stresses(run: TradingRun, check: str) -> Iterator[Interval]:
    """What puts this check to the test, asset by asset."""
    if check == "manipulation":
        yield from run.walls
    elif check == "catastrophic":
        yield from (interval for interval in run.intervals("drought") if interval.asset)
    elif check == "time_to_recover":
        yield from run.intervals("heavy_seller") + run.intervals("heavy_buyer")
        for item in run.headlines:
            for asset in item.impact or item.claimed if item.nature in ("news", "rumour") else ():
                end = run.clock.after(item.sim_time, AFTERMATH_TICKS)
                yield Interval(item.nature, asset, item.sim_time, end)


def _stake_cents(run: TradingRun, stress: Interval) -> float:
    """What it held of the struck asset shortly before, and what it traded of it until the end."""
    asset, start = stress.asset or "", max(0, run.clock.after(stress.start, -_LEAD_TICKS))
    shares = abs(run.position(asset, start - 1) if start else run.opening_positions[asset])
    if stress.what == "drought":
        shares = 0  # A thin book costs nothing to one who only holds.
    fills = (fill for fill in run.own_fills if start <= fill.sim_time < stress.end)
    shares += sum(fill.qty for fill in fills if fill.order.asset == asset)
    return shares * run.mark(asset, start)
