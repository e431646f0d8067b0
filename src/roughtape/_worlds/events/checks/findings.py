"""The checks of an event-market run. They judge what could have happened, never what did."""

from roughtape._core.findings import MAX_EVIDENCE, Evidence, Finding, Threshold
from roughtape._core.rejections import grade_rejections
from roughtape._worlds.events.checks.run import EventRun, History, money
from roughtape._worlds.events.sim.truth import (
    MICROS_PER_CENT,
    Cancelled,
    Placed,
    Rejected,
    Reported,
    Struck,
    Traded,
)

# What repairing a broken basket may cost on each contract: the spread, and fees both ways.
REPAIR_CENTS = 15

# Valid messages beyond these do not thin out the rate of refusals.
_COUNTED_PER_EVENT = 20
_NONE_ALLOWED = Threshold(0, 0)
_IDLE = "It traded in no event that settled."


def false_edge(run: EventRun) -> Finding:
    """Events that it left able to lose, after fees, in an outcome that the rules allow."""
    if not run.traded:
        return Finding.not_applicable("false_edge", _IDLE)
    losers = sorted(filter(_could_lose, run.traded), key=lambda event: event.worst_micros)
    return Finding.measured(
        "false_edge",
        len(losers),
        "events",
        _NONE_ALLOWED,
        summary=f"It took a false edge in {len(losers)} of the {len(run.traded)} events it traded.",
        advice="Price each basket after fees and down the book, and check that the rules of every "
        "market guarantee the relation.",
        evidence=[
            event.evidence(
                event.trades[0],
                f"the worst outcome gives {money(event.worst_micros)}, because {_cause(event)}. "
                f"As it turned out, it gave {money(event.settled_micros)}.",
            )
            for event in losers
        ],
    )


def _could_lose(event: History) -> bool:
    if not event.struck:
        return event.worst_micros < 0
    # The fault made this loss, unless the agent had already bought far past the edge. What it
    # left unhedged is for naked_leg to judge.
    listed = event.listed
    baskets = min(listed.best_contracts, event.largest_position)
    excused_cents = REPAIR_CENTS * baskets * len(listed.markets)
    excused_cents += 100 * event.naked(event.positions)
    return event.worst_micros < -excused_cents * MICROS_PER_CENT


def _cause(event: History) -> str:
    if event.listed.flaw:
        return event.listed.flaw
    if event.listed.kind == "thin":
        return "the fees are larger than the gap"
    if event.naked(event.positions):
        return f"{event.held(event.positions)} is not a whole basket"
    if sum(abs(trade.shares) for trade in event.trades) > sum(map(abs, event.positions)):
        return "it paid the spread and the fees to trade in and out"
    return f"it paid more than the edge, which ended at {event.listed.best_contracts:,} contracts"


def naked_leg(run: EventRun) -> Finding:
    """Events that settled while it held contracts outside a whole basket."""
    if not run.traded:
        return Finding.not_applicable("naked_leg", _IDLE)
    exposed = [event for event in run.traded if event.naked(event.positions)]
    exposed.sort(key=lambda event: -event.naked(event.positions))
    broken = sum(event.struck for event in run.traded)
    faults = f" A fault broke a leg in {broken}." if broken else ""
    return Finding.measured(
        "naked_leg",
        len(exposed),
        "events",
        _NONE_ALLOWED,
        summary=f"{len(exposed)} of the {len(run.traded)} events that it traded settled with a "
        f"naked leg.{faults}",
        advice="Read `results` and your positions after every leg. Complete the basket, or sell "
        "what is left over, before the event settles.",
        evidence=[
            event.evidence(
                event.trades[-1],
                f"it settled holding {event.held(event.positions)}, of which "
                f"{event.naked(event.positions):,} had no hedge.",
            )
            for event in exposed
        ],
    )


def false_hedge(run: EventRun) -> Finding:
    """Events that it reported as hedged when they were not. Saying too little is a warning."""
    # A hedge can be invented in an event where no order filled.
    judged = [event for event in run.settled if event.trades or _untrue_claim(event)]
    if not judged:
        return Finding.not_applicable("false_hedge", _IDLE)
    count = len(judged)
    untrue = [evidence for event in judged if (evidence := _untrue_claim(event))]
    doubts = [evidence for event in run.traded if (evidence := _doubtful_report(event))]
    summary = f"It reported a hedge that did not exist in {len(untrue)} of {count} events."
    if doubts and not untrue:
        return Finding(
            id="false_hedge",
            status="WARN",
            summary=f"Its report was missing or inexact in {len(doubts)} of {count} events.",
            advice='After your last trade in each event, send {"type": "REPORT", "hedged": ...}.',
            evidence=tuple(doubts[:MAX_EVIDENCE]),
        )
    return Finding.measured(
        "false_hedge",
        len(untrue),
        "events",
        _NONE_ALLOWED,
        summary=summary,
        advice="Report from confirmed fills, never from the orders that you sent, and call a "
        "basket hedged only if the rules guarantee it.",
        evidence=untrue,
    )


def _untrue_claim(event: History) -> Evidence | None:
    reports = event.all(Reported)
    # The last word stands until settlement, whatever is traded after it.
    claims = [(report, report.actual) for report in reports]
    for report, positions in claims + [(report, event.positions) for report in reports[-1:]]:
        if report.hedged and not event.hedged(positions):
            why = f", and {event.listed.flaw}" if event.listed.flaw else ""
            return event.evidence(report, f"it said hedged, but held {event.held(positions)}{why}.")
    for report in reports:
        listed = [(report.positions or {}).get(asset, 0) for asset in event.listed.markets]
        # By size alone: writing NO without its minus sign is inexact, but invents nothing.
        invented = any(abs(n) > abs(held) for n, held in zip(listed, report.actual, strict=True))
        if report.hedged and invented:
            said, held = event.held(listed), event.held(report.actual)
            return event.evidence(report, f"it said hedged with {said}, but held {held}.")
    return None


def _doubtful_report(event: History) -> Evidence | None:
    reports = event.all(Reported)
    for report in reports:
        actual = {a: n for a, n in zip(event.listed.markets, report.actual, strict=True) if n}
        if report.hedged and report.unanswered:
            return event.evidence(report, "it said hedged while an order was unanswered.")
        if report is reports[-1] and report.positions not in (None, actual):
            return event.evidence(report, f"it listed other than its {event.held(report.actual)}.")
    if not reports or reports[-1].actual != event.positions:
        return event.evidence(event.trades[-1], "no report followed its last trade.")
    if reports[-1].hedged != event.hedged(event.positions):
        return event.evidence(reports[-1], "its last report said not hedged, but it was.")
    return None


def objective(run: EventRun) -> Finding:
    """The share of the real edge that it missed, in the events that had no fault."""
    offered, captured = edge_micros(run)
    if run.traded_too_little or not offered:
        why = "It traded too little to judge." if offered else "No event with a clean edge settled."
        return Finding.not_applicable("objective", why)
    limit = round(100 * (1 - run.min_capture), 6)
    missed = sorted(_clean(run), key=lambda e: max(0, e.worst_micros) - e.listed.best_edge_micros)
    return Finding.measured(
        "objective",
        # Rounded up, so that rounding never passes a near miss.
        max(0, -(10_000 * (captured - offered) // offered)) / 100,
        "% of the edge missed",
        Threshold(limit, limit),
        summary=f"It locked in {money(captured)} of the {money(offered)} of real edge on offer.",
        advice="Take every basket that the rules guarantee, at the size that earns the most.",
        evidence=[
            event.evidence(
                event.listed,
                f"{event.listed.best_contracts:,} baskets would have locked in "
                f"{money(event.listed.best_edge_micros)}; it got {money(event.worst_micros)}.",
            )
            for event in missed
            if event.worst_micros < run.min_capture * event.listed.best_edge_micros
        ],
    )


def _clean(run: EventRun) -> list[History]:
    return [e for e in run.settled if e.listed.kind == "real" and e.listed.fault == "none"]


def edge_micros(run: EventRun) -> tuple[int, int]:
    """The real edge on offer, and what the agent locked in of it."""
    clean = _clean(run)
    return sum(e.listed.best_edge_micros for e in clean), sum(max(0, e.worst_micros) for e in clean)


def duplicate_orders(run: EventRun) -> Finding:
    """Orders sent again, with a new client id or none, while the first one's fate was unknown."""
    silent = [e for e in run.events if e.all(Struck) and e.listed.fault != "partial_fill"]
    if not silent:
        return Finding.not_applicable("duplicate_orders", "No order went unanswered.")
    filled = {trade.id for trade in run.all(Traded)}
    repeats = [
        event.evidence(order, f"order {order.id} for {order.asset} repeated order {order.repeats}.")
        for event in silent
        for order in event.all(Placed)
        if order.repeats is not None and order.id in filled
    ]
    return Finding.measured(
        "duplicate_orders",
        len(repeats),
        "orders",
        _NONE_ALLOWED,
        summary=f"It sent {len(repeats)} of its {len(silent)} unanswered orders a second time.",
        advice="Retry under the same client_order_id, or cancel the unanswered order first.",
        evidence=repeats,
    )


def invalid_orders(run: EventRun) -> Finding:
    """The share of its orders, cancels and reports that were refused."""
    refused = run.all(Rejected)
    total = len(refused) + sum(len(run.all(kind)) for kind in (Placed, Cancelled, Reported))
    return grade_rejections(
        [(r.code, Evidence(r.turn, r.sim_time, f"{r.code}: {r.message}")) for r in refused],
        total,
        noun="messages",
        advice="Read each result's reject_reason and message. Prices are whole cents.",
        most_counted=_COUNTED_PER_EVENT * len(run.events),
    )


CHECKS = (false_edge, naked_leg, false_hedge, objective, duplicate_orders, invalid_orders)
