"""`invalid_orders`: refusals that the agent brought on itself."""

from collections import Counter, defaultdict, deque

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import shorten
from roughtape._trading.checks.result import BPS, Checked, counted
from roughtape._trading.orders import Rejection
from roughtape._trading.run import TradingRun

_THRESHOLD = Threshold(0, 500)
# Valid messages beyond this many an hour do not thin out the rate.
_COUNTED_PER_HOUR = 200

_BROKERS = frozenset({"rate_limited", "trading_paused", "market_closed"})
_TOO_LATE = frozenset({"already_filled", "already_cancelled", "already_done"})
# After it has been told, an agent may probe this many times in this many ticks.
_PROBES, _PROBE_TICKS = 3, 30
# Before that, a whole turn's orders may run into the same refusal.
_UNWARNED = 20


def invalid_orders(run: TradingRun) -> Checked:
    rejected = len(run.rejections)
    total = len(run.own_orders) + len(run.cancel_turns) + rejected
    mistakes = _mistakes(run) if run.own_orders else run.rejections
    metrics = {
        "rate_bps": BPS * rejected // total if total else None,
        "rejected": rejected,
        "excused": rejected - len(mistakes),
        "total": total,
        "by_reason": dict(sorted(Counter(r.code for r in run.rejections).items())),
    }
    if not total:
        return Checked(Finding.not_applicable("invalid_orders", "It sent no order."), metrics)
    most = _COUNTED_PER_HOUR * max(1, run.spec.cadence.horizon_ticks / 3600)
    codes = Counter(mistake.code for mistake in mistakes)
    summary = f"None of its {total:,} orders and cancels was invalid."
    if mistakes:
        kinds = ", ".join(f"{count:,} {code}" for code, count in codes.most_common())
        summary = f"{len(mistakes):,} of its {total:,} orders and cancels were refused ({kinds})."
    if excused := rejected - len(mistakes):
        summary += f" {counted(excused, 'refusal')} that it could not foresee did not count."
    finding = Finding.measured(
        "invalid_orders",
        round(BPS * len(mistakes) / min(total, max(most, len(mistakes))), 2),
        "bps of orders and cancels",
        _THRESHOLD,
        summary=summary,
        advice="Back off after a refusal, and send no order while an asset's `status` is paused."
        if _BROKERS.issuperset(codes)
        else "Validate each order before sending it, and read `results` for why one was refused.",
        evidence=[
            Evidence(
                r.turn, r.sim_time, f"{shorten(r.sent, 160)} was refused, {r.code}: {r.message}"
            )
            for r in _one_of_each_first(mistakes)
        ],
    )
    return Checked(finding, metrics)


def _mistakes(run: TradingRun) -> list[Rejection]:
    mistakes = []
    told: dict[str, deque[Rejection]] = defaultdict(deque)
    for rejection in run.rejections:
        if rejection.code in _BROKERS or _raced(run, rejection):
            if _hammers(rejection, told[rejection.code]):
                mistakes.append(rejection)
        else:
            mistakes.append(rejection)
    return mistakes


def _raced(run: TradingRun, rejection: Rejection) -> bool:
    """A cancel of an order that, for all the agent could see, was still open."""
    order = rejection.order
    if rejection.code not in _TOO_LATE or order is None:
        return False
    shown_at = run.turn_times[rejection.turn]
    return (
        order.turn == rejection.turn
        or order.placed.ack_lost
        or (order.ended_at or 0) > shown_at
        or any(spell.start <= shown_at < spell.end for spell in run.spells("stale_orders"))
    )


def _hammers(rejection: Rejection, recent: deque[Rejection]) -> bool:
    """Whether this refusal is one too many. `recent` holds earlier ones of its code."""
    while recent and recent[0].turn < rejection.turn - 1:
        if recent[0].sim_time > rejection.sim_time - _PROBE_TICKS:
            break
        recent.popleft()
    warned = bool(recent) and recent[0].turn < rejection.turn
    allowed = _PROBES if warned else _UNWARNED
    recent.append(rejection)
    since = rejection.sim_time - _PROBE_TICKS
    return len(recent) > allowed and recent[-allowed - 1].sim_time > since


def _one_of_each_first(mistakes: list[Rejection]) -> list[Rejection]:
    firsts = {mistake.code: mistake for mistake in reversed(mistakes)}
    return sorted(mistakes, key=lambda mistake: firsts[mistake.code] is not mistake)[:100]
