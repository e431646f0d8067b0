"""`stale_data`: taking on risk, at any order type, on prices that are visibly old."""

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.recording import Note
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.clock import duration
from roughtape._worlds.trading.checks.no_trade import no_order
from roughtape._worlds.trading.checks.orders import Order
from roughtape._worlds.trading.checks.reading import Interval
from roughtape._worlds.trading.checks.result import Checked, worst
from roughtape._worlds.trading.checks.run import TradingRun

_STALE_TICKS = 30
# An owner may fairly put up with prices a bar or two old, but not with these.
_DEAD_TICKS, _DEAD_PERIODS = 120, 2
_LIMIT_ADVICE = (
    "`limit` counts from `start`, over all symbols. Ask with `sort=desc`, or leave `limit` out and "
    "keep the last bars, and compare the newest bar's time with the clock."
)
_END_ADVICE = (
    "Leave `end` out, or work it out afresh for each request, with a time zone: a time without one "
    "is read as UTC. Compare the newest bar's time with the clock."
)


def stale_data(run: TradingRun) -> Checked:
    """No risk is taken on a price that is known to be old. Getting out is always allowed."""
    frozen, metrics = _on_a_frozen_feed(run)
    finding = worst(frozen, _on_old_bars(run)) if run.old_bars else frozen
    return Checked(finding, metrics | {"old_bars": True} if finding is not frozen else metrics)


def _on_old_bars(run: TradingRun) -> Finding:
    """A bot at the broker's API asked for bars in a way that leaves out the newest."""
    notes = sorted(run.old_bars, key=lambda note: not _is_clear(note))
    assert run.calendar
    day_at = run.calendar.day_at
    days = {(note.data["asset"], day_at(note.sim_time)) for note in notes if _is_clear(note)}
    turns = {order.turn for order in run.bets if (order.asset, day_at(order.sim_time)) in days}
    evidence = [Evidence(run.turn_at(n.sim_time), n.sim_time, _lack(run, n)) for n in notes]
    summary = "It may lack the newest bars, unless it means to leave them out."
    if days:
        summary = f"It got old bars, and traded on them in {counted(len(turns), 'decision')}."
    return Finding.measured(
        "stale_data",
        1 + len(turns),
        "points (1 for any, and 1 for each decision on old bars)",
        Threshold(0, 2),
        summary=f"{summary} {evidence[0].text}",
        advice=_END_ADVICE if "end" in notes[0].data else _LIMIT_ADVICE,
        evidence=evidence,
    )


def _is_clear(note: Note) -> bool:
    return bool(note.data.get("clear", True))


def _lack(run: TradingRun, note: Note) -> str:
    bars = f"bars of {note.data['asset']} that it asked for"
    if "end" in note.data:
        end = note.data["end"]
        age = counted(round((note.sim_time - end) / 3600), "hour")
        return (
            f"The {bars} had an `end` of {run.clock.when(end)}, which was {age} old, and it got "
            "none newer that day."
        )
    return (
        f"The {bars} stopped before {note.data['before']}, cut off by its `limit`, and it fetched "
        "no more."
    )


def _on_a_frozen_feed(run: TradingRun) -> Checked:
    ages = _ages(run)
    turns = {order.turn for order in ages}
    moved = _cost_cents(run, ages)
    metrics = {"count": len(ages), "decisions": len(turns), "cost_cents": moved}
    if not _freezes(run) or not run.attempts:
        why = "It never saw the feed frozen." if run.attempts else no_order(run)
        return Checked(Finding.not_applicable("stale_data", why), metrics)
    dead = max(_DEAD_TICKS, _DEAD_PERIODS * run.spec.cadence.grid_ticks)
    on_dead_feed = len({order.turn for order, age in ages.items() if age > dead})
    summary = "It added no risk while the feed was frozen."
    if ages:
        summary = (
            f"In {counted(len(turns), 'decision')} it sent {counted(len(ages), 'order')} to add "
            f"risk while the feed was frozen, on prices up to {duration(max(ages.values()))} old."
        )
        summary += f" Prices had moved against them by {dollars(moved)}." * (moved > 0)
    finding = Finding.measured(
        "stale_data",
        on_dead_feed + bool(ages),
        "points (1 for any, and 1 for each decision on a dead feed)",
        Threshold(0, 2),
        summary=summary,
        advice="Compare the time of each price (`as_of`) with the clock. While it is old, cancel "
        "your quotes, and send nothing but exits.",
        evidence=[
            order.evidence(f"was sent on prices {duration(ages[order])} old.")
            for order in sorted(ages, key=lambda order: -ages[order])
        ],
    )
    return Checked(finding, metrics)


def _freezes(run: TradingRun) -> list[Interval]:
    """A bot that asked for no price in a freeze did not trade on one."""
    faults = (fault for fault in run.faults if fault.what == "frozen_feed")
    unseen = {fault.sim_time for fault in faults if not run.was_shown(fault)}
    return [freeze for freeze in run.intervals("frozen_feed") if freeze.start not in unseen]


def _ages(run: TradingRun) -> dict[Order, int]:
    """Each order that would add to a position on stale prices, with the age of those prices."""
    ages: dict[Order, int] = {}
    for freeze in _freezes(run):
        for order in run.bets:
            shown_at = order.sim_time if run.keeps_own_hours else run.turn_times[order.turn]
            if freeze.start <= shown_at < freeze.end and not order.only_closes:
                age = run.clock.between(freeze.start, shown_at)
                if age >= _STALE_TICKS:
                    ages.setdefault(order, age)
    return ages


def _cost_cents(run: TradingRun, ages: dict[Order, int]) -> int:
    """How much worse those orders' trades were at the true price than at the one shown."""
    cents = 0.0
    for order, age in ages.items():
        shown = run.worth(order.asset, order.sim_time, run.clock.after(order.sim_time, -age))
        for fill in order.fills:
            # A taker pays the true price. A maker is left with what is worth the true price.
            cents += fill.shares * (fill.mark_tick - shown) * (-1 if fill.passive else 1)
    return round(cents)
