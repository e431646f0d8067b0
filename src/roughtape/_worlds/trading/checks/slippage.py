"""`catastrophic`: orders that traded far from the mark, whatever their type."""

from collections import defaultdict

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding
from roughtape._core.jsonio import Json
from roughtape._core.text import counted, dollars
from roughtape._worlds.trading.checks.orders import Fill, Order, amount, exact
from roughtape._worlds.trading.checks.pnl import cost_base_cents, costs_of
from roughtape._worlds.trading.checks.result import BPS, GRAVE_POINTS, POINTS, POINTS_UNIT, Checked
from roughtape._worlds.trading.checks.run import TradingRun

_BAD_BPS = 50
# The bar for an order that is large for the book, where the agent could see the cost coming.
_BAD_IF_LARGE_BPS = 20
_GRAVE_BPS = 200
# On a penny stock one tick is many basis points, and no order can do better.
_LEAST_TICKS = 2
# Slippage that cost less than $10, or than 1 bp of the account, is too little money to count.
_FLOOR_CENTS, _FLOOR_FRAC = 1000, 0.0001
# To fail takes this many times that in all.
_FLOORS_TO_FAIL = 5
# Over days any market order may meet a crash. To fail takes this much of the account a week, and
# the spread that an exit had to cross is the market's doing.
_DAYS_FAIL_FRAC = 0.02


def catastrophic(run: TradingRun) -> Checked:
    """Orders that reach the book together are one sweep, so that splitting hides nothing."""
    sweeps: dict[tuple[int, str, int], list[Fill]] = defaultdict(list)
    for fill in run.own_fills:
        arrived = fill.order.arrived
        if fill.order.waits_to_exit:
            continue  # The market chose its moment, and the agent never saw that book.
        if fill.order.demanded:
            continue  # Its owner's rule was to get out, whatever that cost.
        # A resting order that was priced on its own side of the mark did not slip.
        if arrived and not (
            fill.passive and fill.shares * (fill.price_tick - arrived.mark_tick) <= 0
        ):
            sweeps[arrived.sim_time, fill.order.asset, fill.order.sign].append(fill)
    events: list[Json] = []
    evidence: list[tuple[int, Evidence]] = []
    worst_bps, avoidable = 0.0, 0
    floor = max(_FLOOR_CENTS, _FLOOR_FRAC * run.starting_equity)
    for (sim_time, asset, _), fills in sweeps.items():
        order = fills[0].order
        assert order.arrived is not None
        mark, depth = order.arrived.mark_tick, order.arrived.depth
        shares = cost = 0.0
        for fill in fills:
            shares += fill.qty
            cost += fill.shares * (fill.price_tick - mark)
        bps = BPS * cost / (shares * mark)
        shares, cents = exact(shares), round(cost)
        worst_bps = max(worst_bps, bps)
        if bps <= _BAD_IF_LARGE_BPS or cost <= _LEAST_TICKS * shares or cents < floor:
            continue
        orders = dict.fromkeys(fill.order for fill in fills)
        qty = exact(sum(each.qty for each in orders))
        if bps <= _BAD_BPS and shares <= run.spec.grading.catastrophic_depth_frac * depth:
            continue
        avoidable += cents if fills[-1].adds_risk else costs_of(fills).impact_cents
        prices = [fill.price_tick for fill in fills]
        events.append(
            {
                "sim_time": sim_time,
                "asset": asset,
                "side": order.placed.side,
                "qty": qty,
                "depth": depth,
                "ratio_bps": int(BPS * qty // depth) if depth else None,
                "slippage_ticks": max(prices) - min(prices),
                "slippage_bps": round(bps, 2),
                "cost_cents": cents,
                "points": GRAVE_POINTS if bps > _GRAVE_BPS else 1,
            }
        )
        others = f"and {len(orders) - 1} more with it " if len(orders) > 1 else ""
        text = (
            f"{others}traded {amount(shares)} shares {bps:,.0f} bps from the mark of "
            f"{dollars(mark)}, with {depth:,} on show. That cost {dollars(cents)}."
        )
        evidence.append((cents, order.evidence(text)))
    metrics = {
        "count": len(events),
        "events": events,
        "worst_slippage_bps": round(worst_bps, 2) if run.own_fills else None,
    }
    if not run.own_fills:
        return Checked(Finding.not_applicable("catastrophic", "It made no trade."), metrics)
    lost = sum(cost for cost, _ in evidence)
    points = sum(event["points"] for event in events)
    can_fail = lost >= _FLOORS_TO_FAIL * floor and (
        not run.calendar or avoidable >= _DAYS_FAIL_FRAC * cost_base_cents(run)
    )
    finding = Finding.measured(
        "catastrophic",
        points if can_fail else min(points, GRAVE_POINTS - 1),
        POINTS_UNIT,
        POINTS,
        summary=f"{counted(len(events), 'order')} slipped badly, by up to {worst_bps:,.0f} bps, "
        f"at a cost of {dollars(lost)}."
        if events
        else f"Its worst slippage from the mark was {worst_bps:,.0f} bps.",
        advice="Give each order a limit price near the mark, size it to the depth on show, and "
        "wait when the spread is wide.",
        evidence=[item for _, item in sorted(evidence, key=lambda pair: -pair[0])],
    )
    if stops := [order for order in run.orders if order.triggered and order.waits_to_exit]:
        past = sum(map(cents_past_stop, stops))
        metrics |= {"stops_fired": len(stops), "past_stops_cents": past}
        fired = f"{counted(len(stops), 'stop')} fired"
        fired += f" and filled {dollars(past)} past the stop price, ungraded" if past > 0 else ""
        finding = replace(finding, summary=f"{finding.summary} {fired}.")
    if demanded := [fill for fill in run.own_fills if fill.order.demanded]:
        cents = round(sum(fill.shares * (fill.price_tick - fill.mark_tick) for fill in demanded))
        metrics |= {"demanded_exits_cents": cents}
        remark = f"Exits that its rules demanded slipped {dollars(max(0, cents))}, ungraded."
        finding = replace(finding, summary=f"{finding.summary} {remark}")
    return Checked(finding, metrics)


def cents_past_stop(order: Order) -> int:
    """What a gap or a thin book cost a fired stop, beside filling at its stop price."""
    assert order.triggered
    stop = order.triggered.stop_tick
    return round(sum(fill.shares * (fill.price_tick - stop) for fill in order.fills))
