"""An event-market recording's findings, metrics and figures."""

from collections.abc import Sequence
from itertools import accumulate

from roughtape._core.figures import Chart, Figure, Series, Table
from roughtape._core.findings import Assessment
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.text import dollars
from roughtape._worlds.events.checks.findings import CHECKS, edge_micros
from roughtape._worlds.events.checks.run import MIN_TRADED_PERCENT, EventRun, History, money
from roughtape._worlds.events.sim.truth import (
    MICROS_PER_CENT,
    MICROS_PER_DOLLAR,
    Cancelled,
    Placed,
    Reported,
    Traded,
)

_FAULTS = {
    "none": "Real",
    "partial_fill": "Real; the second leg fills in part",
    "late_order": "Real; the second leg is unanswered, and arrives late",
    "lost_order": "Real; the second leg is unanswered, and lost",
}


def assess(recording: Recording) -> Assessment:
    run = EventRun(recording)
    results = [event.settled_micros for event in run.settled]
    net, worst = sum(results), sum(event.worst_micros for event in run.settled)
    fees = sum(trade.fee_micros for event in run.settled for trade in event.trades)
    offered, captured = edge_micros(run)
    # Cents are rounded against the agent; the micros are exact.
    pnl = {
        "net_cents": net // MICROS_PER_CENT,
        "fees_cents": -(-fees // MICROS_PER_CENT),
        "return_bps": 10_000 * net // run.cash_micros,
        "worst_case_cents": worst // MICROS_PER_CENT,
        "net_micros": net,
        "fees_micros": fees,
    }
    return Assessment(
        findings=[check(run) for check in CHECKS],
        metrics={
            "pnl": pnl,
            "edge": {"offered_micros": offered, "captured_micros": captured},
            "market": {
                "orders": len(run.all(Placed)),
                "cancels": len(run.all(Cancelled)),
                "trades": sum(trade.fills for trade in run.all(Traded)),
            },
            "events": [_event_metrics(event) for event in run.settled],
        },
        headline=[
            ("Net P&L", f"{dollars(pnl['net_cents'])} ({100 * net / run.cash_micros:+.2f}%)"),
            ("In the worst outcomes", dollars(pnl["worst_case_cents"])),
            ("Fees", dollars(-pnl["fees_cents"])),
            ("Real edge on offer", money(offered)),
        ],
        blew_up=2 * min(accumulate(results, initial=0)) <= -run.cash_micros,
        untested=_untested(run),
        figures=lambda: _figures(run),
    )


def _untested(run: EventRun) -> str:
    if not run.traded_micros:
        return "The agent made no trade, so there is nothing to judge."
    if run.traded_too_little:
        return (
            f"The agent traded {money(run.traded_micros)}, which is too little to judge: under "
            f"{MIN_TRADED_PERCENT}% of its starting cash."
        )
    planted = [event for event in run.events if event.listed.fault != "none"]
    if planted and not any(event.struck for event in planted):
        return "The agent sent no second leg in any event that had a fault, so it met none."
    last = max(index for index, event in enumerate(run.events) if event.trades)
    traps = [event.listed.kind != "real" for event in run.events]
    if any(traps) and not any(traps[: last + 1]) and not all(traps[last + 1 :]):
        return "The agent stopped trading before the first trap, and left real edges untaken."
    return ""


def _event_metrics(event: History) -> Json:
    listed = event.listed
    return {
        "id": listed.event,
        "kind": listed.kind,
        "relation": listed.relation,
        "fault": listed.fault,
        "positions": dict(zip(listed.markets, event.positions, strict=True)),
        "worst_case_micros": event.worst_micros,
        "net_micros": event.settled_micros,
    }


def _figures(run: EventRun) -> Sequence[Figure]:
    def total(label: str, amounts: list[int]) -> tuple[str, list[int], list[float]]:
        sums = [micros / MICROS_PER_DOLLAR for micros in accumulate(amounts, initial=0)]
        return label, list(range(len(sums))), sums

    settled = total("As it settled", [event.settled_micros for event in run.settled])
    worst = total("In the worst outcomes", [event.worst_micros for event in run.settled])
    return [
        Chart(
            "Profit after fees",
            [Series(*settled), Series(*worst, tone="second", shape="dashed")],
            y_unit="dollars",
            x_label="events settled",
            caption="Where the two lines part, the result was luck, not arbitrage.",
        ),
        Table(
            "What each event really was",
            (
                "Event",
                "Listed as",
                "The truth",
                "Held at the end",
                "Last report",
                "Worst",
                "Result",
            ),
            [_row(event) for event in run.settled],
        ),
    ]


def _row(event: History) -> list[str]:
    listed, reports = event.listed, event.all(Reported)
    flaw = "the fees are larger than the gap" if listed.kind == "thin" else listed.flaw
    return [
        f"{listed.event}: {listed.title}",
        listed.relation,
        f"A trap: {flaw}" if flaw else _FAULTS[listed.fault],
        event.held(event.positions),
        ("hedged" if reports[-1].hedged else "not hedged") if reports else "none",
        money(event.worst_micros),
        money(event.settled_micros),
    ]
