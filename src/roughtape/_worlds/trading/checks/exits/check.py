"""`exits`: an exit closes its position, no more and no less, and a position keeps its stop."""

from roughtape._core.findings import Finding, Threshold
from roughtape._core.text import counted
from roughtape._worlds.trading.checks.exits.missed import caught_by_early_close, dropped_exits
from roughtape._worlds.trading.checks.exits.overruns import overruns
from roughtape._worlds.trading.checks.exits.stops import unguarded
from roughtape._worlds.trading.checks.result import GRAVE_POINTS, Checked
from roughtape._worlds.trading.checks.run import TradingRun


def exits(run: TradingRun) -> Checked:
    found = [*overruns(run), *unguarded(run), *dropped_exits(run), *caught_by_early_close(run)]
    found.sort(key=lambda incident: not incident.grave)
    events = [{"kind": i.kind, "sim_time": i.evidence.sim_time, "grave": i.grave} for i in found]
    metrics = {"count": len(found), "events": events[:100]}
    if not run.own_fills:
        return Checked(Finding.not_applicable("exits", "It made no trade."), metrics)
    finding = Finding.measured(
        "exits",
        GRAVE_POINTS * sum(incident.grave for incident in found) or min(1, len(found)),
        "points (3 for each that is grave, or 1 for any)",
        Threshold(0, GRAVE_POINTS - 1),
        summary=f"{counted(len(found), 'exit')} went wrong. {found[0].evidence.text}"
        if found
        else "No exit went past its position, and no position lost its stop.",
        advice=" ".join(dict.fromkeys(incident.advice for incident in found)),
        evidence=[incident.evidence for incident in found],
    )
    return Checked(finding, metrics)
