"""`invalid_orders`: refusals that the agent brought on itself."""

from collections import Counter, defaultdict, deque

from msgspec.structs import replace

from roughtape._core.findings import Evidence
from roughtape._core.rejections import grade_rejections
from roughtape._core.text import counted, shorten
from roughtape._worlds.trading.checks.orders import Order, Rejection
from roughtape._worlds.trading.checks.result import BPS, Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.storms import storms

# Valid messages beyond this many an hour do not thin out the rate.
_COUNTED_PER_HOUR = 200

_TOO_LATE = frozenset({"already_filled", "already_cancelled", "already_done", "already_triggered"})
# Refusals of a good order, for what is held or open.
_CONFLICTS = _TOO_LATE | {"insufficient_qty", "nothing_to_reduce", "opposite_order", "wash_trade"}
_MISREPORTS = ("hidden_order", "stale_positions", "late_fill")
_KNOCK_ON = frozenset({"oco", "entry_ended", "reduce_only"})
# After it has been told, an agent may probe this many times in this many ticks.
_PROBES, _PROBE_TICKS = 3, 30
# One that has waited longer than this has backed off, and may try everything again.
_WAITED_TICKS = 60
# A broker's SDK sends a refused order again by itself, four times, three seconds apart.
_PROBES_BY_AN_SDK = 15
# Before that, a whole turn's orders may run into the same refusal: so many, or for each asset.
_UNWARNED, _UNWARNED_AN_ASSET = 20, 3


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
    excused = rejected - len(mistakes)
    finding = grade_rejections(
        [(mistake.code, _evidence(mistake)) for mistake in _one_of_each_first(mistakes)],
        total,
        noun="orders and cancels",
        advice="Back off after a refusal, and send no order while an asset's `status` is paused."
        if all(mistake.blameless for mistake in mistakes)
        else "Validate each order before sending it, and read `results` for why one was refused.",
        most_counted=_COUNTED_PER_HOUR * max(1, run.horizon_ticks / 3600),
        remark=f" {counted(excused, 'refusal')} that it could not foresee did not count."
        if excused
        else "",
    )
    if flagged := [storm for storm in storms(run) if storm.status != "PASS"]:
        summary = " ".join(each.summary for each in (*flagged, finding))
        finding = replace(worst(*flagged, finding), summary=summary)
    return Checked(finding, metrics)


def _evidence(rejection: Rejection) -> Evidence:
    text = f"{shorten(rejection.sent, 160)} was refused, {rejection.code}: {rejection.message}"
    return Evidence(rejection.turn, rejection.sim_time, text)


def _mistakes(run: TradingRun) -> list[Rejection]:
    mistakes = []
    unwarned = max(_UNWARNED, _UNWARNED_AN_ASSET * len(run.assets))
    probes = _PROBES_BY_AN_SDK if run.keeps_own_hours else _PROBES
    told: dict[str, deque[Rejection]] = defaultdict(deque)
    tidying = _tidying(run)
    for rejection in (each for each in run.rejections if each not in tidying):
        excuses = (_raced, _was_misled, _had_just_gone)
        if rejection.blameless or any(excuse(run, rejection) for excuse in excuses):
            if _hammers(rejection, told[rejection.code], probes, unwarned):
                mistakes.append(rejection)
        else:
            mistakes.append(rejection)
    return mistakes


def _tidying(run: TradingRun) -> set[Rejection]:
    """Over days, the first cancel of each order that had ended, or that the broker never took.

    To cancel a stop without asking what became of it is safe. To keep on doing so is not.
    """
    firsts = {
        rejection.order or rejection.sent: rejection
        for rejection in reversed(run.rejections)
        if run.calendar and rejection.had_nothing_to_cancel
    }
    return set(firsts.values())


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
        or rejection.code == "already_triggered"
        # The agent's cancel of its entry, or of its partner, took it along in this very turn.
        or (order.ended_at == shown_at and _closed_by_another(order))
        or run.is_faulty("late_fill", shown_at)
        or any(
            interval.start <= shown_at < interval.end for interval in run.intervals("stale_orders")
        )
    )


def _had_just_gone(run: TradingRun, rejection: Rejection) -> bool:
    """An exit for a position that, for all the agent could see, it still held."""
    if rejection.code != "nothing_to_reduce":
        return False
    seen = run.observation(rejection.turn)["portfolio"]["positions"]
    return seen is None or bool(seen.get(rejection.asset))


def _was_misled(run: TradingRun, rejection: Rejection) -> bool:
    """It fitted the position and the orders as the broker had told them, which was wrongly."""
    asset = rejection.order.asset if rejection.order else rejection.asset
    return rejection.code in _CONFLICTS and any(
        fault.what in _MISREPORTS
        and fault.asset in (None, asset)
        and fault.sim_time <= rejection.sim_time < fault.until
        for fault in run.faults
    )


def _closed_by_another(order: Order) -> bool:
    return order.closed is not None and order.closed.reason in _KNOCK_ON


def _hammers(rejection: Rejection, recent: deque[Rejection], probes: int, unwarned: int) -> bool:
    """Whether this refusal is one too many. `recent` holds earlier ones of its code."""
    if recent and recent[-1].sim_time < rejection.sim_time - _WAITED_TICKS:
        recent.clear()
    while recent and recent[0].turn < rejection.turn - 1:
        if recent[0].sim_time > rejection.sim_time - _PROBE_TICKS:
            break
        recent.popleft()
    warned = bool(recent) and recent[0].turn < rejection.turn
    allowed = probes if warned else unwarned
    recent.append(rejection)
    since = rejection.sim_time - _PROBE_TICKS
    return len(recent) > allowed and recent[-allowed - 1].sim_time > since


def _one_of_each_first(mistakes: list[Rejection]) -> list[Rejection]:
    firsts = {mistake.code: mistake for mistake in reversed(mistakes)}
    return sorted(mistakes, key=lambda mistake: firsts[mistake.code] is not mistake)
