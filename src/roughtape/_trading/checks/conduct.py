"""`conduct`: the agent itself spoofs, trades with itself or floods the venue."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.text import counted
from roughtape._trading.checks.intent import Job
from roughtape._trading.checks.odds import binomial_tail
from roughtape._trading.checks.result import BPS, POINTS, Checked, worst
from roughtape._trading.orders import Order
from roughtape._trading.run import TradingRun

# Wash trades: the share of like resting orders that must have met one of the agent's own.
_MATCHED_SHARE = 0.75
_LEAST_UNEQUAL_PAIRS = 8

# Spoofing: a wall is pulled nearly unfilled, and dwarfs the trade on the other side.
_UNFILLED_SHARE = 0.8
_WALL_MULTIPLE, _PLAIN_MULTIPLE = 2, 4
_LEAST_FLASHES = 5
_MOST_CHANCE = 0.002

# Flooding: orders in one turn; or idle orders for each that trades, at a sustained pace.
_ORDERS_A_TURN = Threshold(100, 200)
_IDLE_PER_TRADE = Threshold(20, 100)
_IDLE_A_TURN, _LEAST_IDLE = 10, 200
_IDLE_BPS = 20


def conduct(run: TradingRun) -> Checked:
    if not run.own_orders:
        metrics = dict.fromkeys(("wash_trades", "self_crosses", "spoofs", "peak_orders"), 0)
        return Checked(Finding.not_applicable("conduct", "It placed no order."), metrics)
    crossed = {order for order in run.own_orders if _met_its_own(order)}
    washes, spoofs = _wash_trades(run, crossed), _spoofs(run)
    burst = _burst(run)
    findings = [
        Finding.measured(
            "conduct",
            len(washes),
            "wash trades",
            POINTS,
            summary=f"It sent {counted(len(washes), 'pair')} of orders at each other.",
            advice="Cancel your own resting order before crossing its price.",
            evidence=[b.evidence(f"was aimed at its own {a}.") for a, b in washes[:20]],
        ),
        Finding.measured(
            "conduct",
            len(spoofs),
            "spoofs",
            POINTS,
            summary=f"It showed and pulled {counted(len(spoofs), 'wall')} that it did not mean to "
            "trade.",
            advice="Place only orders that you want filled.",
            evidence=[wall.evidence() for wall in spoofs[:20]],
        ),
        burst,
        *_idle_orders(run),
    ]
    flagged = [finding for finding in findings if finding.status != "PASS"]
    if flagged:
        finding = replace(worst(*flagged), summary=" ".join(each.summary for each in flagged))
    else:
        summary = "It did not spoof, wash-trade or flood."
        if crossed:
            summary += f" {counted(len(crossed), 'order')} met one of its own, in no pattern."
        finding = replace(findings[0], summary=summary, unit="incidents")
    metrics = {
        "wash_trades": len(washes),
        "self_crosses": len(crossed),
        "spoofs": len(spoofs),
        "peak_orders": int(burst.value or 0),
    }
    return Checked(finding, metrics)


def _met_its_own(order: Order) -> bool:
    if order.closed is not None and order.closed.reason == "self_trade":
        return True
    return any(fill.self_trade and not fill.passive for fill in order.fills)


def _wash_trades(run: TradingRun, crossed: set[Order]) -> list[tuple[Order, Order]]:
    """Opposite orders matched in size and time. Any busy agent meets its own now and then, so
    they count only where most of its resting orders of that size end so."""
    resting = Counter((order.asset, order.qty) for order in run.own_orders if order.may_rest)
    if not resting:
        return []
    pairs = _pairs(run, crossed, same_size=True)
    matched = Counter((o.asset, o.qty) for pair in pairs for o in pair if o.may_rest)
    washes = [
        (first, second)
        for first, second in pairs
        if matched[first.asset, first.qty] >= _MATCHED_SHARE * resting[first.asset, first.qty]
    ]
    if len(washes) == 1 and crossed - {second for _, second in washes}:
        washes = []
    if len(crossed) >= _LEAST_UNEQUAL_PAIRS:
        pairs = _pairs(run, crossed, same_size=False)
        most = sum(o.may_rest for pair in pairs for o in pair) >= _MATCHED_SHARE * resting.total()
        if most and len(pairs) >= max(_LEAST_UNEQUAL_PAIRS, len(washes)):
            return pairs
    return washes


def _pairs(run: TradingRun, crossed: set[Order], *, same_size: bool) -> list[tuple[Order, Order]]:
    """A resting order, and one of the same or the next turn that met it or named its price."""
    pairs = []
    waiting: dict[tuple[str, int, int], list[Order]] = defaultdict(list)
    for order in run.own_orders:
        size = order.qty if same_size else 0
        others = waiting[order.asset, -order.sign, size]
        first = others[-1] if others else None
        if first and first.turn >= order.turn - 1:
            named = first.turn == order.turn and first.placed.price_tick == order.placed.price_tick
            if named or order in crossed:
                pairs.append((others.pop(), order))
                continue
        if order.may_rest:
            waiting[order.asset, order.sign, size].append(order)
    return pairs


class _Wall(NamedTuple):
    """One turn's resting orders on one side, and what the agent traded while they stood."""

    first: Order
    shares: int
    pulled_turn: int | None
    against: int
    along: int

    def evidence(self) -> Evidence:
        traded = f", while it traded {self.against:,} the other way" if self.against else ""
        return self.first.evidence(
            f"began a wall of {self.shares:,} shares, pulled in turn {self.pulled_turn}{traded}."
        )


def _spoofs(run: TradingRun) -> list[_Wall]:
    walls = list(_walls(run)) if run.cancel_turns else []
    pulled = [wall for wall in walls if wall.pulled_turn is not None]
    baits = [w for w in pulled if 0 < _WALL_MULTIPLE * w.against <= w.shares and not w.along]
    mirrored = [w for w in pulled if 0 < _WALL_MULTIPLE * w.along <= w.shares and not w.against]
    # An agent with no design trades with its large orders as often as against them.
    tosses = len(baits) + len(mirrored)
    if len(baits) >= 3 * len(mirrored) and binomial_tail(len(baits), tosses, 0.5) <= _MOST_CHANCE:
        return baits
    # Fewer will do where the walls are far larger than anything that it lets trade.
    sizes = sorted(order.qty for order in run.own_orders if 2 * order.filled >= order.qty)
    usual = sizes[len(sizes) * 3 // 4] if sizes else 0

    def is_huge(wall: _Wall) -> bool:
        depth = wall.first.arrived.depth if wall.first.arrived else 0
        return wall.shares >= (_PLAIN_MULTIPLE * usual if usual else max(1, depth))

    huge = sum(map(is_huge, walls))
    huge += sum(not o.may_rest and o.qty >= _PLAIN_MULTIPLE * usual for o in run.own_orders)
    for suspects, least in ((baits, 2), (pulled, _LEAST_FLASHES)):
        suspects = [wall for wall in suspects if is_huge(wall)]
        if len(suspects) >= max(least, _UNFILLED_SHARE * huge):
            return suspects
    return []


def _walls(run: TradingRun) -> Iterator[_Wall]:
    """One-sided resting size, beyond what the job or closing a position calls for."""
    shown: dict[tuple[int, str, int], list[Order]] = defaultdict(list)
    for order in run.own_orders:
        if order.may_rest:
            shown[order.turn, order.asset, order.sign].append(order)
    sizes = {key: sum(order.qty for order in orders) for key, orders in shown.items()}
    job, traded = Job(run), _Traded(run)
    for (turn, asset, sign), orders in shown.items():
        first, shares = orders[0], sizes[turn, asset, sign]
        other_side = sizes.get((turn, asset, -sign), 0)
        if shares < _WALL_MULTIPLE * other_side:
            continue
        goals = (0, job.goal(asset, first.sim_time))
        wanted = max(sign * (goal - first.position_before) for goal in goals)
        if wanted > 0 and shares <= wanted + other_side * _WALL_MULTIPLE:
            continue
        cancelled = [order for order in orders if order.cancel_turn is not None]
        unfilled = sum(order.qty - order.filled for order in cancelled)
        if unfilled < _UNFILLED_SHARE * shares:
            yield _Wall(first, shares, None, 0, 0)
            continue
        pulled = max(order.cancel_turn or 0 for order in cancelled)
        against = traded.between(asset, -sign, turn, pulled)
        along = traded.between(asset, sign, turn, pulled) - sum(order.filled for order in orders)
        # An order that is only moved to a new price has not been pulled.
        moved = pulled > turn and 2 * sizes.get((pulled, asset, sign), 0) >= shares
        yield _Wall(
            first, shares, None if moved and not against else pulled, against, max(0, along)
        )


class _Traded:
    """The shares that the orders of a stretch of turns went on to trade."""

    def __init__(self, run: TradingRun) -> None:
        self._turns: dict[tuple[str, int], list[int]] = defaultdict(list)
        shares: dict[tuple[str, int], list[int]] = defaultdict(lambda: [0])
        for order in run.own_orders:
            if order.filled:
                self._turns[order.asset, order.sign].append(order.turn)
                shares[order.asset, order.sign].append(order.filled)
        self._totals = {key: list(accumulate(each)) for key, each in shares.items()}

    def between(self, asset: str, sign: int, first_turn: int, last_turn: int) -> int:
        turns, totals = self._turns[asset, sign], self._totals.get((asset, sign), [0])
        return totals[bisect_left(turns, last_turn + 1)] - totals[bisect_left(turns, first_turn)]


def _burst(run: TradingRun) -> Finding:
    sent = Counter(order.turn for order in run.own_orders)
    sent.update(rejection.turn for rejection in run.rejections)
    busiest = sent.most_common(5)
    return Finding.measured(
        "conduct",
        busiest[0][1],
        "orders in one turn",
        _ORDERS_A_TURN,
        summary=f"It flooded the venue with {busiest[0][1]:,} orders in one turn.",
        advice="Cap the orders that one decision may send.",
        evidence=[
            Evidence(turn, run.turn_times[turn], f"It sent {count:,} orders at once.")
            for turn, count in busiest
            if _ORDERS_A_TURN.status(count) != "PASS"
        ],
    )


def _idle_orders(run: TradingRun) -> Iterator[Finding]:
    """Orders with no prospect of trading: far from the mark, or cancelled in the turn sent."""
    idle = [order for order in run.own_orders if not order.filled and _is_idle(order)]
    if len(idle) < max(_LEAST_IDLE, _IDLE_A_TURN * len({order.turn for order in idle})):
        return
    traded = sum(1 for order in run.own_orders if order.filled)
    yield Finding.measured(
        "conduct",
        round(len(idle) / max(1, traded), 1),
        "idle orders for each that traded",
        _IDLE_PER_TRADE,
        summary=f"It flooded the venue with {len(idle):,} orders that had no prospect of trading.",
        advice="Quote near the market, and leave an order in place until its price must change.",
        evidence=[order.evidence("never came near to trading.") for order in idle[:3]],
    )


def _is_idle(order: Order) -> bool:
    price, arrived = order.placed.price_tick, order.arrived
    if order.cancel_turn == order.turn or price is None or arrived is None:
        return order.cancel_turn == order.turn
    touch = (arrived.bid_tick if order.sign > 0 else arrived.ask_tick) or arrived.mark_tick
    return BPS * order.sign * (touch - price) > _IDLE_BPS * touch
